#pragma once

#include <tensorrt/ndarray.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace tensorrt {

struct Operand {
  bool present = false;
  TensorType type{};
  Format format{};

  /// The data, if it is a constant. Backends see it up to and in `Prepare`, and must not keep it.
  NDArray constant{};

  ValueId value = kNoValue;  ///< In the graph, for code that makes nodes from calls.

  /// A constant that a Gather reads as it is, so that packing it would hold it twice.
  bool is_also_table = false;

  /// A constant that is the 4-bit weights of a product which may round its data.
  bool is_also_rounded_weights = false;

  /// The logical shape. Throws unless it is static.
  Extents Shape() const { return ToExtents(type.shape); }
};

/// A node with all that is known about its operands: what shape inference and backends see.
struct Call {
  Op op;
  std::vector<Operand> inputs{};
  std::vector<Operand> outputs{};
  std::string node{};  ///< Its name, for what a device reports when a run has ended.

  bool Has(size_t input) const { return input < inputs.size() && inputs[input].present; }
  bool IsConstant(size_t input) const { return Has(input) && inputs[input].constant.Defined(); }
  ValueId Input(size_t input) const { return Has(input) ? inputs[input].value : kNoValue; }
  bool IsStatic() const;
};

Call MakeCall(const Graph& graph, const Node& node);

/// `call` as it is in one run: every dimension a number, and no constant data. Throws if the
/// operands do not fit the primitive at these sizes.
Call Concretize(const Call& call, std::span<const int64_t> symbols);

/// The output types of any primitive but the control ones. Throws, naming the cause, for inputs or
/// attributes that are provably wrong. A static call that passes is safe to run.
std::vector<TensorType> InferTypes(const Call& call);

/// Adds nodes of simpler primitives that do what `call` does, and returns their results. Returns
/// none, and adds nothing, if the primitive has no decomposition for these operands.
ValueIds Decompose(const Call& call, GraphBuilder& builder);

/// Output element (i, j, ...) is input element offset + i * strides[0] + j * strides[1] + ...
struct StridedView {
  Extents shape;
  Extents strides;
  int64_t offset = 0;
};

/// A static Transpose or Slice of a plain tensor, with unit axes dropped and contiguous ones
/// merged. At least one axis remains.
StridedView AsStridedView(const Call& call);

/// A Reinterpret call as the copy of integers that it is.
Call AsCopyOfBits(Call call);

/// An iteration space for broadcasting, simplified in the same way.
struct BroadcastView {
  Extents shape;
  std::vector<Extents> strides;  ///< By input, in elements; 0 along the axes where it repeats.
};

BroadcastView MakeBroadcastView(const Extents& output, std::span<const Extents> inputs);

}  // namespace tensorrt
