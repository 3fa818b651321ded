// Lists each kernel's name, its program, the type of its argument, and the number of thread blocks
// that must fit on a multiprocessor, which limits its registers.
#pragma once

#define GST_GPU_ENCODER_KERNELS(X) GST_GPU_COMMON_KERNELS(X) GST_GPU_H265_KERNELS(X)

// H.264 has these, and H.265 uses the look-ahead, the search and the later steps of CABAC.
#define GST_GPU_COMMON_KERNELS(X)                      \
  X(import_frame, ImportFrame, ImportTasks, 8)         \
  X(search_coarse, SearchCoarse, FrameTasks, 6)        \
  X(make_half_picture, MakeHalfPicture, FrameTasks, 8) \
  X(estimate_intra, EstimateIntra, FrameTasks, 8)      \
  X(estimate_fade, EstimateFade, SearchTasks, 1)       \
  X(search_half, SearchHalf, SearchTasks, 8)           \
  X(sum_costs, SumCosts, SearchTasks, 1)               \
  X(propagate, Propagate, PropagateTasks, 4)           \
  X(make_qp_map, MakeQpMap, QpMapTasks, 4)             \
  X(load_reference, LoadReference, Batch, 8)           \
  X(filter_source, FilterSource, FilterTask, 6)        \
  X(start_picture, StartPicture, Batch, 1)             \
  X(search_16x16, Search16x16, Batch, 6)               \
  X(take_seeds, TakeSeeds, Batch, 8)                   \
  X(refine_p, RefineP, Batch, 6)                       \
  X(refine_b, RefineB, Batch, 5)                       \
  X(analyse_intra, AnalyseIntra, Batch, 6)             \
  X(evaluate_candidates, EvaluateCandidates, Batch, 8) \
  X(decide_modes, DecideModes, Batch, 8)               \
  X(sweep_modes, SweepModes, Batch, 8)                 \
  X(encode_inter, EncodeInter, Batch, 6)               \
  X(encode_intra, EncodeIntra, Batch, 4)               \
  X(check_size, CheckSize, Batch, 1)                   \
  X(derive_info, DeriveInfo, Batch, 1)                 \
  X(deblock, Deblock, Batch, 4)                        \
  X(filter_hpel, FilterHpel, Batch, 4)                 \
  X(measure_error, MeasureError, Batch, 8)             \
  X(measure_cavlc, MeasureParts<Cavlc>, Batch, 8)      \
  X(write_cavlc, WriteParts<Cavlc>, Batch, 8)          \
  X(measure_bins, MeasureParts<Cabac>, Batch, 8)       \
  X(write_bins, WriteParts<Cabac>, Batch, 8)           \
  X(count_contexts, CountContexts, Batch, 4)           \
  X(allocate_segments, AllocateSegments, Batch, 4)     \
  X(sort_bins, SortBins, Batch, 4)                     \
  X(map_states, MapStates, Batch, 4)                   \
  X(scan_states, ScanStates, Batch, 4)                 \
  X(apply_states, ApplyStates, Batch, 4)               \
  X(map_ranges, MapRanges, Batch, 4)                   \
  X(join_ranges, JoinRanges, Batch, 4)                 \
  X(sum_lows, SumLows, Batch, 4)                       \
  X(export_slices, ExportSlices, Batch, 4)

#define GST_GPU_H265_KERNELS(X)                                \
  X(gather_motion, h265::GatherMotion, Batch, 4)               \
  X(analyse_intra_cus, h265::AnalyseIntra, Batch, 4)           \
  X(decide_tree, h265::DecideTree, Batch, 2)                   \
  X(encode_inter_cus, h265::EncodeInter, Batch, 4)             \
  X(encode_intra_cus, h265::EncodeIntra, Batch, 2)             \
  X(derive_qps, h265::DeriveQps, Batch, 1)                     \
  X(deblock_cells, h265::Deblock, Batch, 6)                    \
  X(choose_sao, h265::ChooseSao, Batch, 4)                     \
  X(store_picture, h265::StorePicture, Batch, 8)               \
  X(measure_ctu_bins, MeasureParts<h265::Binariser>, Batch, 8) \
  X(write_ctu_bins, WriteParts<h265::Binariser>, Batch, 8)
