#pragma once

#include "graph/ops/description.h"

// Arithmetic on elements, and along axes.

namespace tensorrt::op {

/// (x...): one or more inputs of any dtypes, broadcast as in NumPy.
struct Elementwise {
  static constexpr std::string_view kName = "elementwise";
  Expr expr;
  static auto Fields(auto& self) { return std::tie(self.expr); }
};
TensorType Infer(const Elementwise&, const Call& call);

enum class ReduceKind : uint8_t { kSum, kMean, kProduct, kMin, kMax };
constexpr ReduceKind LastOf(ReduceKind) { return ReduceKind::kMax; }

/// (arithmetic x): `axes`, in rising order, shrink to 1. Over no elements the result is 0, NaN (0
/// for integers), 1, or the highest or lowest value, infinite for floats. NaN spreads.
struct Reduce {
  static constexpr std::string_view kName = "reduce";
  ReduceKind kind = ReduceKind::kSum;
  std::vector<int> axes;
  static auto Fields(auto& self) { return std::tie(self.kind, self.axes); }
};
TensorType Infer(const Reduce&, const Call& call);

/// (arithmetic x): the running sum or product along `axis`, each element included.
struct Scan {
  static constexpr std::string_view kName = "scan";
  int axis = 0;
  bool product = false;
  static auto Fields(auto& self) { return std::tie(self.axis, self.product); }
};
TensorType Infer(const Scan&, const Call& call);

/// (arithmetic x) -> (values, int64 indices): the first `count` along `axis` in sorted order. Equal
/// elements keep their order, and NaN is the greatest. With a count of 1 it is an argmin or argmax.
struct Sort {
  static constexpr std::string_view kName = "sort";
  int axis = 0;
  Dim count;
  bool descending = false;
  static auto Fields(auto& self) { return std::tie(self.axis, self.count, self.descending); }
};
Types Infer(const Sort&, const Call& call);

/// (float32 x)
struct Softmax {
  static constexpr std::string_view kName = "softmax";
  int axis = 0;
  bool log = false;
  static auto Fields(auto& self) { return std::tie(self.axis, self.log); }
};
TensorType Infer(const Softmax&, const Call& call);

/// (float32 x [..., K], optional scale [K], optional bias [K]): layer norm over the last axis, or
/// RMS norm if the mean is not subtracted.
struct Normalize {
  static constexpr std::string_view kName = "normalize";
  float epsilon = 1e-5f;
  bool subtract_mean = true;
  static auto Fields(auto& self) { return std::tie(self.epsilon, self.subtract_mean); }
};
TensorType Infer(const Normalize&, const Call& call);

}  // namespace tensorrt::op
