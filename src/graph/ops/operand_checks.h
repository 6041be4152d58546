#pragma once

#include <initializer_list>
#include <string_view>

#include "base/error.h"
#include "graph/call.h"

// The vocabulary of shape inference. A check throws only for what is wrong in every run; the rest
// is checked again once the dimensions are numbers.

namespace tensorrt::op {

/// A margin that lets kernels pad channels and count bytes without checking for overflow.
inline constexpr int64_t kBytesPerElementAtWorst = 1024;

template <typename... Args>
[[noreturn]] void Reject(fmt::format_string<const Args&...> format, const Args&... args) {
  Fail(ErrorCode::kInvalidArgument, format, args...);
}

/// The first `required` inputs are present, and there are at most `most`.
void CheckInputCount(const Call& call, size_t required, size_t most);

/// There is at least one input, and none is left out.
void CheckAllPresent(const Call& call);
const TensorType& OnlyInput(const Call& call);
void CheckOptional(const Call& call, size_t input, const TensorType& wanted, std::string_view what);

void CheckDType(const TensorType& type, std::initializer_list<DType> allowed,
                std::string_view what);
void CheckArithmetic(const TensorType& type, std::string_view what);
void CheckRank(const TensorType& type, size_t rank, std::string_view what);
void CheckAxis(int axis, const TensorType& type);
void CheckNotNegative(std::span<const Dim> dims, std::string_view what);
void CheckOneElement(const TensorType& type, DType dtype, std::string_view what);
void CheckType(const TensorType& type, const TensorType& wanted, std::string_view what);

/// `type` must broadcast to `shape` without enlarging it.
void CheckBroadcastsTo(const TensorType& type, const Dims& shape, std::string_view what);

/// Of two dimensions that must be equal, the one that says more.
Dim Unify(const Dim& a, const Dim& b, std::string_view what);

}  // namespace tensorrt::op
