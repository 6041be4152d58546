#include "device/host_array.h"

#include "base/error.h"
#include "base/scalar.h"
#include "device/dltensor.h"

namespace tensorrt {
namespace {

template <typename T, typename Store>
NDArray Filled(Extents shape, DType dtype, std::span<const T> values, Store store) {
  if (ElementCount(shape) != std::ssize(values)) {
    Fail(ErrorCode::kInvalidArgument, "the shape {} does not hold {} values", ToString(shape),
         values.size());
  }
  NDArray array = HostArray(std::move(shape), dtype);
  void* data = array.GetNativePtr();
  for (int64_t i = 0; i < std::ssize(values); ++i) store(data, dtype, i, values[i]);
  return array;
}

template <typename T>
std::vector<T> Converted(const NDArray& array, T (*load)(const void*, DType, int64_t)) {
  const NDArray host = IsHost(array.Device()) ? array : array.CopyTo(kHost);
  const DType dtype = ToDType(host.DType());
  const void* data = host.GetNativePtr();
  std::vector<T> values(ElementCount(host.Shape()));
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = load(data, dtype, i);
  return values;
}

}  // namespace

NDArray HostArray(Extents shape, DType dtype) {
  return NDArray::Empty(std::move(shape), ToDLDataType(dtype));
}

NDArray HostArrayOfReals(Extents shape, DType dtype, std::span<const double> values) {
  return Filled(std::move(shape), dtype, values, StoreReal);
}

NDArray HostArrayOfIntegers(Extents shape, DType dtype, std::span<const int64_t> values) {
  return Filled(std::move(shape), dtype, values, StoreInteger);
}

NDArray AsFloats(const NDArray& array, DType dtype) {
  const DType old = ToDType(array.DType());
  if (old == dtype) return array;
  const NDArray result = HostArray(array.Shape(), dtype);
  const void* from = array.GetNativePtr();
  void* to = result.GetNativePtr();
  for (int64_t i = ElementCount(array.Shape()); i-- > 0;)
    StoreReal(to, dtype, i, LoadReal(from, old, i));
  return result;
}

std::vector<double> ToReals(const NDArray& array) { return Converted(array, LoadReal); }
std::vector<int64_t> ToIntegers(const NDArray& array) { return Converted(array, LoadInteger); }

}  // namespace tensorrt
