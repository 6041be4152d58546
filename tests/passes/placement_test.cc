#include "passes/place/placement.h"

#include <gmock/gmock.h>

#include "device/dltensor.h"
#include "passes/image_input.h"
#include "passes/sketch.h"
#include "support/reference.h"

namespace tensorrt::test {
namespace {

using enum ScalarOp;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

// Convolves channels-last, keeps matrices in half precision, and cannot scan.
class PickyDevice : public Backend {
 public:
  DLDevice Device() const override { return {kDLOpenCL, 0}; }

  std::string WhyUnsupported(const Call& call) const override {
    return call.op.Is<op::Scan>() ? "scans are too hard" : "";
  }

  FormatChoice ChooseFormats(const Call& call, std::span<const Op* const> readers) const override {
    FormatChoice choice = Backend::ChooseFormats(call, readers);
    if (call.op.Is<op::Conv>()) {
      choice.inputs[0] = choice.outputs[0] = {.layout = Layout::kChannelsLast, .block = 4};
    } else if (call.op.Is<op::Pool>()) {
      choice.inputs[0] = choice.outputs[0] = call.inputs[0].format;
    } else if (call.op.Is<op::MatMul>()) {
      choice.inputs[0].half = call.inputs[0].format.half;
      choice.outputs[0].half = std::find(readers.begin(), readers.end(), nullptr) == readers.end();
    }
    return choice;
  }

  std::unique_ptr<Kernel> Prepare(const Call&, WeightPacker&) const override { return nullptr; }
  std::unique_ptr<Queue> CreateQueue() const override { return nullptr; }
};

class Placement : public ::testing::Test, public Sketch {
 protected:
  std::string Placed(const Values& results, bool strict = false) {
    for (ValueId result : results) Output(result);
    Place(graph, PickyDevice(), *CreateReferenceBackend(), strict);
    EXPECT_TRUE(IsWellFormed(graph));
    for (ValueId result : graph.main.results) {
      EXPECT_FALSE(IsHost(graph[result].device));
      EXPECT_EQ(graph[result].format, Format{});
    }
    return Launches(graph);
  }
};

TEST_F(Placement, ConvertsATensorOnceForAllItsReaders) {
  const ValueId x = Input({1, 3, 4, 4});
  EXPECT_EQ(Placed({Conv(Conv(x, 4), 4), Conv(x, 4)}), "convert conv conv conv convert convert");
}

TEST_F(Placement, ViewsOnePixelOfWholeBlocks) {
  EXPECT_EQ(Placed({Conv(Conv(Input({2, 8, 1, 1}), 8), 6)}), "conv conv convert");
}

TEST_F(Placement, ViewsTransposesToAndFromChannelsLast) {
  const ValueId image = Transpose(Input({1, Dynamic(5), 5, 4}), {0, 3, 1, 2});
  EXPECT_EQ(Placed({Transpose(Conv(image, 8), {0, 2, 3, 1})}), "conv");
}

TEST_F(Placement, OffersAViewToAReaderThatTakesAnyLayout) {
  const ValueId tokens = Relu(Transpose(Conv(Input({1, 4, 5, 5}), 8), {0, 2, 3, 1}));
  const ValueId pooled = Add(op::Pool{.window = SameWindow(3)}, {Transpose(tokens, {0, 3, 1, 2})});
  EXPECT_EQ(Placed({Conv(pooled, 4)}), "convert conv elementwise pool conv convert");
}

TEST_F(Placement, TransposesWhereChannelsArePadded) {
  const ValueId image = Transpose(Input({1, 5, 5, 3}), {0, 3, 1, 2});
  EXPECT_EQ(Placed({Transpose(Conv(image, 6), {0, 2, 3, 1})}),
            "transpose convert conv convert transpose");
}

TEST_F(Placement, KeepsHalfStorageThroughAReshape) {
  const ValueId first = MatMul(Input({4, 6}), Weights({6, 6}));
  const ValueId second = MatMul(Reshape(first, {2, 12}), Weights({12, 3}));
  EXPECT_EQ(Placed({Reshape(second, {6})}), "matmul matmul");
  EXPECT_TRUE(graph[FirstNode<op::Reshape>(graph).outputs[0]].format.half);
}

TEST_F(Placement, GivesEachOutputItsOwnMemory) {
  const ValueId x = Input({2, 3});
  const ValueId y = Relu(x);
  EXPECT_EQ(Placed({x, Reshape(x, {6}), Weights({2}), y, y, Reshape(y, {6})}),
            "elementwise convert convert convert convert convert");
}

TEST_F(Placement, FallsBackWithAReason) {
  EXPECT_EQ(Placed({Relu(Add(op::Scan{}, {Relu(Input({4}))}))}),
            "elementwise convert scan convert elementwise");
  EXPECT_TRUE(IsHost(FirstNode<op::Scan>(graph).device));
  EXPECT_EQ(FirstNode<op::Scan>(graph).fallback, "scans are too hard");
}

TEST_F(Placement, NamesEveryFallbackUnderStrict) {
  const ValueId first = Add(op::Scan{}, {Input({4})});
  const ValueId second = Add(op::Scan{}, {first});
  EXPECT_THAT(
      [&] { Placed({second}, /*strict=*/true); },
      ThrowsMessage<Error>(AllOf(HasSubstr(graph[first].name), HasSubstr(graph[second].name),
                                 HasSubstr("scans are too hard"))));
}

TEST_F(Placement, CountsLoopsOnTheHostAndConvertsOutsideThem) {
  const Dim rows = Dynamic(3);
  const ValueId x = Input({rows, 3, 4, 4});
  const ValueId count = Reshape(Add(op::Scan{}, {Add(op::DimValues{{rows}}, {})}), {});
  const Values state =
      Repeat(count, {x}, [&](Values s) -> Values { return {Sum(s[0], Conv(x, 3))}; });
  EXPECT_EQ(Placed(state, /*strict=*/true),
            "dim_values scan elementwise convert "
            "while{elementwise elementwise conv convert elementwise}");
  const Block& body = FirstNode<op::While>(graph).blocks[0];
  EXPECT_TRUE(IsHost(graph[body.parameters[0]].device));
  EXPECT_FALSE(IsHost(graph[body.parameters[1]].device));
}

TEST_F(Placement, BuildsMasksOnTheDeviceAndFetchesConditions) {
  const Dim rows = Dynamic(3);
  const ValueId x = Input({rows});
  const ValueId positions = Cast(Add(op::Iota{rows}, {}), DType::kFloat32);
  const ValueId chosen = If(
      Input({}, DType::kBool), [&] { return positions; }, [&] { return x; });
  EXPECT_EQ(Placed({chosen}), "iota elementwise convert if{}{}");
  EXPECT_TRUE(IsHost(graph[FirstNode<op::If>(graph).inputs[0]].device));
}

using ImageInputs = PassTest;

TEST_F(ImageInputs, UnpackFramesWithOrWithoutAStride) {
  Output(Input({1, 3, 2, 1}));
  const NDArray expected = Reals({1, 3, 2, 1}, {0, 4, 0, 8, 0, 12});
  const ImageInput image{.channels = 4, .mean = {1, 2, 3}, .scale = {1, 2, 3}};
  Graph dense = graph;
  ApplyImageInput(dense, "input0", image);
  const NDArray frame = Integers({1, 2, 1, 4}, {1, 2, 3, 9, 5, 6, 7, 9}, DType::kUInt8);
  EXPECT_TRUE(Matches(Interpret(dense, {frame})[0], expected));

  ApplyImageInput(graph, "input0", {3, 4, image.mean, image.scale});
  EXPECT_TRUE(Matches(Interpret(graph, {frame.CreateView({1, 2, 4}, frame.DType())})[0], expected));
}

TEST_F(ImageInputs, ExplainWhatDoesNotFit) {
  Input({1, 3, 4, 4});
  Input({1, 4, 4, 2});
  Input({1, 3, 4, Dynamic(4)});
  const auto refuses = [&](const char* name, const ImageInput& image, const char* cause) {
    EXPECT_THAT([&] { ApplyImageInput(graph, name, image); },
                ThrowsMessage<Error>(AllOf(HasSubstr(name), HasSubstr(cause))));
  };
  refuses("frame", {}, "it has 'input0'");
  refuses("input1", {}, "with 1 or 3 channels");
  refuses("input0", {.channels = 2}, "3 (RGB) or 4 (RGBA)");
  refuses("input0", {.row_stride = 11}, "a row takes 12 bytes");
  refuses("input2", {.row_stride = 64}, "width must be fixed");
}

}  // namespace
}  // namespace tensorrt::test
