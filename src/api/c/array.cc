// The C API's arrays and copies.

#include <tensorrt/data_type.h>

#include "api/c/handles.h"
#include "base/dlpack_versioned.h"
#include "base/dtype.h"
#include "base/error.h"
#include "device/dltensor.h"
#include "device/ndarray_access.h"

using namespace tensorrt;
using namespace tensorrt::c_api;

namespace {

template <typename Managed>
void Delete(void* context) {
  auto* tensor = static_cast<Managed*>(context);
  if (tensor->deleter != nullptr) tensor->deleter(tensor);
}

}  // namespace

tensorrt_status tensorrt_array_empty(const int64_t* shape, int ndim, DLDataType dtype,
                                     DLDevice device, const char* scope, tensorrt_array** array) {
  return Guard([&] {
    tensorrt_array*& result = Result(array, "array");
    result = new tensorrt_array{
        NDArray::Empty(ToShape(shape, ndim), dtype, device, scope != nullptr ? scope : "")};
  });
}

tensorrt_status tensorrt_array_wrap(const DLTensor* tensor, tensorrt_release_callback release,
                                    void* context, tensorrt_array** array) {
  return Guard([&] {
    tensorrt_array*& result = Result(array, "array");
    const auto loan = std::make_shared<Loan>();
    result = new tensorrt_array{NDArray::Wrap(*NotNull(tensor, "tensor"), loan)};
    loan->Begin(release, context);
  });
}

tensorrt_status tensorrt_array_view(const tensorrt_array* array, const int64_t* shape, int ndim,
                                    DLDataType dtype, uint64_t byte_offset, tensorrt_array** view) {
  return Guard([&] {
    tensorrt_array*& result = Result(view, "view");
    result =
        new tensorrt_array{ArrayOf(array).CreateView(ToShape(shape, ndim), dtype, byte_offset)};
  });
}

void tensorrt_array_release(tensorrt_array* array) { delete array; }

tensorrt_status tensorrt_array_tensor(const tensorrt_array* array, const DLTensor** tensor) {
  return Guard([&] { *NotNull(tensor, "tensor") = &ArrayOf(array).Tensor(); });
}

tensorrt_status tensorrt_array_scope(const tensorrt_array* array, const char** scope) {
  // The names of scopes are literals, so they end in a zero.
  return Guard([&] { *NotNull(scope, "scope") = ArrayOf(array).Scope().data(); });
}

tensorrt_status tensorrt_array_native_pointer(const tensorrt_array* array, void** pointer) {
  return Guard([&] {
    void*& result = Result(pointer, "pointer");
    result = ArrayOf(array).GetNativePtr();
  });
}

tensorrt_status tensorrt_array_copy_from_bytes(const tensorrt_array* array, const void* data,
                                               size_t bytes) {
  return Guard([&] { ArrayOf(array).CopyFromBytes(data, bytes); });
}

tensorrt_status tensorrt_array_copy_to_bytes(const tensorrt_array* array, void* data,
                                             size_t bytes) {
  return Guard([&] { ArrayOf(array).CopyToBytes(data, bytes); });
}

tensorrt_status tensorrt_copy(const DLTensor* from, const DLTensor* to) {
  return Guard([&] {
    const int64_t bytes = CheckCopy(NotNull(from, "from"), NotNull(to, "to"));
    if (!SameDataType(from->dtype, to->dtype)) {
      Fail(ErrorCode::kInvalidArgument, "copy: the source is {} but the target is {}",
           DataTypeName(from->dtype), DataTypeName(to->dtype));
    }
    if (bytes > 0) CopyTensor(*from, *to);
  });
}

tensorrt_status tensorrt_array_from_dlpack(DLManagedTensor* tensor, tensorrt_array** array) {
  return tensorrt_array_wrap(tensor != nullptr ? &tensor->dl_tensor : nullptr,
                             Delete<DLManagedTensor>, tensor, array);
}

tensorrt_status tensorrt_array_from_dlpack_versioned(DLManagedTensorVersioned* tensor,
                                                     tensorrt_array** array) {
  return Guard([&] {
    tensorrt_array*& result = Result(array, "array");
    if (NotNull(tensor, "tensor")->version.major != kDLPackMajorVersion) {
      Fail(ErrorCode::kUnsupported, "the tensor has DLPack version {}, but the library reads {}",
           tensor->version.major, kDLPackMajorVersion);
    }
    const auto loan = std::make_shared<Loan>();
    const NDArray wrapped = NDArray::Wrap(tensor->dl_tensor, loan);
    const bool read_only = (tensor->flags & kDLPackReadOnly) != 0;
    result = new tensorrt_array{read_only ? wrapped.AsReadOnly() : wrapped};
    loan->Begin(Delete<DLManagedTensorVersioned>, tensor);
  });
}

tensorrt_status tensorrt_array_to_dlpack(const tensorrt_array* array, DLManagedTensor** tensor) {
  return Guard([&] {
    DLManagedTensor*& result = Result(tensor, "tensor");
    result = ArrayOf(array).ToDLPack();
  });
}

tensorrt_status tensorrt_array_to_dlpack_versioned(const tensorrt_array* array,
                                                   DLManagedTensorVersioned** tensor) {
  return Guard([&] {
    DLManagedTensorVersioned*& result = Result(tensor, "tensor");
    result = NDArrayAccess::ToDLPackVersioned(ArrayOf(array));
  });
}
