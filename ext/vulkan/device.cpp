#include "device.h"

#include <map>
#include <mutex>

namespace gstgpu::vulkan {
namespace {

VkDevice create_device(const Gpu& gpu) {
  std::map<uint32_t, uint32_t> counts = {{gpu.compute_family, 1}};
  for (const Gpu::Family& family : gpu.encode_families) counts[family.index] = family.queues;
  std::vector<std::vector<float>> priorities;
  std::vector<VkDeviceQueueCreateInfo> queues;
  queues.reserve(counts.size());
  for (const auto& [family, count] : counts) {
    queues.push_back({.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                      .queueFamilyIndex = family,
                      .queueCount = count,
                      .pQueuePriorities = priorities.emplace_back(count, 1.0F).data()});
  }
  std::vector<const char*> extensions;
  extensions.reserve(gpu.extensions.size());
  for (const std::string& name : gpu.extensions) extensions.push_back(name.c_str());

  Features features(gpu);
  for (const auto& [extension, flag] : features.flags) *flag = VK_TRUE;
  VkPhysicalDeviceVulkan12Features since_1_2{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .timelineSemaphore = VK_TRUE};
  VkPhysicalDeviceVulkan13Features since_1_3{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, .synchronization2 = VK_TRUE};
  chain(features.head, since_1_2);
  chain(features.head, since_1_3);

  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features.head,
                                .queueCreateInfoCount = static_cast<uint32_t>(queues.size()),
                                .pQueueCreateInfos = queues.data(),
                                .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                .ppEnabledExtensionNames = extensions.data()};
  VkDevice device = VK_NULL_HANDLE;
  check(gpu.instance.vkCreateDevice(gpu.handle, &info, nullptr, &device), "open the Vulkan device");
  return device;
}

DeviceRef open_device(const Gpu& gpu) {
  VkDevice handle = create_device(gpu);
  const DeviceFunctions vk(gpu.instance, handle);
  std::shared_ptr<void> owner(
      handle, [destroy = vk.vkDestroyDevice](VkDevice device) { destroy(device, nullptr); });

  std::map<VkQueue, std::shared_ptr<std::mutex>> mutexes;
  const auto queue_at = [&](uint32_t family, uint32_t index) {
    VkQueue queue = VK_NULL_HANDLE;
    vk.vkGetDeviceQueue(handle, family, index, &queue);
    const auto mutex = mutexes.emplace(queue, std::make_shared<std::mutex>()).first->second;
    return Queue{queue, family, [mutex] { mutex->lock(); }, [mutex] { mutex->unlock(); }};
  };
  std::vector<Queue> encode;
  for (const Gpu::Family& family : gpu.encode_families) {
    for (uint32_t index = 0; index < family.queues; ++index) {
      encode.push_back(queue_at(family.index, index));
    }
  }
  return std::make_shared<Device>(gpu, handle, std::move(owner), queue_at(gpu.compute_family, 0),
                                  std::move(encode));
}

}  // namespace

DeviceRef Device::of(const Gpu& gpu) {
  static std::mutex mutex;
  static std::map<VkPhysicalDevice, std::weak_ptr<const Device>> open;
  const std::scoped_lock lock(mutex);
  DeviceRef device = open[gpu.handle].lock();
  if (!device || device->is_lost()) open[gpu.handle] = device = open_device(gpu);
  return device;
}

Device::Device(Gpu gpu, VkDevice handle, std::shared_ptr<void> owner, Queue compute,
               std::vector<Queue> encode)
    : gpu(std::move(gpu)),
      handle(handle),
      vk(this->gpu.instance, handle),
      owner_(std::move(owner)),
      compute_(std::move(compute)),
      encode_(std::move(encode)) {}

const Queue& Device::next_encode_queue(Codec codec) const {
  std::vector<const Queue*> able;
  for (const Queue& queue : encode_) {
    const auto family = std::ranges::find(gpu.encode_families, queue.family, &Gpu::Family::index);
    if ((family->operations & operation_of(codec)) != 0) able.push_back(&queue);
  }
  return *able.at(sessions_++ % std::max<size_t>(able.size(), 1));
}

void Device::check(VkResult result, const char* action) const {
  if (result == VK_ERROR_DEVICE_LOST) lost_ = true;
  vulkan::check(result, action);
}

}  // namespace gstgpu::vulkan
