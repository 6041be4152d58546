// Inputs, names, opsets and shapes: what import does around the operators.

#include <gtest/gtest.h>
#include <tensorrt/executor.h>

#include "onnx/harness.h"
#include "support/arrays.h"
#include "support/compare.h"
#include "support/errors.h"
#include "support/onnx_writer.h"

namespace tensorrt::test {
namespace {

std::string OutputType(const Graph& graph) {
  return ToString(graph[graph.main.results[0]].type, graph.symbols);
}

std::string Primitives(const Graph& graph) {
  std::string names;
  for (const Node& node : graph.main.nodes)
    names += std::string(names.empty() ? "" : " ") + std::string(node.op.Name());
  return names;
}

OnnxGraph OneNode(const std::string& op, const std::vector<OnnxDim>& shape,
                  const std::vector<OnnxAttribute>& attributes = {}) {
  return OnnxGraph().Input("x", shape).Node(op, {"x"}, {"y"}, attributes).Output("y");
}

TEST(Import, OneErrorListsEveryUnsupportedOperator) {
  const OnnxGraph graph = OneNode("Frobnicate", {1})
                              .Node("acme.Relu", {"x"}, {"a"})
                              .Node("Frobnicate", {"x"}, {"b"})
                              .Node("If", {"x"}, {"c"}, {{"then_branch", OneNode("Inner", {1})}})
                              .Node("Mish", {"x"}, {"d"});
  EXPECT_ERROR(ImportBytes(graph.Model(17)), kUnsupported,
               "unsupported operators: 'Frobnicate', 'Inner', 'Mish' before opset 18, 'acme.Relu'");
  EXPECT_ERROR(ImportBytes(OneNode("Relu", {1}).Model(999)), kUnsupported, "opset 999");
}

TEST(Import, AttributesAreNeverIgnored) {
  EXPECT_ERROR(ImportBytes(OneNode("Relu", {1}, {{"alpha", 0.5}}).Model()), kUnsupported,
               "'Relu' node 'y': the attribute 'alpha' is unknown");
  const OnnxGraph old_style = OneNode("ReduceSum", {2, 3}, {{"axes", Extents{1}}});
  EXPECT_EQ(OutputType(ImportBytes(old_style.Model(12))), "float32[2, 1]");
  EXPECT_ERROR(ImportBytes(old_style.Model(13)), kUnsupported, "'axes' is unknown at opset 13");
  EXPECT_ERROR(ImportBytes(OneNode("Elu", {1}, {{"alpha", 1}}).Model()), kInvalidModel,
               "wrong type");
  EXPECT_ERROR(ImportBytes(OneNode("Gelu", {1}, {{"approximate", "fast"}}).Model()), kInvalidModel,
               "cannot be 'fast'");
}

TEST(Import, EachOpsetKeepsItsMeaning) {
  const OnnxGraph softmax = OneNode("Softmax", {1, 2, 2}, {{"axis", 1}});
  const NDArray zeros = Reals({1, 2, 2}, {0, 0, 0, 0});
  EXPECT_TRUE(Matches(Interpret(ImportBytes(softmax.Model(12)), {zeros})[0],
                      Reals({1, 2, 2}, std::vector(4, 0.25))));
  EXPECT_TRUE(Matches(Interpret(ImportBytes(softmax.Model(13)), {zeros})[0],
                      Reals({1, 2, 2}, std::vector(4, 0.5))));
}

TEST(Import, NodesMayComeInAnyOrderButNotInACycle) {
  const auto chain = [](const char* source) {
    return OnnxGraph()
        .Input("x", {1})
        .Node("Neg", {"t"}, {"y"})
        .Node("Abs", {source}, {"t"})
        .Output("y")
        .Model();
  };
  EXPECT_TRUE(Matches(Interpret(ImportBytes(chain("x")), {Reals({1}, {-3})})[0], Reals({1}, {-3})));
  EXPECT_ERROR(ImportBytes(chain("y")), kInvalidModel, "depends on itself");
  EXPECT_ERROR(ImportBytes(OneNode("Abs", {1}).Node("Neg", {"x"}, {"y"}).Model()), kInvalidModel,
               "'y' is defined twice");
}

TEST(Import, AnInitializerListedAsAnInputIsOptionalAndNeverIgnored) {
  const std::string bytes = OnnxGraph()
                                .Input("w", {1})
                                .Input("x", {1})
                                .Initializer("w", Reals({1}, {10}))
                                .Node("Add", {"x", "w"}, {"y"})
                                .Output("y")
                                .Model();
  const Model model = Model::Load(bytes.data(), bytes.size());
  ASSERT_EQ(model.Inputs().size(), 1);
  EXPECT_TRUE(Matches(Execute(model, {Reals({1}, {1})})[0], Reals({1}, {11})));
  EXPECT_THROW(Executor(model).SetInput("w", Reals({1}, {20})), Error);
}

TEST(Import, AFixedShapeFixesTheDimensionsThatItNames) {
  const std::string model = OnnxGraph()
                                .Input("a", {"n", 2})
                                .Input("b", {"n", "m"})
                                .Node("Concat", {"a", "b"}, {"y"}, {{"axis", 1}})
                                .Output("y")
                                .Model();
  EXPECT_EQ(OutputType(ImportBytes(model)), "float32[n, m + 2]");
  EXPECT_EQ(OutputType(ImportBytes(model, {.shapes = {{"a", {5, 2}}}})), "float32[5, m + 2]");
  EXPECT_EQ(WhyDynamic(ImportBytes(model, {.shapes = {{"b", {5, 3}}}})), "");
  EXPECT_ERROR(ImportBytes(model, {.shapes = {{"a", {5, 3}}}}), kInvalidArgument,
               "axis 1 is fixed at 2");
  EXPECT_ERROR(ImportBytes(model, {.shapes = {{"a", {5, 2}}, {"b", {4, 1}}}}), kInvalidArgument,
               "extents differ: 5 and 4");
  EXPECT_ERROR(ImportBytes(model, {.shapes = {{"a", {5}}}}), kInvalidArgument, "it has 2 axes");
  EXPECT_ERROR(ImportBytes(model, {.shapes = {{"c", {5}}}}), kInvalidArgument, "no such input");
}

TEST(Import, PlaceholderNamesDoNotTieDimensions) {
  const Graph graph = ImportBytes(OneNode("Abs", {"?", "?"}).Model());
  EXPECT_TRUE(Matches(Interpret(graph, {Reals({1, 2}, {-1, 2})})[0], Reals({1, 2}, {1, 2})));
}

TEST(Import, ShapeArithmeticLeavesNoNodes) {
  const Graph graph = ImportBytes(OnnxGraph()
                                      .Input("x", {"batch", "length", 12})
                                      .Initializer("order", Integers({2}, {1, 0}))
                                      .Initializer("rest", Integers({2}, {-1, 4}))
                                      .Initializer("minus", Integers({}, {-1}))
                                      .Node("Shape", {"x"}, {"shape"})
                                      .Node("Gather", {"shape", "order"}, {"front"})
                                      .Node("Equal", {"front", "minus"}, {"open"})
                                      .Node("Where", {"open", "rest", "front"}, {"picked"})
                                      .Node("Concat", {"picked", "rest"}, {"target"}, {{"axis", 0}})
                                      .Node("Reshape", {"x", "target"}, {"y"})
                                      .Output("y")
                                      .Model());
  EXPECT_EQ(Primitives(graph), "reshape");
  EXPECT_EQ(OutputType(graph), "float32[length, batch, 3, 4]");
  EXPECT_EQ(graph[graph.main.results[0]].name, "y");
}

TEST(Import, ShapesThatAreComputedInFloatsStayStatic) {
  const Graph graph = ImportBytes(OnnxGraph()
                                      .Input("x", {1, 1, 4, 6})
                                      .Initializer("factors", Reals({4}, {1, 1, 1.5, 0.5}))
                                      .Node("Shape", {"x"}, {"shape"})
                                      .Node("Cast", {"shape"}, {"real"}, {{"to", 1}})
                                      .Node("Mul", {"real", "factors"}, {"scaled"})
                                      .Node("Cast", {"scaled"}, {"sizes"}, {{"to", 7}})
                                      .Node("Resize", {"x", "", "", "sizes"}, {"y"})
                                      .Output("y")
                                      .Model());
  EXPECT_EQ(WhyDynamic(graph), "");
  EXPECT_EQ(OutputType(graph), "float32[1, 1, 6, 3]");
}

TEST(Import, FunctionsTakeTheirCallersAttributes) {
  const OnnxGraph body = OneNode("LeakyRelu", {}, {OnnxAttribute::Reference("alpha", "slope")});
  const Graph graph = ImportBytes(OneNode("local.Leak", {1}, {{"slope", 0.5}})
                                      .Node("local.Leak", {"y"}, {"z"})
                                      .Output("z")
                                      .Function("Leak", body, {"slope"})
                                      .Model());
  const Arrays outputs = Interpret(graph, {Reals({1}, {-200})});
  EXPECT_TRUE(Matches(outputs[0], Reals({1}, {-100})));
  EXPECT_TRUE(Matches(outputs[1], Reals({1}, {-1}), kFloatFunction));
}

TEST(Import, TheNewestOpsetsAddOperatorsAndModes) {
  const auto run = [](const std::string& op, const Arrays& inputs,
                      const std::vector<OnnxAttribute>& attributes) {
    OnnxGraph graph;
    OnnxGraph::Names names;
    for (const NDArray& input : inputs)
      graph.Initializer(names.emplace_back(names.size() + 1, 'x'), input);
    return Interpret(ImportBytes(graph.Node(op, names, {"y"}, attributes).Output("y").Model(29)),
                     {})[0];
  };
  EXPECT_TRUE(Matches(run("BitShift", {Integers({3}, {-8, -8, 8}), Integers({3}, {1, 99, -1})},
                          {{"direction", "RIGHT"}}),
                      Integers({3}, {-4, -1, 0})));
  EXPECT_TRUE(Matches(run("Gemm", {Reals({2}, {1, 2}), Reals({1, 2}, {3, 4})}, {{"transB", 1}}),
                      Reals({1}, {11})));
  EXPECT_TRUE(Matches(
      run("ScatterElements", {Reals({2}, {1, 5}), Integers({2}, {0, 0}), Reals({2}, {2, 6})},
          {{"reduction", "mean"}}),
      Reals({2}, {3, 5})));
  EXPECT_TRUE(Matches(run("SwiGLU", {Reals({1}, {4}), Reals({1}, {3})}, {{"alpha", 0.0}}),
                      Reals({1}, {6})));
  EXPECT_TRUE(Matches(run("SpaceToDepth", {Reals({1, 2, 2, 2}, {0, 1, 2, 3, 4, 5, 6, 7})},
                          {{"blocksize", 2}, {"mode", "CRD"}}),
                      Reals({1, 8, 1, 1}, {0, 1, 2, 3, 4, 5, 6, 7})));
  // With equal scores, each query averages the values in its window.
  const NDArray zeros = Reals({1, 1, 3, 1}, {0, 0, 0});
  EXPECT_TRUE(Matches(run("Attention", {zeros, zeros, Reals({1, 1, 3, 1}, {2, 4, 8})},
                          {{"is_causal", 1}, {"left_window_size", 1}}),
                      Reals({1, 1, 3, 1}, {2, 3, 6})));
}

TEST(Import, BitCastIsExactAtTheEdges) {
  const NDArray bits = Integers(
      {7}, {0, INT32_MIN, 1, 0x007fffff, 0x3f7fffff, 0x7f7fffff, 0x7f800000}, DType::kInt32);
  const Graph graph = ImportBytes(OnnxGraph()
                                      .Input("x", {7}, DType::kInt32)
                                      .Node("BitCast", {"x"}, {"real"}, {{"to", 1}})
                                      .Node("BitCast", {"real"}, {"back"}, {{"to", 6}})
                                      .Output("real")
                                      .Output("back")
                                      .Model(26));
  const Arrays outputs = Interpret(graph, {bits});
  EXPECT_TRUE(Matches(outputs[0], bits.CreateView({7}, {kDLFloat, 32, 1})));
  EXPECT_TRUE(Matches(outputs[1], bits));
}

// Doubles `x` while its sum is below `limit`, and collects each sum.
OnnxGraph Doubling() {
  const OnnxGraph body = OnnxGraph()
                             .Input("i")
                             .Input("go")
                             .Input("a")
                             .Node("Concat", {"a", "a"}, {"b"}, {{"axis", 0}})
                             .Node("ReduceSum", {"b"}, {"sum"}, {{"keepdims", 0}})
                             .Node("Less", {"sum", "limit"}, {"more"})
                             .Output("more")
                             .Output("b")
                             .Output("sum");
  return OnnxGraph()
      .Input("x", {1})
      .Input("limit")
      .Initializer("yes", Integers({}, {1}, DType::kBool))
      .Node("Loop", {"trips", "yes", "x"}, {"y", "sums"}, {{"body", body}})
      .Output("y")
      .Output("sums");
}

TEST(ControlFlow, ALoopsStateMayGrow) {
  const std::string bytes = Doubling().Input("trips", {}, DType::kInt64).Model();
  const Model model = Model::Load(bytes.data(), bytes.size());
  const auto run = [&](double limit, int64_t trips) {
    return Execute(model, {Reals({1}, {1}), Reals({}, {limit}), Integers({}, {trips})});
  };
  EXPECT_TRUE(Matches(run(4, 9)[0], Reals({4}, {1, 1, 1, 1})));
  EXPECT_TRUE(Matches(run(99, 3)[1], Reals({3}, {2, 4, 8})));
  EXPECT_TRUE(Matches(run(99, 0)[0], Reals({1}, {1})));
  EXPECT_TRUE(Matches(run(99, 0)[1], Reals({0}, {})));
}

TEST(ControlFlow, ALoopOfKnownLengthMayStillStopEarly) {
  const Graph graph = ImportBytes(Doubling().Initializer("trips", Integers({}, {5})).Model());
  EXPECT_TRUE(
      Matches(Interpret(graph, {Reals({1}, {1}), Reals({}, {7})})[1], Reals({3}, {2, 4, 8})));
}

TEST(ControlFlow, ShortLoopsAreWrittenOutAndLongOnesAreNot) {
  const auto sums = [](int length) {
    const OnnxGraph body =
        OnnxGraph().Input("a").Input("b").Node("Add", {"a", "b"}, {"c"}).Output("c").Output("c");
    return ImportBytes(
        OnnxGraph()
            .Input("start")
            .Input("x", {length})
            .Node("Scan", {"start", "x"}, {"total", "y"}, {{"body", body}, {"num_scan_inputs", 1}})
            .Output("y")
            .Model());
  };
  EXPECT_EQ(WhyDynamic(sums(100)), "");
  const Graph rolled = sums(1'000'000'000);
  EXPECT_LT(rolled.values.size(), 100);
  EXPECT_EQ(OutputType(rolled), "float32[1000000000]");
}

TEST(ControlFlow, ABranchThatCannotRunOnlyFailsTheRunsThatTakeIt) {
  const OnnxGraph fits = OnnxGraph().Node("Neg", {"x"}, {"r"}).Output("r");
  const OnnxGraph misfits =
      OnnxGraph().Node("Transpose", {"x"}, {"r"}, {{"perm", Extents{1, 0}}}).Output("r");
  const std::string bytes =
      OnnxGraph()
          .Input("x", {1})
          .Input("c", {}, DType::kBool)
          .Node("If", {"c"}, {"y"}, {{"then_branch", fits}, {"else_branch", misfits}})
          .Output("y")
          .Model();
  const Model model = Model::Load(bytes.data(), bytes.size());
  EXPECT_TRUE(Matches(Execute(model, {Reals({1}, {2}), Integers({}, {1}, DType::kBool)})[0],
                      Reals({1}, {-2})));
  EXPECT_THROW(Execute(model, {Reals({1}, {2}), Integers({}, {0}, DType::kBool)}), Error);
}

TEST(ControlFlow, ASqueezeOfADynamicExtentGivesEitherRank) {
  const OnnxGraph squeezes = OnnxGraph().Node("Squeeze", {"x", "zero"}, {"r"}).Output("r");
  const std::string model =
      OnnxGraph()
          .Input("x", {"n"})
          .Initializer("zero", Integers({1}, {0}))
          .Initializer("one", Integers({1}, {1}))
          .Node("Shape", {"x"}, {"shape"})
          .Node("Equal", {"shape", "one"}, {"c"})
          .Node("If", {"c"}, {"y"},
                {{"then_branch", squeezes}, {"else_branch", OnnxGraph().Output("x")}})
          .Output("y")
          .Model();
  Executor executor(Model::Load(model.data(), model.size()));
  for (const NDArray& wanted : {Reals({}, {7}), Reals({2}, {7, 8})}) {
    executor.SetInput(0, wanted.CreateView({ElementCount(wanted.Shape())}, wanted.DType()));
    executor.Run();
    EXPECT_TRUE(Matches(executor.GetOutput(0), wanted));
  }
}

TEST(ControlFlow, AnOptionalMayDependOnTheRun) {
  const OnnxGraph some = OnnxGraph().Node("Optional", {"x"}, {"r"}).Output("r");
  const OnnxGraph none = OnnxGraph().Node("Optional", {}, {"r"}).Output("r");
  const OnnxGraph unwrap = OnnxGraph().Node("OptionalGetElement", {"o"}, {"r"}).Output("r");
  const OnnxGraph negate = OnnxGraph().Node("Neg", {"x"}, {"r"}).Output("r");
  const std::string bytes =
      OnnxGraph()
          .Input("x", {1})
          .Input("c", {}, DType::kBool)
          .Node("If", {"c"}, {"o"}, {{"then_branch", some}, {"else_branch", none}})
          .Node("OptionalHasElement", {"o"}, {"has"})
          .Node("If", {"has"}, {"y"}, {{"then_branch", unwrap}, {"else_branch", negate}})
          .Output("y")
          .Model();
  const Model model = Model::Load(bytes.data(), bytes.size());
  EXPECT_TRUE(Matches(Execute(model, {Reals({1}, {2}), Integers({}, {1}, DType::kBool)})[0],
                      Reals({1}, {2})));
  EXPECT_TRUE(Matches(Execute(model, {Reals({1}, {2}), Integers({}, {0}, DType::kBool)})[0],
                      Reals({1}, {-2})));
}

TEST(Import, BadValuesAtRunTimeAreErrors) {
  const auto run = [](const std::string& op, const NDArray& argument) {
    const std::vector<OnnxDim> shape(argument.Shape().begin(), argument.Shape().end());
    const std::string bytes = OnnxGraph()
                                  .Input("x", {2, 3})
                                  .Input("a", shape, DType::kInt64)
                                  .Node(op, {"x", "a"}, {"y"})
                                  .Output("y")
                                  .Model();
    Execute(Model::Load(bytes.data(), bytes.size()), {Random().Array({2, 3}), argument});
  };
  run("GatherND", Integers({1, 2}, {0, -3}));
  EXPECT_THROW(run("GatherND", Integers({1, 2}, {0, 3})), Error);
  run("ReduceSum", Integers({2}, {0, -1}));
  EXPECT_THROW(run("ReduceSum", Integers({2}, {0, 2})), Error);
  EXPECT_THROW(run("ReduceSum", Integers({2}, {1, -1})), Error);
  run("Reshape", Integers({2}, {-1, 2}));
  EXPECT_THROW(run("Reshape", Integers({2}, {-1, 4})), Error);
  EXPECT_THROW(run("Reshape", Integers({2}, {-2, -3})), Error);
  EXPECT_THROW(run("Squeeze", Integers({1}, {0})), Error);
  EXPECT_THROW(run("Tile", Integers({2}, {1, -1})), Error);
}

}  // namespace
}  // namespace tensorrt::test
