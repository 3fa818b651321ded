// One session of the simulated driver.
#pragma once

#include <future>
#include <list>

#include "hardware.h"

namespace nvenc_simulator {

// Tracks the states of a session's buffers, and enforces the rules on the order of calls. Methods
// throw Refusal.
class Session {
 public:
  Session(Options options, ApiVersion version, CUcontext context, Gpu gpu)
      : options(std::move(options)), version(version), context(context), gpu(gpu) {}

  std::vector<NV_ENC_BUFFER_FORMAT> input_formats(Codec codec) const;
  void initialize(const NV_ENC_INITIALIZE_PARAMS* params);
  void reconfigure(const NV_ENC_RECONFIGURE_PARAMS* params);
  void set_streams(NV_ENC_CUSTREAM_PTR input, NV_ENC_CUSTREAM_PTR output);
  void get_headers(NV_ENC_SEQUENCE_PARAM_PAYLOAD* payload);
  void check_before_destroy();

  void create_input(NV_ENC_CREATE_INPUT_BUFFER* params);
  void lock_input(NV_ENC_LOCK_INPUT_BUFFER* params);
  void unlock_input(NV_ENC_INPUT_PTR handle);
  void destroy_input(NV_ENC_INPUT_PTR handle);

  void register_resource(NV_ENC_REGISTER_RESOURCE* params);
  void map(NV_ENC_MAP_INPUT_RESOURCE* params);
  void unmap(NV_ENC_INPUT_PTR handle);
  void unregister(NV_ENC_REGISTERED_PTR handle);

  void create_output(NV_ENC_CREATE_BITSTREAM_BUFFER* params);
  void lock_output(NV_ENC_LOCK_BITSTREAM* params);
  void unlock_output(NV_ENC_OUTPUT_PTR handle);
  void destroy_output(NV_ENC_OUTPUT_PTR handle);

  NVENCSTATUS encode(const NV_ENC_PIC_PARAMS* params);

  // After an injected failure, the client may leave work in flight. It must still release its
  // buffers.
  void allow_unfinished_work();

  const Options options;
  const ApiVersion version;
  // Null on a D3D12 device.
  const CUcontext context;
  const Gpu gpu;

 private:
  struct BitstreamBuffer {
    // Set from submission to lock.
    Input* input = nullptr;
    bool locked = false;
    Bytes data{};
    // These three are used only on D3D12, where `wrapper` is the handle.
    const NV_ENC_OUTPUT_RESOURCE_D3D12* wrapper = nullptr;
    Input* buffer = nullptr;
    std::shared_future<Result> result{};
  };

  std::unique_lock<std::mutex> enter();
  Input& input_at(const void* handle, bool registered, bool by_mapping = false);
  BitstreamBuffer& output_at(const void* handle);
  Picture accept(const NV_ENC_PIC_PARAMS& given);
  bool is_busy();
  bool decide_type(Picture picture);
  void close_group();
  void report(const Result& result, NV_ENC_LOCK_BITSTREAM& params) const;

  void register_d3d12(NV_ENC_REGISTER_RESOURCE& params);
  void check_texture(const NV_ENC_REGISTER_RESOURCE& params) const;
  void check_output(const NV_ENC_REGISTER_RESOURCE& params) const;
  // Checks the D3D12 wrappers, and returns the parameters with the mapped input in place of its
  // wrapper.
  NV_ENC_PIC_PARAMS unwrap(NV_ENC_PIC_PARAMS params);
  std::function<void()> waiter_for(const void* wrapper);
  // On D3D12 the client waits for a fence before it locks, so encoding starts on a thread of its
  // own.
  void start_d3d12(BitstreamBuffer& output);
  void deliver_d3d12(const BitstreamBuffer& output, NV_ENC_LOCK_BITSTREAM& params) const;

  std::mutex mutex_;
  std::unique_ptr<Setup> setup_;
  std::unique_ptr<Hardware> hardware_;
  CUstream input_stream_ = nullptr;
  NV_ENC_BUFFER_FORMAT d3d12_format_{};
  uint64_t signalled_ = 0;
  std::list<Input> inputs_;
  std::list<BitstreamBuffer> outputs_;
  std::shared_future<Result> last_started_;

  std::deque<Picture> lookahead_;
  std::vector<Picture> group_;
  std::deque<BitstreamBuffer*> submitted_;
  // The number of submitted outputs that may be locked.
  size_t ready_ = 0;
  uint64_t pictures_ = 0;
  uint32_t since_idr_ = 0;
  int attempts_ = 0;
  bool next_is_idr_ = true;
  bool flushed_ = true;
  bool allows_unfinished_work_ = false;
};

}  // namespace nvenc_simulator
