#include "software_policy.h"

#include "decoder_caps.h"
#include "gst/gpu/video/caps_info.h"
#include "software_decoding.h"

namespace gstgpu::nvdec {
namespace {

std::shared_ptr<const Error> unsupported_because(const std::string& text) {
  return std::make_shared<const Error>(Cause::Unsupported, text);
}

}  // namespace

std::shared_ptr<const Error> SoftwarePolicy::reason_for(const CodedFrame& frame) {
  if (frame.caps.get() != caps_.get()) {
    caps_ = frame.caps;
    software_is_installed_.reset();
    caps_reason_.reset();
  }
  if (!std::exchange(has_seen_frame_, true) && is_still_picture())
    return unsupported_because("One picture is not worth the time that NVDEC takes to start.");
  if (frame.rare_tool) {
    return unsupported_because(std::string("This GPU cannot decode ") + name_of(codec_) + " with " +
                               frame.rare_tool + ".");
  }
  if (frame.risky_tool && software_is_installed()) {
    return unsupported_because(std::string("NVDEC decodes some ") + name_of(codec_) + " with " +
                               frame.risky_tool + " wrongly.");
  }
  if (!caps_reason_) caps_reason_ = judge_caps();
  return *caps_reason_;
}

bool SoftwarePolicy::software_is_installed() {
  if (!software_is_installed_)
    software_is_installed_ = SoftwareDecoding::is_possible(codec_, caps_.get());
  return *software_is_installed_;
}

// Without a frame rate, only a second picture shows that this is video.
bool SoftwarePolicy::is_still_picture() {
  return codec_ == Codec::Jpeg && frame_rate_in(caps_.get()).numerator <= 0 &&
         software_is_installed();
}

std::shared_ptr<const Error> SoftwarePolicy::judge_caps() {
  if (auto failure = gpu_.open()) return failure;
  if (const auto reason = reason_against(*gpu_.capabilities(), codec_, caps_.get()))
    return unsupported_because(*reason);
  return nullptr;
}

}  // namespace gstgpu::nvdec
