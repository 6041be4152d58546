// An app with a context, queues, memory and events of its own.

#include "opencl/models.h"
#include "opencl/opencl_fixture.h"

namespace tensorrt::test {
namespace {

using opencl::EventHandle;
using opencl::MemHandle;
using opencl::QueueHandle;

class Interop : public OpenCLTest {
 protected:
  void SetUp() override {
    OpenCLTest::SetUp();
    if (IsSkipped()) return;
    id_ = opencl::Device::Get(0).Id();
    static cl_context context = clCreateContext(nullptr, 1, &id_, nullptr, nullptr, nullptr);
    context_ = context;
    queue_ = NewQueue();
    device_ = opencl::Adopt(queue_.get());
  }

  QueueHandle NewQueue(cl_command_queue_properties properties = 0) const {
    return QueueHandle(clCreateCommandQueue(context_, id_, properties, nullptr));
  }

  MemHandle NewBuffer(std::vector<float> values) const {
    return MemHandle(clCreateBuffer(context_, CL_MEM_COPY_HOST_PTR, values.size() * sizeof(float),
                                    values.data(), nullptr));
  }

  MemHandle NewImage(size_t width, size_t height, cl_channel_type type, void* texels) const {
    const cl_image_format format{CL_RGBA, type};
    const cl_image_desc description{CL_MEM_OBJECT_IMAGE2D, width, height};
    return MemHandle(
        clCreateImage(context_, CL_MEM_COPY_HOST_PTR, &format, &description, texels, nullptr));
  }

  cl_device_id id_ = nullptr;
  cl_context context_ = nullptr;
  QueueHandle queue_;
  DLDevice device_{};
};

TEST_F(Interop, AdoptsEachQueueOnceAndOnlyInOrder) {
  EXPECT_EQ(opencl::Adopt(queue_.get()).device_id, device_.device_id);
  EXPECT_NE(opencl::Adopt(NewQueue().get()).device_id, device_.device_id);
  EXPECT_ERROR(opencl::Adopt(nullptr), kInvalidArgument, "null");
  if (const QueueHandle unordered = NewQueue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)) {
    EXPECT_ERROR(opencl::Adopt(unordered.get()), kUnsupported, "in-order");
  }
}

TEST_F(Interop, RunsOnTheAppsBuffersInOrderWithItsKernels) {
  const AddKernel add(device_);
  for (const ExecutorKind kind : {ExecutorKind::kGraph, ExecutorKind::kVirtualMachine}) {
    // The arrays hold the only references to these buffers.
    const NDArray frames = opencl::WrapBuffer(NewBuffer(Ramp(32)).get(), device_, {32}, kFloat);
    const NDArray output = opencl::WrapBuffer(NewBuffer(Ramp(16)).get(), device_, {16}, kFloat);
    Executor executor(AddOne({16}), {.device = device_, .kind = kind, .strict = true});
    executor.SetInputZeroCopy(0, frames.CreateView({16}, kFloat, 64));
    executor.SetOutputZeroCopy(0, output);

    Gate gate(device_, queue_.get());
    add.Enqueue(frames, queue_.get());
    const Completion run = executor.RunAsync();
    EXPECT_FALSE(run.IsDone());
    gate.Open();
    run.Wait();
    EXPECT_EQ(Read(output), Ramp(16, 18));
  }
}

TEST_F(Interop, EventsOrderARunWithTheAppsOtherQueue) {
  const QueueHandle camera = NewQueue();
  const AddKernel add(device_);
  for (const ExecutorKind kind : {ExecutorKind::kGraph, ExecutorKind::kVirtualMachine}) {
    const NDArray input = opencl::WrapBuffer(NewBuffer(Ramp(16)).get(), device_, {16}, kFloat);
    const NDArray output = NDArray::Empty({16}, kFloat, device_);
    Executor executor(AddOne({16}), {.device = device_, .kind = kind});
    executor.SetInputZeroCopy(0, input);
    executor.SetOutputZeroCopy(0, output);

    Gate gate(device_, camera.get());
    add.Enqueue(input, camera.get());
    cl_event captured = nullptr;
    clEnqueueMarkerWithWaitList(camera.get(), 0, nullptr, &captured);
    clFlush(camera.get());
    opencl::WaitForEvent(device_, EventHandle(captured).get());

    const Completion run = executor.RunAsync();
    const EventHandle inferred(opencl::RecordEvent(device_));
    cl_event waits[] = {inferred.get()};
    clEnqueueBarrierWithWaitList(camera.get(), 1, waits, nullptr);
    add.Enqueue(output, camera.get());
    EXPECT_FALSE(opencl::HasEnded(inferred.get()));

    gate.Open();
    clFinish(camera.get());
    run.Wait();
    EXPECT_EQ(Read(output), Ramp(16, 3));
  }
}

// The first output is x + 1, and the second is that reversed.
Model WithOutputThatIsRead(int64_t length) {
  Graph graph;
  const ValueId x = AddInput(graph, {length});
  GraphBuilder builder(graph);
  const ValueId sum = builder.Apply(ScalarOp::kAdd, {x, builder.Constant(Reals({}, {1}))});
  builder.Output("sum", sum);
  builder.Output("reversed", builder.Add(op::Slice{{length - 1}, {-1}, {length}}, {sum}));
  return ModelAccess::FromGraph(std::move(graph));
}

TEST_F(Interop, SubBuffersOverlapLikeViews) {
  constexpr int kLength = 2048;
  const MemHandle whole = NewBuffer(Ramp(4 * kLength));
  const auto part = [&](size_t first) {
    const cl_buffer_region region{first * sizeof(float), kLength * sizeof(float)};
    const MemHandle sub(
        clCreateSubBuffer(whole.get(), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr));
    return opencl::WrapBuffer(sub.get(), device_, {kLength}, kFloat);
  };
  Executor executor(WithOutputThatIsRead(kLength), {.device = device_});
  executor.SetInputZeroCopy(0, part(0));
  executor.SetOutputZeroCopy(0, part(kLength / 2));
  executor.SetOutputZeroCopy(1, part(kLength));
  EXPECT_ERROR(executor.Run(), kInvalidArgument, "overlap");
  executor.SetOutputZeroCopy(1, opencl::WrapBuffer(whole.get(), device_, {kLength}, kFloat));
  EXPECT_ERROR(executor.Run(), kInvalidArgument, "overlap");
  executor.SetOutputZeroCopy(1, part(3 * kLength));
  executor.Run();
  EXPECT_EQ(Read(executor.GetOutput(0)), Ramp(kLength, 1));
}

TEST_F(Interop, NoKernelTouchesAWriteOnlyOutput) {
  const MemHandle buffer(clCreateBuffer(context_, CL_MEM_WRITE_ONLY, 16, nullptr, nullptr));
  Executor executor(WithOutputThatIsRead(4), {.device = device_});
  executor.SetOutputZeroCopy(0, opencl::WrapBuffer(buffer.get(), device_, {4}, kFloat));
  executor.SetInput(0, Reals({4}, {1, 2, 3, 4}));
  const uint64_t before = executor.Memory().io_bytes;
  executor.Run();
  EXPECT_EQ(executor.Memory().io_bytes - before, 2 * 16U) << "both outputs have a buffer of ours";
  EXPECT_TRUE(Matches(executor.GetOutput(0), Reals({4}, {2, 3, 4, 5})));
  EXPECT_TRUE(Matches(executor.GetOutput(1), Reals({4}, {5, 4, 3, 2})));
}

TEST_F(Interop, AnAppsKernelTakesAHostVisibleArrayThroughAScopedAcquire) {
  REQUIRE_NATIVE_POINTERS();
  const NDArray array = Write(NDArray::Empty({16}, kFloat, device_), Ramp(16));
  const auto* pointer = static_cast<const float*>(array.GetNativePtr());
  Executor executor(AddOne({16}), {.device = device_});
  executor.SetInputZeroCopy(0, array);
  {
    const opencl::ScopedAcquire acquire(array);
    EXPECT_EQ(acquire.Memory(), array->data);
    AddKernel(device_).Enqueue(array, queue_.get());
    executor.Run();
  }
  DeviceAPI::Get(device_)->StreamSync(device_);
  EXPECT_EQ(std::vector(pointer, pointer + 16), Ramp(16, 1));
  EXPECT_EQ(Read(executor.GetOutput(0)), Ramp(16, 2));
}

TEST_F(Interop, WrapsImages) {
  std::vector<float> texels = Ramp(2 * 3 * 4);
  const NDArray image =
      opencl::WrapImage(NewImage(3, 2, CL_FLOAT, texels.data()).get(), device_, {2, 3, 4});
  EXPECT_EQ(image.Scope(), "global.texture");
  EXPECT_EQ(Read(image.CreateView({12}, kFloat, 48)), Ramp(12, 12));
  Executor executor(AddOne({2, 3, 4}), {.device = device_});
  EXPECT_EQ(Read(RunOnce(executor, image)), Ramp(24, 1));

  std::vector<uint8_t> pixels = {1, 2, 3, 4, 5, 6, 7, 255};
  const NDArray frame =
      opencl::WrapImage(NewImage(2, 1, CL_UNORM_INT8, pixels.data()).get(), device_, {1, 1, 2, 4});
  EXPECT_TRUE(Matches(frame.CopyTo(device_, "texture"),
                      Integers({1, 1, 2, 4}, {pixels.begin(), pixels.end()}, DType::kUInt8)));
}

TEST_F(Interop, RefusesMemoryThatDoesNotFit) {
  std::vector<float> texels = Ramp(24);
  const MemHandle image = NewImage(3, 2, CL_FLOAT, texels.data());
  const MemHandle buffer = NewBuffer(Ramp(16));
  EXPECT_ERROR(opencl::WrapImage(image.get(), device_, {3, 2, 4}), kInvalidArgument, "has 3x2");
  EXPECT_ERROR(opencl::WrapImage(buffer.get(), device_, {1, 4, 4}), kInvalidArgument, "WrapBuffer");
  EXPECT_ERROR(opencl::WrapBuffer(image.get(), device_, {24}, kFloat), kInvalidArgument,
               "WrapImage");
  EXPECT_ERROR(opencl::WrapBuffer(buffer.get(), device_, {16}, kFloat, 4), kInvalidArgument,
               "does not fit");
  EXPECT_ERROR(opencl::WrapBuffer(buffer.get(), kOpenCL, {16}, kFloat), kInvalidArgument,
               "another context");
  EXPECT_ERROR(opencl::WrapBuffer(buffer.get(), kCpu, {16}, kFloat), kInvalidArgument,
               "not an OpenCL device");
  EXPECT_ERROR(opencl::WrapBuffer(buffer.get(), device_, {16}, kFloat).GetNativePtr(), kUnsupported,
               "wrapped cl_mem");

  int64_t too_many = 17;
  Executor executor(AddOne({too_many}), {.device = device_});
  executor.SetInputZeroCopy(0, NDArray::Wrap({buffer.get(), device_, 1, kFloat, &too_many}));
  EXPECT_ERROR(executor.Run(), kInvalidArgument, "does not fit");
}

TEST_F(Interop, RefusesMemoryThatKernelsMayNotUseSo) {
  alignas(16) static float host[8];
  Executor executor(AddOne({4}), {.device = device_});
  const auto run = [&](cl_mem_flags input, cl_mem_flags output, float* input_on_host = nullptr) {
    const auto wrap = [&](cl_mem_flags flags, float* pointer) {
      const MemHandle buffer(clCreateBuffer(context_, flags, 4 * sizeof(float), pointer, nullptr));
      return opencl::WrapBuffer(buffer.get(), device_, {4}, kFloat);
    };
    const NDArray x = wrap(input, input_on_host);
    x.CopyFrom(Reals({4}, {1, 2, 3, 4}));
    executor.SetInputZeroCopy(0, x);
    executor.SetOutputZeroCopy(0, wrap(output, nullptr));
    executor.Run();
    EXPECT_TRUE(Matches(executor.GetOutput(0), Reals({4}, {2, 3, 4, 5})));
  };
  EXPECT_ERROR(run(CL_MEM_READ_ONLY, CL_MEM_READ_ONLY), kInvalidArgument, "cannot write");
  EXPECT_ERROR(run(CL_MEM_WRITE_ONLY, CL_MEM_WRITE_ONLY), kInvalidArgument, "cannot read");
  run(CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY);
  run(CL_MEM_USE_HOST_PTR, CL_MEM_READ_WRITE, host);
  if (opencl::Device::Get(0).Info().unified_memory) {
    EXPECT_ERROR(run(CL_MEM_USE_HOST_PTR, CL_MEM_READ_WRITE, host + 1), kInvalidArgument,
                 "aligned to 16 bytes");
  }
}

}  // namespace
}  // namespace tensorrt::test
