#include "session.h"

#include "gst/gpu/core/error.h"
#include "qp_map.h"

namespace gstgpu::vulkan {
namespace {

Formats formats_of(const encoder::Configuration& configuration) {
  return {configuration.input, configuration.semi_planar_input()};
}

std::unique_ptr<Importer> importer_for(const Origin* origin, const DeviceRef& device,
                                       const Formats& formats, encoder::Warnings& warnings,
                                       Log log) {
  auto importer = origin ? origin->importer(device, formats, log) : nullptr;
  if (origin && !importer) {
    warnings.push_back("Frames go through system memory: " + device->gpu.name +
                       " cannot share the CUDA memory that they are in.");
  }
  return importer;
}

// Returns one and a half times the size of the raw picture. Noise at the minimum QP takes about as
// many bytes as the raw picture.
VkDeviceSize bitstream_size_of(const VideoSession& video) {
  const Size size = video.padded_size();
  const VkDeviceSize bits =
      VkDeviceSize{1} * size.width * size.height * 3 / 2 * video.profile().depth;
  const VkDeviceSize unit =
      std::max<VkDeviceSize>(video.limits().video.minBitstreamBufferSizeAlignment, 4096);
  return (bits / 8 * 3 / 2 / unit + 2) * unit;
}

Unique<VkQueryPool> create_feedback(const DeviceRef& device, const VideoProfile& profile) {
  const VkQueryPoolVideoEncodeFeedbackCreateInfoKHR kinds{
      .sType = VK_STRUCTURE_TYPE_QUERY_POOL_VIDEO_ENCODE_FEEDBACK_CREATE_INFO_KHR,
      .pNext = profile.info(),
      .encodeFeedbackFlags = VK_VIDEO_ENCODE_FEEDBACK_BITSTREAM_BUFFER_OFFSET_BIT_KHR |
                             VK_VIDEO_ENCODE_FEEDBACK_BITSTREAM_BYTES_WRITTEN_BIT_KHR};
  return {device, device->vk.vkCreateQueryPool, device->vk.vkDestroyQueryPool,
          VkQueryPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                .pNext = &kinds,
                                .queryType = VK_QUERY_TYPE_VIDEO_ENCODE_FEEDBACK_KHR,
                                .queryCount = 1},
          "create a Vulkan query pool"};
}

// The result of a query from create_feedback(), with its status.
struct Feedback {
  uint32_t offset;
  uint32_t size;
  int32_t status;
};

}  // namespace

struct Session::InFlightSlot {
  InFlightSlot(const DeviceRef& device, const VideoSession& video, uint32_t encode_family,
               unsigned index)
      : index(index),
        families{device->compute_queue().family, encode_family},
        image(device, {video.limits().input_format, video.padded_size(), 1,
                       VK_IMAGE_USAGE_VIDEO_ENCODE_SRC_BIT_KHR | VK_IMAGE_USAGE_TRANSFER_DST_BIT,
                       video.profile().list(), families}),
        feedback(create_feedback(device, video.profile())),
        upload(device, device->compute_queue().family),
        encode(device, encode_family) {}

  const unsigned index;
  const std::set<uint32_t> families;
  const Image image;
  const Unique<VkQueryPool> feedback;
  std::unique_ptr<QpMap> qp_map;
  std::unique_ptr<Buffer> bitstream;
  std::unique_ptr<PictureSyntax> syntax;
  Commands upload;
  Commands encode;

  // The rest describes the picture that is in the slot now.
  encoder::InputPicture picture;
  bool uses_qp_map = false;
  Fence uploaded;
  Fence encoded;
  ByteSpan coded;
  int qp = -1;
};

Session::Session(DeviceRef device, const Origin* origin,
                 const encoder::Configuration& configuration, unsigned number,
                 encoder::Warnings& warnings, Log log)
    : log_(log),
      device_(std::move(device)),
      codec_(configuration.plan.codec),
      block_size_(configuration.device.block_size),
      block_columns_(divide_up(configuration.plan.size.width, block_size_)),
      uploads_(device_, device_->compute_queue(), log),
      encodes_(device_, device_->next_encode_queue(codec_), log),
      video_(device_, encodes_.family(), configuration.plan,
             {configuration.input.width, configuration.input.height}, configuration.device,
             warnings, log),
      uploader_(device_, formats_of(configuration), video_.padded_size(),
                importer_for(origin, device_, formats_of(configuration), warnings, log), log),
      reader_(HeaderReader::create(codec_)),
      bitstream_size_(bitstream_size_of(video_)),
      pictures_(
          {"Vulkan", codec_, video_.gop(), video_.intra_refresh(), video_.parameter_sets(), number},
          [this](const PlannedPicture& picture, InFlightSlot* slot) -> InFlightSlot& {
            return encode(picture, *slot);
          },
          log) {
  GPU_INFO(log_, "Uploading on queue family %u, encoding on family %u into buffers of %s bytes",
           uploads_.family(), encodes_.family(), std::to_string(bitstream_size_).c_str());
  if (reader_->read_parameter_sets(video_.parameter_sets()) != configuration.plan.size) {
    throw Error(Cause::Driver,
                "The Vulkan driver wrote parameter sets that cannot be read. Update the driver, "
                "or use another codec.");
  }
}

Session::~Session() {
  uploads_.finish();
  encodes_.finish();
}

Session::SubmitResult Session::submit(encoder::InputPicture picture) {
  InFlightSlot& slot = pictures_.slots().take_first([&](unsigned index) {
    GPU_DEBUG(log_, "Creating in-flight slot %u", index);
    return std::make_unique<InFlightSlot>(device_, video_, encodes_.family(), index);
  });
  // The slot keeps the buffer even if the upload fails: an importer may have started to read it.
  slot.picture = std::move(picture);
  slot.upload.begin();
  const Fence imported =
      uploader_.record(slot.upload, slot.picture.buffer.get(), slot.image, slot.index);
  const auto& maps = video_.limits().qp_maps;
  slot.uses_qp_map = maps && !slot.picture.qp_offsets.empty();
  if (maps && slot.uses_qp_map) {
    if (!slot.qp_map) slot.qp_map = std::make_unique<QpMap>(device_, video_, *maps, slot.families);
    slot.qp_map->record_upload(slot.upload, slot.picture.qp_offsets, block_columns_, block_size_);
  }
  slot.uploaded = uploads_.submit(slot.upload, imported);

  const std::scoped_lock lock(mutex_);
  return {pictures_.submit(slot.picture.id, slot.picture.key, &slot), true};
}

unsigned Session::flush() {
  const std::scoped_lock lock(mutex_);
  return pictures_.flush();
}

bool Session::change_rate(const encoder::Rate& rate, encoder::Warnings& /*warnings*/) {
  const std::scoped_lock lock(mutex_);
  return video_.change_rate(rate);
}

Session::InFlightSlot& Session::encode(const PlannedPicture& picture, InFlightSlot& slot) {
  if (!slot.bitstream || slot.bitstream->size() < bitstream_size_) {
    slot.bitstream =
        std::make_unique<Buffer>(device_, bitstream_size_, VK_BUFFER_USAGE_VIDEO_ENCODE_DST_BIT_KHR,
                                 Place::Host, video_.profile().list());
  }
  slot.encode.begin();
  slot.syntax = video_.record(
      slot.encode, {picture, slot.image, slot.uses_qp_map ? &slot.qp_map->image() : nullptr,
                    *slot.bitstream, slot.feedback.get()});
  slot.encoded = encodes_.submit(slot.encode, slot.uploaded);
  return slot;
}

bool Session::await(const std::vector<InFlightSlot*>& group) {
  for (InFlightSlot* slot : group) {
    slot->encoded.wait();
    Feedback feedback{};
    device_->check(
        device_->vk.vkGetQueryPoolResults(
            device_->handle, slot->feedback.get(), 0, 1, sizeof(feedback), &feedback,
            sizeof(feedback), VK_QUERY_RESULT_WITH_STATUS_BIT_KHR | VK_QUERY_RESULT_WAIT_BIT),
        "get the encoder's result");
    GPU_LOG(log_, "Feedback for picture %s in in-flight slot %u: status %d, %u bytes at offset %u",
            std::to_string(slot->picture.id).c_str(), slot->index, feedback.status, feedback.size,
            feedback.offset);
    // Not every driver notices an overflow. One that does not fills the buffer to its end.
    if (feedback.status == VK_QUERY_RESULT_STATUS_INSUFFICIENT_BITSTREAM_BUFFER_RANGE_KHR ||
        (feedback.status > 0 &&
         uint64_t{feedback.offset} + feedback.size >= slot->bitstream->size())) {
      return false;
    }
    if (feedback.status <= 0 || feedback.size == 0) {
      throw Error(Cause::Driver, "The Vulkan driver could not encode a picture (status " +
                                     std::to_string(feedback.status) + ").");
    }
    slot->coded = {slot->bitstream->data() + feedback.offset, feedback.size};
    slot->qp = reader_->read_picture(slot->coded);
  }
  return true;
}

// Later pictures refer to the one that overflowed, and have replaced its references. No picture of
// its group has gone out, so all uncollected pictures can start a new GOP.
void Session::encode_again_with_larger_buffers() {
  const std::scoped_lock lock(mutex_);
  constexpr int kMaxDoublings = 3;
  if (++overflows_ > kMaxDoublings) {
    throw Error(Cause::Driver,
                "A coded picture does not fit " + std::to_string(bitstream_size_) +
                    " bytes, many times its raw size. Lower the bit rate, or raise qp-min.");
  }
  GPU_WARNING(log_,
              "A picture overflowed %s bytes: doubling the buffers, and encoding all uncollected "
              "pictures again from an IDR picture",
              std::to_string(bitstream_size_).c_str());
  bitstream_size_ *= 2;
  pictures_.encode_again([](InFlightSlot& slot) {
    slot.encoded.wait();
    return &slot;
  });
}

ByteSpan Session::assemble(const Pictures::AccessUnit& unit) {
  Bytes& bytes = pictures_.write_headers(unit);
  if (bytes.empty() && unit.payload.size() == 1) return unit.payload[0]->coded;
  for (const InFlightSlot* slot : unit.payload) append(bytes, slot->coded);
  return bytes;
}

void Session::collect(const std::function<void(const encoder::EncodedPicture&)>& receive) {
  while (!await(pictures_.front().group)) encode_again_with_larger_buffers();
  const Pictures::AccessUnit& unit = pictures_.front();
  receive({unit.id, unit.picture.type, assemble(unit), unit.slot->qp});

  // Upstream gets its buffer back only once the slot is free for the next one.
  const encoder::InputPicture finished = std::exchange(unit.slot->picture, {});
  pictures_.pop();
}

}  // namespace gstgpu::vulkan
