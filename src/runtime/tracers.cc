#include "runtime/tracers.h"

#include "backend/packing.h"
#include "base/error.h"

namespace tensorrt {
namespace {

class NoPacking final : public WeightPacker {
 public:
  void Pack(size_t, const Packing&, FunctionRef<void(void*)>) override {
    Fail(ErrorCode::kInternal, "a conversion has no weights to pack");
  }
};

// The backend's own Convert knows how the tensor lies, even in a texture that is larger than it.
NDArray ReadBack(const Operand& operand, Buffer buffer, const Backend& backend, Queue& queue) {
  const NDArray plain =
      NDArray::Empty(operand.Shape(), ToDLDataType(operand.type.dtype), backend.Device());
  if (plain.ByteSize() > 0) {
    const Call convert{op::Convert{}, {operand}, {{true, operand.type}}};
    NoPacking packer;
    const std::unique_ptr<Kernel> kernel = backend.Prepare(convert, packer);
    const std::unique_ptr<Launch> launch = kernel->Specialize(convert, queue);
    const NDArray scratch = AllocateBytes(launch->ScratchBytes(), backend.Device());
    const Buffer output = BufferOf(plain);
    launch->Run({{&buffer, 1}, {&output, 1}, BufferOf(scratch)});
    queue.Finish();
  }
  return IsHost(plain.Device()) ? plain : plain.CopyTo(kHost);
}

}  // namespace

void ProfilingTracer::Run(const Node& node, const Call&, Launch& launch, const Arguments& arguments,
                          Queue& queue) {
  Add(node.name, launch.Name(), queue.Time([&] { launch.Run(arguments); }));
}

void ProfilingTracer::RunPacked(const std::string& name, FunctionRef<void()> kernel,
                                std::span<const DLTensor>, Queue& queue) {
  Add(name, name, queue.Time(kernel));
}

void ProfilingTracer::Add(const std::string& node, std::string kernel, double duration_us) {
  const double start = timings.empty() ? 0 : timings.back().start_us + timings.back().duration_us;
  timings.push_back({node, std::move(kernel), start, duration_us});
}

void ObservingTracer::RunPacked(const std::string& name, FunctionRef<void()> kernel,
                                std::span<const DLTensor> outputs, Queue& queue) {
  kernel();
  queue.Finish();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const DLTensor& output = outputs[i];
    const NDArray copy = NDArray::Empty({output.shape, output.shape + output.ndim}, output.dtype);
    copy.CopyFrom(output);
    observer_(name, fmt::format("{}:{}", name, i), copy);
  }
}

void ObservingTracer::Run(const Node& node, const Call& call, Launch& launch,
                          const Arguments& arguments, Queue& queue) {
  launch.Run(arguments);
  if (node.op.Is<op::Convert>()) return;
  const Backend& backend = IsHost(node.device) ? program_.Host() : program_.Target();
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const Value& value = program_.GetGraph()[node.outputs[i]];
    // A part that lies between the channels of a Concat's result is seen with that result.
    if (call.outputs[i].format.block != value.format.block) continue;
    observer_(node.name, value.name,
              ReadBack(call.outputs[i], arguments.outputs[i], backend, queue));
  }
}

}  // namespace tensorrt
