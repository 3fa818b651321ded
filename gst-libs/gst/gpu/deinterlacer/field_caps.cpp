#include "gst/gpu/deinterlacer/field_caps.h"

#include "gst/gpu/cuda/frame_pools.h"

namespace gstgpu::deinterlacer {
namespace {

CapsRef progressive_caps() {
  return CapsRef(gst_caps_from_string("video/x-raw(ANY), interlace-mode=progressive"));
}

// Returns `caps` with a buffer for each field.
CapsRef alternating(const CapsRef& caps) {
  CapsRef fields(gst_caps_copy(caps.get()));
  gst_caps_set_simple(fields.get(), "interlace-mode", G_TYPE_STRING, "alternate", nullptr);
  for (guint index = 0; index < gst_caps_get_size(fields.get()); ++index) {
    gst_caps_set_features(fields.get(), index,
                          gst_caps_features_from_string(cuda::names_cuda_memory(caps.get(), index)
                                                            ? GST_CAPS_FEATURE_MEMORY_CUDA_MEMORY
                                                            ", " GST_CAPS_FEATURE_FORMAT_INTERLACED
                                                            : GST_CAPS_FEATURE_FORMAT_INTERLACED));
  }
  return fields;
}

// Returns `video` in both memories, with `modes` as its interlace mode and its frame rate
// multiplied.
CapsRef with_modes(const GstStructure* video, const char* modes, Ratio factor) {
  GstStructure* changed = gst_structure_copy(video);
  const CapsRef caps(gst_caps_new_full(changed, nullptr));
  gst_structure_remove_field(changed, "field-order");
  const StructurePtr parsed(
      gst_structure_from_string((std::string("s, m=") + modes).c_str(), nullptr));
  gst_structure_set_value(changed, "interlace-mode", gst_structure_get_value(parsed.get(), "m"));
  if (Ratio rate;
      gst_structure_get_fraction(video, "framerate", &rate.numerator, &rate.denominator) &&
      gst_util_fraction_multiply(rate.numerator, rate.denominator, factor.numerator,
                                 factor.denominator, &rate.numerator, &rate.denominator)) {
    gst_structure_set(changed, "framerate", GST_TYPE_FRACTION, rate.numerator, rate.denominator,
                      nullptr);
  } else if (factor != Ratio{1, 1}) {
    gst_structure_remove_field(changed, "framerate");
  }
  return cuda::in_both_memories(caps);
}

}  // namespace

CapsRef template_for(GstPadDirection side, const CapsRef& formats) {
  if (side == GST_PAD_SRC)
    return CapsRef(
        gst_caps_intersect_full(formats.get(), progressive_caps().get(), GST_CAPS_INTERSECT_FIRST));
  return CapsRef(gst_caps_merge(formats.copy(), alternating(formats).release()));
}

CapsRef caps_opposite(GstPadDirection side, GstCaps* caps, const Settings& settings) {
  CapsRef all(gst_caps_new_empty());
  const auto add = [&](CapsRef more) {
    all = CapsRef(gst_caps_merge(all.release(), more.release()));
  };
  const int gain = settings.rate == Rate::Field ? 2 : 1;
  const int progressive_gain = settings.force ? gain : 1;
  for (guint index = 0; index < gst_caps_get_size(caps); ++index) {
    const GstStructure* video = gst_caps_get_structure(caps, index);
    if (side == GST_PAD_SRC) {
      add(with_modes(video, "progressive", {1, progressive_gain}));
      const CapsRef interlaced = with_modes(video, "{interleaved, mixed}", {1, gain});
      add(interlaced);
      add(alternating(interlaced));
      continue;
    }
    // Fixed caps that name no mode are progressive.
    const char* mode = gst_structure_get_string(video, "interlace-mode");
    const bool is_open = !mode && !gst_caps_is_fixed(caps);
    const bool is_interlaced = mode && !g_str_equal(mode, "progressive");
    if (!is_interlaced) add(with_modes(video, "progressive", {progressive_gain, 1}));
    if (is_interlaced || is_open) add(with_modes(video, "progressive", {gain, 1}));
  }
  return all;
}

}  // namespace gstgpu::deinterlacer
