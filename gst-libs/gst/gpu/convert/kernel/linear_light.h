// Transfer functions, tone mapping and primaries. Linear light is scaled so that SDR white is 1.
#pragma once

#include "gst/gpu/convert/kernel/portable.h"
#include "gst/gpu/convert/kernel/transfer.h"

namespace gstgpu::convert {

GST_GPU_DEVICE float power(float base, float exponent) {
  return exp_2(log_2(base) * exponent);
}

GST_GPU_DEVICE float from_pq(float signal) {
  const float root = power(signal, 1 / pq::kM2);
  const float ratio = saturate(root - pq::kC1) * reciprocal(fmaf(-pq::kC3, root, pq::kC2));
  return exp_2(fmaf(log_2(ratio), 1 / pq::kM1, pq::kLog2OfPeakOverWhite));
}

GST_GPU_DEVICE float to_pq(float light) {
  const float root = power(saturate(light * (kWhiteNits / pq::kPeakNits)), pq::kM1);
  return power(fmaf(pq::kC2, root, pq::kC1) * reciprocal(fmaf(pq::kC3, root, 1)), pq::kM2);
}

inline constexpr float kLog2OfE = 1.44269504F;

// The functions below take several pixels at once, so that each branch is taken once for them all.
template <int kCount>
using Pixels = float[3][kCount];

template <int kCount, typename Change>
GST_GPU_DEVICE void change_each(Pixels<kCount>& rgb, Change change) {
  GST_GPU_UNROLL
  for (int k = 0; k < 3 * kCount; ++k) rgb[k % 3][k / 3] = change(rgb[k % 3][k / 3]);
}

// Multiplies all three components of each pixel by `factor(pixel)`.
template <int kCount, typename Factor>
GST_GPU_DEVICE void scale_each(Pixels<kCount>& rgb, Factor factor) {
  GST_GPU_UNROLL
  for (int j = 0; j < kCount; ++j) {
    const float gain = factor(j);
    GST_GPU_UNROLL
    for (auto& component : rgb) component[j] *= gain;
  }
}

// The weights are those of ITU-R BT.2100. The result is never zero.
template <int kCount>
GST_GPU_DEVICE float luminance_of(const Pixels<kCount>& rgb, int j) {
  return fmaf(0.2627F, rgb[0][j], fmaf(0.678F, rgb[1][j], fmaf(0.0593F, rgb[2][j], 1e-12F)));
}

// Scales by `gain` times a power of the luminance, as HLG's OOTF and its inverse do.
template <int kCount>
GST_GPU_DEVICE void apply_system_gamma(Pixels<kCount>& rgb, float exponent, float gain) {
  scale_each(rgb, [&](int j) { return power(luminance_of(rgb, j), exponent) * gain; });
}

template <int kCount>
GST_GPU_DEVICE void apply_eotf(const TransferFunction& transfer, Pixels<kCount>& rgb) {
  if (transfer.shape == TransferFunction::Shape::Pq) {
    change_each(rgb, [](float value) { return from_pq(value); });
  } else if (transfer.shape == TransferFunction::Shape::Hlg) {
    change_each(rgb, [](float value) {
      const float upper = exp_2((value - hlg::kC) * (kLog2OfE / hlg::kA)) + hlg::kB;
      return value <= 0.5F ? value * value * (1.0F / 3) : upper * (1.0F / 12);
    });
    apply_system_gamma(rgb, hlg::kGamma - 1, hlg::kPeakNits / kWhiteNits);
  } else {
    const float scale = reciprocal(1 + transfer.offset);
    const float slope = reciprocal(transfer.slope);
    change_each(rgb, [&](float value) {
      const float upper = power((value + transfer.offset) * scale, transfer.gamma);
      return value < transfer.threshold ? value * slope : upper;
    });
  }
}

template <int kCount>
GST_GPU_DEVICE void apply_inverse_eotf(const TransferFunction& transfer, Pixels<kCount>& rgb) {
  if (transfer.shape == TransferFunction::Shape::Pq) {
    change_each(rgb, [](float value) { return to_pq(value); });
  } else if (transfer.shape == TransferFunction::Shape::Hlg) {
    change_each(rgb, [](float value) { return saturate(value * (kWhiteNits / hlg::kPeakNits)); });
    apply_system_gamma(rgb, 1 / hlg::kGamma - 1, 1);
    change_each(rgb, [](float value) {
      const float upper = fmaf(log_2(fmaf(12, value, -hlg::kB)), hlg::kA / kLog2OfE, hlg::kC);
      const float lower = square_root(3 * value);
      return saturate(value <= 1.0F / 12 ? lower : upper);
    });
  } else {
    const float exponent = reciprocal(transfer.gamma);
    change_each(rgb, [&](float value) {
      const float lower = saturate(value) * transfer.slope;
      const float upper =
          fmaf(power(saturate(value), exponent), 1 + transfer.offset, -transfer.offset);
      return lower < transfer.threshold ? lower : upper;
    });
  }
}

template <int kCount>
GST_GPU_DEVICE float max_rgb(const Pixels<kCount>& rgb, int j) {
  return fmaxf(rgb[0][j], fmaxf(rgb[1][j], rgb[2][j]));
}

// Maps PQ to HLG. The curve acts on max(R, G, B), and the other components are scaled alike, which
// keeps the hue.
template <int kCount>
GST_GPU_DEVICE void apply_eetf(const LinearLight& linear, Pixels<kCount>& rgb) {
  const float span = linear.peak - linear.knee;
  const float per_span = reciprocal(span);
  const float rise = linear.target - linear.knee;
  scale_each(rgb, [&](int j) {
    // This is the Hermite spline of the EETF, in Horner's form.
    const float t = saturate((to_pq(max_rgb(rgb, j)) - linear.knee) * per_span);
    const float mapped =
        fmaf(fmaf(fmaf(span - 2 * rise, t, 3 * rise - 2 * span), t, span), t, linear.knee);
    const float gain = from_pq(mapped) * reciprocal(max_rgb(rgb, j));
    return t > 0 ? gain : 1;
  });
}

// Multiplies each pixel by a matrix. A fourth column, if there is one, is an offset.
template <int kCount, int kColumns>
GST_GPU_DEVICE void multiply(const float (&matrix)[3][kColumns], Pixels<kCount>& rgb) {
  GST_GPU_UNROLL
  for (int j = 0; j < kCount; ++j) {
    const float in[] = {rgb[0][j], rgb[1][j], rgb[2][j]};
    GST_GPU_UNROLL
    for (int c = 0; c < 3; ++c) {
      const float* row = matrix[c];
      rgb[c][j] =
          fmaf(row[0], in[0],
               fmaf(row[1], in[1], fmaf(row[2], in[2], kColumns > 3 ? row[kColumns - 1] : 0)));
    }
  }
}

// Maps the tones, the primaries and the gamut of HDR to SDR. The constants were chosen to resemble
// libplacebo's defaults.
template <int kCount>
GST_GPU_DEVICE void map_to_sdr(const LinearLight& linear, Pixels<kCount>& rgb) {
  float luminances[kCount];
  GST_GPU_UNROLL
  for (int j = 0; j < kCount; ++j) luminances[j] = luminance_of(rgb, j);
  multiply(linear.primaries, rgb);
  GST_GPU_UNROLL
  for (int j = 0; j < kCount; ++j) {
    const float luminance = luminances[j];
    const float above = fabsf(max_rgb(rgb, j) - luminance);
    const float below = fabsf(luminance - fminf(rgb[0][j], fminf(rgb[1][j], rgb[2][j])));
    // The curve leaves shadows as they are, and keeps some slope up to the peak. A saturated colour
    // counts as brighter than its luminance, so that it darkens before it has to fade.
    const float level = fmaf(0.4F, above, luminance);
    const float gain =
        fminf(power(fmaf(level, 1 / kSdrPivot, 1), -linear.compression), reciprocal(level));
    const float grey = luminance * gain;
    // Colours fade towards that grey as they are compressed, and further until they fit the gamut.
    // For grey itself `room` may be NaN, which fminf() passes over.
    const float room = fminf(fabsf(1 - grey) * below, grey * above) * reciprocal(above * below);
    const float chroma = fminf(gain * fmaf(0.2F, gain, 0.8F), room);
    const float added_grey = fmaf(-luminance, chroma, grey);
    GST_GPU_UNROLL
    for (auto& component : rgb) component[j] = fmaf(component[j], chroma, added_grey);
  }
}

template <int kCount>
GST_GPU_DEVICE void convert_in_linear_light(const LinearLight& linear, Pixels<kCount>& rgb) {
  change_each(rgb, [](float value) { return saturate(value); });
  apply_eotf(linear.from, rgb);
  if (linear.compression > 0) {
    map_to_sdr(linear, rgb);
  } else {
    if (linear.peak > 0) apply_eetf(linear, rgb);
    multiply(linear.primaries, rgb);
  }
  apply_inverse_eotf(linear.to, rgb);
}

}  // namespace gstgpu::convert
