// Whole graphs, for what only shows between kernels: formats, scopes and precision.

#include <tensorrt/executor.h>

#include <algorithm>
#include <cmath>

#include "gpu/layouts/format_policy.h"
#include "gpu/matmul/normalized_matmul.h"
#include "kernels/windows.h"
#include "opencl/network.h"
#include "opencl/opencl_fixture.h"
#include "support/arrays.h"
#include "support/compare.h"

namespace tensorrt::test {
namespace {

using ::testing::HasSubstr;
using enum ScalarOp;

TensorPlacement OutputOf(const Executor& executor, std::string_view op) {
  for (const NodePlacement& node : executor.Placement()) {
    if (node.op == op) return node.outputs.at(0);
  }
  throw std::out_of_range("no such node");
}

using Formats = OpenCLTest;

TEST(ScopeRule, TakesTheSquarestTextureWithinTheLimits) {
  const gpu::DeviceInfo info{
      .max_allocation_bytes = 1 << 30, .max_image_width = 16384, .max_image_height = 16384};
  const gpu::FormatPolicy policy(info, {}, {.storage = Storage::kTexture});
  const auto scope = [&](const Dims& shape) { return NameOf(policy.ScopeOf(shape).format.scope); };
  EXPECT_EQ(scope({1, 8, 56, 56, 4}), "global.texture");
  EXPECT_EQ(scope({1, 40, 40, 8, 4}), "global.texture-nhwc");
  EXPECT_EQ(scope({32, 128, 1, 1, 4}), "global.texture-weight");
  EXPECT_EQ(scope({1, 1, 1, 1, 4}), "global.texture-weight");
  EXPECT_EQ(scope({1, 1, 1, 16383, 4}), "global.texture-weight");
  EXPECT_EQ(scope({1, 1, 1, 16384, 4}), "global");
}

TEST_F(Formats, FollowTheVendor) {
  for (const auto& [gpu, layout, scope] : {std::tuple{"Adreno", "blocked4", "global.texture"},
                                           {"Mali", "blocked4", "global"},
                                           {"NVIDIA", "channels-last", "global"}}) {
    SCOPED_TRACE(gpu);
    const FakeOpenCL fake({.gpu = gpu});
    Network net;
    net.Output(net.Conv(net.Add(op::Pool{{}, Square(2)}, {net.Input({1, 8, 5, 17})}), 8));
    Executor executor = net.Prepare({.device = fake.Device()});
    EXPECT_EQ(OutputOf(executor, "pool").layout, layout);
    EXPECT_EQ(OutputOf(executor, "pool").scope, scope);
    net.ExpectRight(executor, Random().Array({1, 8, 5, 17}), kFloatSum);
  }
}

TEST_F(Formats, PairSmallConvolutionsOnRequest) {
  const FakeOpenCL fake({.gpu = "Mali"});
  Network net;
  const ValueId once = net.Depthwise(net.Conv(net.Input({1, 8, 5, 17}), 12));
  net.Output(net.Depthwise(net.Conv(once, 20)));
  EXPECT_EQ(net.Count<op::ConvPair>(fake.Device()), 0);

  const SwitchedOn on("TENSORRT_OPENCL_CONV_PAIRS");
  EXPECT_EQ(net.Count<op::ConvPair>(fake.Device()), 2);
  Executor executor = net.Prepare({.device = fake.Device()});
  EXPECT_EQ(OutputOf(executor, "conv_pair").layout, "blocked4");
  net.ExpectRight(executor, Random().Array({1, 8, 5, 17}), kFloatSum);
}

TEST_F(Formats, PairNoConvolutionThatOthersReadOrThatIsLarge) {
  const FakeOpenCL fake({.gpu = "NVIDIA"});
  for (const bool is_large : {false, true}) {
    Network net;
    const ValueId wide = net.Conv(net.Input({is_large ? 4096 : 1, 16, 8, 8}), 64);
    net.Output(net.Depthwise(wide));
    EXPECT_EQ(net.Count<op::ConvPair>(fake.Device()), is_large ? 0 : 1);
    net.Output(wide);
    EXPECT_EQ(net.Count<op::ConvPair>(fake.Device()), 0);
  }
}

// The second norm's input is read again, as in a transformer that normalises before each block.
Network& TwoNorms(Network& net, int64_t rows, int64_t columns) {
  const ValueId x = net.Add(op::Normalize{}, {net.MatMul(net.Input({rows, 24}), columns)});
  const ValueId sum = net.MatMul(x, columns);
  net.Output(net.Apply(kAdd, {sum, net.MatMul(net.Add(op::Normalize{}, {sum}), columns)}));
  return net;
}

TEST_F(Formats, JoinSmallProductsAndTheirNormsOnNvidiaAlone) {
  for (const auto& [gpu, rows, columns, joined] : {std::tuple{"NVIDIA", 70, 132, 2},
                                                   {"NVIDIA", 70, 130, 0},
                                                   {"NVIDIA", 1, 132, 0},
                                                   {"NVIDIA", 4096, 132, 0},
                                                   {"NVIDIA", 16, 1028, 0},
                                                   {"AMD", 70, 132, 0}}) {
    const FakeOpenCL fake(
        {.compute_units = 8, .gpu = gpu, .nvidia_driver = gpu == std::string("NVIDIA")});
    Network net;
    EXPECT_EQ(TwoNorms(net, rows, columns).Count<gpu::NormalizedMatMul>(fake.Device()), joined)
        << gpu << " " << rows << " " << columns;
  }
}

TEST_F(Formats, JoinedNormsAreRightInEveryRunEvenInSmallWorkGroups) {
  for (const size_t limit : {256, 64}) {
    SCOPED_TRACE(limit);
    const FakeOpenCL fake({.max_work_group_size = limit, .gpu = "NVIDIA", .nvidia_driver = true});
    Network net;
    Executor executor = TwoNorms(net, 70, 132).Prepare({.device = fake.Device()});
    const NodePlacement first = executor.Placement().at(0);
    EXPECT_EQ(first.op, "normalized_matmul");
    EXPECT_EQ(first.kernel.ends_with(" norm"), limit == 256) << first.kernel;
    Random random;
    for (int run = 0; run < 3; ++run) net.ExpectRight(executor, random.Array({70, 24}), kFloatSum);
  }
}

Network& PoolBetweenConvs(Network& net, const Dim& width) {
  const ValueId x = net.Conv(net.Input({1, 4, 2, width}), 4);
  net.Output(net.Conv(net.Add(op::Pool{{}, Square(3, 1, 1)}, {x}), 4));
  return net;
}

TEST_F(Formats, MoveAnImageThatIsTooLargeToABuffer) {
  for (int64_t width : {63, 64, 65}) {
    SCOPED_TRACE(width);
    const FakeOpenCL fake({.max_image_size = 64});
    Network net;
    Executor executor = PoolBetweenConvs(net, width)
                            .Prepare({.device = fake.Device(), .storage = Storage::kTexture});
    const TensorPlacement pooled = OutputOf(executor, "pool");
    EXPECT_EQ(pooled.scope, width < 64 ? "global.texture" : "global");
    EXPECT_THAT(pooled.note, HasSubstr(width < 64 ? "" : "limit of 64"));
    net.ExpectRight(executor, Random().Array({1, 4, 2, width}), kFloatSum);
  }
}

TEST_F(Formats, LetAnImageGrowPastTheLimitAndShrinkAgain) {
  const FakeOpenCL fake({.max_image_size = 64});
  Network net;
  Executor executor = PoolBetweenConvs(net, net.NewSymbol())
                          .Prepare({.device = fake.Device(), .storage = Storage::kTexture});
  for (int64_t width : {63, 64, 65, 5}) {
    SCOPED_TRACE(width);
    net.ExpectRight(executor, Random().Array({1, 4, 2, width}), kFloatSum);
    if (width == 64) continue;
    EXPECT_EQ(OutputOf(executor, "pool").scope, width < 64 ? "global.texture" : "global");
  }
}

TEST_F(Formats, DoWithoutTexturesWhereThereAreNone) {
  const FakeOpenCL fake({.max_image_size = 0});
  Network net;
  Executor executor =
      PoolBetweenConvs(net, 9).Prepare({.device = fake.Device(), .storage = Storage::kTexture});
  EXPECT_THAT(OutputOf(executor, "pool").note, HasSubstr("no textures"));
  net.ExpectRight(executor, Random().Array({1, 4, 2, 9}), kFloatSum);
}

TEST_F(Formats, NeedNoConversionInsideANetworkAndLeakNoPadding) {
  for (const char* gpu : {"Adreno", "Mali", "NVIDIA"}) {
    for (int64_t channels : {1, 3, 5, 7}) {
      SCOPED_TRACE(gpu + (" " + std::to_string(channels)));
      const FakeOpenCL fake({.gpu = gpu, .fill_with_nan = true});
      Network net;
      ValueId x = net.Conv(net.Input({1, 3, 4, 5}), channels);
      x = net.Add(op::Pad{{0, 1, 1, 0}, {0, 1, 0, 1}, op::PadMode::kEdge}, {x});
      const ValueId mean = net.Add(op::Reduce{op::ReduceKind::kMean, {2, 3}}, {x});
      x = net.Add(op::Concat{1}, {x, net.Apply(kDiv, {x, mean})});
      x = net.Add(op::Slice{{0, 3, 0, 0}, Dims(4, 1), {1, channels, 5, 6}}, {x});
      net.Output(net.Conv(net.Add(op::Pool{op::PoolKind::kAverage, Square(2)}, {x}), 4));

      Executor executor = net.Prepare({.device = fake.Device()});
      net.ExpectRight(executor, Random().Reals({1, 3, 4, 5}, 1, 2), kFloatSum);
      const std::vector<NodePlacement> nodes = executor.Placement();
      const auto converts = [](const NodePlacement& node) { return node.op == "convert"; };
      EXPECT_TRUE(std::none_of(nodes.begin() + 1, nodes.end() - 1, converts));
    }
  }
}

TEST_F(Formats, KeepWhatPassesTheRangeOfHalfInFloat) {
  Network net;
  const ValueId x = net.Conv(net.Input({1, 4, 16, 16}), 4);
  const auto output_scaled = [&](ValueId large) {
    net.Output(net.Apply(kMul, {large, net.Number(0.5)}));
  };
  output_scaled(net.Add(op::Reduce{op::ReduceKind::kSum, {2, 3}}, {x}));
  output_scaled(net.Add(op::Reduce{op::ReduceKind::kMean, {2, 3}}, {net.Apply(kMul, {x, x})}));
  output_scaled(net.Add(op::Scan{3}, {net.Apply(kMul, {x, net.Number(30)})}));
  output_scaled(net.Add(op::Pad{Dims(4), {0, 0, 0, 1}}, {x, net.Number(-1e9)}));
  // A row that is masked throughout has equal weights, as long as the mask stays finite.
  const ValueId mask = net.Apply(kMul, {net.Apply(kSign, {x}), net.Number(-1e9)});
  net.Output(net.Add(op::Softmax{3}, {mask}));

  Executor executor = net.Prepare({.device = kOpenCL, .precision = Precision::kFloat16});
  EXPECT_EQ(OutputOf(executor, "conv").dtype.bits, 16);
  net.ExpectRight(executor, Random().Reals({1, 4, 16, 16}, 500, 900), {.relative = 4e-3});
}

TEST_F(Formats, KeepBoundedFunctionsOfHalfInHalf) {
  Expr silu;
  const int32_t value = silu.Input(0, DType::kFloat32);
  silu.Apply(kMul, value, silu.Apply(kSigmoid, value));
  Network net;
  const ValueId x = net.Add(op::Elementwise{silu}, {net.Conv(net.Input({1, 4, 6, 6}), 4)});
  net.Output(net.Add(op::Pool{{}, Square(2)}, {x}));

  Executor executor = net.Prepare({.device = kOpenCL, .precision = Precision::kFloat16});
  EXPECT_EQ(OutputOf(executor, "elementwise").dtype.bits, 16);
  EXPECT_EQ(OutputOf(executor, "pool").dtype.bits, 32);
  net.ExpectRight(executor, Random().Array({1, 4, 6, 6}), kHalfSum);
}

}  // namespace
}  // namespace tensorrt::test
