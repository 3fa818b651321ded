// Gives frames to other libraries, and looks at their tensors, through DLPack's capsules.
#include <span>
#include <vector>

#include "frame_memory.h"

namespace gstgpu::python {
namespace {

// These three have the layout of DLTensor, DLManagedTensor and DLManagedTensorVersioned.
struct Tensor {
  void* data;
  int32_t device_type;
  int32_t device;
  int32_t dimensions;
  uint8_t type_code;
  uint8_t bits;
  uint16_t lanes;
  int64_t* shape;
  int64_t* strides;
  uint64_t byte_offset;
};

struct ManagedTensor {
  static constexpr const char* kName = "dltensor";

  Tensor tensor{};
  void* owner = nullptr;
  void (*deleter)(ManagedTensor*) = nullptr;
};

struct VersionedTensor {
  static constexpr const char* kName = "dltensor_versioned";

  uint32_t major = 1;
  uint32_t minor = 0;
  void* owner = nullptr;
  void (*deleter)(VersionedTensor*) = nullptr;
  uint64_t flags = 0;
  Tensor tensor{};
};

enum DeviceType : uint8_t { kCpu = 1, kCuda = 2 };

// The deleter uses no Python object, so the consumer may call it on any thread.
template <typename Managed>
Object capsule_of(const std::shared_ptr<Memory>& memory, const Tensor& tensor,
                  std::vector<int64_t> shape) {
  struct Owner {
    std::shared_ptr<Memory> memory;
    std::vector<int64_t> shape;
    std::vector<int64_t> strides;
    Managed managed{};
  };
  std::vector<int64_t> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis)
    strides[axis - 2] = strides[axis - 1] * std::max<int64_t>(shape[axis - 1], 1);
  auto owner = std::make_unique<Owner>(memory, std::move(shape), std::move(strides));
  Managed& managed = owner->managed;
  managed.tensor = tensor;
  managed.tensor.dimensions = static_cast<int32_t>(owner->shape.size());
  managed.tensor.shape = owner->shape.data();
  managed.tensor.strides = owner->strides.data();
  managed.owner = owner.get();
  managed.deleter = [](Managed* self) { delete static_cast<Owner*>(self->owner); };
  Object capsule = checked(PyCapsule_New(&managed, Managed::kName, [](PyObject* self) {
    // A consumer renames the capsule when it takes the tensor.
    if (!PyCapsule_IsValid(self, Managed::kName)) return;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(self, Managed::kName));
    unused->deleter(unused);
  }));
  std::ignore = owner.release();
  return capsule;
}

Object to_dlpack(PyObject* arguments) {
  PyObject* capsule = nullptr;
  PyObject* sides = nullptr;
  Py_ssize_t offset = 0;
  Tensor tensor{};
  int is_versioned = 0;
  parse(arguments, "OnO!(bb)p", &capsule, &offset, &PyList_Type, &sides, &tensor.type_code,
        &tensor.bits, &is_versioned);
  const auto& memory = from_capsule<Memory>(capsule);
  std::vector<int64_t> shape;
  for_each_item(sides, [&](PyObject* side) { shape.push_back(PyLong_AsLongLong(side)); });
  tensor.data = memory->data() + offset;
  tensor.device_type = memory->device() < 0 ? kCpu : kCuda;
  tensor.device = std::max(memory->device(), 0);
  tensor.lanes = 1;
  return is_versioned ? capsule_of<VersionedTensor>(memory, tensor, std::move(shape))
                      : capsule_of<ManagedTensor>(memory, tensor, std::move(shape));
}

const Tensor& tensor_in(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, VersionedTensor::kName)) {
    return static_cast<VersionedTensor*>(PyCapsule_GetPointer(capsule, VersionedTensor::kName))
        ->tensor;
  }
  const void* managed = PyCapsule_GetPointer(capsule, ManagedTensor::kName);
  if (!managed) throw PythonError();
  return static_cast<const ManagedTensor*>(managed)->tensor;
}

// It leaves the tensor in the capsule, which so keeps the memory alive.
Object describe_dlpack(PyObject* arguments) {
  PyObject* capsule = nullptr;
  parse(arguments, "O", &capsule);
  const Tensor& tensor = tensor_in(capsule);
  const auto list = [&](const int64_t* values) {
    return list_of(std::span(values, values ? tensor.dimensions : 0),
                   [](long long value) { return build("L", value); });
  };
  return build("(K(ii)OO)", reinterpret_cast<unsigned long long>(tensor.data) + tensor.byte_offset,
               tensor.type_code, tensor.bits * tensor.lanes, list(tensor.shape).get(),
               list(tensor.strides).get());
}

}  // namespace

PyMethodDef* dlpack_methods() {
  static PyMethodDef methods[] = {
      method<to_dlpack>("to_dlpack"), method<describe_dlpack>("describe_dlpack"), {}};
  return methods;
}

}  // namespace gstgpu::python
