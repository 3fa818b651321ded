#include "gst/gpu/convert/plan.h"

#include "gst/gpu/colour/matrix.h"
#include "gst/gpu/convert/description.h"
#include "gst/gpu/core/error.h"

namespace gstgpu::convert {
namespace {

void bind(const Planes& frame, int field, Plane* planes) {
  for (Plane plane : field == kWholeFrame ? frame : field_of(frame, field)) {
    const uintptr_t bits =
        reinterpret_cast<uintptr_t>(plane.data) | static_cast<unsigned>(plane.stride);
    plane.alignment = bits % kChunk == 0 ? kChunk : bits % 4 == 0 ? 4 : 1;
    *planes++ = plane;
  }
}

bool works_by_field(const Geometry& geometry, const GstVideoInfo& to) {
  const Geometry::Axis& vertical = geometry.axis(1);
  // Each field needs a row of chroma. Scaling to a progressive frame blends the fields.
  return !geometry.is_transposed() && std::min(vertical.length, vertical.picture_length) >= 3 &&
         (GST_VIDEO_INFO_IS_INTERLACED(&to) || !vertical.is_scaled());
}

}  // namespace

bool is_copy(const GstVideoInfo& from, const GstVideoInfo& to, const Options& options) {
  const auto same_location = [&](unsigned subsampling, int axis) {
    return subsampling == 0 || chroma_location(from, axis) == chroma_location(to, axis);
  };
  const bool keeps_codes = ColourPlan(from, to, options).keeps_codes;
  return Geometry(from, {0, 0, from.width, from.height}, to, options)
             .is_identity({from.width, from.height}) &&
         keeps_codes && from.finfo == to.finfo && same_location(from.finfo->w_sub[1], 0) &&
         same_location(from.finfo->h_sub[1], 1);
}

Plan::Plan(const GstVideoInfo& from, Rect visible, bool fields, const GstVideoInfo& to,
           const Options& options, Log log) {
  const Geometry geometry(from, visible, to, options);
  const ColourPlan colours(from, to, options);
  log_geometry(log, from, to, geometry, options);
  log_colours(log, from, to, colours);
  const bool by_field = fields && works_by_field(geometry, to);
  if (fields) {
    GPU_INFO(
        log, "%s",
        by_field
            ? "each field is converted separately"
            : "the fields are converted as one frame, since the output cannot keep them apart");
  }
  for (const int field : by_field ? std::vector{0, 1} : std::vector{kWholeFrame}) {
    const Conversion conversion(from, to, geometry, colours, options, field);
    std::optional<Launch> launch = plan_same_size(conversion);
    direct_ = launch ? plan_patches(conversion, log) : plan_bilinear(conversion, options, log);
    if (!launch) launch = plan_scaling(conversion, options, tables_);
    if (!launch) {
      throw Error(Cause::Unsupported,
                  "Cannot shrink a width of " + std::to_string(geometry.axis(0).length) + " to " +
                      std::to_string(geometry.axis(0).picture_length) +
                      " at once. Use two converters, each for up to 100 times.");
    }
    GPU_DEBUG(log,
              "%s tiled kernel %s: %dx%d blocks, %d bytes of shared memory, %zu of filter tables, "
              "dither %s",
              direct_ ? "for unaligned frames, the" : "the", name_of(launch->kernel),
              launch->tiles[0], launch->tiles[1], launch->shared_bytes, tables().size_bytes(),
              conversion.common.dithers ? "on" : "off");
    parts_.push_back({*launch, conversion.input_field, field});
  }
}

std::vector<Launch> Plan::launches(const Planes& from, const Planes& to, const void* tables) const {
  std::vector<Launch> all;
  if (direct_ && direct_->bind(from, to, all.emplace_back(direct_->launch))) return all;
  all.clear();
  for (const Part& part : parts_) {
    const auto bind_both = [&](auto& job) {
      bind(from, part.input_field, job.planes);
      bind(to, part.output_field, job.output.planes);
    };
    Launch& launch = all.emplace_back(part.tiled);
    if (auto* job = std::get_if<ScaleJob>(&launch.job)) {
      bind_both(*job);
      job->tables = static_cast<const uint32_t*>(tables);
    } else {
      bind_both(std::get<SameSizeJob>(launch.job));
    }
  }
  return all;
}

}  // namespace gstgpu::convert
