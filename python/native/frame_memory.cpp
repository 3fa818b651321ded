#include "frame_memory.h"

#include <algorithm>

#include "gst/gpu/cuda/blocks.h"
#include "gst/gpu/cuda/byte_copy.h"
#include "process_state.h"

namespace gstgpu::python {
namespace {

// DLPack asks for this alignment.
constexpr std::align_val_t kHostAlignment{256};

Object copy_memory(PyObject* arguments) {
  PyObject* capsule = nullptr;
  Py_ssize_t offset = 0;
  Py_ssize_t size = 0;
  int to_host = 0;
  parse(arguments, "Onnp", &capsule, &offset, &size, &to_host);
  const Memory& from = *from_capsule<Memory>(capsule);
  return to_object([&] {
    const LibraryCall scope;
    auto to = std::make_shared<Memory>(to_host ? -1 : from.device(), size);
    if (from.device() < 0) {
      std::copy_n(from.data() + offset, size, to->data());
    } else {
      const auto stream = cuda::Stream::create_private(context_of(from.device()));
      cuda::copy_from_device(ByteSpan(from.data() + offset, size), to->data(), !to_host, *stream);
    }
    return to;
  }());
}

}  // namespace

Memory::Memory(int device, size_t size) : device_(device), context_(context_of(device)) {
  if (!context_) {
    data_ = static_cast<uint8_t*>(operator new(size, kHostAlignment));
    return;
  }
  const std::string action = "allocate " + std::to_string(size >> 20) + " MiB for the frames";
  data_ = reinterpret_cast<uint8_t*>(
      cuda::allocate_on_device(context_, std::max<size_t>(size, 1), action.c_str()));
}

Memory::~Memory() {
  if (!context_) {
    operator delete(data_, kHostAlignment);
  } else if (process_ == getpid()) {
    const cuda::ContextScope scope(context_);
    cuda::driver().cuMemFree(reinterpret_cast<CUdeviceptr>(data_));
  }
}

Object to_object(const std::shared_ptr<Memory>& memory) {
  return build("(OK)", to_capsule(memory).get(),
               reinterpret_cast<unsigned long long>(memory->data()));
}

PyMethodDef* memory_methods() {
  static PyMethodDef methods[] = {method<copy_memory>("copy_memory"), {}};
  return methods;
}

}  // namespace gstgpu::python
