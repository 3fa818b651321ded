#include "size_model.h"

namespace gstgpu::cudaenc {
namespace {

size_t kind_of(const AnalysedPicture& picture) {
  return picture.is_intra() ? 0 : picture.layer == 0 ? 1 : picture.is_reference ? 2 : 3;
}

// Sizes fall about exponentially, so their logarithms are interpolated.
int64_t size_at(const SizeCurve& curve, int fine_qp) {
  constexpr int kStep = kFineSteps * kCurveStep;
  const int point = std::clamp(fine_qp / kStep, 0, kCurvePoints - 2);
  const int low = log2_q8(curve.at(point) + 1);
  const int high = log2_q8(curve.at(point + 1) + 1);
  return exp2_q8(low + (high - low) * (fine_qp - point * kStep) / kStep);
}

}  // namespace

int64_t SizeForecast::at(int base_qp) const {
  return size_at(curve, base_qp) * scale / 1024 + min_size;
}

SizeModel::SizeModel(const Grid& grid, bool has_arithmetic_coding)
    : macroblocks_(grid.macroblocks()) {
  for (Kind& kind : kinds_) kind.calibration = has_arithmetic_coding ? 228 : 264;
}

SizeForecast SizeModel::forecast(const AnalysedPicture& picture) const {
  const Kind& kind = kinds_.at(kind_of(picture));
  return {picture.sizes, std::clamp<int64_t>(1024 * kind.real / kind.predicted, 64, 65536),
          macroblocks_ / 16 + 16};
}

int SizeModel::calibration(const AnalysedPicture& picture) const {
  return kinds_.at(kind_of(picture)).calibration;
}

void SizeModel::learn(const AnalysedPicture& picture, int base_qp, int64_t size) {
  Kind& kind = kinds_.at(kind_of(picture));
  const int64_t predicted = size_at(picture.sizes, base_qp) + small_size();
  // The pictures of a much harder scene must not outweigh those of this one for long.
  const int memory = picture.is_intra() ? 2 : picture.layer == 0 ? 3 : 6;
  const int64_t divisor = std::max<int64_t>(kind.predicted / (2 * predicted * memory), 1);
  const auto faded = [&](int64_t sum) { return (sum - sum / memory) / divisor; };
  kind.real = faded(kind.real) + size + small_size();
  kind.predicted = faded(kind.predicted) + predicted;
}

void SizeModel::calibrate(const AnalysedPicture& picture, int64_t estimated_size, int64_t size) {
  // CABAC shrinks a nearly empty picture far more than it will shrink a full one.
  if (estimated_size <= 4 * small_size()) return;
  int& calibration = kinds_.at(kind_of(picture)).calibration;
  const int64_t seen = std::clamp<int64_t>(256 * size / estimated_size, 128, 512);
  calibration = (calibration + static_cast<int>(seen)) / 2;
}

}  // namespace gstgpu::cudaenc
