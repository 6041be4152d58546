#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"

namespace tensorrt {

/// A node with fresh output values of the inferred types, for the caller to put into a block.
Node MakeNode(Graph& graph, Op op, std::vector<ValueId> inputs, std::string name = {});

/// Appends checked nodes to one block of a graph.
class GraphBuilder {
 public:
  explicit GraphBuilder(Graph& graph) : GraphBuilder(graph, graph.main) {}
  GraphBuilder(Graph& graph, Block& block) : graph_(graph), block_(block) {}

  ValueId Parameter(std::string name, TensorType type);
  ValueId Constant(NDArray data, std::string name = {});

  /// Returns the first output. Any others have the ids that follow.
  ValueId Add(Op op, std::vector<ValueId> inputs, std::string name = {});

  /// An Elementwise node of one operation.
  ValueId Apply(ScalarOp op, std::vector<ValueId> inputs, std::string name = {});

  /// Adds nothing if it has that dtype.
  ValueId Cast(ValueId input, DType dtype, std::string name = {});

  /// A constant of rank 0.
  ValueId Number(int64_t value, DType dtype);

  /// One position along `axis`, which is dropped.
  ValueId Part(ValueId input, int axis, int64_t index);

  /// Makes `value` the next output of the model.
  void Output(std::string name, ValueId value);

 private:
  Graph& graph_;
  Block& block_;
};

}  // namespace tensorrt
