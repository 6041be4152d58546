// NDArray, and its exchange with other libraries through buffers and DLPack capsules.

#include <memory>

#include "device/ndarray_access.h"
#include "python/binding.h"

namespace tensorrt::python {
namespace {

using Shape = std::vector<int64_t>;

template <typename Managed>
constexpr const char* kCapsuleName = "dltensor";
template <>
constexpr const char* kCapsuleName<DLManagedTensorVersioned> = "dltensor_versioned";

template <typename Managed>
constexpr const char* kUsedCapsuleName = "used_dltensor";
template <>
constexpr const char* kUsedCapsuleName<DLManagedTensorVersioned> = "used_dltensor_versioned";

/// Null if `capsule` is of another kind, or a consumer has taken its tensor.
template <typename Managed>
Managed* TensorIn(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kCapsuleName<Managed>) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, kCapsuleName<Managed>));
}

template <typename Managed>
void Delete(Managed* tensor) {
  if (tensor != nullptr && tensor->deleter != nullptr) tensor->deleter(tensor);
}

template <typename Managed>
nb::object MakeCapsule(Managed* tensor) {
  // Some consumers ignore the offset, which on the CPU can be part of the address.
  if (DLTensor& plain = tensor->dl_tensor; plain.device.device_type == kDLCPU) {
    plain.data = static_cast<std::byte*>(plain.data) + std::exchange(plain.byte_offset, 0);
  }
  PyObject* capsule = PyCapsule_New(tensor, kCapsuleName<Managed>, [](PyObject* self) {
    const nb::error_scope pending;
    Delete(TensorIn<Managed>(self));
  });
  if (capsule != nullptr) return nb::steal(capsule);
  Delete(tensor);
  throw nb::python_error();
}

nb::object ToCapsule(const NDArray& array, bool versioned, bool copied) {
  if (!versioned) return MakeCapsule(array.ToDLPack());
  DLManagedTensorVersioned* tensor = NDArrayAccess::ToDLPackVersioned(array);
  if (copied) tensor->flags |= kDLPackCopied;
  return MakeCapsule(tensor);
}

template <typename Managed>
NDArray TakeTensor(nb::handle capsule, Managed* managed, bool may_copy) {
  PyCapsule_SetName(capsule.ptr(), kUsedCapsuleName<Managed>);
  const std::shared_ptr<Managed> owner(managed, Delete<Managed>);
  DLTensor tensor = managed->dl_tensor;
  const DLDeviceType type = tensor.device.device_type;
  if (type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost) tensor.device = {kDLCPU, 0};
  DeviceAPI::Get(tensor.device);
  try {
    const NDArray array = NDArray::Wrap(tensor, owner);
    NDArrayAccess::OriginOf(array);  // Refuses a pointer that the device does not know.
    return array;
  } catch (const Error& error) {
    const bool is_strided = error.Code() == ErrorCode::kUnsupported;
    if (!is_strided || !may_copy) throw;
  }
  NDArray dense = NDArray::Empty({tensor.shape, tensor.shape + tensor.ndim}, tensor.dtype);
  WithoutGil([&] { dense.CopyFrom(tensor); });
  return dense;
}

NDArray FromCapsule(nb::handle capsule, bool may_copy) {
  if (auto* tensor = TensorIn<DLManagedTensor>(capsule.ptr())) {
    return TakeTensor(capsule, tensor, may_copy);
  }
  auto* tensor = TensorIn<DLManagedTensorVersioned>(capsule.ptr());
  if (tensor == nullptr) throw nb::type_error("expected a DLPack capsule that has not been used");
  if (tensor->version.major != kDLPackMajorVersion) {
    throw Error(ErrorCode::kUnsupported, "the tensor's DLPack version is not 1");
  }
  const bool read_only = (tensor->flags & kDLPackReadOnly) != 0;
  const NDArray array = TakeTensor(capsule, tensor, may_copy);
  return read_only ? array.AsReadOnly() : array;
}

NDArray FromBuffer(nb::handle object, Shape shape, const std::string& dtype) {
  const auto buffer = std::make_shared<HeldBuffer>(object);
  const int ndim = static_cast<int>(shape.size());
  NDArray array = NDArray::Wrap(
      {buffer->Data(), {kDLCPU, 0}, ndim, ParseDataType(dtype), shape.data(), nullptr, 0}, buffer);
  if (array.ByteSize() != buffer->Size()) throw nb::value_error("the buffer has another size");
  return buffer->IsReadOnly() ? array.AsReadOnly() : array;
}

}  // namespace

void BindArrays(nb::module_& module) {
  using Unlocked = nb::call_guard<ReleasedGil>;
  nb::class_<NDArray>(module, "Array")
      .def_static(
          "empty",
          [](const Shape& shape, const std::string& dtype, const std::string& device,
             const std::string& scope) {
            return NDArray::Empty(shape, ParseDataType(dtype), ParseDevice(device), scope);
          },
          Unlocked())
      .def_static("from_buffer", FromBuffer)
      .def_static("from_capsule", FromCapsule)
      .def("to_capsule", ToCapsule)
      .def_prop_ro("shape", [](const NDArray& self) { return ToPython(self.Shape()); })
      .def_prop_ro("dtype", [](const NDArray& self) { return DataTypeName(self.DType()); })
      .def_prop_ro("device", [](const NDArray& self) { return DeviceName(self.Device()); })
      .def_prop_ro("dlpack_device",
                   [](const NDArray& self) {
                     const DLDevice device = self.Device();
                     return nb::make_tuple(static_cast<int>(device.device_type), device.device_id);
                   })
      .def_prop_ro("scope", [](const NDArray& self) { return ToPython(self.Scope()); })
      .def_prop_ro("nbytes", &NDArray::ByteSize)
      .def_prop_ro("read_only", &NDArray::IsReadOnly)
      .def("view",
           [](const NDArray& self, const Shape& shape, const std::string& dtype, uint64_t offset) {
             return self.CreateView(shape, ParseDataType(dtype), offset);
           })
      .def(
          "copy_from", [](const NDArray& self, const NDArray& source) { self.CopyFrom(source); },
          Unlocked())
      .def(
          "convert",
          [](const NDArray& self, const std::string& dtype) {
            return ConvertTensor(self, ParseDataType(dtype));
          },
          Unlocked())
      .def(
          "native_address",
          [](const NDArray& self) { return reinterpret_cast<uintptr_t>(self.GetNativePtr()); },
          Unlocked());
}

}  // namespace tensorrt::python
