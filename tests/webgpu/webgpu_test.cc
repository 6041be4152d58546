// What is particular to WebGPU: its words, its bindings and its failures.

#include <gmock/gmock.h>
#include <tensorrt/tensorrt.h>

#include <numeric>

#include "gpu/webgpu/device.h"
#include "support/arrays.h"
#include "support/compare.h"
#include "support/errors.h"
#include "support/onnx_writer.h"
#include "support/webgpu_devices.h"

namespace tensorrt::test {
namespace {

constexpr DLDataType kByte{kDLUInt, 8, 1};
constexpr DLDataType kFloat{kDLFloat, 32, 1};
constexpr DLDevice kCpu{kDLCPU, 0};
constexpr int64_t kSmallBinding = 4096;

class WebGpu : public ::testing::Test {
 protected:
  void SetUp() override {
    if (const std::string why = WhyWebGPUIsMissing(); !why.empty()) GTEST_SKIP() << why;
  }

  /// Eight bindings of 4 KiB.
  static DLDevice SmallDevice() {
    static const DLDevice device =
        OpenWebGpuDevice({.only_defaults = true, .binding_bytes = kSmallBinding});
    return device;
  }
};

Model Load(const OnnxGraph& graph) {
  const std::string bytes = graph.Model();
  return Model::Load(bytes.data(), bytes.size());
}

NDArray RunOn(const Model& model, const ExecutorOptions& options,
              const std::vector<NDArray>& inputs) {
  Executor executor(model, options);
  for (int i = 0; i < std::ssize(inputs); ++i) executor.SetInput(i, inputs[i]);
  executor.Run();
  return executor.GetOutput(0).CopyTo(kCpu);
}

std::vector<uint8_t> BytesOf(const NDArray& array) {
  std::vector<uint8_t> bytes(array.ByteSize());
  array.CopyToBytes(bytes.data(), bytes.size());
  return bytes;
}

TEST_F(WebGpu, CopiesAnyBytesAcrossWordsAndPages) {
  constexpr int64_t kSize = 3 * kSmallBinding + 3;
  Random random;
  const NDArray first = random.Array({kSize}, DType::kUInt8);
  const NDArray second = random.Array({kSize}, DType::kUInt8);
  const NDArray hosts[] = {first.CopyTo(kCpu), second.CopyTo(kCpu)};
  const NDArray devices[] = {first.CopyTo(SmallDevice()), second.CopyTo(SmallDevice())};
  for (int round = 0; round < 120; ++round) {
    const int64_t count = round % 3 == 0 ? random.Integer(1, 9) : random.Integer(1, kSize);
    const int64_t from = random.Integer(0, kSize - count);
    const int64_t to = round % 5 == 0 ? kSize - count : random.Integer(0, kSize - count);
    const auto part = [&](const NDArray& array, int64_t start) {
      return array.CreateView({count}, kByte, start);
    };
    const NDArray source = part(hosts[round % 2], from).CopyTo(kCpu);
    ASSERT_EQ(BytesOf(part(devices[round % 2], from)), BytesOf(source)) << "round " << round;
    (round % 4 < 2 ? part(devices[round % 2], from) : source).CopyTo(part(devices[0], to));
    source.CopyTo(part(hosts[0], to));
    ASSERT_EQ(BytesOf(devices[0]), BytesOf(hosts[0])) << "round " << round;
  }
}

TEST_F(WebGpu, ATableOfFourBindingsIsLookedUpAndMultiplied) {
  const Model model = Load(OnnxGraph()
                               .Input("ids", {"n"}, DType::kInt64)
                               .Initializer("table", Random().Array({250, 16}))
                               .Node("Gather", {"table", "ids"}, {"rows"})
                               .Node("Gemm", {"rows", "table"}, {"y"}, {{"transB", 1}})
                               .Output("y"));
  const NDArray ids = Integers({6}, {0, 63, 64, 128, -1, 200});
  EXPECT_TRUE(Matches(RunOn(model, {.device = SmallDevice(), .strict = true}, {ids}),
                      RunOn(model, {}, {ids}), kFloatSum));
}

TEST_F(WebGpu, BoundViewsMayStraddlePagesAndShareABuffer) {
  const Model model = Load(OnnxGraph().Input("x", {900}).Node("Neg", {"x"}, {"y"}).Output("y"));
  const NDArray x = Random().Array({900});
  for (const ExecutorKind kind : {ExecutorKind::kGraph, ExecutorKind::kVirtualMachine}) {
    const NDArray both = NDArray::Empty({3000}, kFloat, SmallDevice());
    const NDArray input = both.CreateView({900}, kFloat, 1024);
    const NDArray output = both.CreateView({900}, kFloat, 5120);
    Executor executor(model, {.device = SmallDevice(), .kind = kind});
    executor.SetInputZeroCopy(0, input);
    executor.SetOutputZeroCopy(0, output);
    for (int run = 0; run < 3; ++run) {
      const NDArray fresh = Random(run).Array({900});
      input.CopyFrom(fresh);
      executor.Run();
      EXPECT_TRUE(Matches(output.CopyTo(kCpu), RunOn(model, {}, {fresh}), kExact));
    }
  }
}

TEST_F(WebGpu, ANodeWithTooManyBindingsIsLeftToTheCpuAndReported) {
  const Model model = Load(OnnxGraph().Input("x", {6000}).Node("Neg", {"x"}, {"y"}).Output("y"));
  const NDArray x = Random().Array({6000});
  EXPECT_TRUE(Matches(RunOn(model, {.device = SmallDevice()}, {x}), RunOn(model, {}, {x}), kExact));
  EXPECT_THAT(Executor(model, {.device = SmallDevice()}).Placement(),
              ::testing::Contains(
                  ::testing::Field(&NodePlacement::fallback, ::testing::HasSubstr("13 bindings"))));
}

TEST_F(WebGpu, AnIndexBeyond32BitsIsAnError) {
  const Model model = Load(OnnxGraph()
                               .Input("ids", {1}, DType::kInt64)
                               .Initializer("table", Reals({3}, {10, 20, 30}))
                               .Node("Gather", {"table", "ids"}, {"y"})
                               .Output("y"));
  Executor executor(model, {.device = {kDLWebGPU, 0}, .strict = true});
  executor.SetInput(0, Integers({1}, {(int64_t{1} << 32) + 1}));
  EXPECT_ERROR(executor.Run(), kInvalidArgument, "index 4294967297");
  executor.SetInput(0, Integers({1}, {1}));
  executor.Run();
  EXPECT_TRUE(Matches(executor.GetOutput(0).CopyTo(kCpu), Reals({1}, {20}), kExact));
}

TEST_F(WebGpu, AGridMayHaveMoreWorkGroupsThanOneDimension) {
  constexpr int64_t kCount = int64_t{65536} * 64 * 4 + 5;
  const Model model = Load(
      OnnxGraph().Input("x", {kCount}, DType::kUInt8).Node("BitwiseNot", {"x"}, {"y"}).Output("y"));
  const NDArray x = NDArray::Empty({kCount}, kByte);
  std::iota(static_cast<uint8_t*>(x->data), static_cast<uint8_t*>(x->data) + kCount, uint8_t{0});
  EXPECT_TRUE(BytesOf(RunOn(model, {.device = {kDLWebGPU, 0}}, {x})) ==
              BytesOf(RunOn(model, {}, {x})));
}

TEST_F(WebGpu, ARefusedCallIsAnErrorAndTheDeviceGoesOn) {
  const DLDevice device =
      OpenWebGpuDevice({.only_defaults = true, .binding_bytes = int64_t{1} << 30});
  EXPECT_ERROR(NDArray::Empty({int64_t{1} << 30}, kByte, device), kDevice, "refused a buffer");
  EXPECT_ERROR(NDArray::Empty({int64_t{1} << 40}, kByte, device), kLimitExceeded, "one allocation");
  EXPECT_ERROR(webgpu::Device::Get(device.device_id).Gpu().CreatePipeline("broken", "fn (", ""),
               kDevice, "the kernel broken");
  const NDArray bytes = Random().Array({5}, DType::kUInt8);
  EXPECT_EQ(BytesOf(bytes.CopyTo(device)), BytesOf(bytes));
}

TEST_F(WebGpu, ALostDeviceFailsEveryCall) {
  const DLDevice device = OpenWebGpuDevice({});
  Executor executor(Load(OnnxGraph().Input("x", {4}).Node("Neg", {"x"}, {"y"}).Output("y")),
                    {.device = device});
  executor.SetInput(0, Random().Array({4}));
  executor.Run();
  const NDArray result = executor.GetOutput(0);
  LoseWebGpuDevice(device);
  EXPECT_ERROR(executor.Run(), kDevice, "lost");
  EXPECT_ERROR(BytesOf(result), kDevice, "lost");
  EXPECT_ERROR(executor.SetInput(0, Random().Array({4})), kDevice, "lost");
  EXPECT_ERROR(NDArray::Empty({1000}, kByte, device), kDevice, "lost");
}

TEST_F(WebGpu, ExecutorsShareTheDevicesPipelines) {
  const Model model = Load(OnnxGraph().Input("x", {4}).Node("Exp", {"x"}, {"y"}).Output("y"));
  const DLDevice device = OpenWebGpuDevice({});
  EXPECT_EQ(Executor(model, {.device = device}).ProgramsCompiled(), 1);
  EXPECT_EQ(Executor(model, {.device = device}).ProgramsCompiled(), 0);
}

}  // namespace
}  // namespace tensorrt::test
