#include "device/host_array.h"
#include "gpu/opencl/backend.h"
#include "opencl/models.h"
#include "opencl/opencl_fixture.h"
#include "support/arrays.h"
#include "support/backends.h"

namespace tensorrt::test {
namespace {

using ::testing::ElementsAre;

Buffer BufferOf(const NDArray& array) { return {array->data, array->byte_offset}; }

// A backend on a fake device, with a Gather and a copy of four floats each.
class Launcher {
 public:
  explicit Launcher(const FakeDevice& device = {})
      : fake(device),
        backend(opencl::CreateBackend({.device = fake.Device()})),
        queue(backend->CreateQueue()) {
    const Operand floats{true, {DType::kFloat32, {4}}};
    const Operand indices{true, {DType::kInt64, {4}}};
    gather_call_ = {op::Gather{}, {floats, indices}, {floats}};
    const Call copy_call{op::Convert{}, {floats}, {floats}};
    NoPacker packer;
    gather_kernel_ = backend->Prepare(gather_call_, packer);
    copy_kernel_ = backend->Prepare(copy_call, packer);
    SpecializeGather();
    copy_ = copy_kernel_->Specialize(copy_call, *queue);
  }

  void SpecializeGather() { gather_ = gather_kernel_->Specialize(gather_call_, *queue); }

  NDArray Floats(const std::vector<double>& values = {0, 0, 0, 0}) const {
    return Reals({4}, values).CopyTo(fake.Device());
  }
  NDArray Indices(const std::vector<int64_t>& values) const {
    return Integers({4}, values).CopyTo(fake.Device());
  }

  void Gather(const NDArray& from, const NDArray& indices, const NDArray& to) {
    const Buffer inputs[] = {BufferOf(from), BufferOf(indices)};
    const Buffer outputs[] = {BufferOf(to)};
    gather_->Run({inputs, outputs});
  }

  void Copy(const NDArray& from, const NDArray& to) {
    const Buffer inputs[] = {BufferOf(from)};
    const Buffer outputs[] = {BufferOf(to)};
    copy_->Run({inputs, outputs});
  }

  FakeOpenCL fake;
  std::shared_ptr<Backend> backend;
  std::unique_ptr<Queue> queue;

 private:
  Call gather_call_{op::Gather{}};
  std::unique_ptr<Kernel> gather_kernel_, copy_kernel_;
  std::unique_ptr<Launch> gather_, copy_;
};

using Queues = OpenCLTest;

TEST_F(Queues, ReportABadIndexOnceAndByValue) {
  Launcher on;
  const NDArray data = on.Floats({1, 2, 3, 4}), result = on.Floats();
  const NDArray bad = on.Indices({0, -(int64_t{1} << 33), 1, 2}), good = on.Indices({3, -2, 1, 0});
  on.Gather(data, bad, result);
  EXPECT_ERROR(on.queue->Finish(), kInvalidArgument, "-8589934592 is out of range");
  on.Gather(data, good, result);
  on.queue->Finish();
  EXPECT_THAT(ToReals(result), ElementsAre(4, 3, 2, 1));
}

TEST_F(Queues, ReadNothingBackUnlessAKernelCanFault) {
  Launcher on;
  const NDArray data = on.Floats(), result = on.Floats();
  on.fake.ResetCounts();
  on.Copy(data, result);
  on.queue->Finish();
  EXPECT_EQ(on.fake.Calls("clEnqueueReadBuffer"), 0);
  EXPECT_EQ(on.fake.Calls("clFinish"), 1);
}

TEST_F(Queues, SetOnlyTheMemoryHandlesOfARepeatedLaunch) {
  Launcher on;
  const NDArray data = on.Floats(), result = on.Floats();
  on.Copy(data, result);
  on.fake.ResetCounts();
  on.Copy(data, result);
  on.queue->Finish();
  EXPECT_EQ(on.fake.Calls("clSetKernelArg"), 2);
}

TEST_F(Queues, ReuseKernelObjects) {
  Launcher on;
  on.SpecializeGather();
  on.fake.ResetCounts();
  for (int i = 0; i < 10; ++i) on.SpecializeGather();
  EXPECT_EQ(on.fake.Calls("clCreateKernel"), 0);
}

TEST_F(Queues, TimeLaunchesInOrderWithTheRest) {
  Launcher on;
  const NDArray a = on.Floats({1, 2, 3, 4}), b = on.Floats(), c = on.Floats(), d = on.Floats();
  on.Copy(a, b);
  EXPECT_GT(on.queue->Time([&] { on.Copy(b, c); }), 0);
  on.Copy(c, d);
  on.queue->Finish();
  EXPECT_THAT(ToReals(d), ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(on.queue->Time([] {}), 0);
}

void CheckReplay(const FakeDevice& device) {
  Launcher on(device);
  const NDArray a = on.Floats({1, 2, 3, 4}), b = on.Floats(), c = on.Floats();
  const NDArray indices = on.Indices({1, 2, 3, 0});
  const std::unique_ptr<Recording> rotate = on.queue->Record([&] {
    on.Gather(a, indices, b);
    on.Copy(b, c);
    on.Copy(c, a);
  });
  on.queue->Finish();
  EXPECT_THAT(ToReals(b), ElementsAre(0, 0, 0, 0));

  // Other launches of the same kernels leave the recording as it is.
  const NDArray other = on.Floats();
  on.Copy(b, other);
  on.fake.ResetCounts();
  for (int i = 0; i < 103; ++i) rotate->Replay();
  on.queue->Finish();
  EXPECT_EQ(on.fake.Calls("clSetKernelArg"), 0);
  EXPECT_EQ(on.fake.Calls("clEnqueueNDRangeKernel"), device.command_buffers ? 0 : 3 * 103);
  EXPECT_THAT(ToReals(a), ElementsAre(4, 1, 2, 3));

  indices.CopyFrom(Integers({4}, {0, 1, 2, 4}));
  rotate->Replay();
  EXPECT_ERROR(on.queue->Finish(), kInvalidArgument, "4 is out of range");
}

TEST_F(Queues, ReplayWhatTheyRecordedAsACommandBuffer) {
  if (!opencl::Device::Get(0).Info().HasExtension("cl_khr_command_buffer")) {
    GTEST_SKIP() << "the driver has no command buffers";
  }
  CheckReplay({});
  CheckReplay({.refuses_simultaneous_use = true});
}

TEST_F(Queues, ReplayWhatTheyRecordedLaunchByLaunch) { CheckReplay({.command_buffers = false}); }

TEST_F(Queues, ServeARepeatedRunWithoutSettingAnArgument) {
  FakeOpenCL fake({.command_buffers = false});
  const Model model = AddOne({32});
  Executor executor(model, {.device = fake.Device()});
  fake.ResetCounts();
  EXPECT_TRUE(RunsCorrectly(executor, model, {32}));
  EXPECT_EQ(fake.Calls("clCreateKernel"), 0);
  fake.ResetCounts();
  executor.Run();
  EXPECT_EQ(fake.Calls("clSetKernelArg"), 0);
  EXPECT_EQ(fake.Calls("clEnqueueNDRangeKernel"), 1);
}

}  // namespace
}  // namespace tensorrt::test
