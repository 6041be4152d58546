#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/backend.h"
#include "base/arithmetic.h"

// Finding inputs and scratch memory in the arguments of a run.

namespace tensorrt::cpu {

/// Null for an input that is absent.
template <typename T = std::byte>
const T* InputOf(const Arguments& arguments, size_t input) {
  return input < arguments.inputs.size() ? arguments.inputs[input].As<T>() : nullptr;
}

/// The data of a constant input, during `Prepare`; null if it is absent.
template <typename T = std::byte>
const T* ConstantOf(const Call& call, size_t input) {
  return call.Has(input) ? static_cast<const T*>(call.inputs[input].constant.GetNativePtr())
                         : nullptr;
}

/// The number of elements of an input whose shape is static; 0 if it is absent.
inline int64_t CountOf(const Call& call, size_t input) {
  return call.Has(input) ? Product(call.inputs[input].type.shape).Value() : 0;
}

/// The bit that shifts the values of an 8-bit dtype to the range of uint8.
constexpr uint8_t UnsignedFlip(DType dtype) { return dtype == DType::kInt8 ? 0x80 : 0; }

/// The data's zero point as it is stored.
inline uint8_t DataZeroOf(const Arguments& arguments) {
  const auto* zero = InputOf<uint8_t>(arguments, op::kDataZero);
  return zero != nullptr ? *zero : 0;
}

/// Null stays null.
template <typename T>
T* Advance(T* optional, int64_t count) {
  return optional != nullptr ? optional + count : nullptr;
}

/// A part of the scratch memory, perhaps one for each worker.
struct ScratchArea {
  int64_t offset = 0;
  int64_t worker_stride = 0;

  template <typename T = std::byte>
  T* In(const Arguments& arguments, int worker = 0) const {
    return reinterpret_cast<T*>(arguments.scratch.As<std::byte>() + offset +
                                worker * worker_stride);
  }
};

/// Lays out a launch's scratch memory.
class ScratchPlan {
 public:
  ScratchArea Add(int64_t bytes, int64_t workers = 1) {
    constexpr int64_t kAlignment = 64;
    const ScratchArea area{bytes_, CheckedMul(CeilDiv(bytes, kAlignment), kAlignment)};
    bytes_ = CheckedAdd(bytes_, CheckedMul(area.worker_stride, workers));
    return area;
  }

  int64_t Bytes() const { return bytes_; }

 private:
  int64_t bytes_ = 0;
};

}  // namespace tensorrt::cpu
