#include "gst/gpu/convert/linear_light.h"

#include <algorithm>
#include <cmath>

#include "gst/gpu/colour/affine.h"
#include "gst/gpu/convert/kernel/transfer.h"
#include "gst/gpu/core/error.h"
#include "gst/gpu/video/caps_info.h"

namespace gstgpu::convert {
namespace {

constexpr double kDefaultPeakNits = 1000;

// Returns the EOTF of a display. For ordinary video that is ITU-R BT.1886, a gamma of 2.4.
TransferFunction eotf_of(GstVideoTransferFunction transfer) {
  const auto gamma = [](float exponent) {
    return TransferFunction{TransferFunction::Shape::Power, 0, 1, 0, exponent};
  };
  switch (transfer) {
    case GST_VIDEO_TRANSFER_SMPTE2084: return {TransferFunction::Shape::Pq, 0, 0, 0, 0};
    case GST_VIDEO_TRANSFER_ARIB_STD_B67: return {TransferFunction::Shape::Hlg, 0, 0, 0, 0};
    case GST_VIDEO_TRANSFER_SRGB:
      return {TransferFunction::Shape::Power, 0.04045F, 12.92F, 0.055F, 2.4F};
    case GST_VIDEO_TRANSFER_GAMMA10: return gamma(1);
    case GST_VIDEO_TRANSFER_GAMMA18: return gamma(1.8F);
    case GST_VIDEO_TRANSFER_GAMMA20: return gamma(2);
    case GST_VIDEO_TRANSFER_GAMMA22: return gamma(2.2F);
    case GST_VIDEO_TRANSFER_ADOBERGB: return gamma(563.0F / 256);
    case GST_VIDEO_TRANSFER_GAMMA28: return gamma(2.8F);
    case GST_VIDEO_TRANSFER_LOG100:
    case GST_VIDEO_TRANSFER_LOG316:
      throw Error(Cause::Unsupported,
                  "Cannot convert a logarithmic transfer function. Set color-mode=matrix.");
    default: return gamma(2.4F);
  }
}

// Players and browsers show all of these alike, and files are tagged with little care among them.
bool is_common_sdr(GstVideoTransferFunction transfer) {
  return !is_hdr(transfer) && transfer != GST_VIDEO_TRANSFER_GAMMA10 &&
         transfer != GST_VIDEO_TRANSFER_LOG100 && transfer != GST_VIDEO_TRANSFER_LOG316;
}
bool is_common_sdr(GstVideoColorPrimaries primaries) {
  return primaries == GST_VIDEO_COLOR_PRIMARIES_BT709 ||
         primaries == GST_VIDEO_COLOR_PRIMARIES_BT470BG ||
         primaries == GST_VIDEO_COLOR_PRIMARIES_BT470M ||
         primaries == GST_VIDEO_COLOR_PRIMARIES_SMPTE170M ||
         primaries == GST_VIDEO_COLOR_PRIMARIES_SMPTE240M ||
         primaries == GST_VIDEO_COLOR_PRIMARIES_EBU3213;
}

// Maps linear RGB to Bradford's cone responses, with white at 1. Going through these adapts one
// white point to another.
Affine to_cones(GstVideoColorPrimaries primaries) {
  const GstVideoColorPrimariesInfo& p = *gst_video_color_primaries_get_info(primaries);
  const Affine corners{{{{p.Rx, p.Gx, p.Bx},
                         {p.Ry, p.Gy, p.By},
                         {1 - p.Rx - p.Ry, 1 - p.Gx - p.Gy, 1 - p.Bx - p.By}}}};
  const Triple white = {p.Wx / p.Wy, 1, (1 - p.Wx - p.Wy) / p.Wy};
  const Affine bradford{
      {{{0.8951, 0.2664, -0.1614}, {-0.7502, 1.7135, 0.0367}, {0.0389, -0.0685, 1.0296}}}};
  return Affine::scaling(bradford(white)).inverse() * bradford * corners *
         Affine::scaling(corners.inverse()(white));
}

float pq_signal(double nits) {
  const double root = std::pow(nits / pq::kPeakNits, double{pq::kM1});
  return static_cast<float>(
      std::pow((pq::kC1 + pq::kC2 * root) / (1 + pq::kC3 * root), double{pq::kM2}));
}

// Returns the peak luminance of a signal in cd/m². Only PQ depends on the content, whose peak is
// `of_pq`.
double peak_nits_of(const TransferFunction& curve, double of_pq) {
  return curve.shape == TransferFunction::Shape::Pq    ? std::min<double>(of_pq, pq::kPeakNits)
         : curve.shape == TransferFunction::Shape::Hlg ? hlg::kPeakNits
                                                       : kWhiteNits;
}

}  // namespace

std::optional<LinearLight> plan_linear_light(const GstVideoColorimetry& from,
                                             const GstVideoColorimetry& to,
                                             const Options& options) {
  if (options.colour_mode == ColourMode::Matrix) return std::nullopt;
  // Zero is "unknown" in both enums. HDR without primaries has those of ITU-R BT.2100.
  const auto differ = [&](auto a, auto b) {
    return a && b && a != b &&
           (options.colour_mode == ColourMode::Exact || !is_common_sdr(a) || !is_common_sdr(b));
  };
  const auto primaries_of = [](const GstVideoColorimetry& colour) {
    return !colour.primaries && is_hdr(colour.transfer) ? GST_VIDEO_COLOR_PRIMARIES_BT2020
                                                        : colour.primaries;
  };
  const bool new_primaries = differ(primaries_of(from), primaries_of(to));
  const bool new_transfer = differ(from.transfer, to.transfer);
  if (!new_primaries && !new_transfer) return std::nullopt;

  LinearLight linear_light{};
  linear_light.from = eotf_of(from.transfer ? from.transfer : to.transfer);
  linear_light.to = new_transfer ? eotf_of(to.transfer) : linear_light.from;
  // Several of GStreamer's names stand for one transfer function.
  if (!new_primaries && linear_light.from == linear_light.to) return std::nullopt;
  const Affine primaries = new_primaries
                               ? to_cones(primaries_of(to)).inverse() * to_cones(primaries_of(from))
                               : Affine();
  for (size_t row = 0; row < 3; ++row)
    std::ranges::copy(primaries.matrix.at(row), linear_light.primaries[row]);

  const double peak = peak_nits_of(
      linear_light.from, options.peak_luminance > 0 ? options.peak_luminance : kDefaultPeakNits);
  const double target = peak_nits_of(linear_light.to, pq::kPeakNits);
  if (peak > target) {
    linear_light.peak = pq_signal(peak);
    linear_light.target = pq_signal(target);
    linear_light.knee = 1.5F * linear_light.target - 0.5F * linear_light.peak;
    // This takes the peak to SDR white.
    if (target == kWhiteNits) {
      linear_light.compression =
          static_cast<float>(std::log(peak / target) / std::log1p(peak / target / kSdrPivot));
    }
  }
  return linear_light;
}

double nits_of_pq(double signal) {
  const double root = std::pow(signal, 1.0 / pq::kM2);
  const double ratio = std::max(root - pq::kC1, 0.0) / (pq::kC2 - pq::kC3 * root);
  return std::pow(ratio, 1.0 / pq::kM1) * pq::kPeakNits;
}

unsigned peak_luminance_in(const GstCaps* caps) {
  GstVideoContentLightLevel level{};
  GstVideoMasteringDisplayInfo display{};
  gst_video_content_light_level_from_caps(&level, caps);
  gst_video_mastering_display_info_from_caps(&display, caps);
  constexpr unsigned kUnitsPerNit = 10000;
  // No HDR peaks below 100 cd/m². Such a value is missing or is in the wrong unit.
  const auto if_plausible = [](unsigned nits) { return nits >= 100 ? nits : 0; };
  const unsigned content = if_plausible(level.max_content_light_level);
  return content > 0 ? content
                     : if_plausible(display.max_display_mastering_luminance / kUnitsPerNit);
}

}  // namespace gstgpu::convert
