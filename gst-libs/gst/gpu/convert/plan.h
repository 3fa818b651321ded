// From two formats and the options to kernel launches. It needs no GPU.
#pragma once

#include "gst/gpu/convert/direct_plan.h"

namespace gstgpu::convert {

// For the tiled kernels. Each gives none if that kernel cannot do it. The second adds to `tables`.
std::optional<Launch> plan_same_size(const Recipe& recipe);
std::optional<Launch> plan_scaling(const Recipe& recipe, const Options& options,
                                   std::vector<uint32_t>& tables);

// Whether the samples of a whole frame stay as they are. It throws as Plan does.
bool is_copy(const GstVideoInfo& from, const GstVideoInfo& to, const Options& options);

class Plan {
 public:
  // With `fields`, the input's two fields are kept apart where the output can have them. Throws
  // Cause::Unsupported or Cause::Settings.
  Plan(const GstVideoInfo& from, Rect shown, bool fields, const GstVideoInfo& to,
       const Options& options);

  std::span<const uint32_t> tables() const { return tables_; }

  // One, or one for each field. `tables` is where the kernel finds a copy of tables(). The planes
  // need no alignment.
  std::vector<Launch> launches(const Planes& from, const Planes& to, const void* tables) const;

 private:
  struct Part {
    Launch tiled;
    int input_field, output_field;
  };

  std::optional<DirectPlan> direct_;
  std::vector<Part> parts_;
  std::vector<uint32_t> tables_;
};

}  // namespace gstgpu::convert
