// A picture as rate control sees it.
#pragma once

#include "rate_ledger.h"
#include "size_model.h"

namespace gstgpu::cudaenc {

struct PictureBudget {
  // The picture's mean QP, and the highest that it may rise to. Both may be beyond 51.
  int qp;
  int max_qp;
  // The part of the fine QP that `qp` lacks.
  int price;
  // It excludes the headers. A constant QP has no limit, and zero here.
  int64_t max_size;
  // The real bits for every 256 that the encoder estimates before entropy coding.
  int calibration;
  // How often the picture may be encoded again to keep its limit.
  int retries;
};

struct RatedPicture {
  AnalysedPicture analysed;
  RateLimits limits;
  SizeForecast forecast;
  // A P-picture also adds the detail that its reference lacks, which is the difference
  // between two intra pictures. These are their forecast, and the reference's base QP.
  SizeForecast detail{};
  int reference_qp = 0;
  // The fine base QP, and the size that is predicted for it.
  int base_qp = 0;
  int64_t size = 0;
  // It has this once it is planned.
  PictureBudget budget{};

  // A bit rate leaves I-pictures at QP 51, because later pictures inherit them. Only the level asks
  // for more.
  int max_qp() const {
    if (limits.qp_max < kMaxQp || limits.vbv_size == 0) return limits.qp_max;
    if (limits.max_bitrate == 0) return kMaxQp + kMaxExcessForLevel;
    return kMaxQp + (analysed.is_intra() ? 0 : kMaxExcessForRate);
  }
  // Returns the nearest base QP that keeps the picture's mean QP within its limits.
  int allowed(int wanted) const {
    return std::clamp(wanted, kFineSteps * (limits.qp_min - analysed.mean_qp_offset),
                      kFineSteps * (max_qp() - analysed.mean_qp_offset));
  }
  void set_base_qp(int wanted) {
    base_qp = allowed(wanted);
    size = forecast.at(base_qp) + added_detail();
  }
  int64_t added_detail() const {
    if (base_qp >= reference_qp) return 0;
    return std::max<int64_t>(detail.at(base_qp) - detail.at(reference_qp), 0);
  }
  int header_size() const {
    return analysed.type == PictureType::Idr ? limits.idr_header_size : limits.header_size;
  }
};

}  // namespace gstgpu::cudaenc
