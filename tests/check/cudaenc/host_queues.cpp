#include "host_queues.h"

#include <cstring>

#include "simulators/host_kernels.h"

namespace gstgpu::test {

void HostQueues::Line::wait(uint64_t value) {
  for (; done < value; ++done) {
    steps.front()();
    steps.pop_front();
  }
}

HostQueues::HostQueues(Observer observer) : observer_(std::move(observer)) {
  std::ranges::generate(lines_, [] { return std::make_shared<Line>(); });
}

void HostQueues::set_order(const QueueOrder& order) {
  order_ = order;
  random_.seed(order.seed.value_or(1));
}

void HostQueues::launch(cudaenc::Queue queue, const cudaenc::Launch& launch) {
  const simulator::HostKernel& kernel =
      simulator::host_encoder_kernels()[static_cast<size_t>(launch.kernel)];
  std::vector<uint64_t> argument(kernel.job_size / sizeof(uint64_t) + 1);
  std::memcpy(argument.data(), launch.argument, kernel.job_size);
  line_of(queue)->steps.emplace_back([this, &kernel, launch, argument = std::move(argument)] {
    kernel.run(argument.data(), launch.blocks(), launch.rows, 0);
    observer_({launch.kernel, argument.data(), launch.units, launch.rows});
  });

  if (order_.eager[static_cast<size_t>(queue)]) signal(queue).wait();
  if (order_.seed && random_() % 32 == 0) {
    Line& line = *lines_.at(random_() % lines_.size());
    line.wait(line.done + random_() % (line.steps.size() + 1));
  }
}

Fence HostQueues::signal(cudaenc::Queue queue) {
  const std::shared_ptr<Line>& line = line_of(queue);
  return {line, line->done + line->steps.size()};
}

void HostQueues::wait(cudaenc::Queue queue, const Fence& fence) {
  if (!fence.timeline()) return;
  if (order_.broken && order_.broken->first == queue &&
      line_of(order_.broken->second).get() == fence.timeline())
    return;
  // A fence would keep its line alive from within another line, and so form a cycle.
  line_of(queue)->steps.emplace_back(
      [timeline = fence.timeline(), value = fence.value()] { timeline->wait(value); });
}

}  // namespace gstgpu::test
