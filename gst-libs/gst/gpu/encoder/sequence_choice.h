// Decides what a Plan leaves open, such as the level and the number of references, for back ends
// that plan references and write parameter sets themselves.
#pragma once

#include "gst/gpu/encoder/encoded_picture.h"
#include "gst/gpu/encoder/plan.h"

namespace gstgpu::encoder {

// The profiles that our parameter sets can describe, each with a bit depth.
inline constexpr std::pair<Profile, int> kPlannedProfiles[] = {
    {Profile::H264High, 8},     {Profile::H264ProgressiveHigh, 8},
    {Profile::H264Main, 8},     {Profile::H264ConstrainedHigh, 8},
    {Profile::H264Baseline, 8}, {Profile::H264ConstrainedBaseline, 8},
    {Profile::H265Main, 8},     {Profile::H265Main10, 10},
    {Profile::Av1Main, 8},      {Profile::Av1Main, 10}};

// Returns what the planner and the parameter sets allow, before a device narrows it.
std::vector<CodecCapabilities> planned_capabilities();

// What a back end prefers or needs, beyond its CodecCapabilities.
struct SequencePreferences {
  // The number of references to use when ref-frames is 0, as far as that needs no higher level.
  int references = 1;
  // The maximum length of a B-picture's list 0.
  int max_b_references = 1;
  // The coded size is a multiple of this.
  Size alignment{1, 1};
};

Sequence choose_sequence(const Plan& plan, const CodecCapabilities& device,
                         const SequencePreferences& preferences, Warnings& warnings);

// Returns the pacing of a hardware encoder, which has no lookahead and at most one pyramid level.
Pacing planned_pacing_of(const Plan& plan);

// Returns a picture's QP, on the scale of H.264, for when no rate control chooses it.
int constant_qp_of(const Rate& rate, PictureType type, bool is_reference);

// Whether the sequence's level allows the peak bit rate of `rate`.
bool level_allows(const Sequence& sequence, const Rate& rate);

}  // namespace gstgpu::encoder
