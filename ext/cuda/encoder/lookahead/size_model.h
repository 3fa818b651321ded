// Corrects the look-ahead's predicted sizes with the real sizes of earlier pictures.
#pragma once

#include "window.h"

namespace gstgpu::cudaenc {

// The size of a picture's slice data at any fine base QP.
struct SizeForecast {
  SizeCurve curve;
  // The real bits for every 1024 of the curve.
  int64_t scale;
  // Even a picture that is all skipped has some bits.
  int64_t min_size;

  int64_t at(int base_qp) const;
};

class SizeModel {
 public:
  SizeModel(const Grid& grid, bool has_arithmetic_coding);

  SizeForecast forecast(const AnalysedPicture& picture) const;
  // Returns the real bits for every 256 that the encoder estimates before entropy coding.
  int calibration(const AnalysedPicture& picture) const;

  void learn(const AnalysedPicture& picture, int base_qp, int64_t size);
  void calibrate(const AnalysedPicture& picture, int64_t estimated_size, int64_t size);

 private:
  struct Kind {
    // Recent sums of the real sizes, and of what the curves gave for the same pictures.
    int64_t real = 1;
    int64_t predicted = 1;
    int calibration = 0;
  };

  // Pictures that are much smaller than this say little about larger ones.
  int64_t small_size() const { return macroblocks_ / 4 + 32; }

  const int macroblocks_;
  // I-pictures, P-pictures, B-references and other B-pictures.
  std::array<Kind, 4> kinds_{};
};

}  // namespace gstgpu::cudaenc
