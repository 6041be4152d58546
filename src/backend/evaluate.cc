#include "backend/evaluate.h"

#include <algorithm>

#include "backend/host_format.h"
#include "backend/packing.h"

namespace tensorrt {
namespace {

class InputPacker final : public WeightPacker {
 public:
  InputPacker(DLDevice device, std::vector<NDArray>& inputs) : device_(device), inputs_(inputs) {}

  void Pack(size_t input, const Packing& packing, FunctionRef<void(void*)> fill) override {
    inputs_[input] = PackOn(device_, packing, fill);
  }

 private:
  DLDevice device_;
  std::vector<NDArray>& inputs_;
};

std::vector<Buffer> BuffersOf(const std::vector<NDArray>& arrays) {
  std::vector<Buffer> buffers(arrays.size());
  std::transform(arrays.begin(), arrays.end(), buffers.begin(), BufferOf);
  return buffers;
}

}  // namespace

std::vector<NDArray> Evaluate(const Call& call, const Backend& backend) {
  const DLDevice device = backend.Device();
  if (const auto* reshape = call.op.As<op::Reshape>()) {
    const NDArray& data = call.inputs[0].constant;
    return {MoveTo(data.CreateView(ToExtents(reshape->shape), data.DType()), device)};
  }

  // Kernels run only in the formats that their backend chose, so the operands are converted here.
  Call placed = call;
  if (placed.outputs.empty()) {
    for (TensorType& type : InferTypes(call)) placed.outputs.push_back({true, std::move(type)});
  }
  const Op* const kNeedsDefaultFormat = nullptr;
  const FormatChoice formats = backend.ChooseFormats(placed, {&kNeedsDefaultFormat, 1});
  for (size_t i = 0; i < placed.inputs.size(); ++i) placed.inputs[i].format = formats.inputs[i];

  std::vector<NDArray> outputs;
  bool has_elements = false;
  for (Operand& output : placed.outputs) {
    output.format = formats.outputs[outputs.size()];
    const TensorType stored = StoredType(output.type, output.format);
    outputs.push_back(NDArray::Empty(ToExtents(stored.shape), ToDLDataType(stored.dtype), device,
                                     NameOf(output.format.scope)));
    has_elements |= outputs.back().ByteSize() > 0;
  }

  if (has_elements) {
    std::vector<NDArray> inputs(placed.inputs.size());
    InputPacker packer(device, inputs);
    const std::unique_ptr<Kernel> kernel = backend.Prepare(placed, packer);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Operand& input = placed.inputs[i];
      if (!input.present || inputs[i].Defined()) continue;
      inputs[i] = MoveTo(ToStoredFormat(input.constant, input.format), device, input.format.scope);
    }
    const std::unique_ptr<Queue> queue = backend.CreateQueue();
    const Call concrete = Concretize(placed, {});
    const std::unique_ptr<Launch> launch = kernel->Specialize(concrete, *queue);
    const NDArray scratch = AllocateBytes(launch->ScratchBytes(), device);
    launch->Run({BuffersOf(inputs), BuffersOf(outputs), BufferOf(scratch)});
    queue->Finish();
  }

  for (size_t i = 0; i < outputs.size(); ++i) {
    const Operand& output = placed.outputs[i];
    if (output.format == Format{}) continue;
    outputs[i] = MoveTo(FromStoredFormat(outputs[i], output.type, output.format), device);
  }
  return outputs;
}

}  // namespace tensorrt
