#pragma once

#include <gtest/gtest.h>
#include <tensorrt/executor.h>

#include <algorithm>

#include "api/model_access.h"
#include "gpu/opencl/backend.h"
#include "graph/builder.h"
#include "kernels/windows.h"
#include "passes/place/placement.h"
#include "support/arrays.h"
#include "support/compare.h"
#include "support/reference.h"

namespace tensorrt::test {

/// A small graph of one input, to run and to compare with the reference.
class Network {
 public:
  Network() : builder_(graph_) {}

  Dim NewSymbol() { return Dim(graph_.AddSymbol("size")); }
  ValueId Input(const Dims& shape) { return builder_.Parameter("x", {DType::kFloat32, shape}); }
  ValueId Number(double value) { return builder_.Constant(Reals({}, {value})); }
  ValueId Constant(const NDArray& data) { return builder_.Constant(data); }
  Dims Shape(ValueId x) const { return graph_[x].type.shape; }
  ValueId Add(Op op, std::vector<ValueId> inputs) { return builder_.Add(op, inputs); }
  ValueId Apply(ScalarOp op, std::vector<ValueId> inputs) { return builder_.Apply(op, inputs); }

  // With positive weights that keep the size of the values.
  ValueId Conv(ValueId x, int64_t channels) {
    const int64_t from = graph_[x].type.shape[1].Value();
    const NDArray weights = random_.Reals({channels, from, 1, 1}, 0.5 / from, 1.5 / from);
    return Add(op::Conv{Square(1)}, {x, builder_.Constant(weights)});
  }

  ValueId Depthwise(ValueId x) {
    const int64_t channels = graph_[x].type.shape[1].Value();
    return Add(op::Conv{Square(3, 1, 1), channels},
               {x, builder_.Constant(random_.Array({channels, 1, 3, 3}))});
  }

  ValueId MatMul(ValueId x, int64_t columns) {
    const int64_t from = graph_[x].type.shape.back().Value();
    return Add(op::MatMul{}, {x, builder_.Constant(random_.Array({from, columns}))});
  }

  void Output(ValueId value) { builder_.Output("y" + std::to_string(value), value); }

  template <typename Primitive>
  int64_t Count(DLDevice device) const {
    Graph placed = graph_;
    const std::shared_ptr<Backend> backend = opencl::CreateBackend({.device = device});
    tensorrt::Place(placed, *backend, *backend, /*strict=*/true);
    return std::ranges::count_if(placed.main.nodes,
                                 [](const Node& node) { return node.op.Is<Primitive>(); });
  }

  Executor Prepare(ExecutorOptions options) const {
    options.strict = true;
    return Executor(ModelAccess::FromGraph(graph_), options);
  }

  void ExpectRight(Executor& executor, const NDArray& input, Tolerance tolerance) const {
    executor.SetInput(0, input);
    executor.Run();
    const std::vector<NDArray> expected = Interpret(graph_, {input});
    for (int i = 0; i < std::ssize(expected); ++i) {
      EXPECT_TRUE(Matches(executor.GetOutput(i), expected[i], tolerance)) << "output " << i;
    }
  }

 private:
  Graph graph_;
  GraphBuilder builder_;
  Random random_;
};

}  // namespace tensorrt::test
