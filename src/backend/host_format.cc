#include "backend/host_format.h"

#include <cstring>

#include "base/arithmetic.h"
#include "base/scalar.h"
#include "device/dltensor.h"
#include "device/host_array.h"

namespace tensorrt {
namespace {

// Visits every element as (index when plain, index when stored).
template <typename Visit>
void ForEachElement(const Extents& shape, const Format& format, Visit visit) {
  const int64_t count = ElementCount(shape);
  if (format.layout == Layout::kPlain || count == 0) {
    for (int64_t i = 0; i < count; ++i) visit(i, i);
    return;
  }
  const int64_t channels = shape[1];
  const int64_t pixels = count / shape[0] / channels;
  const int64_t padded = RoundUp(channels, format.block);
  const int64_t block = format.layout == Layout::kBlocked ? format.block : padded;
  for (int64_t n = 0, plain = 0; n < shape[0]; ++n) {
    for (int64_t c = 0; c < channels; ++c) {
      const int64_t first = (n * padded + c / block * block) * pixels + c % block;
      for (int64_t pixel = 0; pixel < pixels; ++pixel) visit(plain++, first + pixel * block);
    }
  }
}

// Copies elements between two host arrays that differ at most in being float32 or float16.
auto ElementCopier(const NDArray& from, const NDArray& to) {
  return [source = HostAddress(from.Tensor()), source_type = ToDType(from.DType()),
          target = HostAddress(to.Tensor()), target_type = ToDType(to.DType()),
          size = SizeOf(to.DType())](int64_t from_index, int64_t to_index) {
    if (source_type == target_type) {
      std::memcpy(target + to_index * size, source + from_index * size, size);
    } else {
      StoreReal(target, target_type, to_index, LoadReal(source, source_type, from_index));
    }
  };
}

bool IsAsWritten(const Format& format) { return format.layout == Layout::kPlain && !format.half; }

}  // namespace

NDArray ToStoredFormat(const NDArray& plain, const Format& format) {
  if (IsAsWritten(format)) return plain;
  const TensorType type = StoredType({ToDType(plain.DType()), ToDims(plain.Shape())}, format);
  NDArray stored = HostArray(ToExtents(type.shape), type.dtype);
  std::memset(stored.GetNativePtr(), 0, stored.ByteSize());
  ForEachElement(plain.Shape(), format, ElementCopier(plain, stored));
  return stored;
}

NDArray FromStoredFormat(const NDArray& stored, const TensorType& type, const Format& format) {
  NDArray host = IsHost(stored.Device()) ? stored : stored.CopyTo(kHost);
  if (IsAsWritten(format)) return host;
  NDArray plain = HostArray(ToExtents(type.shape), type.dtype);
  const auto copy = ElementCopier(host, plain);
  ForEachElement(plain.Shape(), format, [&copy](int64_t to, int64_t from) { copy(from, to); });
  return plain;
}

}  // namespace tensorrt
