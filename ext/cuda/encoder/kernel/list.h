// Each kernel's name, its program, and the blocks that it is compiled to fit on a multiprocessor.
#pragma once

#define GST_GPU_ENCODER_KERNELS(X)         \
  X(import_frame, Import, 8)               \
  X(search_coarsely, Coarse, 6)            \
  X(plan_picture, PlanPicture, 1)          \
  X(locate, Locate, 6)                     \
  X(refine, Refine, 6)                     \
  X(weigh_intra, WeighIntra, 6)            \
  X(settle, Settle, 8)                     \
  X(code_inter, CodeInter, 6)              \
  X(code_intra, CodeIntra, 4)              \
  X(review, Review, 1)                     \
  X(link_up, LinkUp, 1)                    \
  X(deblock, Deblock, 4)                   \
  X(interpolate, Interpolate, 4)           \
  X(measure_error, Measure, 8)             \
  X(measure_cavlc, MeasureParts<Cavlc>, 8) \
  X(write_cavlc, WriteParts<Cavlc>, 8)     \
  X(measure_bins, MeasureParts<Cabac>, 8)  \
  X(write_bins, WriteParts<Cabac>, 8)      \
  X(count_contexts, CountContexts, 4)      \
  X(place_contexts, PlaceContexts, 4)      \
  X(sort_bins, SortBins, 4)                \
  X(map_states, MapStates, 4)              \
  X(walk_states, WalkStates, 4)            \
  X(apply_states, ApplyStates, 4)          \
  X(map_ranges, MapRanges, 4)              \
  X(join_ranges, JoinRanges, 4)            \
  X(sum_lows, SumLows, 4)                  \
  X(export_slices, Export, 4)
