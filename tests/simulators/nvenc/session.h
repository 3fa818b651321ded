#pragma once

#include <future>
#include <list>

#include "hardware.h"

namespace nvenc_simulator {

// The states of a session's buffers, and the rules on the order of calls. Methods throw Refusal.
class Session {
 public:
  Session(Options options, ApiVersion version, CUcontext context, Gpu gpu)
      : options(std::move(options)), version(version), context(context), gpu(gpu) {}

  std::vector<NV_ENC_BUFFER_FORMAT> input_formats(Codec codec) const;
  void initialize(const NV_ENC_INITIALIZE_PARAMS* params);
  void reconfigure(const NV_ENC_RECONFIGURE_PARAMS* params);
  void set_streams(NV_ENC_CUSTREAM_PTR input, NV_ENC_CUSTREAM_PTR output);
  void get_headers(NV_ENC_SEQUENCE_PARAM_PAYLOAD* payload);
  void check_that_it_may_end();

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

  // After a failure on purpose, work in flight may be left behind. Buffers may not.
  void excuse_unfinished_work();

  const Options options;
  const ApiVersion version;
  // Null on a D3D12 device.
  const CUcontext context;
  const Gpu gpu;

 private:
  struct Output {
    // Set from submission to lock.
    Input* input = nullptr;
    bool locked = false;
    Bytes data{};
    // On D3D12, where the first is its handle.
    const NV_ENC_OUTPUT_RESOURCE_D3D12* wrapper = nullptr;
    Input* buffer = nullptr;
    std::shared_future<Result> result{};
  };

  std::unique_lock<std::mutex> enter();
  Input& input_at(const void* handle, bool registered, bool by_mapping = false);
  Output& output_at(const void* handle);
  Picture accept(const NV_ENC_PIC_PARAMS& given);
  bool decide_type(Picture picture);
  void close_group();
  void report(const Result& result, NV_ENC_LOCK_BITSTREAM& params) const;

  void register_d3d12(NV_ENC_REGISTER_RESOURCE& params);
  void check_texture(const NV_ENC_REGISTER_RESOURCE& params) const;
  void check_output(const NV_ENC_REGISTER_RESOURCE& params) const;
  // With the mapped input in place of its wrapper.
  NV_ENC_PIC_PARAMS unwrap(NV_ENC_PIC_PARAMS params);
  std::function<void()> waiter_for(const void* wrapper);
  // There the hardware has to work without a lock, as the client waits for its fence.
  void start_d3d12(Output& output);
  void deliver_d3d12(const Output& output, NV_ENC_LOCK_BITSTREAM& params) const;

  std::mutex mutex_;
  std::unique_ptr<Setup> setup_;
  std::unique_ptr<Hardware> hardware_;
  CUstream input_stream_ = nullptr;
  NV_ENC_BUFFER_FORMAT d3d12_format_{};
  uint64_t signalled_ = 0;
  std::list<Input> inputs_;
  std::list<Output> outputs_;
  std::shared_future<Result> last_started_;

  std::deque<Picture> lookahead_;
  std::vector<Picture> group_;
  std::deque<Output*> submitted_;
  // How many of those may be locked.
  size_t ready_ = 0;
  uint64_t pictures_ = 0;
  uint32_t since_idr_ = 0;
  int attempts_ = 0;
  bool next_is_idr_ = true;
  bool flushed_ = true;
  bool excused_ = false;
};

}  // namespace nvenc_simulator
