#include <tensorrt/data_type.h>
#include <tensorrt/device_api.h>
#include <tensorrt/ndarray.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <new>

#include "base/dlpack_versioned.h"
#include "base/dtype.h"
#include "base/error.h"
#include "base/extents.h"
#include "device/dltensor.h"
#include "device/memory_scope.h"
#include "device/ndarray_access.h"

namespace tensorrt {

struct NDArray::Impl {
  Impl(Extents extents, DLDataType dtype, DLDevice device)
      : shape(std::move(extents)),
        tensor{nullptr, device, static_cast<int>(shape.size()), dtype, shape.data(), nullptr, 0},
        bytes(ByteSizeOf(tensor)) {
    strides = RowMajorStrides(shape);
  }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() {
    if (allocator != nullptr) allocator->FreeDataSpace(tensor.device, tensor.data);
  }

  const MemoryOrigin& Origin() const {
    if (!is_located) {
      const MemoryOrigin found =
          IsHost(tensor.device) || bytes == 0
              ? MemoryOrigin{.offset = reinterpret_cast<uintptr_t>(tensor.data)}
              : DeviceAPI::Get(tensor.device)->Locate(tensor.device, tensor.data);
      std::call_once(locating, [&] { origin = found; });
      is_located = true;
    }
    return origin;
  }

  Extents shape;
  Extents strides;
  DLTensor tensor;
  int64_t bytes;
  MemoryScope scope = MemoryScope::kGlobal;
  bool read_only = false;
  mutable std::shared_ptr<const FileList> files;

  // The memory comes from one of these.
  DeviceAPI* allocator = nullptr;
  std::shared_ptr<void> owner;
  std::shared_ptr<const Impl> viewed;  ///< Never a view itself.

 private:
  mutable MemoryOrigin origin;
  mutable std::once_flag locating;
  mutable std::atomic<bool> is_located = false;
};

namespace {

template <typename Impl>
const Impl& Checked(const std::shared_ptr<const Impl>& impl) {
  if (impl == nullptr) Fail(ErrorCode::kInvalidArgument, "the NDArray is undefined");
  return *impl;
}

DLTensor HostTensorLike(const NDArray& array, const void* data, size_t bytes) {
  if (bytes != array.ByteSize()) {
    Fail(ErrorCode::kInvalidArgument, "copy: the array {}{} has {} bytes, not {}",
         DataTypeName(array.DType()), ToString(array.Shape()), array.ByteSize(), bytes);
  }
  return {const_cast<void*>(data), kHost, array->ndim, array->dtype, array->shape, nullptr, 0};
}

void CopyElements(const DLTensor& from, const DLTensor& to) try {
  if (!SameDataType(from.dtype, to.dtype)) {
    Fail(ErrorCode::kInvalidArgument, "copy: the source is {} but the target is {}",
         DataTypeName(from.dtype), DataTypeName(to.dtype));
  }
  if (CheckCopy(&from, &to) > 0) CopyTensor(from, to);
} catch (const std::bad_alloc&) {
  RethrowWithContext("copy");
}

}  // namespace

NDArray NDArray::Empty(std::vector<int64_t> shape, DLDataType dtype, DLDevice device,
                       std::string_view scope) try {
  auto impl = std::make_shared<Impl>(std::move(shape), dtype, device);
  impl->scope = ParseMemoryScope(scope);
  DeviceAPI* api = DeviceAPI::Get(device);
  impl->tensor.data = api->AllocDataSpace(device, impl->tensor.ndim, impl->shape.data(), dtype,
                                          NameOf(impl->scope));
  impl->allocator = api;
  return NDArray(std::move(impl));
} catch (const std::bad_alloc&) {
  RethrowWithContext("allocating an array");
}

NDArray NDArray::Wrap(const DLTensor& tensor, std::shared_ptr<void> owner) {
  return NDArrayAccess::Wrap(tensor, MemoryScope::kGlobal, std::move(owner));
}

NDArray NDArrayAccess::Wrap(const DLTensor& tensor, MemoryScope scope,
                            std::shared_ptr<void> owner) try {
  if (ByteSizeOf(tensor) > 0 && tensor.data == nullptr) {
    Fail(ErrorCode::kInvalidArgument, "cannot wrap a tensor whose data is null");
  }
  if (!IsDense(tensor)) {
    Fail(ErrorCode::kUnsupported,
         "cannot wrap the shape {} with strides {}: an NDArray is dense and row-major, so copy it",
         ToString(ShapeOf(tensor)), ToString({tensor.strides, ShapeOf(tensor).size()}));
  }
  auto impl = std::make_shared<NDArray::Impl>(Extents(tensor.shape, tensor.shape + tensor.ndim),
                                              tensor.dtype, tensor.device);
  impl->scope = scope;
  impl->tensor.data = tensor.data;
  impl->tensor.byte_offset = tensor.byte_offset;
  impl->owner = std::move(owner);
  return NDArray(std::move(impl));
} catch (const std::bad_alloc&) {
  RethrowWithContext("wrapping a tensor");
}

const std::vector<int64_t>& NDArray::Shape() const { return Checked(impl_).shape; }
std::string_view NDArray::Scope() const { return NameOf(Checked(impl_).scope); }
size_t NDArray::ByteSize() const { return static_cast<size_t>(Checked(impl_).bytes); }
const DLTensor& NDArray::Tensor() const { return Checked(impl_).tensor; }

bool NDArray::IsReadOnly() const { return Checked(impl_).read_only; }

DLTensor NDArray::ExportableTensor(bool marks_read_only) const {
  if (IsTexture(Checked(impl_).scope)) {
    Fail(ErrorCode::kUnsupported, "DLPack cannot describe an array in scope {}", Scope());
  }
  if (impl_->read_only && !marks_read_only) {
    Fail(ErrorCode::kUnsupported, "a read-only array needs a consumer of DLPack 1");
  }
  // DLPack wants no address for an empty tensor and, since version 1.2, strides for every tensor.
  DLTensor tensor = impl_->tensor;
  tensor.strides = const_cast<int64_t*>(impl_->strides.data());
  if (impl_->bytes == 0) {
    tensor.data = nullptr;
    tensor.byte_offset = 0;
  }
  return tensor;
}

DLManagedTensorVersioned* NDArrayAccess::ToDLPackVersioned(const NDArray& array) {
  auto* tensor = array.Export<DLManagedTensorVersioned>(/*marks_read_only=*/true);
  tensor->version = {kDLPackMajorVersion, 0};
  tensor->flags = array.IsReadOnly() ? kDLPackReadOnly : 0;
  return tensor;
}

NDArray NDArray::CreateView(std::vector<int64_t> shape, DLDataType dtype,
                            uint64_t byte_offset) const try {
  auto view = std::make_shared<Impl>(std::move(shape), dtype, Device());
  if (byte_offset > ByteSize() || static_cast<uint64_t>(view->bytes) > ByteSize() - byte_offset) {
    Fail(ErrorCode::kInvalidArgument,
         "a view of {} bytes at offset {} exceeds the array's {} bytes", view->bytes, byte_offset,
         ByteSize());
  }
  view->viewed = impl_->viewed != nullptr ? impl_->viewed : impl_;
  view->scope = impl_->scope;
  view->read_only = impl_->read_only;
  view->files = impl_->files;
  view->tensor.data = impl_->tensor.data;
  view->tensor.byte_offset = impl_->tensor.byte_offset + byte_offset;
  if (IsTexture(view->scope)) {
    if (!SameDataType(dtype, DType())) {
      Fail(ErrorCode::kInvalidArgument, "a view of a {} texture cannot be {}",
           DataTypeName(DType()), DataTypeName(dtype));
    }
    TextureRegionOf(TextureExtentOf(view->viewed->shape, view->scope), 4 * SizeOf(dtype),
                    static_cast<int64_t>(view->tensor.byte_offset), view->bytes);
  }
  return NDArray(std::move(view));
} catch (const std::bad_alloc&) {
  RethrowWithContext("creating a view");
}

NDArray NDArray::AsReadOnly() const try {
  auto twin = std::make_shared<Impl>(Shape(), DType(), Device());
  twin->tensor.data = impl_->tensor.data;
  twin->tensor.byte_offset = impl_->tensor.byte_offset;
  twin->scope = impl_->scope;
  twin->read_only = true;
  twin->files = impl_->files;
  twin->owner = std::const_pointer_cast<Impl>(impl_);
  twin->viewed = impl_->viewed;
  return NDArray(std::move(twin));
} catch (const std::bad_alloc&) {
  RethrowWithContext("creating a view");
}

void NDArray::CopyFromBytes(const void* data, size_t bytes) const {
  CopyFrom(HostTensorLike(*this, data, bytes));
}

void NDArray::CopyToBytes(void* data, size_t bytes) const {
  CopyTo(HostTensorLike(*this, data, bytes));
}

void NDArray::CopyFrom(const DLTensor& source) const {
  NDArrayAccess::RequireWritable(*this, "copy: the target");
  CopyElements(source, Tensor());
}

void NDArray::CopyTo(const DLTensor& target) const { CopyElements(Tensor(), target); }

NDArray NDArray::CopyTo(DLDevice device, std::string_view scope) const try {
  NDArray copy = Empty(Shape(), DType(), device, scope);
  CopyTo(copy);
  return copy;
} catch (const std::bad_alloc&) {
  RethrowWithContext("copy");
}

void* NDArray::GetNativePtr() const try {
  const DLTensor& tensor = Tensor();
  if (IsHost(tensor.device)) return HostAddress(tensor);
  if (IsTexture(impl_->scope)) {
    Fail(ErrorCode::kUnsupported, "an array in scope {} has no native pointer; use scope global",
         Scope());
  }
  void* base = DeviceAPI::Get(tensor.device)->GetNativePtr(tensor.device, tensor.data);
  return static_cast<std::byte*>(base) + tensor.byte_offset;
} catch (const std::bad_alloc&) {
  RethrowWithContext("GetNativePtr");
}

void NDArrayAccess::RequireWritable(const NDArray& array, std::string_view what) {
  if (array.IsReadOnly()) Fail(ErrorCode::kInvalidArgument, "{} is read-only", what);
}

void NDArrayAccess::SetFiles(const NDArray& array, std::shared_ptr<const FileList> files) {
  Checked(array.impl_).files = std::move(files);
}

const FileList* NDArrayAccess::FilesOf(const NDArray& array) {
  return array.Defined() ? array.impl_->files.get() : nullptr;
}

bool NDArrayAccess::IsView(const NDArray& array) { return Checked(array.impl_).viewed != nullptr; }

bool NDArrayAccess::IsShared(const NDArray& array) {
  const auto& impl = array.impl_;
  if (impl.use_count() > 1 || impl->viewed.use_count() > 1) return true;
  // Orders the caller's coming writes after the reads of whichever thread let go last.
  std::atomic_thread_fence(std::memory_order_acquire);
  return false;
}

const MemoryOrigin& NDArrayAccess::OriginOf(const NDArray& array) {
  return Checked(array.impl_).Origin();
}

std::pair<uint64_t, uint64_t> NDArrayAccess::PlaceOf(const NDArray& array) {
  const MemoryOrigin& origin = OriginOf(array);
  return {reinterpret_cast<uintptr_t>(origin.allocation), origin.offset + array->byte_offset};
}

bool NDArrayAccess::Overlap(const NDArray& a, const NDArray& b) {
  if (!SameDevice(a.Device(), b.Device())) return false;
  const auto [a_object, a_begin] = PlaceOf(a);
  const auto [b_object, b_begin] = PlaceOf(b);
  return a_object == b_object &&
         std::max(a_begin, b_begin) < std::min(a_begin + a.ByteSize(), b_begin + b.ByteSize());
}

}  // namespace tensorrt
