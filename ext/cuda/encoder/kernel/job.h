// The argument of the kernels that code pictures: a Batch of them, of which each warp sees one as
// its Job.
#pragma once

#include "../h265/ctu.h"
#include "../lookahead/frame.h"
#include "entropy_buffers.h"
#include "gst/gpu/encoder/level_buffer.h"
#include "macroblock.h"

namespace gstgpu::cudaenc {

// The coding tools that a preset enables for one kind of picture. A number of bits is a threshold:
// the SATD cost that those bits would have.
struct Tools {
  // Whether the first search starts with full samples. Without that, it takes the look-ahead's mvs.
  bool full_search;
  // The maximum number of iterations of a diamond search.
  int search_rounds;
  // The zero mv counts as this much cheaper, because neighbours can agree on it without knowing
  // each other's mvs.
  int zero_mv_bits;
  // 16x8, 8x16 and 8x8 partitions are searched if the cost of 16x16 is this high. Zero is never.
  int min_bits_to_split;
  // Whether a B-picture's search refines the two mvs of a bi-prediction together.
  bool refines_bi;

  // Intra is tried only if the best motion costs this much, and if Intra 16x16 costs no more than
  // this many sixteenths more.
  int min_bits_to_try_intra;
  int intra_margin;
  // Whether to try Intra 4x4 in macroblocks that could be inter, and in those that must be intra.
  bool i4x4;
  bool i4x4_when_forced = true;
  // Whether Intra 8x8 in an IDR picture leaves out the modes that read the macroblock above and to
  // the right. That shortens the wavefront by a quarter.
  bool avoids_top_right = false;
  // The spacing, in macroblocks, of the columns in which intra is penalised (see AnalyseIntra).
  // Rows have half of it. Zero is no penalty.
  int intra_grid;

  // The number of new candidates that a macroblock tries in each pass of mode decision, and in a
  // sweep once it has turned out not to be skipped.
  int explorations;
  int late_explorations;
  // Whether a candidate that comes after the search's own has its residual quantised. Without that,
  // its cost is estimated from its distortion.
  bool quantises_all;
  // A pass counts this share, in sixteenths, of the cost to MvDependents. It also charges this RD
  // cost for a difference from them, so that macroblocks that decide together agree sooner.
  int dependents_share;
  int difference_cost;
  // Whether inter macroblocks try the 4x4 transform although the 8x8 transform is available.
  bool transform_decision;

  // H.265 shares the motion search, and has these in place of the rest.
  h265::TreeTools tree{};
};

// A reconstructed picture has the four luma planes, then Cb and Cr with the same pitch.
struct PictureLayout {
  PlaneLayout luma;
  // The offset of sample (0, 0) in Cb, and the distance from there to Cr.
  int chroma;
  int chroma_plane_size;

  constexpr int origin_of(int plane) const {
    return plane == 0 ? luma.origin : chroma + (plane - 1) * chroma_plane_size;
  }
};

// What is the same for all pictures of a session.
struct SequenceParams : Grid {
  // The size of the input.
  int width;
  int height;
  bool is_h265;
  int bit_depth;
  // A slice is a whole number of rows of macroblocks or CTUs.
  int slices;
  // The level's limit on vertical mvs, in quarter samples.
  int max_mv_y;
  bool cabac;
  bool transform_8x8;
  int chroma_qp_offset;
  // H.265 uses only the luma planes of the first layout, and only for its search.
  PictureLayout layout;
  h265::WideLayout wide;
};

// The settings of RateControl. Arrays have an entry for P-pictures and one for I-pictures.
struct RateParams {
  // Without a target this is the QP. With one, it is an offset from the base QP.
  int qp[2];
  int qp_min;
  int qp_max;
  // The average and the peak rate in bits per frame, and the VBV size in bits. Zero is no limit.
  int64_t target_bits;
  int64_t peak_bits;
  int64_t vbv_size;
  // The same two rates in kbit/s, which do not change with the frame rate.
  int bitrate;
  int max_bitrate;
  // The distance between IDR pictures. It is zero or less if there is only the first.
  int gop_size;
  int fps;
  // An estimate of the bits that the host adds to this picture.
  int header_bits;
  // Whether filler data keeps the rate constant.
  bool cbr;
};

// What the stream's level allows. All is zero for a constant QP, which nothing may change.
struct LevelParams {
  encoder::LevelBuffer::Limits buffer;
  int64_t max_picture_bits;
  // The PictureResult::estimate_error of the last picture that had this in-flight slot.
  int64_t estimate_error;
};

// The macroblock rows that intra refresh forces to be intra in this picture. The rows above are
// clean, and must not predict from the rows below.
struct RefreshBand {
  int first_row;
  int end_row;
  // In the first picture of a refresh cycle, the number of pictures in the cycle. Otherwise zero.
  int cycle_length;
};

// What the look-ahead has decided for a picture. Without one, RateControl decides on the GPU.
struct PicturePlan {
  bool intra;
  // The slice QP, and the highest that the picture may rise to. Both include any excess.
  int qp;
  int max_qp;
  // The part of the frame's QP offsets that `qp` already includes.
  int mean_qp_offset;
  // The picture is encoded again if its estimated size is above this. Zero is no limit.
  int64_t max_bits;
  // The real bits for every 256 estimated bits.
  int calibration;
};

// What the host knows of the picture that is being coded.
struct PictureParams {
  // Whether this is the session's first picture, before which no memory is initialised.
  bool is_first;
  bool idr;
  bool is_planned;
  PicturePlan plan;
  // Whether anything reads the reconstruction: a later picture, an intra macroblock or a statistic.
  bool is_reconstructed = true;
  // For H.265, whether intra CUs are analysed, and whether the slices have SAO.
  bool has_intra;
  bool has_sao;
  // This is added to every macroblock's QpOffset::price.
  int price;
  RefreshBand refresh;
};

// The pictures that a picture is predicted from. List 0 lies in the past and list 1 in the future,
// so no picture is in both.
struct References {
  // The number of lists, which is 2 in a B-picture, and the length of list 0.
  int lists;
  int count;
  // List 0, and after kMaxRefs the picture of list 1.
  const uint8_t* samples[kMaxRefs + 1];
  // In the same order, what turns the mvs of `seeds` into mvs for each picture, in 256ths.
  int16_t seed_factors[kMaxRefs + 1];
  // For each picture of list 0, the implicit weight of list 1 in their mean (8.4.2.3.1).
  uint8_t bi_weights[kMaxRefs];
  // The explicit weights of a P-picture's first reference.
  bool has_fade;
  Fade fade;
  // For each list, the motion that a smaller picture has shown.
  const Match* seeds[2];
  // The Reconstruction::still_quadrants of the picture of list 1.
  const uint8_t* still_quadrants;

  // The rest is for H.265, in the order of `samples`: the decoded pictures, this picture's POC
  // minus theirs, and what scales an mv for the first index to one for the second.
  const uint16_t* wide[kMaxRefs + 1];
  int distances[kMaxRefs + 1];
  int16_t scales[kMaxRefs + 1][kMaxRefs + 1];
  // The motion of the first picture in the last list. It is null without temporal mv prediction.
  const h265::Collocated* collocated;
};

// A picture of the DPB.
struct Reconstruction {
  uint8_t* samples;
  // For each macroblock, a bit for each quadrant that sets colZeroFlag (8.4.1.2.2).
  uint8_t* still_quadrants;
  // Only H.265 has these.
  uint16_t* wide;
  h265::Collocated* collocated;
};

// Passes alternate between two motion fields. A sweep writes a third. Without sweeps the last pass
// does, and the next P-picture starts from it.
inline constexpr int kFinalField = 2;
inline constexpr int kMaxSweeps = 4;

// What differs between the launches for one picture.
struct PassParams {
  // The passes of motion refinement and of mode decision each count from 1.
  int number;
  // Whether this is the last such pass, or the last attempt at encoding the picture.
  bool is_last;
  // The trial encodes that remain, including this one, or zero in a real encode. A trial predicts
  // an IDR picture from source samples, to estimate its size without waiting for neighbours.
  int trials_left;
  // The number of sweeps that came before this launch, and whether one comes directly after it.
  int sweeps_done;
  bool precedes_sweep;
  // Whether an intra macroblock lets its neighbours go on before it knows that it is valid. Another
  // attempt must follow, in case one is not.
  bool is_eager;
  // The motion field that the previous pass wrote, and the one that this pass writes.
  int field_in;
  int field_out;
};

// What the kernels find out and decide about a picture.
struct PictureState {
  // Estimates from the levels: the picture's size, and the CABAC bins of its coefficients.
  unsigned long long estimated_bits;
  unsigned long long level_bins;
  // For each sweep, the next unit that no warp has taken.
  int next_units[kMaxSweeps];
  // The slice QP.
  int qp;
  // The sum of what macroblocks added to their QPs to stay within 3200 bits.
  int qp_increase_sum;
  // Where QP 51 is not enough, decisions weigh bits as they would at a QP that is this much higher.
  int excess_qp;
  // Whether this is an I-picture: an IDR picture or a scene change.
  bool intra;
  // False once rate control has accepted the macroblocks.
  bool needs_coding;
  // Whether an eager attempt has left a macroblock that is not valid.
  bool is_invalid;
  // Whether a warp gave up waiting for a neighbouring macroblock.
  bool stalled;
};

struct PictureResult {
  int qp;
  // The size without headers, and PictureState::estimated_bits.
  int64_t bits;
  int64_t estimated_bits;
  // The QP with its excess, and with what macroblocks added to stay within 3200 bits.
  int effective_qp;
  // The bits by which the picture is larger than PictureState::estimated_bits.
  int64_t estimate_error;
  // Whether the picture underflows the VBV, or takes the stream too far above its average rate.
  bool overshoots;
  // These are as in PictureState.
  bool intra;
  bool stalled;
};

struct MbStatistics {
  // The sum of squared differences between source and deblocked picture, for Y, Cb and Cr.
  uint32_t ssd[3];
  int qp;
};

// The page-locked host memory that the kernels write a picture's results to.
struct HostBuffers {
  PictureResult* result;
  SliceSize* slices;
  // The slice data, with each slice at SliceStart::word().
  uint32_t* words;
  // These are written only if statistics are on.
  MbStatistics* statistics;
};

// The buffers that each picture in flight has to itself, so that the stages of different pictures
// can overlap. Arrays have an entry for each macroblock unless they say otherwise.
struct InFlightSlot {
  PictureState* state;
  Macroblock* macroblocks;
  Levels* levels;
  DerivedInfo* derived;
  // H.265 has this in place of those three.
  h265::Ctu* ctus;
  // For each row of macroblocks or CTUs, the sum of EntropyBuffers::unit_sizes.
  uint32_t* row_sizes;
  HostBuffers host;
};

// What rate control carries from picture to picture. Arrays are as in RateParams, and logarithms
// are those of log2_q8().
struct RateState {
  unsigned long long prev_inter_sad;
  // The logarithm of the bits that a unit of complexity takes at QP 0.
  int model[2];
  // The logarithm of the recent complexity.
  int complexity[2];
  bool has_model[2];
  // The real bits for every 256 estimated bits.
  int calibration[2];
  // The QP of P-pictures that meets the target, or -1 at first.
  int base_qp;
  // The bits spent so far above the target rate. It is negative if fewer were spent.
  int64_t overshoot;
  // The bits by which VBV fullness is below its initial value.
  int64_t vbv_drained;
  // The rates that those two refer to, in kbit/s.
  int bitrate;
  int max_bitrate;
  // The previous picture's RateParams::target_bits.
  int64_t target_bits;
  // The previous picture's estimated size, and its QP with the excess.
  int64_t prev_estimated_bits;
  int prev_qp;
  encoder::LevelBuffer level;
};

// What goes with a macroblock's entry in a motion field.
struct alignas(4) DecisionNote {
  // The RD cost that it saves by having the motion of a skip.
  int16_t skip_gain;
  // Whether it has decided to be skipped, and whether its last decision changed its motion.
  bool is_skip;
  bool has_changed;
};

// Whether a macroblock's planes are in Scratch::unfiltered yet. Intra macroblocks wait on these.
struct alignas(8) MbDone {
  int luma;
  int chroma;
};

// Working memory. A picture needs it only while it is being coded.
struct Scratch {
  MbAnalysis* analyses;
  // Three motion fields, one after the other.
  MbMotion* motion;
  // In the same order.
  DecisionNote* notes;
  // The reconstruction before deblocking, laid out as Frame::samples.
  uint8_t* unfiltered;
  MbDone* mb_done;
  // For each macroblock, kNotSkipped and kHasQpDelta.
  uint8_t* mb_flags;
  // H.265 has these in place of those three. The reconstruction is deblocked in place.
  h265::CtuScratch* ctus;
  uint16_t* wide;
};

// All that belongs to one picture of a batch.
struct Picture {
  PictureParams params;
  Frame frame;
  // The samples to code: those of `frame`, or the temporal filter's output.
  const uint8_t* source;
  InFlightSlot slot;
  References refs;
  Reconstruction recon;
  Scratch scratch;
  EntropyBuffers entropy;
};

// What all pictures of a batch share.
struct Common {
  SequenceParams seq;
  Tools tools;
  RateParams rate;
  LevelParams level;
  RateState* rate_state;
  PassParams pass;
};

struct Job {
  const SequenceParams& seq;
  const Tools& tools;
  const RateParams& rate;
  const LevelParams& level;
  RateState* const& rate_state;
  const PassParams& pass;
  // The number of warps that have work. Each kernel says what its unit of work is.
  int units;

  const PictureParams& pic;
  const Frame& frame;
  const uint8_t* const& source;
  const InFlightSlot& slot;
  const References& refs;
  const Reconstruction& recon;
  const Scratch& scratch;
  const EntropyBuffers& entropy;

  constexpr MbMotion* motion(int field) const {
    return scratch.motion + std::ptrdiff_t{field} * seq.macroblocks();
  }
  constexpr DecisionNote* notes(int field) const {
    return scratch.notes + std::ptrdiff_t{field} * seq.macroblocks();
  }
  constexpr const MbMotion* motion_in() const { return motion(pass.field_in); }
  constexpr MbMotion* motion_out() const { return motion(pass.field_out); }
  constexpr bool is_b_picture() const { return refs.lists == 2; }
};

constexpr Job job_of(const Common& common, const Picture& picture, int units = 0) {
  return {common.seq,   common.tools, common.rate,    common.level,    common.rate_state,
          common.pass,  units,        picture.params, picture.frame,   picture.source,
          picture.slot, picture.refs, picture.recon,  picture.scratch, picture.entropy};
}

// Pictures that do not depend on each other, which one launch works on together. Kernels get it by
// value, in constant memory.
struct Batch {
  static constexpr int kMaxPictures = 4;

  Common common;
  int units;
  Picture pictures[kMaxPictures];

  constexpr Job job(int number) const { return job_of(common, pictures[number], units); }
};
static_assert(sizeof(Batch) <= 4096, "CUDA limits the size of a kernel's arguments");

}  // namespace gstgpu::cudaenc
