// The deinterlacers' properties. docs/gpucudadeinterlace.md says what each means.
#pragma once

namespace gstgpu::deinterlacer {

enum class Rate { Field, Frame };
enum class FieldOrder { Auto, TopFirst, BottomFirst };

struct Settings {
  Rate rate = Rate::Field;
  FieldOrder field_order = FieldOrder::Auto;
  bool force = false;
};

}  // namespace gstgpu::deinterlacer
