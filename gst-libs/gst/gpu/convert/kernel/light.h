// Transfer functions, tone mapping and primaries. Light is 1 at SDR's white.
#pragma once

#include "gst/gpu/convert/kernel/portable.h"
#include "gst/gpu/convert/kernel/transfer.h"

namespace gstgpu::convert {

GST_GPU_DEVICE float power(float base, float exponent) {
  return exp_2(log_2(base) * exponent);
}

GST_GPU_DEVICE float from_pq(float signal) {
  const float root = power(signal, 1 / pq::kM2);
  const float ratio = fmaxf(root - pq::kC1, 0) * reciprocal(fmaf(-pq::kC3, root, pq::kC2));
  return power(ratio, 1 / pq::kM1) * (pq::kPeakNits / kWhiteNits);
}

GST_GPU_DEVICE float to_pq(float light) {
  const float root = power(saturate(light * (kWhiteNits / pq::kPeakNits)), pq::kM1);
  return power(fmaf(pq::kC2, root, pq::kC1) * reciprocal(fmaf(pq::kC3, root, 1)), pq::kM2);
}

inline constexpr float kLog2OfE = 1.44269504F;

// Several pixels at once, so that each choice of a curve is made once for them all.
template <int kCount>
using Pixels = float[3][kCount];

template <int kCount, typename Change>
GST_GPU_DEVICE void change_each(Pixels<kCount>& rgb, Change change) {
  GST_GPU_UNROLL
  for (int k = 0; k < 3 * kCount; ++k) rgb[k % 3][k / 3] = change(rgb[k % 3][k / 3]);
}

// `factor(pixel)` is for all three components.
template <int kCount, typename Factor>
GST_GPU_DEVICE void scale_each(Pixels<kCount>& rgb, Factor factor) {
  GST_GPU_UNROLL
  for (int j = 0; j < kCount; ++j) {
    const float gain = factor(j);
    GST_GPU_UNROLL
    for (auto& component : rgb) component[j] *= gain;
  }
}

// Scales by `gain` times a power of the luminance, as HLG's OOTF and its inverse do.
template <int kCount>
GST_GPU_DEVICE void apply_system_gamma(Pixels<kCount>& rgb, float exponent, float gain) {
  scale_each(rgb, [&](int j) {
    const float luminance =
        fmaf(0.2627F, rgb[0][j], fmaf(0.678F, rgb[1][j], fmaf(0.0593F, rgb[2][j], 1e-12F)));
    return power(luminance, exponent) * gain;
  });
}

template <int kCount>
GST_GPU_DEVICE void decode(const Curve& curve, Pixels<kCount>& rgb) {
  if (curve.shape == Curve::Shape::Pq) {
    change_each(rgb, [](float value) { return from_pq(value); });
  } else if (curve.shape == Curve::Shape::Hlg) {
    change_each(rgb, [](float value) {
      const float upper = exp_2((value - hlg::kC) * (kLog2OfE / hlg::kA)) + hlg::kB;
      return value <= 0.5F ? value * value * (1.0F / 3) : upper * (1.0F / 12);
    });
    apply_system_gamma(rgb, hlg::kGamma - 1, hlg::kPeakNits / kWhiteNits);
  } else {
    const float scale = reciprocal(1 + curve.lift);
    const float slope = reciprocal(curve.slope);
    change_each(rgb, [&](float value) {
      const float upper = power((value + curve.lift) * scale, curve.gamma);
      return value < curve.toe ? value * slope : upper;
    });
  }
}

template <int kCount>
GST_GPU_DEVICE void encode(const Curve& curve, Pixels<kCount>& rgb) {
  if (curve.shape == Curve::Shape::Pq) {
    change_each(rgb, [](float value) { return to_pq(value); });
  } else if (curve.shape == Curve::Shape::Hlg) {
    change_each(rgb, [](float value) { return saturate(value * (kWhiteNits / hlg::kPeakNits)); });
    apply_system_gamma(rgb, 1 / hlg::kGamma - 1, 1);
    change_each(rgb, [](float value) {
      const float upper = fmaf(log_2(fmaf(12, value, -hlg::kB)), hlg::kA / kLog2OfE, hlg::kC);
      const float lower = square_root(3 * value);
      return saturate(value <= 1.0F / 12 ? lower : upper);
    });
  } else {
    const float exponent = reciprocal(curve.gamma);
    change_each(rgb, [&](float value) {
      const float lower = saturate(value) * curve.slope;
      const float upper = fmaf(power(saturate(value), exponent), 1 + curve.lift, -curve.lift);
      return lower < curve.toe ? lower : upper;
    });
  }
}

template <int kCount>
GST_GPU_DEVICE float greatest_of(const Pixels<kCount>& rgb, int j) {
  return fmaxf(rgb[0][j], fmaxf(rgb[1][j], rgb[2][j]));
}

// The curve acts on the greatest component and the others follow, which keeps the hue. `signals`
// are those components in the input's own transfer function.
template <int kCount>
GST_GPU_DEVICE void map_tones(const Light& light, float (&signals)[kCount], Pixels<kCount>& rgb) {
  if (light.from.shape != Curve::Shape::Pq) {
    GST_GPU_UNROLL
    for (int j = 0; j < kCount; ++j) signals[j] = to_pq(greatest_of(rgb, j));
  }
  const float span = light.peak - light.knee;
  const float per_span = reciprocal(span);
  const float rise = light.target - light.knee;
  scale_each(rgb, [&](int j) {
    // The Hermite spline, by powers of t.
    const float t = saturate((signals[j] - light.knee) * per_span);
    const float mapped =
        fmaf(fmaf(fmaf(span - 2 * rise, t, 3 * rise - 2 * span), t, span), t, light.knee);
    const float gain = from_pq(mapped) * reciprocal(greatest_of(rgb, j));
    return t > 0 ? gain : 1;
  });
}

// By three rows of weights, with an offset after each if there is room.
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

template <int kCount>
GST_GPU_DEVICE void convert_light(const Light& light, Pixels<kCount>& rgb) {
  change_each(rgb, [](float value) { return saturate(value); });
  float signals[kCount];
  GST_GPU_UNROLL
  for (int j = 0; j < kCount; ++j) signals[j] = greatest_of(rgb, j);
  decode(light.from, rgb);
  if (light.peak > 0) map_tones(light, signals, rgb);
  multiply(light.primaries, rgb);
  encode(light.to, rgb);
}

}  // namespace gstgpu::convert
