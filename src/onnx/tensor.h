#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <vector>

#include "graph/op.h"

// The language of lowerings: NumPy-like calls that append primitives to the graph. Axes may be
// negative, and are checked.

namespace tensorrt::onnx {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

class Emitter;
struct Facts;

/// A value being lowered, or nothing. A handle that is valid as long as its emitter.
class Tensor {
 public:
  Tensor() : facts_(nullptr) {}
  explicit Tensor(Facts* facts) : facts_(facts) {}

  explicit operator bool() const { return facts_ != nullptr; }
  bool operator==(const Tensor&) const = default;

  /// These throw for an absent tensor, as does all that follows.
  Facts* operator->() const;
  Emitter& Make() const;

  DType Type() const;
  const Dims& Shape() const;
  int Rank() const;
  const Dim& Extent(int64_t axis) const;
  Dim Count() const;

  /// The extents of the axes in [begin, end), and their product.
  Dims Shape(int begin, int end) const;
  Dim Count(int begin, int end) const;

  /// The axis as a number that is not negative.
  int Axis(int64_t axis) const;

  /// The elements of a small integer tensor. Those that only a run knows become symbols.
  Dims Values() const;
  Dim Value() const;

  /// The elements, if they do not depend on the run.
  std::optional<std::vector<double>> Reals() const;

  /// Whether it is a stored constant whose every element is `value`.
  bool IsAll(double value) const;

  /// int64 0, 1, 2, ... along `axis`, shaped to broadcast against this tensor.
  Tensor Positions(int64_t axis) const;

  Tensor Cast(DType dtype) const;

  /// The same numbers in a dtype that reductions and products take.
  Tensor Widen() const;

  /// The same numbers in float32, or in float64 if it takes that to hold them.
  Tensor Real() const;

  /// For the primitives that only take float32. Throws for dtypes that it cannot hold.
  Tensor Float32() const;

  Tensor Reshape(Dims shape) const;
  Tensor Flatten() const;
  Tensor Scalar() const;
  Tensor Unsqueeze(int64_t axis) const;
  Tensor Squeeze(int64_t axis) const;

  /// Replaces the axes in [begin, end) by `extents`.
  Tensor Regroup(int begin, int end, const Dims& extents) const;

  /// Adds leading axes of extent 1.
  Tensor WithRank(int rank) const;

  /// A vector, shaped to broadcast along `axis` of a tensor of `rank` axes.
  Tensor Along(int axis, int rank) const;

  Tensor Transpose(std::vector<int> perm) const;
  Tensor MoveAxis(int64_t from, int64_t to) const;
  Tensor Expand(const Dims& shape) const;
  Tensor Slice(int64_t axis, const Dim& start, const Dim& count, const Dim& step = 1) const;
  Tensor Reverse(int64_t axis) const;
  Tensor Pad(int64_t axis, const Dim& before, const Dim& after, Tensor fill = {}) const;

  /// One position along `axis`, which is dropped.
  Tensor At(int64_t axis, const Dim& index) const;
  Tensor Gather(int64_t axis, Tensor indices) const;

  /// Combines `updates` into the positions `indices` of the first axis.
  Tensor Scatter(Tensor indices, Tensor updates,
                 op::ScatterKind kind = op::ScatterKind::kReplace) const;

  /// Reduced axes stay, with extent 1.
  Tensor Reduce(op::ReduceKind kind, std::vector<int> axes) const;
  Tensor Sum(int64_t axis) const;
  Tensor Max(int64_t axis) const;
  Tensor CumulativeSum(int64_t axis) const;
  Tensor Softmax(int64_t axis, bool log = false) const;

  /// The positions of the first `count` elements in sorted order.
  Tensor ArgSort(int64_t axis, const Dim& count, bool descending = false) const;

 private:
  Facts* facts_;
};

using Tensors = std::vector<Tensor>;

/// An operand of an elementwise function. A number takes the dtype of the tensors beside it.
struct Arg {
  Arg(Tensor value) : tensor(value), is_tensor(true) {}
  Arg(const Dim& value) : dim(&value) {}
  Arg(double value) : real(value), is_real(true) {}
  Arg(std::integral auto value) : integer(static_cast<int64_t>(value)) {}

  Tensor tensor{};
  const Dim* dim = nullptr;
  double real = 0;
  int64_t integer = 0;
  bool is_tensor = false;
  bool is_real = false;
};

/// Broadcasts as NumPy does. At least one operand is a tensor.
Tensor Apply(ScalarOp op, std::initializer_list<Arg> args);

Tensor operator+(const Arg& a, const Arg& b);
Tensor operator-(const Arg& a, const Arg& b);
Tensor operator*(const Arg& a, const Arg& b);
Tensor operator/(const Arg& a, const Arg& b);
Tensor operator%(const Arg& a, const Arg& b);
Tensor operator&(const Arg& a, const Arg& b);
Tensor operator|(const Arg& a, const Arg& b);
Tensor operator<(const Arg& a, const Arg& b);
Tensor operator<=(const Arg& a, const Arg& b);
Tensor operator>(const Arg& a, const Arg& b);
Tensor operator>=(const Arg& a, const Arg& b);
Tensor operator-(Tensor x);
Tensor operator~(Tensor x);
Tensor Equal(const Arg& a, const Arg& b);
Tensor Minimum(const Arg& a, const Arg& b);
Tensor Maximum(const Arg& a, const Arg& b);
Tensor Pow(const Arg& a, const Arg& b);
Tensor Clamp(Tensor x, const Arg& low, const Arg& high);
Tensor Where(Tensor condition, const Arg& if_true, const Arg& if_false);

inline Tensor Abs(Tensor x) { return Apply(ScalarOp::kAbs, {x}); }
inline Tensor Ceil(Tensor x) { return Apply(ScalarOp::kCeil, {x}); }
inline Tensor Cos(Tensor x) { return Apply(ScalarOp::kCos, {x}); }
inline Tensor Exp(Tensor x) { return Apply(ScalarOp::kExp, {x}); }
inline Tensor Floor(Tensor x) { return Apply(ScalarOp::kFloor, {x}); }
inline Tensor Log(Tensor x) { return Apply(ScalarOp::kLog, {x}); }
inline Tensor Round(Tensor x) { return Apply(ScalarOp::kRound, {x}); }
inline Tensor Sigmoid(Tensor x) { return Apply(ScalarOp::kSigmoid, {x}); }
inline Tensor Sin(Tensor x) { return Apply(ScalarOp::kSin, {x}); }
inline Tensor Sqrt(Tensor x) { return Apply(ScalarOp::kSqrt, {x}); }
inline Tensor Tanh(Tensor x) { return Apply(ScalarOp::kTanh, {x}); }

Tensor Concat(const Tensors& parts, int64_t axis);

/// Joins along a new axis.
Tensor Stack(Tensors parts, int64_t axis);

/// Both operands have two or more axes, and an arithmetic dtype.
Tensor MatMul(Tensor a, Tensor b, bool transpose_a = false, bool transpose_b = false);

/// The axes in [begin, end).
std::vector<int> AxisRange(int begin, int end);

/// An axis in [-rank, rank) as one in [0, rank).
int NormalizeAxis(int64_t axis, int rank);

Dims ToDims(const std::vector<int>& axes);
using tensorrt::ToDims;

Dims Join(Dims front, const Dims& back);

/// Reading, writing and removing elements of a list, at indices that perhaps only a run knows.
Dim Pick(const Dims& dims, const Dim& index);
void Put(Dims& dims, const Dim& index, const Dim& value);
Dims Without(const Dims& dims, const Dims& indices);

/// The three extents that `shape` has before, along and after `axis`.
Dims AroundAxis(const Dims& shape, const Dim& axis);

}  // namespace tensorrt::onnx
