// Queues that run gpucudaenc's kernels on the host, in any order that a GPU might choose.
#pragma once

#include <bitset>
#include <deque>
#include <functional>
#include <optional>
#include <random>

#include "ext/cuda/encoder/queues.h"

namespace gstgpu::test {

struct QueueOrder {
  // These queues run a launch at once. The others run it only when something waits for it.
  std::bitset<cudaenc::kQueues> eager = ~0ULL;
  // With a seed, any queue may also make progress at any time.
  std::optional<unsigned> seed{};
  // The first of these queues ignores the fences of the second, which shows what they are for.
  std::optional<std::pair<cudaenc::Queue, cudaenc::Queue>> broken{};
};

// Only one thread may use it.
class HostQueues final : public cudaenc::Queues {
 public:
  // It is called after each launch has run.
  using Observer = std::function<void(const cudaenc::Launch&)>;

  explicit HostQueues(Observer observer);
  void set_order(const QueueOrder& order);

  void launch(cudaenc::Queue queue, const cudaenc::Launch& launch) override;
  Fence signal(cudaenc::Queue queue) override;
  void wait(cudaenc::Queue queue, const Fence& fence) override;

 private:
  // Its value is the number of steps that it has done.
  struct Line final : Timeline {
    bool reached(uint64_t value) override { return done >= value; }
    void wait(uint64_t value) override;

    std::deque<std::function<void()>> steps;
    uint64_t done = 0;
  };

  const std::shared_ptr<Line>& line_of(cudaenc::Queue queue) const {
    return lines_.at(static_cast<size_t>(queue));
  }

  const Observer observer_;
  std::array<std::shared_ptr<Line>, cudaenc::kQueues> lines_;
  QueueOrder order_;
  std::minstd_rand random_;
};

}  // namespace gstgpu::test
