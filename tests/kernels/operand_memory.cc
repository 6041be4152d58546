#include "kernels/operand_memory.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"
#include "base/error.h"
#include "device/dltensor.h"
#include "device/host_array.h"
#include "support/system.h"

namespace tensorrt::test {
namespace {

constexpr char kPoison = '\xff';
constexpr int64_t kMarginBytes = 128;

NDArray BytesBeforeGuardPage(int64_t bytes) {
  const std::shared_ptr<void> memory = BeforeGuardPage(bytes);
  return NDArray::Wrap({memory.get(), kHost, 1, ToDLDataType(DType::kUInt8), &bytes, nullptr, 0},
                       memory);
}

}  // namespace

OperandMemory::OperandMemory(DLDevice device, const TensorType& stored, MemoryScope scope,
                             int64_t alignment)
    : type_(stored) {
  const Extents shape = ToExtents(stored.shape);
  row_bytes_ = ElementCount(shape) * SizeOf(stored.dtype);
  if (row_bytes_ == 0) return;
  if (IsTexture(scope)) {
    const TextureExtent extent = TextureExtentOf(shape, scope);
    rows_ = extent.height;
    row_bytes_ /= rows_;
    pitch_ = row_bytes_ + 4 * SizeOf(stored.dtype);
    whole_ = NDArray::Empty({extent.height + 1, extent.width + 1, 4}, ToDLDataType(stored.dtype),
                            device, NameOf(MemoryScope::kTexture));
  } else {
    alignment = std::max(alignment, SizeOf(stored.dtype));
    start_ = RoundUp(kMarginBytes, alignment);
    const int64_t end = start_ + RoundUp(row_bytes_, alignment);
    whole_ = IsHost(device)
                 ? BytesBeforeGuardPage(end)
                 : NDArray::Empty({end + kMarginBytes}, ToDLDataType(DType::kUInt8), device);
  }
  buffer_ = {whole_->data, static_cast<uint64_t>(start_)};
  const std::string poison(whole_.ByteSize(), kPoison);
  whole_.CopyFromBytes(poison.data(), poison.size());
}

void OperandMemory::Write(const NDArray& stored) {
  if (row_bytes_ == 0) return;
  std::string bytes(whole_.ByteSize(), kPoison);
  for (int64_t row = 0; row < rows_; ++row) {
    std::memcpy(&bytes[start_ + row * pitch_], HostAddress(stored.Tensor()) + row * row_bytes_,
                row_bytes_);
  }
  whole_.CopyFromBytes(bytes.data(), bytes.size());
}

NDArray OperandMemory::Read() const {
  NDArray stored = HostArray(ToExtents(type_.shape), type_.dtype);
  if (row_bytes_ == 0) return stored;
  std::string bytes(whole_.ByteSize(), 0);
  whole_.CopyToBytes(bytes.data(), bytes.size());
  for (int64_t row = 0; row < rows_; ++row) {
    char* first = &bytes[start_ + row * pitch_];
    std::memcpy(HostAddress(stored.Tensor()) + row * row_bytes_, first, row_bytes_);
    std::memset(first, kPoison, row_bytes_);
  }
  EXPECT_EQ(bytes.find_first_not_of(kPoison), std::string::npos)
      << "a byte outside " << ToString(type_) << " was written; the tensor starts at " << start_;
  return stored;
}

}  // namespace tensorrt::test
