#pragma once

#include <tensorrt/dlpack.h>
#include <tensorrt/error.h>
#include <tensorrt/export.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

namespace tensorrt {

/// A shared handle to a dense row-major tensor on some device. Copying the handle shares the data.
/// Handles may be used from any thread; writes to the data need the caller's own ordering.
class TENSORRT_API NDArray {
 public:
  /// An undefined array. Every method but `Defined` throws for it.
  NDArray() = default;

  /// Uninitialised memory in one of the scopes of `DeviceAPI::AllocDataSpace`.
  static NDArray Empty(std::vector<int64_t> shape, DLDataType dtype, DLDevice device = {kDLCPU, 0},
                       std::string_view scope = {});

  /// Uses the caller's memory, which must be dense, without a copy. `owner` is released with the
  /// last handle; without one, the memory must outlive every handle and binding.
  static NDArray Wrap(const DLTensor& tensor, std::shared_ptr<void> owner = nullptr);

  /// Takes over `tensor` without a copy. If this throws, it still belongs to the caller.
  static NDArray FromDLPack(DLManagedTensor* tensor) { return Adopt(tensor, /*read_only=*/false); }

  /// Shares the data until the consumer calls the deleter. Throws for textures, and for a read-only
  /// array, which only the versioned form can mark.
  DLManagedTensor* ToDLPack() const { return Export<DLManagedTensor>(/*marks_read_only=*/false); }

#ifdef DLPACK_MAJOR_VERSION
  static NDArray FromDLPack(DLManagedTensorVersioned* tensor) {
    if (tensor != nullptr && tensor->version.major != DLPACK_MAJOR_VERSION) {
      throw Error(ErrorCode::kUnsupported, "FromDLPack: the tensor has another major version");
    }
    return Adopt(tensor, tensor != nullptr && (tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0);
  }

  DLManagedTensorVersioned* ToDLPackVersioned() const {
    auto* tensor = Export<DLManagedTensorVersioned>(/*marks_read_only=*/true);
    tensor->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
    tensor->flags = IsReadOnly() ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
    return tensor;
  }
#endif

  bool Defined() const noexcept { return impl_ != nullptr; }
  const std::vector<int64_t>& Shape() const;
  DLDataType DType() const { return Tensor().dtype; }
  DLDevice Device() const { return Tensor().device; }
  std::string_view Scope() const;
  size_t ByteSize() const;

  /// Valid while any handle to this array lives.
  const DLTensor& Tensor() const;
  const DLTensor* operator->() const { return &Tensor(); }

  /// Another shape and dtype over part of this array, from `byte_offset` in row-major order.
  /// A view of a texture keeps its dtype, and covers whole rows or part of one row.
  NDArray CreateView(std::vector<int64_t> shape, DLDataType dtype, uint64_t byte_offset = 0) const;

  /// The same data, which copies and runs refuse to write through the result and its views.
  NDArray AsReadOnly() const;
  bool IsReadOnly() const;

  /// Copies are complete on return. Byte counts, dtypes and element counts must match.
  void CopyFromBytes(const void* data, size_t bytes) const;
  void CopyToBytes(void* data, size_t bytes) const;
  void CopyFrom(const DLTensor& source) const;
  void CopyFrom(const NDArray& source) const { CopyFrom(source.Tensor()); }
  void CopyTo(const DLTensor& target) const;
  void CopyTo(const NDArray& target) const { target.CopyFrom(*this); }
  NDArray CopyTo(DLDevice device, std::string_view scope = {}) const;

  /// A host pointer to the first element, the same for the array's life. The host may use it
  /// whenever no run or copy involving the array is in flight: writes reach the next run, and
  /// results are there when a run ends. Throws for textures, for a wrapped `cl_mem`, and for OpenCL
  /// arrays in a build without USE_OPENCL_ENABLE_HOST_PTR.
  void* GetNativePtr() const;

 private:
  struct Impl;
  friend struct NDArrayAccess;

  explicit NDArray(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  DLTensor ExportableTensor(bool marks_read_only) const;

  // Inline, so that they follow the app's version of dlpack.h and not the library's.
  template <typename Managed>
  static NDArray Adopt(Managed* tensor, bool read_only) {
    if (tensor == nullptr) throw Error(ErrorCode::kInvalidArgument, "FromDLPack: null tensor");
    struct Owner {
      Managed* tensor = nullptr;
      ~Owner() {
        if (tensor != nullptr && tensor->deleter != nullptr) tensor->deleter(tensor);
      }
    };
    auto owner = std::make_shared<Owner>();
    NDArray array = Wrap(tensor->dl_tensor, owner);
    if (read_only) array = array.AsReadOnly();
    owner->tensor = tensor;
    return array;
  }

  template <typename Managed>
  Managed* Export(bool marks_read_only) const {
    auto tensor = std::make_unique<Managed>();
    tensor->dl_tensor = ExportableTensor(marks_read_only);
    tensor->manager_ctx = new NDArray(*this);
    tensor->deleter = [](Managed* self) {
      delete static_cast<NDArray*>(self->manager_ctx);
      delete self;
    };
    return tensor.release();
  }

  std::shared_ptr<const Impl> impl_;
};

}  // namespace tensorrt
