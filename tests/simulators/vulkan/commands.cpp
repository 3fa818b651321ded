// Command buffers and queries. Those of the encode family are recorded here, and never reach the
// real driver.
#include "session.h"

namespace simulator::vulkan {

struct Recording {
  Session* session = nullptr;
  Parameters* parameters = nullptr;
  Feedback* query = nullptr;
  std::string notes;
  std::vector<Work> at_submission;
  std::vector<Work> work;
};

namespace {

// A VkQueryPool.
struct Queries {
  VkVideoEncodeFeedbackFlagsKHR kinds;
  std::vector<Feedback> results;
};

std::shared_ptr<Recording> recording_of(VkCommandBuffer commands) {
  return device_of(commands).recordings.get(commands);
}

Queries* queries_of(const void* handle, VkQueryPool pool) {
  return device_of(handle).video_query_pools.get(pool) ? reinterpret_cast<Queries*>(pool) : nullptr;
}

VkResult create_pool(VkDevice handle, const VkCommandPoolCreateInfo* given,
                     const VkAllocationCallbacks* allocator, VkCommandPool* out) {
  Device& device = device_of(handle);
  VkCommandPoolCreateInfo info = *given;
  info.queueFamilyIndex = device.real_family(info.queueFamilyIndex);
  if (const VkResult failure = NEXT(vkCreateCommandPool, handle, &info, allocator, out))
    return failure;
  device.encode_pools.set(*out, given->queueFamilyIndex == device.encode_family);
  return VK_SUCCESS;
}

VkResult allocate_commands(VkDevice handle, const VkCommandBufferAllocateInfo* info,
                           VkCommandBuffer* out) {
  Device& device = device_of(handle);
  if (const VkResult failure = NEXT(vkAllocateCommandBuffers, handle, info, out)) return failure;
  for (VkCommandBuffer commands : std::span(out, info->commandBufferCount)) {
    device.recordings.set(commands, device.encode_pools.get(info->commandPool)
                                        ? std::make_shared<Recording>()
                                        : nullptr);
  }
  return VK_SUCCESS;
}

VkResult begin_commands(VkCommandBuffer commands, const VkCommandBufferBeginInfo* info) {
  if (const auto recording = recording_of(commands)) *recording = {};
  return NEXT(vkBeginCommandBuffer, commands, info);
}

void barrier(VkCommandBuffer commands, const VkDependencyInfo* given) {
  if (recording_of(commands)) return;
  std::vector images(given->pImageMemoryBarriers,
                     given->pImageMemoryBarriers + given->imageMemoryBarrierCount);
  for (VkImageMemoryBarrier2& image : images) {
    for (VkImageLayout* layout : {&image.oldLayout, &image.newLayout}) {
      if (*layout == VK_IMAGE_LAYOUT_VIDEO_ENCODE_SRC_KHR ||
          *layout == VK_IMAGE_LAYOUT_VIDEO_ENCODE_DPB_KHR ||
          *layout == VK_IMAGE_LAYOUT_VIDEO_ENCODE_QUANTIZATION_MAP_KHR) {
        *layout = VK_IMAGE_LAYOUT_GENERAL;
      }
    }
  }
  VkDependencyInfo info = *given;
  info.pImageMemoryBarriers = images.data();
  NEXT(vkCmdPipelineBarrier2, commands, &info);
}

VkResult create_queries(VkDevice handle, const VkQueryPoolCreateInfo* info,
                        const VkAllocationCallbacks* allocator, VkQueryPool* out) {
  const auto* video = find_link<VkQueryPoolVideoEncodeFeedbackCreateInfoKHR>(
      info, VK_STRUCTURE_TYPE_QUERY_POOL_VIDEO_ENCODE_FEEDBACK_CREATE_INFO_KHR);
  if (!video) return NEXT(vkCreateQueryPool, handle, info, allocator, out);
  *out = reinterpret_cast<VkQueryPool>(
      new Queries{video->encodeFeedbackFlags, std::vector<Feedback>(info->queryCount)});
  device_of(handle).video_query_pools.set(*out, true);
  return VK_SUCCESS;
}

void destroy_queries(VkDevice handle, VkQueryPool pool, const VkAllocationCallbacks* allocator) {
  if (!device_of(handle).video_query_pools.take(pool))
    return NEXT(vkDestroyQueryPool, handle, pool, allocator);
  delete reinterpret_cast<Queries*>(pool);
}

void reset_queries(VkCommandBuffer commands, VkQueryPool pool, uint32_t first, uint32_t count) {
  Queries* queries = queries_of(commands, pool);
  if (!queries) return NEXT(vkCmdResetQueryPool, commands, pool, first, count);
  recording_of(commands)->work.emplace_back(
      [=] { std::fill_n(queries->results.begin() + first, count, Feedback{}); });
}

void begin_query(VkCommandBuffer commands, VkQueryPool pool, uint32_t index,
                 VkQueryControlFlags flags) {
  Queries* queries = queries_of(commands, pool);
  if (!queries) return NEXT(vkCmdBeginQuery, commands, pool, index, flags);
  recording_of(commands)->query = &queries->results.at(index);
}

void end_query(VkCommandBuffer commands, VkQueryPool pool, uint32_t index) {
  if (!queries_of(commands, pool)) return NEXT(vkCmdEndQuery, commands, pool, index);
  recording_of(commands)->query = nullptr;
}

VkResult get_results(VkDevice handle, VkQueryPool pool, uint32_t first, uint32_t count, size_t size,
                     void* data, VkDeviceSize stride, VkQueryResultFlags flags) {
  const Queries* queries = queries_of(handle, pool);
  if (!queries)
    return NEXT(vkGetQueryPoolResults, handle, pool, first, count, size, data, stride, flags);
  if (device_of(handle).lost) return VK_ERROR_DEVICE_LOST;
  require(count == 1 && (flags & VK_QUERY_RESULT_64_BIT) == 0,
          "one query is read, in 32 bits, as far as this simulator goes");
  const Feedback& result = queries->results.at(first);
  require(result.status != VK_QUERY_RESULT_STATUS_NOT_READY_KHR,
          "a query is read after its work, as far as this simulator goes");
  auto* out = static_cast<uint32_t*>(data);
  if ((queries->kinds & VK_VIDEO_ENCODE_FEEDBACK_BITSTREAM_BUFFER_OFFSET_BIT_KHR) != 0)
    *out++ = result.offset;
  if ((queries->kinds & VK_VIDEO_ENCODE_FEEDBACK_BITSTREAM_BYTES_WRITTEN_BIT_KHR) != 0)
    *out++ = result.size;
  if ((flags & VK_QUERY_RESULT_WITH_STATUS_BIT_KHR) != 0) *out = result.status;
  return VK_SUCCESS;
}

// Returns the first of three structure types that the chain has. The three codecs' structures have
// the same layout.
template <typename Link>
const Link* find_any(const void* chain, std::array<VkStructureType, 3> types) {
  for (const VkStructureType type : types) {
    if (const Link* link = find_link<Link>(chain, type)) return link;
  }
  return nullptr;
}

void begin_coding(VkCommandBuffer commands, const VkVideoBeginCodingInfoKHR* info) {
  const auto recording = recording_of(commands);
  recording->session = reinterpret_cast<Session*>(info->videoSession);
  recording->parameters = reinterpret_cast<Parameters*>(info->videoSessionParameters);
  if (const auto* left = find_any<VkVideoEncodeH264GopRemainingFrameInfoKHR>(
          info, {VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_GOP_REMAINING_FRAME_INFO_KHR,
                 VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_GOP_REMAINING_FRAME_INFO_KHR,
                 VK_STRUCTURE_TYPE_VIDEO_ENCODE_AV1_GOP_REMAINING_FRAME_INFO_KHR})) {
    recording->notes = " left=" + std::to_string(left->gopRemainingI) + "/" +
                       std::to_string(left->gopRemainingP) + "/" +
                       std::to_string(left->gopRemainingB);
  }
}

void end_coding(VkCommandBuffer, const VkVideoEndCodingInfoKHR*) {}

Rate rate_of(const VkVideoEncodeRateControlInfoKHR& info) {
  Rate rate{info.rateControlMode};
  std::string line = "rate mode=" + std::to_string(info.rateControlMode);
  for (const auto& layer : std::span(info.pLayers, info.layerCount)) {
    rate.bits_a_frame = static_cast<double>(layer.averageBitrate) * layer.frameRateDenominator /
                        layer.frameRateNumerator;
    const auto* own = find_any<VkVideoEncodeH264RateControlLayerInfoKHR>(
        &layer, {VK_STRUCTURE_TYPE_VIDEO_ENCODE_H264_RATE_CONTROL_LAYER_INFO_KHR,
                 VK_STRUCTURE_TYPE_VIDEO_ENCODE_H265_RATE_CONTROL_LAYER_INFO_KHR,
                 VK_STRUCTURE_TYPE_VIDEO_ENCODE_AV1_RATE_CONTROL_LAYER_INFO_KHR});
    if (own && own->useMinQp) rate.min_qp = own->minQp.qpP;
    if (own && own->useMaxQp) rate.max_qp = own->maxQp.qpP;
    line += " average=" + std::to_string(layer.averageBitrate) +
            " max=" + std::to_string(layer.maxBitrate) +
            " buffer=" + std::to_string(info.virtualBufferSizeInMs) +
            " fps=" + std::to_string(layer.frameRateNumerator) + "/" +
            std::to_string(layer.frameRateDenominator) +
            " qp=" + std::to_string(rate.min_qp.value_or(-1)) + "-" +
            std::to_string(rate.max_qp.value_or(-1));
  }
  options().trace(line);
  return rate;
}

void control_coding(VkCommandBuffer commands, const VkVideoCodingControlInfoKHR* info) {
  const auto recording = recording_of(commands);
  if (const auto* quality = find_link<VkVideoEncodeQualityLevelInfoKHR>(
          info, VK_STRUCTURE_TYPE_VIDEO_ENCODE_QUALITY_LEVEL_INFO_KHR)) {
    options().trace("quality level=" + std::to_string(quality->qualityLevel));
  }
  if ((info->flags & VK_VIDEO_CODING_CONTROL_ENCODE_RATE_CONTROL_BIT_KHR) == 0) return;
  const Rate rate = rate_of(*find_link<VkVideoEncodeRateControlInfoKHR>(
      info, VK_STRUCTURE_TYPE_VIDEO_ENCODE_RATE_CONTROL_INFO_KHR));
  recording->work.emplace_back([session = recording->session, rate] { session->set_rate(rate); });
}

void encode(VkCommandBuffer commands, const VkVideoEncodeInfoKHR* info) {
  const auto recording = recording_of(commands);
  const auto resource_of = [&](VkImageView handle, uint32_t layer) {
    const ViewState view = device_of(commands).views.get(handle);
    return Resource{view.image, view.first_layer + layer};
  };
  const auto slot_resource = [&](const VkVideoReferenceSlotInfoKHR& slot) {
    return resource_of(slot.pPictureResource->imageViewBinding,
                       slot.pPictureResource->baseArrayLayer);
  };
  Encode command{.job = recording->parameters->describe(*info),
                 .source = resource_of(info->srcPictureResource.imageViewBinding, 0),
                 .output = info->dstBuffer,
                 .offset = info->dstBufferOffset,
                 .range = info->dstBufferRange,
                 .notes = recording->notes};
  require(command.source.image->size.contains(recording->parameters->coded_size()),
          "the input image holds the coded size");
  const Hardware gpu = hardware();
  require(gpu.driver != kAnv || recording->session->operation != kH264 ||
              command.source.image->size == recording->parameters->coded_size(),
          "ANV gets H.264 images of the coded size, as it codes all their rows");
  if (info->pSetupReferenceSlot) {
    command.setup_slot = info->pSetupReferenceSlot->slotIndex;
    command.setup = slot_resource(*info->pSetupReferenceSlot);
  }
  for (const auto& slot : std::span(info->pReferenceSlots, info->referenceSlotCount)) {
    command.references[slot.slotIndex] = slot_resource(slot);
  }
  if ((info->flags & VK_VIDEO_ENCODE_WITH_QUANTIZATION_DELTA_MAP_BIT_KHR) != 0) {
    command.map = resource_of(find_link<VkVideoEncodeQuantizationMapInfoKHR>(
                                  info, VK_STRUCTURE_TYPE_VIDEO_ENCODE_QUANTIZATION_MAP_INFO_KHR)
                                  ->quantizationMap,
                              0);
  }
#ifdef VK_KHR_video_encode_intra_refresh
  if (const auto* refresh = find_link<VkVideoEncodeIntraRefreshInfoKHR>(
          info, VK_STRUCTURE_TYPE_VIDEO_ENCODE_INTRA_REFRESH_INFO_KHR)) {
    const uint32_t rows = divide_up(recording->parameters->coded_size().height,
                                    gpu.codecs.at(recording->session->operation).block_size);
    const uint32_t cycle = refresh->intraRefreshCycleDuration;
    require(gpu.driver != kRadv || (rows + cycle - 1) / cycle * refresh->intraRefreshIndex < rows,
            "RADV's refresh, of equally many rows in each picture, stays within the picture");
    command.notes += " refresh=" + std::to_string(refresh->intraRefreshIndex) + "/" +
                     std::to_string(refresh->intraRefreshCycleDuration);
  }
#endif
  if (command.job.at_submission) recording->at_submission.push_back(command.job.at_submission);
  recording->work.emplace_back([session = recording->session, query = recording->query, command] {
    const Feedback feedback = session->encode(command);
    if (query) *query = feedback;
  });
}

}  // namespace

std::vector<Work> work_of(Device& device, VkCommandBuffer commands) {
  const auto recording = device.recordings.get(commands);
  for (const Work& work : std::exchange(recording->at_submission, {})) work();
  return std::exchange(recording->work, {});
}

Hooks command_hooks() {
  return {HOOK(vkAllocateCommandBuffers, allocate_commands),
          HOOK(vkBeginCommandBuffer, begin_commands),
          HOOK(vkCmdBeginQuery, begin_query),
          HOOK(vkCmdBeginVideoCodingKHR, begin_coding),
          HOOK(vkCmdControlVideoCodingKHR, control_coding),
          HOOK(vkCmdEncodeVideoKHR, encode),
          HOOK(vkCmdEndQuery, end_query),
          HOOK(vkCmdEndVideoCodingKHR, end_coding),
          HOOK(vkCmdPipelineBarrier2, barrier),
          HOOK(vkCmdResetQueryPool, reset_queries),
          HOOK(vkCreateCommandPool, create_pool),
          HOOK(vkCreateQueryPool, create_queries),
          HOOK(vkDestroyQueryPool, destroy_queries),
          HOOK(vkGetQueryPoolResults, get_results)};
}

}  // namespace simulator::vulkan
