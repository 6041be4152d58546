#include "backend/custom_kernel.h"

#include <tensorrt/data_type.h>

#include "base/error.h"
#include "device/dltensor.h"

namespace tensorrt {
namespace {

struct AppFunction {
  std::string name;
  CustomKernel kernel;
  std::vector<PackedValue> attributes;
};

PackedFunc BodyFor(const CustomKernel& kernel, DLDeviceType type) {
  return type == kDLCPU ? kernel.cpu : type == kDLOpenCL ? kernel.opencl : PackedFunc();
}

void CallApp(FunctionRef<void()> call) {
  try {
    call();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    Fail(ErrorCode::kInvalidArgument, "the app's function failed: {}", error.what());
  }
}

// A kernel that expected other shapes would write outside its outputs.
void CheckOutputs(const AppFunction& function, const Call& call) {
  std::vector<TensorInfo> inputs(call.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!call.Has(i)) continue;
    inputs[i].dtype = ToDLDataType(call.inputs[i].type.dtype);
    inputs[i].shape = call.inputs[i].Shape();
    inputs[i].dim_names.resize(inputs[i].shape.size());
  }
  const auto outputs = AskForOutputs(function.kernel, inputs, function.attributes);
  for (size_t i = 0; i < std::max(outputs.size(), call.outputs.size()); ++i) {
    if (i < std::min(outputs.size(), call.outputs.size()) &&
        outputs[i].shape == call.outputs[i].Shape() &&
        ToDType(outputs[i].dtype) == call.outputs[i].type.dtype) {
      continue;
    }
    Fail(ErrorCode::kInvalidArgument,
         "at these shapes, output {} of {} is not what its function stated when the model was "
         "loaded; state -1 for an extent that depends on one that is -1",
         i, Quoted(function.name));
  }
}

class AppLaunch final : public Launch {
 public:
  AppLaunch(const AppFunction& function, const Call& call, Queue& queue, DLDevice device)
      : function_(function),
        body_(BodyFor(function.kernel, device.device_type)),
        queue_(queue),
        on_host_(IsHost(device)),
        operands_(call, device) {
    const size_t count = operands_.All().size();
    values_.resize(count + function.attributes.size() + (on_host_ ? 0 : 1));
    for (size_t i = 0; i < count; ++i) {
      if (i >= call.inputs.size() || call.Has(i)) values_[i] = &std::as_const(operands_.All()[i]);
    }
    std::copy(function.attributes.begin(), function.attributes.end(), values_.data() + count);
  }

  std::string Name() const override { return function_.name; }
  bool CanBeRecorded() const override { return false; }

  void Run(const Arguments& arguments) override {
    operands_.PointAt(arguments);
    if (!on_host_) values_.back() = queue_.Stream();
    CallApp([&] { body_.Call({values_.data(), values_.size()}); });
  }

 private:
  const AppFunction& function_;
  PackedFunc body_;
  Queue& queue_;
  bool on_host_;
  OperandTensors operands_;
  std::vector<PackedValue> values_;
};

class PreparedFunction final : public Kernel {
 public:
  PreparedFunction(const AppFunction& function, DLDevice device, bool is_dynamic)
      : function_(function), device_(device), is_dynamic_(is_dynamic) {}

  std::unique_ptr<Launch> Specialize(const Call& call, Queue& queue) const override {
    if (is_dynamic_ && function_.kernel.outputs) CheckOutputs(function_, call);
    return std::make_unique<AppLaunch>(function_, call, queue, device_);
  }

 private:
  const AppFunction& function_;
  DLDevice device_;
  bool is_dynamic_;
};

class AppKernel final : public ExternalKernel {
 public:
  explicit AppKernel(AppFunction function) : function_(std::move(function)) {}

  bool RunsOn(DLDeviceType type) const override {
    return static_cast<bool>(BodyFor(function_.kernel, type));
  }

  std::unique_ptr<Kernel> Prepare(const Call& call, const Backend& backend) const override {
    return std::make_unique<PreparedFunction>(function_, backend.Device(), !call.IsStatic());
  }

 private:
  AppFunction function_;
};

}  // namespace

std::shared_ptr<const ExternalKernel> MakeCustomKernel(std::string name, CustomKernel kernel,
                                                       std::vector<PackedValue> attributes) {
  if (!kernel.cpu && !kernel.opencl) {
    Fail(ErrorCode::kInvalidArgument, "the custom kernel {} has no function", Quoted(name));
  }
  return std::make_shared<AppKernel>(
      AppFunction{std::move(name), std::move(kernel), std::move(attributes)});
}

std::vector<TensorInfo> AskForOutputs(const CustomKernel& kernel,
                                      const std::vector<TensorInfo>& inputs,
                                      std::span<const PackedValue> attributes) {
  std::vector<TensorInfo> outputs;
  CallApp([&] { outputs = kernel.outputs(inputs, {attributes.data(), attributes.size()}); });
  return outputs;
}

}  // namespace tensorrt
