#include "encoder_choice.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace gstgpu {
namespace {

// Ranks the ways to encode input of more than 8 bits. Lower is better. Players decode H.265 Main 10
// and AV1 in hardware, and few decode H.264 High 10 at all, so that is not worth leaving a video
// engine for.
int deep_input_cost(const EncoderCandidate& candidate, const OutputFormat& format) {
  const bool is_software = candidate.kind == EncoderKind::Software;
  if (format.sampling && format.sampling->depth == 8)
    return is_software || candidate.factory == "gpucudaenc" ? 5 : 3;
  if (is_software) return format.codec == Codec::H265 ? 1 : 4;
  return format.codec == Codec::H264 ? 2 : 0;
}

bool takes_as_it_is(const EncoderCandidate& candidate, const InputFormat& input) {
  return gst_caps_can_intersect(candidate.template_caps(GST_PAD_SINK).get(), input.caps.get());
}

// Returns a tuple by which attempts are sorted. Lower is better, and each element outweighs all
// after it.
std::tuple<bool, bool, int, bool> attempt_cost(const EncoderCandidate& candidate,
                                               const OutputFormat& format, const InputFormat& input,
                                               bool lossless, std::optional<Codec> current_codec) {
  const Sampling wanted = default_sampling(input.info);
  const Sampling sampling =
      lossless ? wanted : format.sampling.value_or(Sampling{Chroma::C444, 12});
  // Only CUDA memory has a converter, so other GPU memory is best left to an encoder that takes it.
  const bool downloads = !input.is_in(GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY) &&
                         !input.is_in(kCudaMemory) && !takes_as_it_is(candidate, input);
  return {current_codec && format.codec != *current_codec, sampling.chroma != wanted.chroma,
          wanted.depth > 8 ? deep_input_cost(candidate, format) : sampling.depth, downloads};
}

// Whether the format is worth opening the encoder for.
bool may_encode(const EncoderCandidate& candidate, const OutputFormat& format) {
  if (!candidate.is_foreign()) {
    return !candidate.find() || gst_caps_can_intersect(candidate.template_caps(GST_PAD_SRC).get(),
                                                       format.profile_caps().get());
  }
  if (candidate.driver.empty()) return true;
  // The VA encoders' sink pads list every surface format of the driver, even those that their
  // profiles cannot code.
  return format.sampling && format.sampling->chroma == Chroma::C420 &&
         (format.sampling->depth == 8 || format.codec != Codec::H264);
}

std::vector<OutputFormat> formats_to_try(const EncoderCandidate& candidate,
                                         const InputFormat& input, const GstCaps* downstream,
                                         bool lossless) {
  std::vector<OutputFormat> formats;
  for (const Codec codec : candidate.codecs) {
    if (!lossless) {
      std::ranges::copy(output_formats(codec, input.info, downstream), std::back_inserter(formats));
    } else if (accepts_codec(downstream, codec)) {
      // Only 4:4:4 keeps an odd size.
      const bool is_odd = input.info.width % 2 != 0 || input.info.height % 2 != 0;
      const Sampling whole{Chroma::C444, input.info.finfo->depth[0] > 8 ? 10 : 8};
      formats.push_back(
          {codec, is_odd && candidate.is_foreign() ? std::optional(whole) : std::nullopt});
    }
  }
  std::erase_if(formats,
                [&](const OutputFormat& format) { return !may_encode(candidate, format); });
  return formats;
}

std::vector<Conversion> conversions_to_try(const EncoderCandidate& candidate,
                                           const InputFormat& input) {
  std::vector<Conversion> conversions;
  if (takes_as_it_is(candidate, input)) conversions.push_back(Conversion::None);
  const ObjectRef<GstElementFactory> converter(gst_element_factory_find("gpucudaconvert"));
  if ((candidate.uses_cuda || input.is_in(kCudaMemory)) && converter &&
      gst_element_factory_can_sink_any_caps(converter.get(), input.caps.get())) {
    conversions.push_back(Conversion::Cuda);
  }
  conversions.push_back(Conversion::Cpu);
  return conversions;
}

// Our encoders recommend gpuenc in their errors, which is no help from within it.
std::string without_advice(std::string reason) {
  constexpr std::string_view kAdvice = " gpuenc finds an encoder that works.";
  if (const size_t at = reason.find(kAdvice); at != std::string::npos)
    reason.erase(at, kAdvice.size());
  return reason;
}

}  // namespace

std::vector<Attempt> EncoderChoice::attempts(const InputFormat& input, const GstCaps* downstream,
                                             bool lossless,
                                             std::optional<Codec> current_codec) const {
  // A multimap keeps attempts of equal cost in their order.
  std::multimap<std::tuple<bool, bool, int, bool>, Attempt> ranked;
  for (const EncoderCandidate& candidate : candidates_) {
    const std::vector<Conversion> conversions = conversions_to_try(candidate, input);
    for (const OutputFormat& format : formats_to_try(candidate, input, downstream, lossless)) {
      const auto cost = attempt_cost(candidate, format, input, lossless, current_codec);
      for (const Conversion conversion : conversions)
        ranked.emplace(cost, Attempt{&candidate, format, conversion});
    }
  }
  std::vector<Attempt> result;
  for (const auto& [cost, attempt] : ranked) {
    if (!is_ruled_out(attempt)) result.push_back(attempt);
  }
  return result;
}

bool EncoderChoice::is_ruled_out(const Attempt& attempt) const {
  return std::ranges::any_of(rejections_, [&](const auto& entry) {
    const auto& [failed, rejection] = entry;
    if (rejection.scope == Rejection::Scope::Conversion) return failed == attempt;
    return failed.candidate == attempt.candidate &&
           (rejection.scope == Rejection::Scope::Encoder || failed.format == attempt.format);
  });
}

void EncoderChoice::reject(const Attempt& attempt, Rejection rejection) {
  rejection.reason = without_advice(std::move(rejection.reason));
  rejections_.emplace_back(attempt, std::move(rejection));
}

StructurePtr EncoderChoice::skipped(const EncoderCandidate* chosen) const {
  StructurePtr reasons(gst_structure_new_empty("skipped"));
  for (const auto& [attempt, rejection] : rejections_) {
    if (attempt.candidate == chosen) continue;
    gst_structure_set(reasons.get(), attempt.candidate->factory.c_str(), G_TYPE_STRING,
                      rejection.reason.c_str(), nullptr);
  }
  return reasons;
}

Error EncoderChoice::failure(const GstCaps* downstream) const {
  const auto is_wanted_software = [&](const EncoderCandidate& candidate) {
    return candidate.kind == EncoderKind::Software &&
           accepts_codec(downstream, candidate.codecs.front());
  };
  const auto software = std::ranges::find_if(candidates_, is_wanted_software);
  if (software == candidates_.end()) {
    return {Cause::Settings,
            "Link gpuenc to an element that takes H.264, H.265 or AV1: it has no other codecs."};
  }
  // Software takes nearly any input, so its refusal says best what has to change.
  const std::pair<Attempt, Rejection>* refusal = nullptr;
  bool is_gpu_full = false;
  for (const auto& entry : rejections_) {
    const auto& [attempt, rejection] = entry;
    // The reason for a missing parser or converter starts with its cure.
    if (rejection.cause == Cause::MissingPlugin) return {rejection.cause, rejection.reason};
    is_gpu_full |= rejection.cause == Cause::OutOfMemory || rejection.cause == Cause::Busy;
    if (is_wanted_software(*attempt.candidate) && attempt.candidate->find() &&
        (!refusal || refusal->first.candidate == attempt.candidate)) {
      refusal = &entry;
    }
  }
  const std::string other_cure = is_gpu_full ? ", or stop other work on the GPU" : "";
  if (refusal) {
    return {Cause::Settings, "Change the input, the properties or the output caps of gpuenc" +
                                 other_cure + ". " + refusal->first.candidate->factory + ": " +
                                 refusal->second.reason};
  }
  const Codec codec = software->codecs.front();
  // Without software, an encoder that has the codec may still have a setting to blame.
  for (const auto& [attempt, rejection] : rejections_) {
    const EncoderCandidate& candidate = *attempt.candidate;
    if (rejection.cause != Cause::Settings || !candidate.find() ||
        !accepts_codec(candidate.template_caps(GST_PAD_SRC).get(), codec)) {
      continue;
    }
    return {Cause::Settings,
            "Change the input, the properties or the output caps of gpuenc, or install " +
                software->factory + " (package " + software->package + "). " + candidate.factory +
                ": " + rejection.reason};
  }
  return {Cause::MissingDevice,
          "Install " + software->factory + " (package " + software->package + ")" + other_cure +
              (codec == Codec::H264 ? "" : ", or use H.264") + ": no encoder here makes " +
              name_of(codec) + " of this video."};
}

}  // namespace gstgpu
