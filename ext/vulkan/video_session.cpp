#include "video_session.h"

#include "gst/gpu/core/error.h"
#include "gst/gpu/encoder/sequence_choice.h"

namespace gstgpu::vulkan {
namespace {

constexpr Access kEncode{
    VK_PIPELINE_STAGE_2_VIDEO_ENCODE_BIT_KHR,
    VK_ACCESS_2_VIDEO_ENCODE_READ_BIT_KHR | VK_ACCESS_2_VIDEO_ENCODE_WRITE_BIT_KHR};

Limits required_limits(const Gpu& gpu, const VideoProfile& profile, const encoder::Plan& plan,
                       Log log) {
  const auto limits = limits_of(gpu, profile, log);
  if (limits) return *limits;
  throw Error(Cause::Settings, std::string("The device has no ") + name_of(plan.codec) + " " +
                                   info_of(plan.profile).name + " profile with " +
                                   std::to_string(profile.depth) + " bits.");
}

std::string to_hex(ByteSpan bytes) {
  constexpr const char* kDigits = "0123456789abcdef";
  std::string text;
  for (const uint8_t byte : bytes) text += {kDigits[byte >> 4], kDigits[byte & 15]};
  return text;
}

VkVideoReferenceSlotInfoKHR slot_info(int slot, const PictureSyntax& syntax,
                                      const VkVideoPictureResourceInfoKHR& resource) {
  return {VK_STRUCTURE_TYPE_VIDEO_REFERENCE_SLOT_INFO_KHR, syntax.dpb_slots.at(slot), slot,
          &resource};
}

}  // namespace

VideoSession::VideoSession(DeviceRef device, uint32_t family, const encoder::Plan& plan,
                           Size picture_size, const encoder::CodecCapabilities& capabilities,
                           encoder::Warnings& warnings, Log log)
    : log_(log),
      device_(std::move(device)),
      family_(family),
      plan_(plan),
      tuning_(tuning_for(device_->gpu, plan, capabilities, warnings, log)),
      profile_(plan.profile, plan.sampling.depth, tuning_.tune),
      limits_(required_limits(device_->gpu, profile_, plan, log)),
      quality_(quality_of(device_->gpu, profile_, limits_, plan.settings.preset)) {
  if (plan.settings.intra_refresh) fit_intra_refresh(warnings);
  const int active = static_cast<int>(limits_.video.maxActiveReferencePictures);
  sequence_ = encoder::choose_sequence(
      plan_, tuning_.capabilities,
      {quality_.references, std::max(std::min(limits_.b_references, active - 1), 1),
       limits_.alignment},
      warnings);
  next_rate_ = std::make_unique<RateControl>(plan_, gop(), limits_);
  syntax_ =
      Syntax::create({sequence_, picture_size, limits_, device_->gpu.driver, plan.settings.preset,
                      quality_, plan_.settings.slices, plan.settings.intra_refresh,
                      next_rate_->qp_of(PictureType::P, true), log},
                     warnings);
  dpb_slots_ = std::min<uint32_t>(gop().dpb_slots(), limits_.video.maxDpbSlots);
  if (!capabilities.qp_maps ||
      (limits_.qp_maps && !limits_.qp_maps->max_extent.contains(map_extent()))) {
    limits_.qp_maps.reset();
  }
  if (capabilities.qp_maps && !limits_.qp_maps)
    warnings.emplace_back(encoder::kRoiUnsupportedWarning);
  gop_position_ = std::make_unique<GopPosition>(plan.codec, gop());

  log_choices();
  create_session();
  bind_memory();
  create_parameters();
  create_dpb();
}

void VideoSession::log_choices() const {
  GPU_INFO(log_, "Sequence: %s", to_string(sequence_).c_str());
  GPU_INFO(log_,
           "Quality level %u of %u, coded size %s, input images %s, %u slices, intra refresh cycle "
           "%d, QP maps %s",
           quality_.level, limits_.encode.maxQualityLevels,
           to_string(syntax_->coded_size()).c_str(), to_string(padded_size()).c_str(),
           plan_.settings.slices, refresh_cycle_,
           limits_.qp_maps ? to_string(map_extent()).c_str() : "off");
  next_rate_->write_to(log_);
  for (const char* quirk : limits_.quirks) GPU_INFO(log_, "Quirk: %s", quirk);
  if (resets_at_idr() && next_rate_->is_by_driver()) {
    GPU_INFO(log_, "NVIDIA quirk: the session is reset at each AV1 key frame");
  }
}

// Without a reset, NVIDIA's later AV1 key frames under rate control are reported not to decode.
bool VideoSession::resets_at_idr() const {
  return plan_.codec == Codec::Av1 && device_->gpu.driver == VK_DRIVER_ID_NVIDIA_PROPRIETARY;
}

void VideoSession::fit_intra_refresh(encoder::Warnings& warnings) {
  encoder::Settings& settings = plan_.settings;
  refresh_cycle_ = std::min(settings.gop_size, limits_.max_refresh_cycle);
  if (limits_.refreshes_equal_rows && refresh_cycle_ > 0) {
    // The cycle ends with the picture that reaches the last row.
    const int rows = divide_up(plan_.size.height, limits_.block_size);
    refresh_cycle_ = divide_up(rows, divide_up(rows, refresh_cycle_));
  }
  if (refresh_cycle_ < 2) {
    throw Error(Cause::Settings,
                "Cannot use intra-refresh: the picture has only one row of blocks.");
  }
  if (!limits_.refreshes_slices) {
    encoder::limit_setting(warnings, "slices", settings.slices, 1,
                           "the device allows no more with intra-refresh");
  }
}

Size VideoSession::padded_size() const {
  return round_up(round_up(syntax_->coded_size(), limits_.image_granularity), {8, 8});
}

Size VideoSession::map_extent() const {
  if (!limits_.qp_maps) return {};
  const Size size = syntax_->coded_size();
  const Size texel = limits_.qp_maps->texel;
  return {divide_up(size.width, texel.width), divide_up(size.height, texel.height)};
}

void VideoSession::create_session() {
  const GopStructure& gop = sequence_.gop;
  const int active = std::max(gop.p_references, gop.b_frames > 0 ? gop.b_references + 1 : 0);
  VkVideoSessionCreateInfoKHR info{.sType = VK_STRUCTURE_TYPE_VIDEO_SESSION_CREATE_INFO_KHR,
                                   .queueFamilyIndex = family_,
                                   .pVideoProfile = profile_.info(),
                                   .pictureFormat = limits_.input_format.format,
                                   .maxCodedExtent = extent_of(syntax_->coded_size()),
                                   .referencePictureFormat = limits_.reference_format.format,
                                   .maxDpbSlots = dpb_slots_,
                                   .maxActiveReferencePictures = std::min<uint32_t>(
                                       active, limits_.video.maxActiveReferencePictures),
                                   .pStdHeaderVersion = &limits_.video.stdHeaderVersion};
  if (limits_.qp_maps) {
    info.flags = VK_VIDEO_SESSION_CREATE_ALLOW_ENCODE_QUANTIZATION_DELTA_MAP_BIT_KHR;
  }
#ifdef VK_KHR_video_encode_intra_refresh
  VkVideoEncodeSessionIntraRefreshCreateInfoKHR refresh{
      .sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_SESSION_INTRA_REFRESH_CREATE_INFO_KHR,
      .intraRefreshMode = VK_VIDEO_ENCODE_INTRA_REFRESH_MODE_BLOCK_BASED_BIT_KHR};
  if (refresh_cycle_ > 0) chain(info, refresh);
#endif
  GPU_DEBUG(
      log_,
      "Creating the video session: flags 0x%x, input VkFormat %d with tiling %d, DPB VkFormat "
      "%d, maxDpbSlots %u, maxActiveReferencePictures %u",
      info.flags, info.pictureFormat, limits_.input_format.tiling, info.referencePictureFormat,
      info.maxDpbSlots, info.maxActiveReferencePictures);
  session_ = {device_, device_->vk.vkCreateVideoSessionKHR, device_->vk.vkDestroyVideoSessionKHR,
              info, "start a Vulkan encode session; the GPU may be at its limit of sessions"};
}

void VideoSession::bind_memory() {
  const auto list = [&](uint32_t* count, VkVideoSessionMemoryRequirementsKHR* items) {
    return device_->vk.vkGetVideoSessionMemoryRequirementsKHR(device_->handle, session_.get(),
                                                              count, items);
  };
  std::vector<VkBindVideoSessionMemoryInfoKHR> bindings;
  for (const auto& needs : enumerate(
           VkVideoSessionMemoryRequirementsKHR{
               .sType = VK_STRUCTURE_TYPE_VIDEO_SESSION_MEMORY_REQUIREMENTS_KHR},
           "ask what memory the encoder needs", list)) {
    memory_.push_back(allocate(device_, needs.memoryRequirements, Place::Device));
    bindings.push_back({.sType = VK_STRUCTURE_TYPE_BIND_VIDEO_SESSION_MEMORY_INFO_KHR,
                        .memoryBindIndex = needs.memoryBindIndex,
                        .memory = memory_.back().get(),
                        .memorySize = needs.memoryRequirements.size});
  }
  if (bindings.empty()) return;
  device_->check(device_->vk.vkBindVideoSessionMemoryKHR(device_->handle, session_.get(),
                                                         bindings.size(), bindings.data()),
                 "give the encoder its memory");
}

void VideoSession::create_parameters() {
  const DeviceFunctions& vk = device_->vk;
  VkVideoSessionParametersCreateInfoKHR info{
      .sType = VK_STRUCTURE_TYPE_VIDEO_SESSION_PARAMETERS_CREATE_INFO_KHR,
      .pNext = syntax_->parameter_sets(),
      .videoSession = session_.get()};
  VkVideoEncodeQualityLevelInfoKHR quality{
      .sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_QUALITY_LEVEL_INFO_KHR,
      .qualityLevel = quality_.level};
  chain(info, quality);
  VkVideoEncodeQuantizationMapSessionParametersCreateInfoKHR maps{
      .sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_QUANTIZATION_MAP_SESSION_PARAMETERS_CREATE_INFO_KHR};
  if (limits_.qp_maps) {
    info.flags = VK_VIDEO_SESSION_PARAMETERS_CREATE_QUANTIZATION_MAP_COMPATIBLE_BIT_KHR;
    maps.quantizationMapTexelSize = extent_of(limits_.qp_maps->texel);
    chain(info, maps);
  }
  parameters_ = {device_, vk.vkCreateVideoSessionParametersKHR,
                 vk.vkDestroyVideoSessionParametersKHR, info,
                 "give the encoder its parameter sets"};

  // The driver's bytes are read whether or not it reports overrides, as NVIDIA's does not always.
  const VkVideoEncodeSessionParametersGetInfoKHR request{
      .sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_SESSION_PARAMETERS_GET_INFO_KHR,
      .pNext = syntax_->request_for_all(),
      .videoSessionParameters = parameters_.get()};
  Bytes written;
  size_t size = 0;
  const auto fetch = [&](void* data) {
    device_->check(
        vk.vkGetEncodedVideoSessionParametersKHR(device_->handle, &request, nullptr, &size, data),
        "get the encoder's parameter sets");
    written.resize(size);
  };
  fetch(nullptr);
  fetch(written.data());
  GPU_DEBUG(log_, "The driver's parameter sets: %s", to_hex(written).c_str());
  parameter_sets_ = syntax_->adopt(written);
  if (parameter_sets_ != written) {
    GPU_INFO(log_, "The parameter sets are rewritten around the driver's coding tools: %s",
             to_hex(parameter_sets_).c_str());
  }
}

void VideoSession::create_dpb() {
  if (dpb_slots_ == 0) return;
  // Separate images are preferred, as drivers have had faults with a DPB in array layers.
  const bool separate =
      (limits_.video.flags & VK_VIDEO_CAPABILITY_SEPARATE_REFERENCE_IMAGES_BIT_KHR) != 0;
  const Image::Description description{
      limits_.reference_format,  padded_size(),
      separate ? 1 : dpb_slots_, VK_IMAGE_USAGE_VIDEO_ENCODE_DPB_BIT_KHR,
      profile_.list(),           {family_}};
  GPU_DEBUG(log_, "The DPB is %u %s", dpb_slots_,
            separate ? "separate images" : "layers of one image");
  while (dpb_images_.size() < (separate ? dpb_slots_ : 1))
    dpb_images_.emplace_back(device_, description);
}

bool VideoSession::change_rate(const encoder::Rate& rate) {
  if (!encoder::level_allows(sequence_, rate)) {
    GPU_INFO(log_, "The new rate is beyond the level, so it needs a new session");
    return false;
  }
  encoder::Plan plan = plan_;
  plan.settings.rate = rate;
  if (tuning_.tune == encoder::Tune::LowLatency && !tuning_.allows(plan)) {
    GPU_INFO(log_, "The new rate is beyond the low-latency mode, so it needs a new session");
    return false;
  }
  auto next = std::make_unique<RateControl>(plan, gop(), limits_);
  if (limits_.needs_rate_control_for_qp_deltas &&
      next->is_by_driver() != latest_rate().is_by_driver()) {
    GPU_INFO(log_, "The new rate changes the PPS, so it needs a new session");
    return false;
  }
  plan_ = plan;
  next_rate_ = std::move(next);
  next_rate_->write_to(log_);
  return true;
}

VkVideoPictureResourceInfoKHR VideoSession::resource_of(const Image& image, uint32_t layer) const {
  return {.sType = VK_STRUCTURE_TYPE_VIDEO_PICTURE_RESOURCE_INFO_KHR,
          .codedExtent = extent_of(syntax_->coded_size()),
          .baseArrayLayer = layer,
          .imageViewBinding = image.view()};
}

VkVideoPictureResourceInfoKHR VideoSession::resource_of(int slot) const {
  return dpb_images_.size() == 1 ? resource_of(dpb_images_[0], slot)
                                 : resource_of(dpb_images_.at(slot), 0);
}

void VideoSession::record_begin(const Commands& commands, const PlannedPicture& picture,
                                const PictureSyntax& syntax) {
  std::array<VkVideoPictureResourceInfoKHR, PictureSyntax::kMaxDpbSlots> resources;
  std::vector<VkVideoReferenceSlotInfoKHR> bound;
  const auto bind = [&](int slot) -> auto& {
    return bound.emplace_back(slot_info(slot, syntax, resources.at(slot) = resource_of(slot)));
  };
  for (const DpbPicture& reference : picture.dpb) bind(reference.slot);
  // The reconstructed picture is bound with index -1: its DPB slot is active only once it is coded.
  if (dpb_slots_ > 0) bind(picture.slot).slotIndex = -1;

  const void* state = rate_ ? rate_->state() : nullptr;
  if (limits_.wants_gop_position) state = gop_position_->advance(picture.type, state);
  const VkVideoBeginCodingInfoKHR info{.sType = VK_STRUCTURE_TYPE_VIDEO_BEGIN_CODING_INFO_KHR,
                                       .pNext = state,
                                       .videoSession = session_.get(),
                                       .videoSessionParameters = parameters_.get(),
                                       .referenceSlotCount = static_cast<uint32_t>(bound.size()),
                                       .pReferenceSlots = bound.data()};
  commands.vk().vkCmdBeginVideoCodingKHR(commands.get(), &info);
}

void VideoSession::record_control(const Commands& commands, bool reset) {
  if (next_rate_) rate_ = std::move(next_rate_);
  VkVideoCodingControlInfoKHR info{.sType = VK_STRUCTURE_TYPE_VIDEO_CODING_CONTROL_INFO_KHR,
                                   .pNext = rate_->state(),
                                   .flags = VK_VIDEO_CODING_CONTROL_ENCODE_RATE_CONTROL_BIT_KHR};
  VkVideoEncodeQualityLevelInfoKHR quality{
      .sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_QUALITY_LEVEL_INFO_KHR,
      .qualityLevel = quality_.level};
  if (reset) {
    info.flags |= VK_VIDEO_CODING_CONTROL_RESET_BIT_KHR |
                  VK_VIDEO_CODING_CONTROL_ENCODE_QUALITY_LEVEL_BIT_KHR;
    chain(info, quality);
  }
  commands.vk().vkCmdControlVideoCodingKHR(commands.get(), &info);
}

void VideoSession::record_encode(const Commands& commands, const Job& job,
                                 const PictureSyntax& syntax) const {
  const PlannedPicture& picture = job.picture;
  std::array<VkVideoPictureResourceInfoKHR, PictureSyntax::kMaxDpbSlots> resources;
  const auto info_of = [&](int slot) {
    return slot_info(slot, syntax, resources.at(slot) = resource_of(slot));
  };
  std::vector<VkVideoReferenceSlotInfoKHR> references;
  for (const DpbPictures* list : {&picture.list0, &picture.list1}) {
    for (const DpbPicture& reference : *list) references.push_back(info_of(reference.slot));
  }
  const auto setup = dpb_slots_ > 0 ? info_of(picture.slot) : VkVideoReferenceSlotInfoKHR{};
  VkVideoEncodeInfoKHR info{.sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_INFO_KHR,
                            .pNext = syntax.picture,
                            .dstBuffer = job.bitstream.get(),
                            .dstBufferRange = job.bitstream.size(),
                            .srcPictureResource = resource_of(job.input, 0),
                            .pSetupReferenceSlot = dpb_slots_ > 0 ? &setup : nullptr,
                            .referenceSlotCount = static_cast<uint32_t>(references.size()),
                            .pReferenceSlots = references.data()};
  VkVideoEncodeQuantizationMapInfoKHR map{
      .sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_QUANTIZATION_MAP_INFO_KHR,
      .quantizationMapExtent = extent_of(map_extent())};
  if (job.qp_map) {
    info.flags |= VK_VIDEO_ENCODE_WITH_QUANTIZATION_DELTA_MAP_BIT_KHR;
    map.quantizationMap = job.qp_map->view();
    chain(info, map);
  }
#ifdef VK_KHR_video_encode_intra_refresh
  VkVideoEncodeIntraRefreshInfoKHR refresh{
      .sType = VK_STRUCTURE_TYPE_VIDEO_ENCODE_INTRA_REFRESH_INFO_KHR};
  VkVideoReferenceIntraRefreshInfoKHR dirty{
      .sType = VK_STRUCTURE_TYPE_VIDEO_REFERENCE_INTRA_REFRESH_INFO_KHR};
  if (const auto index = intra_refresh().index_in_cycle(picture)) {
    info.flags |= VK_VIDEO_ENCODE_INTRA_REFRESH_BIT_KHR;
    refresh.intraRefreshCycleDuration = refresh_cycle_;
    refresh.intraRefreshIndex = *index;
    dirty.dirtyIntraRefreshRegions = refresh_cycle_ - *index;
    chain(info, refresh);
    chain(references.at(0), dirty);
  }
#endif
  commands.vk().vkCmdEncodeVideoKHR(commands.get(), &info);
}

std::unique_ptr<PictureSyntax> VideoSession::record(const Commands& commands, const Job& job) {
  const DeviceFunctions& vk = device_->vk;
  auto syntax = syntax_->describe(job.picture,
                                  latest_rate().qp_of(job.picture.type, job.picture.is_reference));
  if (rate_) {
    commands.barrier(kEncode, kEncode);
  } else {
    for (const Image& image : dpb_images_) {
      commands.transition(image.get(), {}, VK_IMAGE_LAYOUT_UNDEFINED, kEncode,
                          VK_IMAGE_LAYOUT_VIDEO_ENCODE_DPB_KHR);
    }
  }
  vk.vkCmdResetQueryPool(commands.get(), job.feedback, 0, 1);

  record_begin(commands, job.picture, *syntax);
  const bool reset =
      !rate_ || (job.picture.type == PictureType::Idr && resets_at_idr() && rate_->is_by_driver());
  if (reset || next_rate_) record_control(commands, reset);
  vk.vkCmdBeginQuery(commands.get(), job.feedback, 0, 0);
  record_encode(commands, job, *syntax);
  vk.vkCmdEndQuery(commands.get(), job.feedback, 0);
  const VkVideoEndCodingInfoKHR end{.sType = VK_STRUCTURE_TYPE_VIDEO_END_CODING_INFO_KHR};
  vk.vkCmdEndVideoCodingKHR(commands.get(), &end);
  commands.barrier(kEncode, {VK_PIPELINE_STAGE_2_HOST_BIT, VK_ACCESS_2_HOST_READ_BIT});
  return syntax;
}

}  // namespace gstgpu::vulkan
