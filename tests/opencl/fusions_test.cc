// Nodes that run as one, and copies that vanish, on devices that pass for each kind of GPU.

#include <cmath>
#include <functional>

#include "device/host_array.h"
#include "opencl/network.h"
#include "opencl/opencl_fixture.h"

namespace tensorrt::test {
namespace {

using enum ScalarOp;
using ::testing::ElementsAre;
using ::testing::IsSupersetOf;

struct Gpu {
  const char* name;
  Precision precision = Precision::kFloat32;
  bool has_own_driver = false;
};

constexpr Gpu kNvidia{"NVIDIA", Precision::kFloat32, true};
constexpr Gpu kNvidiaHalf{"NVIDIA", Precision::kFloat16, true};
constexpr Gpu kAdreno{"Adreno"};
constexpr Gpu kMali{"Mali"};

using Kernels = std::vector<std::string>;

// Checks two runs, and returns the kernels that they launch.
Kernels RunOn(const Gpu& gpu, const Network& net, const NDArray& input,
              Tolerance tolerance = kFloatSum) {
  SCOPED_TRACE(gpu.name);
  const FakeOpenCL fake({.compute_units = 8,
                         .gpu = gpu.name,
                         .nvidia_driver = gpu.has_own_driver,
                         .fill_with_nan = true});
  Executor executor = net.Prepare({.device = fake.Device(), .precision = gpu.precision});
  if (gpu.precision == Precision::kFloat16) tolerance = kHalfSum;
  for (int run = 0; run < 2; ++run) net.ExpectRight(executor, input, tolerance);
  Kernels kernels;
  for (const NodePlacement& node : executor.Placement()) {
    if (node.kernel != "view" && node.kernel != "in_place") kernels.push_back(node.kernel);
  }
  return kernels;
}

Expr Silu() {
  Expr expr;
  const int32_t x = expr.Input(0, DType::kFloat32);
  expr.Apply(kMul, x, expr.Apply(kSigmoid, x));
  return expr;
}

// With weights of both signs, so that channels cannot pass for each other.
ValueId Mix(Network& net, ValueId x, int64_t channels, Expr activation = {}, int64_t size = 1) {
  Random random(static_cast<uint32_t>(x));
  const int64_t from = net.Shape(x)[1].Value();
  const double bound = 1.5 / size / std::sqrt(from);
  return net.Add(op::Conv{Square(size, 1, size / 2), 1, std::move(activation)},
                 {x, net.Constant(random.Reals({channels, from, size, size}, -bound, bound)),
                  net.Constant(random.Array({channels}))});
}

ValueId Channels(Network& net, ValueId x, int64_t start, int64_t count) {
  Dims shape = net.Shape(x);
  shape[1] = count;
  return net.Add(op::Slice{{0, start, 0, 0}, Dims(4, 1), shape}, {x});
}

ValueId GroupNorm(Network& net, ValueId x, int64_t groups) {
  const Dims shape = net.Shape(x);
  const int64_t channels = shape[1].Value();
  const Dims rows = {shape[0], groups, shape[2] * shape[3] * (channels / groups)};
  x = net.Add(op::Normalize{}, {net.Add(op::Reshape{rows}, {x})});
  const ValueId gain = net.Constant(Random().Array({channels, 1, 1}));
  Expr expr;
  const int32_t factor = expr.Input(0, DType::kFloat32);
  const int32_t product = expr.Apply(kMul, factor, expr.Input(1, DType::kFloat32));
  expr.Inline(Silu(), {&product, 1});
  return net.Add(op::Elementwise{expr}, {gain, net.Add(op::Reshape{shape}, {x})});
}

using Fusions = OpenCLTest;

TEST_F(Fusions, NormalizeGroupsInTheLayoutOfConvolutions) {
  // Groups of three channels share their slices, and the pixels make several unequal parts.
  Network net;
  net.Output(Mix(net, GroupNorm(net, Mix(net, net.Input({2, 3, 67, 61}), 6), 2), 4));
  for (const Gpu& gpu : {kNvidia, kNvidiaHalf, kAdreno}) {
    EXPECT_THAT(RunOn(gpu, net, Random().Array({2, 3, 67, 61})),
                ElementsAre(testing::_, "group norm", testing::_));
  }
}

TEST_F(Fusions, NormalizeGroupsOfAnySizeAroundALargeMean) {
  Network net;
  net.Output(GroupNorm(net, net.Input({1, 5, net.NewSymbol(), 50}), 5));
  for (const int64_t height : {1, 90}) {
    const NDArray input = Random().Reals({1, 5, height, 50}, 999, 1001);
    EXPECT_THAT(RunOn(kMali, net, input, {.absolute = 1e-3}), ElementsAre("group norm"));
  }
}

TEST_F(Fusions, SqueezeAndExciteInOneLaunchAndGateInTheNext) {
  for (const int64_t batch : {1, 3}) {
    Network net;
    const ValueId x = Mix(net, net.Input({batch, 3, 19, 21}), 44);
    const ValueId mean = net.Add(op::Reduce{op::ReduceKind::kMean, {2, 3}}, {x});
    const ValueId gate = Mix(net, Mix(net, mean, 11, Silu()), 44, Silu());
    net.Output(Mix(net, net.Apply(kMul, {gate, x}), 10));
    for (const Gpu& gpu : {batch == 1 ? kNvidiaHalf : kNvidia, kAdreno}) {
      const Kernels kernels = RunOn(gpu, net, Random().Array({batch, 3, 19, 21}));
      EXPECT_EQ(kernels.at(1), "excitation");
      EXPECT_EQ(kernels.size(), batch == 1 ? 3 : 4);
    }
  }
}

TEST_F(Fusions, ExciteThroughMatrixProducts) {
  Network net;
  const ValueId mean =
      net.Add(op::Reduce{op::ReduceKind::kMean, {2, 3}}, {net.Input({2, 7, 3, 5})});
  net.Output(net.MatMul(net.MatMul(net.Add(op::Reshape{{2, 7}}, {mean}), 300), 9));
  EXPECT_THAT(RunOn(kMali, net, Random().Array({2, 7, 3, 5})), ElementsAre("excitation"));
}

TEST_F(Fusions, ConcatenateShuffleAndSplitInOneLaunch) {
  Network net;
  const auto shuffle = [&](ValueId a, ValueId b, int64_t groups) {
    const ValueId both = net.Add(op::Concat{1}, {a, b});
    const ValueId runs = net.Add(op::Reshape{{2, groups, 18 / groups, 3, 5}}, {both});
    return net.Add(op::Reshape{net.Shape(both)}, {net.Add(op::Transpose{{0, 2, 1, 3, 4}}, {runs})});
  };
  const ValueId x = net.Input({2, 3, 3, 5});
  const ValueId left = Mix(net, x, 9);
  const ValueId mixed = shuffle(left, Mix(net, x, 9, Silu()), 2);
  const ValueId kept = Channels(net, mixed, 0, 7);
  net.Output(Mix(net, shuffle(kept, Mix(net, Channels(net, mixed, 7, 11), 11), 3), 4));
  for (const Gpu& gpu : {kNvidia, kAdreno}) {
    const Kernels kernels = RunOn(gpu, net, Random().Array({2, 3, 3, 5}));
    EXPECT_EQ(std::ranges::count(kernels, "channel_shuffle"), 2);
    EXPECT_EQ(kernels.size(), 6);
  }
}

TEST_F(Fusions, ShuffleEqualHalvesInTheConvolutionBefore) {
  Network net;
  const ValueId x = net.Input({2, 3, 3, 5});
  const ValueId kept = Mix(net, x, 10);
  const ValueId both = net.Add(op::Concat{1}, {kept, Mix(net, x, 10, Silu())});
  const ValueId runs = net.Add(op::Reshape{{2, 2, 10, 3, 5}}, {both});
  const ValueId mixed =
      net.Add(op::Reshape{net.Shape(both)}, {net.Add(op::Transpose{{0, 2, 1, 3, 4}}, {runs})});
  for (const ValueId half : {Channels(net, mixed, 0, 10), Channels(net, mixed, 10, 10)}) {
    net.Output(Mix(net, half, 4));
  }
  for (const Gpu& gpu : {kNvidia, kNvidiaHalf}) {
    EXPECT_EQ(RunOn(gpu, net, Random().Array({2, 3, 3, 5})).size(), 4);
  }
}

TEST_F(Fusions, NormalizeADepthwiseConvolutionsChannels) {
  for (const int64_t side : {3, 29}) {
    Network net;
    Random random;
    const auto vector = [&] { return net.Constant(random.Array({44})); };
    const ValueId x = Mix(net, net.Input({2, 3, side, side}), 44, {}, 3);
    const ValueId y = net.Add(op::Conv{Square(7, 1, 3), 44},
                              {x, net.Constant(random.Array({44, 1, 7, 7})), vector()});
    net.Output(
        net.Add(op::Normalize{}, {net.Add(op::Transpose{{0, 2, 3, 1}}, {y}), vector(), vector()}));
    EXPECT_THAT(RunOn(kNvidia, net, random.Array({2, 3, side, side})),
                ElementsAre(testing::_, testing::EndsWith("norm")));
  }
}

// As in YOLO: the halves of a convolution's result and what follows from them are concatenated.
TEST_F(Fusions, LeaveOnlyTheConvolutionsOfASplitStage) {
  Network net;
  const ValueId whole = Mix(net, net.Input({2, 3, 5, 7}), 24, Silu());
  const ValueId first = Channels(net, whole, 0, 8);
  const ValueId second = Channels(net, whole, 8, 16);
  const ValueId sum = net.Apply(kAdd, {second, Mix(net, second, 16, Silu(), 3)});
  const ValueId pooled = net.Add(op::Pool{{}, Square(3, 1, 1)}, {sum});
  const ValueId stage = net.Add(op::Concat{1}, {first, second, sum, pooled});
  const ValueId last = Mix(net, stage, 5);
  net.Output(Mix(net, net.Add(op::Concat{1}, {stage, last}), 4));
  const NDArray input = Random().Array({2, 3, 5, 7});
  for (const Gpu& gpu : {kNvidia, kNvidiaHalf}) EXPECT_EQ(RunOn(gpu, net, input).size(), 5);
  RunOn(kAdreno, net, input);
}

TEST_F(Fusions, CopyWhatCannotLieWithinAnotherTensor) {
  using Parts = std::vector<ValueId>;
  const std::function<Parts(Network&, ValueId)> kinds[] = {
      [](Network& net, ValueId x) {
        return Parts{Channels(net, x, 8, 8), Channels(net, x, 0, 8)};
      },
      [](Network& net, ValueId x) {
        return Parts{Channels(net, x, 0, 8), Mix(net, x, 8)};
      },
      [](Network& net, ValueId x) {
        return Parts{Channels(net, x, 0, 5), Channels(net, x, 4, 8)};
      },
      [](Network&, ValueId x) {
        return Parts{x, x};
      },
      [](Network& net, ValueId x) {
        net.Output(net.MatMul(net.Add(op::Transpose{{0, 2, 3, 1}}, {x}), 4));
        return Parts{x, Mix(net, x, 8)};
      },
  };
  for (const auto& parts_of : kinds) {
    Network net;
    const ValueId x = Mix(net, net.Input({2, 3, 5, 7}), 16);
    net.Output(Mix(net, net.Add(op::Concat{1}, parts_of(net, x)), 4));
    EXPECT_THAT(RunOn(kNvidia, net, Random().Array({2, 3, 5, 7})), IsSupersetOf({"concat_pixels"}));
  }
}

TEST_F(Fusions, ViewASliceThatIsOneRunOfBytes) {
  Network net;
  const ValueId x = net.MatMul(net.Input({6, 8}), 4);
  const auto rows = [&](int64_t start) {
    return net.Add(op::Slice{{start, 0}, {1, 1}, {3, 4}}, {x});
  };
  net.Output(net.Apply(kSub, {rows(3), rows(0)}));
  EXPECT_EQ(RunOn(kMali, net, Random().Array({6, 8})).size(), 2);
}

// The scales are powers of two, so that every step is exact.
TEST_F(Fusions, KeepAQuantisedBlockInBytesAndInTwoLaunches) {
  Network net;
  Random random;
  const auto quantize = [](Expr expr, int32_t value) {
    value = expr.Apply(kAdd, expr.Apply(kRound, value), expr.Real(120));
    expr.Cast(expr.Apply(kMin, expr.Apply(kMax, value, expr.Real(0)), expr.Real(255)),
              DType::kUInt8);
    return expr;
  };
  Expr of_sum, of_two;
  const int32_t sum = of_sum.Input(0, DType::kFloat32);
  of_sum = quantize(of_sum, sum);
  const int32_t a = of_two.Cast(of_two.Input(0, DType::kUInt8), DType::kFloat32);
  const int32_t b = of_two.Cast(of_two.Input(1, DType::kUInt8), DType::kFloat32);
  const int32_t difference = of_two.Apply(kSub, a, b);
  const auto convolve = [&](ValueId x, int64_t channels, int64_t groups, DType weights) {
    const int64_t size = groups > 1 ? 3 : 1;
    const Extents shape = {channels, net.Shape(x)[1].Value() / groups, size, size};
    const bool is_signed = weights == DType::kInt8;
    return net.Add(
        op::Conv{Square(size, 1, size / 2), groups, of_sum},
        {x, net.Constant(random.Array(shape, weights)),
         net.Constant(random.Integers({channels}, -9, 9, DType::kFloat32)), kNoValue,
         net.Constant(random.Integers({1}, 110, 130, DType::kUInt8)),
         is_signed ? kNoValue : net.Constant(random.Integers({channels}, 110, 130, weights)),
         net.Constant(Reals({1}, {0x1p-8}))});
  };
  ValueId x =
      convolve(net.Add(op::Elementwise{of_sum}, {net.Input({1, 3, 9, 7})}), 10, 1, DType::kInt8);
  for (const DType weights : {DType::kInt8, DType::kUInt8}) {
    const ValueId wide = convolve(convolve(x, 22, 1, weights), 22, 22, weights);
    x = net.Add(op::Elementwise{quantize(of_two, difference)}, {x, convolve(wide, 10, 1, weights)});
  }
  net.Output(x);
  const NDArray input = random.Reals({1, 3, 9, 7}, -100, 100);
  EXPECT_EQ(RunOn(kNvidia, net, input, kExact).size(), 6);
  EXPECT_EQ(RunOn(kAdreno, net, input, kExact).size(), 8);
}

TEST_F(Fusions, ShareOneProgramAmongQuantisedLayers) {
  const auto programs_for = [](int layers) {
    Network net;
    Random random;
    ValueId x = net.Input({1, 16, 5, 3});
    const auto quantize = [](double factor, double zero) {
      Expr e;
      int32_t value = e.Apply(kMul, e.Input(0, DType::kFloat32), e.Real(factor));
      value = e.Apply(kAdd, e.Apply(kRound, value), e.Real(zero));
      e.Cast(e.Apply(kMin, e.Apply(kMax, value, e.Real(0)), e.Real(255)), DType::kUInt8);
      return e;
    };
    x = net.Add(op::Elementwise{quantize(50, 99)}, {x});
    for (int i = 0; i < layers; ++i) {
      x = net.Add(op::Conv{Square(1), 1, quantize(0.25 + i / 16.0, 100 + i)},
                  {x, net.Constant(random.Array({16, 16, 1, 1}, DType::kInt8)), kNoValue, kNoValue,
                   net.Constant(Integers({1}, {100}, DType::kUInt8)), kNoValue,
                   net.Constant(Reals({1}, {0x1p-8}))});
    }
    net.Output(x);
    const FakeOpenCL fake({.gpu = "Mali"});
    Executor executor = net.Prepare({.device = fake.Device()});
    net.ExpectRight(executor, random.Array({1, 16, 5, 3}), kExact);
    return executor.ProgramsCompiled();
  };
  programs_for(3);
  EXPECT_EQ(programs_for(7), 0);
}

// On Hopper this runs on the tensor cores, in parts of 11 bits.
TEST_F(Fusions, KeepTheDigitsAndInfinitiesOfALargeFloatProduct) {
  const FakeOpenCL fake({.compute_units = 1, .gpu = "NVIDIA"});
  Network net;
  const ValueId weights = net.Constant(Random().Reals({2048, 128}, 0.5, 1));
  net.Output(net.Add(op::MatMul{}, {net.Input({130, 2048}), weights}));
  const NDArray input = Random(1).Reals({130, 2048}, 1e-20, 2e-20);
  Elements<float>(input)[5] = INFINITY;
  Elements<float>(input)[2048] = NAN;
  Executor executor = net.Prepare({.device = fake.Device()});
  net.ExpectRight(executor, input, {.relative = 4e-6});
}

}  // namespace
}  // namespace tensorrt::test
