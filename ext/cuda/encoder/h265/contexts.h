// The contexts of CABAC in H.265, and their initial values (9.3.2.2). The arithmetic coder is the
// same as in H.264.
#pragma once

#include <initializer_list>

#include "../kernel/warp.h"

namespace gstgpu::cudaenc::h265 {

// The first context of each syntax element.
enum Context {
  kSaoMerge,
  kSaoType,
  kSplitCu,
  kSkipFlag = kSplitCu + 3,
  kPredMode = kSkipFlag + 3,
  kPartMode,
  kPrevIntraLuma = kPartMode + 2,
  kChromaMode,
  kMergeFlag,
  kMergeIndex,
  kInterDirection,
  kRefIndex = kInterDirection + 5,
  kMvdGreater0 = kRefIndex + 2,
  kMvdGreater1,
  kMvpFlag,
  kRootCbf,
  kSplitTransform,
  kCbfLuma = kSplitTransform + 3,
  kCbfChroma = kCbfLuma + 2,
  kQpDelta = kCbfChroma + 4,
  kLastX = kQpDelta + 2,
  kLastY = kLastX + 18,
  kCodedGroup = kLastY + 18,
  kSignificant = kCodedGroup + 4,
  kGreater1 = kSignificant + 42,
  kGreater2 = kGreater1 + 24,
  kContextCount = kGreater2 + 6,
};

// initValue, for I, P and B slices.
struct InitialValues {
  uint8_t at[3][kContextCount];
};

constexpr InitialValues make_initial_values() {
  InitialValues table{};
  using Values = std::initializer_list<int>;
  const auto set = [&](int first, Values i, Values p, Values b) {
    int type = 0;
    for (const Values& values : {i, p, b}) {
      int context = first;
      for (const int value : values) table.at[type][context++] = value;
      ++type;
    }
  };
  // Tables 9-5 to 9-37.
  set(kSaoMerge, {153}, {153}, {153});
  set(kSaoType, {200}, {185}, {160});
  set(kSplitCu, {139, 141, 157}, {107, 139, 126}, {107, 139, 126});
  set(kSkipFlag, {}, {197, 185, 201}, {197, 185, 201});
  set(kPredMode, {}, {149}, {134});
  set(kPartMode, {184}, {154, 139}, {154, 139});
  set(kPrevIntraLuma, {184}, {154}, {183});
  set(kChromaMode, {63}, {152}, {152});
  set(kMergeFlag, {}, {110}, {154});
  set(kMergeIndex, {}, {122}, {137});
  set(kInterDirection, {}, {}, {95, 79, 63, 31, 31});
  set(kRefIndex, {}, {153, 153}, {153, 153});
  set(kMvdGreater0, {}, {140}, {169});
  set(kMvdGreater1, {}, {198}, {198});
  set(kMvpFlag, {}, {168}, {168});
  set(kRootCbf, {}, {79}, {79});
  set(kSplitTransform, {153, 138, 138}, {124, 138, 94}, {224, 167, 122});
  set(kCbfLuma, {111, 141}, {153, 111}, {153, 111});
  set(kCbfChroma, {94, 138, 182, 154}, {149, 107, 167, 154}, {149, 92, 167, 154});
  set(kQpDelta, {154, 154}, {154, 154}, {154, 154});
  // clang-format off
  for (const int first : {kLastX, kLastY}) {
    set(first,
        {110, 110, 124, 125, 140, 153, 125, 127, 140, 109, 111, 143, 127, 111, 79, 108, 123, 63},
        {125, 110, 94, 110, 95, 79, 125, 111, 110, 78, 110, 111, 111, 95, 94, 108, 123, 108},
        {125, 110, 124, 110, 95, 94, 125, 111, 111, 79, 125, 126, 111, 111, 79, 108, 123, 93});
  }
  set(kCodedGroup, {91, 171, 134, 141}, {121, 140, 61, 154}, {121, 140, 61, 154});
  set(kSignificant,
      {111, 111, 125, 110, 110, 94, 124, 108, 124, 107, 125, 141, 179, 153, 125, 107, 125, 141, 179,
       153, 125, 107, 125, 141, 179, 153, 125, 140, 139, 182, 182, 152, 136, 152, 136, 153, 136, 139,
       111, 136, 139, 111},
      {155, 154, 139, 153, 139, 123, 123, 63, 153, 166, 183, 140, 136, 153, 154, 166, 183, 140, 136,
       153, 154, 166, 183, 140, 136, 153, 154, 170, 153, 123, 123, 107, 121, 107, 121, 167, 151, 183,
       140, 151, 183, 140},
      {170, 154, 139, 153, 139, 123, 123, 63, 124, 166, 183, 140, 136, 153, 154, 166, 183, 140, 136,
       153, 154, 166, 183, 140, 136, 153, 154, 170, 153, 138, 138, 122, 121, 122, 121, 167, 151, 183,
       140, 151, 183, 140});
  set(kGreater1,
      {140, 92, 137, 138, 140, 152, 138, 139, 153, 74, 149, 92, 139, 107, 122, 152, 140, 179, 166,
       182, 140, 227, 122, 197},
      {154, 196, 196, 167, 154, 152, 167, 182, 182, 134, 149, 136, 153, 121, 136, 137, 169, 194, 166,
       167, 154, 167, 137, 182},
      {154, 196, 167, 167, 154, 152, 167, 182, 182, 134, 149, 136, 153, 121, 136, 122, 169, 208, 166,
       167, 154, 152, 167, 182});
  set(kGreater2, {138, 153, 136, 167, 152, 152}, {107, 167, 91, 122, 107, 167},
      {107, 167, 91, 107, 107, 167});
  // clang-format on
  return table;
}

GST_GPU_TABLE InitialValues kInitialValues = make_initial_values();

// Returns preCtxState before it is clipped. `type` is initType.
GST_GPU_DEVICE int initial_state_of(int type, int context, int qp) {
  const int value = kInitialValues.at[type][context];
  return ((value / 16 * 5 - 45) * qp >> 4) + value % 16 * 8 - 16;
}

}  // namespace gstgpu::cudaenc::h265
