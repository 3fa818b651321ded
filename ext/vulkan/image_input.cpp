#include "image_input.h"

#if GST_GPU_HAVE_GST_VULKAN
// Some of its headers do not say so themselves.
extern "C" {
#include <gst/vulkan/vulkan.h>
}

#include <map>
#include <mutex>

#include "gst/gpu/core/error.h"
#include "obstacle.h"

namespace gstgpu::vulkan {
namespace {

using GstDeviceRef = ObjectRef<GstVulkanDevice>;
using GstQueueRef = ObjectRef<GstVulkanQueue>;

// `call` takes a GError**, and returns a true value if it succeeds.
auto or_throw(const char* action, auto call) {
  GError* error = nullptr;
  const auto result = call(&error);
  const Owned<GError, g_error_free> owned(error);
  if (result) return result;
  throw Error(Cause::Driver, std::string("Cannot ") + action + ": " +
                                 (error ? error->message : "no reason given") + ".");
}

GstVulkanImageMemory* image_of(GstBuffer* frame, unsigned index = 0) {
  GstMemory* memory =
      index < gst_buffer_n_memory(frame) ? gst_buffer_peek_memory(frame, index) : nullptr;
  return memory && gst_is_vulkan_image_memory(memory)
             ? reinterpret_cast<GstVulkanImageMemory*>(memory)
             : nullptr;
}

Gpu gpu_of(GstVulkanPhysicalDevice* physical) {
  return {Instance(physical->instance->instance), physical->device};
}

Queue queue_of(const GstQueueRef& queue) {
  return {queue->queue, queue->family, [queue] { gst_vulkan_queue_submit_lock(queue.get()); },
          [queue] { gst_vulkan_queue_submit_unlock(queue.get()); }};
}

bool computes(const GstQueueRef& queue) {
  const auto& family = queue->device->physical_device->queue_family_props[queue->family];
  return (family.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0;
}

// Returns the queue that upstream's elements take. Their images belong to its family.
GstQueueRef usual_queue(GstVulkanDevice* device) {
  const GstQueueRef graphics(gst_vulkan_device_select_queue(device, VK_QUEUE_GRAPHICS_BIT));
  return graphics && computes(graphics)
             ? graphics
             : GstQueueRef(gst_vulkan_device_select_queue(device, VK_QUEUE_COMPUTE_BIT));
}

struct SharedDevice {
  DeviceRef device;
  GstQueueRef queue;
  // A GstVulkanOperation reads an image's semaphore value as it starts and raises it as it ends,
  // with no lock of its own.
  std::shared_ptr<std::mutex> importing = std::make_shared<std::mutex>();
};

SharedDevice adopt(const GstQueueRef& compute) {
  GstVulkanDevice* theirs = compute->device;
  Gpu gpu = gpu_of(theirs->physical_device);
  // Upstream leaves out the features of QP maps and intra refresh, and before 1.28 that of AV1.
  std::erase_if(gpu.extensions, [&](const std::string& name) {
    return !gst_vulkan_device_is_extension_enabled(theirs, name.c_str()) ||
           name == VK_KHR_VIDEO_ENCODE_QUANTIZATION_MAP_EXTENSION_NAME ||
           name == kIntraRefreshExtension;
  });
  const GstQueueRef encode(gst_vulkan_device_select_queue(theirs, VK_QUEUE_VIDEO_ENCODE_BIT_KHR));
  std::erase_if(gpu.encode_families, [&](const Gpu::Family& family) {
    return !encode || family.index != encode->family;
  });
  if (!gpu.encodes_any()) {
    throw Error(Cause::MissingDevice, "The frames are on a Vulkan device that cannot encode. " +
                                          obstacle_of(gpu) +
                                          " Put vulkandownload before the encoder to use another.");
  }
  return {std::make_shared<Device>(std::move(gpu), theirs->device,
                                   std::make_shared<GstDeviceRef>(GstDeviceRef::share(theirs)),
                                   queue_of(compute), std::vector{queue_of(encode)}),
          compute};
}

// Each GstVulkanQueue has a lock of its own, so all encoders on a device have to use the same ones.
std::shared_ptr<SharedDevice> shared_device(const GstQueueRef& compute) {
  static std::mutex mutex;
  static std::map<GstVulkanDevice*, std::weak_ptr<SharedDevice>> known;
  const std::scoped_lock lock(mutex);
  std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
  auto shared = known[compute->device].lock();
  if (!shared) known[compute->device] = shared = std::make_shared<SharedDevice>(adopt(compute));
  return shared;
}

class ImageImporter final : public Importer {
 public:
  ImageImporter(std::shared_ptr<SharedDevice> shared, const GstVideoInfo& input)
      : shared_(std::move(shared)),
        input_(input),
        copy_(shared_->device, input.size, kSourceUsage | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
              Place::Device) {
    const ObjectRef<GstVulkanCommandPool> pool(
        or_throw("create a command pool", [&](GError** error) {
          return gst_vulkan_queue_create_command_pool(shared_->queue.get(), error);
        }));
    operation_ = ObjectRef<GstVulkanOperation>(gst_vulkan_operation_new(pool.get()));
  }
  ~ImageImporter() override {
    // An operation waits without a timeout when it is freed, so that of a hung device is leaked.
    if (shared_->device->is_hung()) {
      static_cast<void>(operation_.release());
    } else {
      gst_vulkan_operation_wait(operation_.get());
    }
  }

  // The operation keeps the images' layouts and semaphores, as upstream's elements expect.
  std::optional<Source> import(GstBuffer* frame, size_t /*slot*/) override {
    const GstVulkanImageMemory* first = image_of(frame);
    if (!first || first->device != shared_->queue->device) return std::nullopt;
    const std::vector<PlaneCopy> copies = copies_of(frame);

    const std::scoped_lock lock(*shared_->importing);
    GstVulkanOperation* operation = operation_.get();
    or_throw("record Vulkan commands",
             [&](GError** error) { return gst_vulkan_operation_begin(operation, error); });
    gst_vulkan_operation_add_dependency_frame(operation, frame, kAllCommands.stages,
                                              kAllCommands.stages);
    gst_vulkan_operation_add_frame_barrier(
        operation, frame, kAllCommands.stages, VK_PIPELINE_STAGE_2_TRANSFER_BIT,
        VK_ACCESS_2_TRANSFER_READ_BIT, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, nullptr);
    record_barriers(operation);
    for (const auto& [image, region] : copies) {
      shared_->device->vk.vkCmdCopyImageToBuffer(operation->cmd_buf->cmd, image,
                                                 VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, copy_.get(),
                                                 1, &region);
    }
    or_throw("give work to the GPU",
             [&](GError** error) { return gst_vulkan_operation_end(operation, error); });
    return Source{&copy_, input_, Place::Device, {}};
  }
  const char* path() const override {
    return "the GPU copies upstream's Vulkan image into a buffer";
  }

 private:
  using PlaneCopy = std::pair<VkImage, VkBufferImageCopy>;

  std::vector<PlaneCopy> copies_of(GstBuffer* frame) const {
    const unsigned planes = GST_VIDEO_INFO_N_PLANES(&input_);
    const bool one_image = planes > 1 && gst_buffer_n_memory(frame) == 1;
    std::vector<PlaneCopy> copies;
    // In these formats, each plane starts with the component of its number.
    for (unsigned plane = 0; plane < planes; ++plane) {
      const GstVulkanImageMemory* image = image_of(frame, one_image ? 0 : plane);
      const Size size{GST_VIDEO_INFO_COMP_WIDTH(&input_, plane),
                      GST_VIDEO_INFO_COMP_HEIGHT(&input_, plane)};
      if (!image || !size_of({image->create_info.extent.width, image->create_info.extent.height})
                         .contains(size)) {
        throw Error(Cause::Damaged,
                    "A buffer's Vulkan images do not hold the frame that its caps describe.");
      }
      if ((image->usage & VK_IMAGE_USAGE_TRANSFER_SRC_BIT) == 0) {
        throw Error(Cause::Unsupported,
                    "Vulkan images for the encoder need VK_IMAGE_USAGE_TRANSFER_SRC_BIT.");
      }
      const VkImageAspectFlags aspect =
          one_image ? VK_IMAGE_ASPECT_PLANE_0_BIT << plane : VK_IMAGE_ASPECT_COLOR_BIT;
      copies.emplace_back(image->image, plane_region(input_, plane, aspect));
    }
    return copies;
  }

  void record_barriers(GstVulkanOperation* operation) const {
    const Owned<GArray, g_array_unref> images(
        gst_vulkan_operation_retrieve_image_barriers(operation));
    // The previous frame may still be being read from the buffer.
    const VkMemoryBarrier2 reuse{
        VK_STRUCTURE_TYPE_MEMORY_BARRIER_2, nullptr,           kAllCommands.stages,
        VK_ACCESS_2_MEMORY_WRITE_BIT,       kCopyWrite.stages, kCopyRead.kinds | kCopyWrite.kinds};
    VkDependencyInfo info{
        .sType = VK_STRUCTURE_TYPE_DEPENDENCY_INFO,
        .memoryBarrierCount = 1,
        .pMemoryBarriers = &reuse,
        .imageMemoryBarrierCount = images->len,
        .pImageMemoryBarriers = reinterpret_cast<VkImageMemoryBarrier2*>(images->data)};
    if (!gst_vulkan_operation_pipeline_barrier2(operation, &info)) {
      throw Error(Cause::Unsupported,
                  "GStreamer's Vulkan device was opened without synchronization2.");
    }
  }

  const std::shared_ptr<SharedDevice> shared_;
  const GstVideoInfo input_;
  const Buffer copy_;
  ObjectRef<GstVulkanOperation> operation_;
};

class ImageOrigin final : public Origin {
 public:
  explicit ImageOrigin(std::shared_ptr<SharedDevice> shared) : shared_(std::move(shared)) {}

  bool holds(GstBuffer* frame) const override {
    const GstVulkanImageMemory* image = image_of(frame);
    return image && image->device == shared_->queue->device;
  }
  const char* memory_name() const override { return "Vulkan images"; }
  Uuid gpu() const override { return shared_->device->gpu.uuid; }
  DeviceRef device() const override { return shared_->device; }
  std::unique_ptr<Importer> importer(const DeviceRef& /*device*/, const Formats& formats,
                                     Log /*log*/) const override {
    return std::make_unique<ImageImporter>(shared_, formats.input);
  }

 private:
  const std::shared_ptr<SharedDevice> shared_;
};

class Sharing final : public ImageSharing {
 public:
  explicit Sharing(GstElement* element) : element_(element) {}

  void set_context(GstContext* context) override {
    const std::scoped_lock lock(mutex_);
    gst_vulkan_handle_set_context(element_, context, nullptr, instance_.in_out());
  }

  bool answer(GstQuery* query, const Uuid& gpu) override {
    const char* type = "";
    gst_query_parse_context_type(query, &type);
    const bool wants_device = g_str_equal(type, GST_VULKAN_DEVICE_CONTEXT_TYPE_STR);
    const std::scoped_lock lock(mutex_);
    if (wants_device && !queue_ && instance_) open(gpu);
    if (!queue_) return false;
    return wants_device ? gst_vulkan_device_handle_context_query(element_, query, queue_->device)
                        : gst_vulkan_queue_handle_context_query(element_, query, queue_.get());
  }

  void close() override {
    const std::scoped_lock lock(mutex_);
    queue_ = {};
  }

  std::unique_ptr<Origin> origin_of(GstBuffer* frame) override {
    const GstVulkanImageMemory* image = image_of(frame);
    if (!image) return nullptr;
    const auto suits = [&](const GstQueueRef& queue) {
      return queue && queue->device == image->device && computes(queue);
    };
    std::unique_lock lock(mutex_);
    GstQueueRef queue = queue_;
    lock.unlock();
    if (!suits(queue)) gst_vulkan_queue_run_context_query(element_, queue.out());
    return std::make_unique<ImageOrigin>(
        shared_device(suits(queue) ? queue : usual_queue(image->device)));
  }

 private:
  void open(const Uuid& gpu) {
    for (guint index = 0; index < instance_->n_physical_devices && !queue_; ++index) {
      const GstDeviceRef device(gst_vulkan_device_new_with_index(instance_.get(), index));
      if (device && gpu_of(device->physical_device).uuid == gpu &&
          gst_vulkan_device_open(device.get(), nullptr)) {
        queue_ = usual_queue(device.get());
      }
    }
  }

  GstElement* const element_;
  std::mutex mutex_;
  ObjectRef<GstVulkanInstance> instance_;
  GstQueueRef queue_;
};

}  // namespace

std::optional<encoder::Offer::Input> image_formats() {
  // Upstream's pool makes no valid images for I420 or P010.
  return encoder::Offer::Input{GST_CAPS_FEATURE_MEMORY_VULKAN_IMAGE,
                               {GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_RGBA, GST_VIDEO_FORMAT_BGRA,
                                GST_VIDEO_FORMAT_RGBx, GST_VIDEO_FORMAT_BGRx}};
}

std::unique_ptr<ImageSharing> ImageSharing::create(GstElement* element) {
  return std::make_unique<Sharing>(element);
}

}  // namespace gstgpu::vulkan

#else

namespace gstgpu::vulkan {

std::optional<encoder::Offer::Input> image_formats() {
  return std::nullopt;
}

std::unique_ptr<ImageSharing> ImageSharing::create(GstElement* /*element*/) {
  return nullptr;
}

}  // namespace gstgpu::vulkan

#endif
