#pragma once

#include <tensorrt/model.h>
#include <tensorrt/ndarray.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace tensorrt {

/// With -1 for each dynamic extent.
Extents KnownExtents(const Dims& shape);

/// A model's inputs and outputs, and the checks of what a caller passes for them.
class Signature {
 public:
  /// Without the graph's last few inputs and outputs, if those are hidden.
  explicit Signature(const Graph& graph, size_t hidden_inputs = 0, size_t hidden_outputs = 0);

  /// Also without the outputs that tell the ranks of others.
  static Signature ForApp(const Graph& graph, size_t hidden_inputs = 0, size_t hidden_outputs = 0);

  /// Of a model without a graph, whose dynamic extents have nothing to do with each other.
  Signature(std::vector<TensorInfo> inputs, std::vector<TensorInfo> outputs)
      : inputs_(inputs), listed_inputs_(std::move(inputs)), outputs_(std::move(outputs)) {}

  /// Up to the last one that a run requires. Those that follow have defaults.
  const std::vector<TensorInfo>& Inputs() const { return listed_inputs_; }
  size_t InputCount() const { return inputs_.size(); }
  const std::vector<TensorInfo>& Outputs() const { return outputs_; }

  /// -1 for an unknown name.
  int FindInput(std::string_view name) const;

  /// These throw, listing the choices, for an unknown name or index.
  int InputIndex(std::string_view name) const;
  int OutputIndex(std::string_view name) const;
  const TensorInfo& Input(int index) const;
  const TensorInfo& Output(int index) const;

  /// Checks dtype, rank and fixed extents. An output of dynamic shape takes any shape, and what has
  /// no type takes any dtype, and any shape unless it has one.
  void CheckInput(int index, const NDArray& array) const;
  void CheckOutput(int index, const NDArray& array) const;

  /// Reads the symbols from the inputs' extents. Throws if an input is missing or they disagree.
  void BindSymbols(std::span<const NDArray> inputs, std::span<int64_t> symbols) const;

 private:
  struct DynamicAxis {
    int input;
    int axis;
    Dim extent;
    int defined_by;  ///< The entry at which its symbol first occurs, or -1 for an expression.
  };

  std::vector<TensorInfo> inputs_;
  std::vector<TensorInfo> listed_inputs_;
  std::vector<TensorInfo> outputs_;
  std::vector<std::string> defaulted_inputs_;
  std::vector<DynamicAxis> dynamic_axes_;
};

/// Also if it has no type.
bool IsDynamic(const TensorInfo& info);

/// `wanted` has -1 where any extent will do.
bool ShapeFits(const Extents& given, const Extents& wanted);

}  // namespace tensorrt
