#include "onnx/custom_operator.h"

#include <algorithm>

#include "backend/custom_kernel.h"
#include "base/error.h"
#include "device/dltensor.h"
#include "device/host_array.h"
#include "onnx/op_context.h"

namespace tensorrt::onnx {
namespace {

PackedValue ValueOf(const Attribute& attribute, OpContext& context) {
  const AttributeProto& value = *attribute.value;
  switch (value.type) {
    case AttributeType::kInt:
      return value.integer;
    case AttributeType::kFloat:
      return double{value.real};
    case AttributeType::kString:
      return value.bytes;
    case AttributeType::kInts:
      return HostArrayOfIntegers({std::ssize(value.integers)}, DType::kInt64, value.integers);
    case AttributeType::kFloats:
      return context.make.Reals(value.reals)->data;
    case AttributeType::kTensor:
      return context.Constant(attribute.name)->data;
    default:
      Unsupported("the type of the attribute " + Quoted(attribute.name));
  }
}

std::vector<PackedValue> AttributesOf(const CustomKernel& kernel, OpContext& context) {
  std::vector<PackedValue> values(kernel.attributes.size());
  for (const Attribute& attribute : context.attributes) {
    const auto place =
        std::find(kernel.attributes.begin(), kernel.attributes.end(), attribute.name);
    if (place == kernel.attributes.end()) {
      Fail(ErrorCode::kUnsupported, "the attribute {} is not among CustomKernel::attributes",
           Quoted(attribute.name));
    }
    values[place - kernel.attributes.begin()] = ValueOf(attribute, context);
  }
  return values;
}

std::vector<TensorInfo> Describe(const Tensors& inputs) {
  std::vector<TensorInfo> infos(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) continue;
    infos[i].dtype = ToDLDataType(inputs[i].Type());
    for (const Dim& dim : inputs[i].Shape()) {
      infos[i].shape.push_back(dim.IsStatic() ? dim.Value() : -1);
      infos[i].dim_names.push_back(dim.IsStatic() ? "" : dim.ToString());
    }
  }
  return infos;
}

// Asks the app in each run. It maps the inputs' extents, end to end, to those of the outputs.
struct ShapeFunction {
  CustomKernel kernel;
  std::vector<TensorInfo> inputs;
  std::vector<PackedValue> attributes;

  PackedValue operator()(PackedArgs args) const {
    const auto* extent = static_cast<const int64_t*>(args[0].AsTensor().data);
    std::vector<TensorInfo> actual = inputs;
    for (TensorInfo& input : actual) {
      for (int64_t& own : input.shape) own = *extent++;
      for (std::string& name : input.dim_names) name.clear();
    }
    Extents extents;
    for (const TensorInfo& output : AskForOutputs(kernel, actual, attributes)) {
      for (const int64_t own : output.shape) extents.push_back(own);
    }
    const DLTensor& result = args[1].AsTensor();
    if (std::ssize(extents) != result.shape[0]) {
      Fail(ErrorCode::kInvalidArgument, "the ranks of a custom operator's outputs cannot change");
    }
    std::copy(extents.begin(), extents.end(), static_cast<int64_t*>(result.data));
    return {};
  }
};

class Lowering {
 public:
  Lowering(const std::string& name, const CustomKernel& kernel, OpContext& context)
      : name_(name), make_(context.make), function_{kernel, {}, AttributesOf(kernel, context)} {
    for (size_t i = 0; i < context.inputs.size(); ++i) inputs_.push_back(context.Optional(i));
    while (!inputs_.empty() && !inputs_.back()) inputs_.pop_back();
    function_.inputs = Describe(inputs_);
    for (const Tensor input : inputs_) {
      if (input) input_extents_ = Join(std::move(input_extents_), input.Shape());
    }
  }

  Tensors Lower() {
    const auto outputs = AskForOutputs(function_.kernel, function_.inputs, function_.attributes);
    if (outputs.empty()) Fail(ErrorCode::kInvalidArgument, "its function states no outputs");
    for (const TensorInfo& output : outputs) output_axes_ += std::ssize(output.shape);

    std::vector<TensorType> types;
    size_t position = 0;
    for (const TensorInfo& output : outputs) {
      make_.CheckRank(output.shape.size());
      Dims shape;
      for (size_t axis = 0; axis < output.shape.size(); ++axis) {
        shape.push_back(ExtentOf(output, axis, position++));
      }
      types.push_back({ToDType(output.dtype), std::move(shape)});
    }
    return Emit({name_, MakeCustomKernel(name_, function_.kernel, function_.attributes), types},
                inputs_);
  }

 private:
  Tensors Emit(op::External call, const Tensors& inputs) {
    Tensors outputs;
    for (TensorType& type : InferTypes({call})) outputs.push_back(make_.Declare(std::move(type)));
    make_.EmitStated(std::move(call), inputs, outputs);
    return outputs;
  }

  // `position` counts the axes of all outputs.
  Dim ExtentOf(const TensorInfo& output, size_t axis, size_t position) {
    // A 0 may be what the app's arithmetic made of a -1.
    const bool is_static = IsStatic(input_extents_);
    if (output.shape[axis] >= (is_static ? 0 : 1)) return output.shape[axis];
    if (is_static) {
      Fail(ErrorCode::kUnsupported,
           "its function leaves an extent open, though all shapes are known");
    }
    // A copy of an input's entry keeps its name even where the app has gone on to scale the -1.
    if (output.shape[axis] == -1 && axis < output.dim_names.size()) {
      for (const Dim& dim : input_extents_) {
        if (!dim.IsStatic() && dim.ToString() == output.dim_names[axis]) return dim;
      }
    }
    if (asked_extents_.empty()) {
      const std::string name = name_ + " (shapes)";
      const op::External ask{name,
                             MakeCustomKernel(name, {.cpu = PackedFunc(function_)}),
                             {{DType::kInt64, {output_axes_}}}};
      asked_extents_ = make_.Bind(Emit(ask, {make_.Integers(input_extents_)})[0]);
    }
    return make_.Settle({asked_extents_[position]})[0];
  }

  const std::string& name_;
  Emitter& make_;
  ShapeFunction function_;
  Tensors inputs_;
  Dims input_extents_;
  int64_t output_axes_ = 0;
  Dims asked_extents_;
};

}  // namespace

const CustomKernels::value_type* FindCustomOperator(const CustomKernels& kernels,
                                                    const NodeProto& node) {
  if (kernels.empty()) return nullptr;
  const auto found = kernels.find(
      fmt::format("{}{}{}", node.domain, node.domain.empty() ? "" : ".", node.op_type));
  return found != kernels.end() ? &*found : nullptr;
}

void LowerCustomOperator(const std::string& name, const CustomKernel& kernel, OpContext& context) {
  if (!kernel.outputs) {
    Fail(ErrorCode::kInvalidArgument, "a custom operator needs CustomKernel::outputs");
  }
  context.SetOutputs(Lowering(name, kernel, context).Lower());
}

}  // namespace tensorrt::onnx
