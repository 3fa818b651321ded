// The Port for CUDA, where the driver allocates the bitstream buffers and a stream orders the work.
#include "port.h"

namespace gstgpu::nvenc {
namespace {

class CudaPort final : public Port {
 public:
  CudaPort(Log log, void* context, void* stream, NV_ENC_BUFFER_FORMAT input_format)
      : Port(NV_ENC_DEVICE_TYPE_CUDA, context, log), stream_(stream) {
    format = input_format;
  }

  void start(const encoder::Plan& /*plan*/, unsigned in_flight_slots) override {
    handle.check(api().nvEncSetIOCudaStreams(handle.get(), static_cast<void*>(&stream_),
                                             static_cast<void*>(&stream_)),
                 "take a CUDA stream");
    while (outputs_.size() < in_flight_slots) {
      auto output = versioned<NV_ENC_CREATE_BITSTREAM_BUFFER>();
      handle.check(api().nvEncCreateBitstreamBuffer(handle.get(), &output),
                   "allocate an output buffer");
      outputs_.emplace_back(output.bitstreamBuffer, DestroyOutput{handle.get()});
    }
  }

  void register_input(NV_ENC_REGISTER_RESOURCE& params) override {
    params.resourceType = NV_ENC_INPUT_RESOURCE_TYPE_CUDADEVICEPTR;
    handle.check(api().nvEncRegisterResource(handle.get(), &params), "register a frame");
  }

  void bind(uint64_t submission, const Fence& /*written*/, NV_ENC_PIC_PARAMS& params) override {
    params.outputBitstream = output_of(submission);
  }

  NV_ENC_OUTPUT_PTR output_of(uint64_t submission) override {
    return outputs_[submission % outputs_.size()].get();
  }

 private:
  struct DestroyOutput {
    void* handle;
    void operator()(void* output) const { api().nvEncDestroyBitstreamBuffer(handle, output); }
  };

  // A CUstream. The driver is given the address of this member.
  void* stream_;
  std::vector<std::unique_ptr<void, DestroyOutput>> outputs_;
};

}  // namespace

std::unique_ptr<Port> make_cuda_port(Log log, void* context, void* stream,
                                     NV_ENC_BUFFER_FORMAT format) {
  return std::make_unique<CudaPort>(log, context, stream, format);
}

}  // namespace gstgpu::nvenc
