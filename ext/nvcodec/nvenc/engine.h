// Runs one NVENC session in synchronous mode: it tracks the pictures in flight, and makes the
// driver calls in the order that the API requires. This header needs no GStreamer.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "gst/gpu/encoder/encoded_picture.h"
#include "parameters.h"
#include "port.h"

namespace gstgpu::nvenc {

// collect() runs on a thread of its own, and a Resource may be destroyed on any thread. On CUDA,
// the caller must make the context current for every call.
class Engine {
 public:
  // The registration of a frame's memory with NVENC. It must not outlive the engine or the memory.
  class Resource {
   public:
    // `frame` is CUDA memory with contiguous planes and `pitch` bytes to a row of luma, or an
    // ID3D12Resource with a pitch of zero.
    Resource(Engine& engine, void* frame, int pitch, const Fence& written = {});
    Resource(const Resource&) = delete;
    Resource& operator=(const Resource&) = delete;
    ~Resource();

   private:
    friend class Engine;

    Engine& engine_;
    const int pitch_;
    NV_ENC_REGISTERED_PTR registered_ = nullptr;
    NV_ENC_INPUT_PTR mapped_ = nullptr;
    // Counts the submissions that keep it mapped. A repeated frame can be in flight more than once.
    int uses_ = 0;
  };

  struct Input {
    uint64_t id;
    Resource* resource;
    // Keeps the resource and its contents alive. The engine releases it once NVENC has read them.
    std::shared_ptr<void> owner;
    bool key;
    std::vector<int8_t> qp_offsets;
    // NVENC reads a texture only after this fence. On CUDA the stream does that job.
    Fence written{};
  };

  Engine(std::unique_ptr<Port> port, const encoder::Plan& plan,
         const encoder::CodecCapabilities& device, const Options& options,
         encoder::Warnings& warnings);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  static encoder::Pacing pacing_of(const encoder::Plan& plan, unsigned lookahead);
  const encoder::Pacing& pacing() const { return pacing_; }

  // These four do what the methods of encoder::Session do.
  unsigned submit(Input input);
  unsigned flush();
  void collect(const std::function<void(const encoder::EncodedPicture&)>& receive);
  bool change_rate(const encoder::Rate& rate, encoder::Warnings& warnings);

  // Discards the pictures in flight: it waits for NVENC, and releases all inputs. Nothing may be
  // submitted afterwards. Returns false if a fence times out. NVENC is then still waiting, and the
  // engine must not be destroyed.
  bool abandon() noexcept;

 private:
  // With B-frames, the output of submission n may hold another picture than input n. An input is
  // released once both its own picture and its submission's output have been collected.
  struct InFlightInput {
    Input input;
    uint64_t submission;
    bool picture_is_collected = false;
  };

  NVENCSTATUS initialize(encoder::Warnings& warnings);
  Padded<NV_ENC_INITIALIZE_PARAMS> initialize_params();
  void await_inputs(uint64_t last_submission);
  NVENCSTATUS encode(NV_ENC_PIC_PARAMS& params, std::unique_lock<std::mutex>& lock);
  void map(Resource& resource);
  NVENCSTATUS unmap(Resource& resource);
  void release_inputs(uint64_t collected_id);

  encoder::Plan plan_;
  const int block_size_;
  const std::unique_ptr<Port> port_;
  const Handle& handle_;
  const Log log_;
  const Options options_;
  const encoder::Pacing pacing_;
  NV_ENC_CONFIG config_{};
  // What driver_rate_of() gave for the rate in `config_`.
  encoder::Rate rate_;

  // NVIDIA documents only that outputs may be locked while other calls run. This mutex serialises
  // the other calls, and guards `in_flight_`.
  std::mutex mutex_;
  std::deque<InFlightInput> in_flight_;
  // These count submissions: collected_ <= ready_ <= submitted_.
  uint64_t submitted_ = 0;
  uint64_t ready_ = 0;
  uint64_t collected_ = 0;
  // True if the last thing submitted was the end of the stream.
  bool flushed_ = false;
};

}  // namespace gstgpu::nvenc
