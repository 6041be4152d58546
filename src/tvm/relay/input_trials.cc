#include "tvm/relay/input_trials.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <string>

#include "base/error.h"
#include "device/dltensor.h"

namespace tensorrt::tvm::relay {
namespace {

// Only the start of the padding is written, so the rest takes addresses but no memory.
constexpr int64_t kPaddingBytes = 64 << 20;
constexpr int64_t kFilledBytes = 1 << 20;

/// The bytes of the kernel's outputs when `filler` follows each operand that is in doubt.
std::string ResultsWith(unsigned char filler, std::vector<DLTensor> operands, size_t inputs,
                        Queue& queue, InputTrials::KernelCall call) {
  constexpr DLDataType kByte{kDLUInt, 8, 1};
  const std::vector filling(kFilledBytes, filler);
  std::vector<NDArray> copies;
  for (DLTensor& operand : operands) {
    if (operand.strides == nullptr) continue;
    const int64_t bytes = ByteSizeOf(operand);
    const NDArray& copy =
        copies.emplace_back(NDArray::Empty({bytes + kPaddingBytes}, kByte, operand.device));
    copy.CreateView({kFilledBytes}, kByte, bytes).CopyFromBytes(filling.data(), filling.size());
    const DLTensor given = operand;
    operand.data = copy->data;
    operand.byte_offset = 0;
    if (bytes > 0) CopyTensor(given, operand, IsHost(given.device) ? nullptr : queue.Stream());
  }
  // A call may alter its operands.
  const std::vector outputs(operands.begin() + static_cast<ptrdiff_t>(inputs), operands.end());
  call(operands);
  queue.Finish();
  std::string results;
  for (const DLTensor& output : outputs) {
    const NDArray result = NDArray::Empty({output.shape, output.shape + output.ndim}, output.dtype);
    result.CopyFrom(output);
    results.append(static_cast<const char*>(result.GetNativePtr()), result.ByteSize());
  }
  return results;
}

}  // namespace

void InputTrials::Require(size_t kernel, std::span<const DLTensor> operands, size_t inputs,
                          Queue& queue, KernelCall call) {
  extents_.clear();
  for (const DLTensor& operand : operands) {
    if (operand.strides != nullptr) std::ranges::copy(ShapeOf(operand), back_inserter(extents_));
  }
  std::vector<Extents>& passed = passed_[kernel];
  const auto vouches = [&](const Extents& shape) {
    return std::ranges::equal(shape, extents_, std::less_equal());
  };
  if (std::ranges::any_of(passed, vouches)) return;
  // As floats and as integers these are far above and far below zero, so that even a minimum or a
  // comparison tells them apart.
  const std::vector all(operands.begin(), operands.end());
  if (ResultsWith(0x7b, all, inputs, queue, call) != ResultsWith(0xfb, all, inputs, queue, call)) {
    Fail(ErrorCode::kInvalidArgument,
         "an input is smaller than the shape that the model was compiled for");
  }
  passed.push_back(extents_);
}

}  // namespace tensorrt::tvm::relay
