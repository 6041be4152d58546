#include "api/model_access.h"
#include "executor/fixture.h"
#include "support/reference.h"

namespace tensorrt::test {
namespace {

class ReduceOfTerms : public ExecutorTest {
 protected:
  /// Checks the result, and that the CPU never stores the terms.
  static void Check(const OnnxGraph& graph, const Extents& shape) {
    Executor executor = Prepare(graph);
    const NDArray input = Random().Reals(shape, 0, 1);
    executor.SetInput(0, input);
    executor.Run();
    EXPECT_TRUE(Matches(executor.GetOutput(0),
                        Interpret(ModelAccess::GraphOf(Load(graph)), {input})[0],
                        GetTarget().IsHalf() ? kHalfSum : kFloatSum));
    if (!GetTarget().IsCpu()) return;
    for (const NodePlacement& node : executor.Placement()) {
      EXPECT_FALSE(node.kernel.starts_with("elementwise")) << node.kernel;
    }
  }
};
TENSORRT_TEST_ON_EVERY_EXECUTOR(ReduceOfTerms);

TEST_P(ReduceOfTerms, SumsSquaresAlongAnyAxes) {
  const std::pair<Extents, Extents> cases[] = {{{3, 9001}, {1}},
                                               {{2100, 3}, {1}},
                                               {{300, 270}, {0}},
                                               {{5, 7, 9}, {1}},
                                               {{4, 3, 50}, {0, 2}}};
  for (const auto& [shape, axes] : cases) {
    SCOPED_TRACE(::testing::PrintToString(shape));
    Check(WithInput({shape.begin(), shape.end()})
              .Initializer("axes", Integers({std::ssize(axes)}, axes))
              .Node("ReduceSumSquare", {"x", "axes"}, {"y"})
              .Output("y"),
          shape);
  }
}

TEST_P(ReduceOfTerms, ReadsOperandsOfOtherLayoutsAndTypes) {
  const Extents shape = {2, 12, 5, 6};
  Random random;
  Check(WithInput({shape.begin(), shape.end()})
            .Initializer("w", random.Array({12, 12, 1, 1}))
            .Initializer("mask", random.Array(shape, DType::kBool))
            .Node("Conv", {"x", "w"}, {"features"})
            .Node("Where", {"mask", "features", "x"}, {"terms"})
            .Initializer("axes", Integers({2}, {1, 3}))
            .Node("ReduceMax", {"terms", "axes"}, {"y"})
            .Output("y"),
        shape);
}

}  // namespace
}  // namespace tensorrt::test
