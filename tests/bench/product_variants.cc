// Times every variant of the OpenCL product kernels on layers of given shapes. The rules in
// src/gpu/matmul/tiles.cc are fitted to, and checked against, its output.
//
//   product_variants fp32|fp16 [texture] < layers
//
// A layer is one of these lines:
//
//   conv BATCH CHANNELS SIDE OUTPUTS WINDOW STRIDE GROUPS HAS_RESIDUAL
//   matmul ROWS CHANNELS COLUMNS HAS_RESIDUAL
//   gelu ROWS CHANNELS COLUMNS HAS_RESIDUAL
//   attention BATCH HEADS QUERIES KEYS DEPTH
//   masked BATCH HEADS QUERIES KEYS DEPTH
//
// `gelu` is a matmul with that activation, and `masked` an attention with a mask of random terms.
// For each it prints the variants in the order of the rules, with their median microseconds.

#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <numbers>
#include <sstream>

#include "backend/host_format.h"
#include "base/error.h"
#include "device/host_array.h"
#include "gpu/opencl/backend.h"
#include "gpu/opencl/driver/device.h"
#include "gpu/tuning/varied_kernel.h"
#include "support/arrays.h"

namespace tensorrt::test {
namespace {

constexpr DLDevice kDevice{kDLOpenCL, 0};

Operand Activation(const Extents& shape) { return {true, {DType::kFloat32, ToDims(shape)}}; }

Operand Constant(const Extents& shape) {
  Operand operand = Activation(shape);
  operand.constant = Random().Array(shape);
  return operand;
}

Expr Gelu() {
  using enum ScalarOp;
  Expr e;
  const int32_t x = e.Input(0, DType::kFloat32);
  const int32_t erf = e.Apply(kErf, e.Apply(kDiv, x, e.Real(std::numbers::sqrt2)));
  e.Apply(kMul, e.Apply(kMul, x, e.Apply(kAdd, erf, e.Real(1))), e.Real(0.5));
  return e;
}

Call ParseLayer(const std::string& line) {
  std::istringstream words(line);
  std::string kind;
  words >> kind;
  Extents n;
  for (int64_t value = 0; words >> value;) n.push_back(value);

  Call call{op::MatMul{}};
  if (kind == "conv" && n.size() == 8) {
    const Dims padding(2, n[4] / 2);
    call = {op::Conv{{Extents(2, n[4]), Extents(2, n[5]), Extents(2, 1), padding, padding}, n[6]},
            {Activation({n[0], n[1], n[2], n[2]}), Constant({n[3], n[1] / n[6], n[4], n[4]}),
             Constant({n[3]})}};
  } else if ((kind == "matmul" || kind == "gelu") && n.size() == 4) {
    if (kind == "gelu") *call.op.Activation() = Gelu();
    call.inputs = {Activation({n[0], n[1]}), Constant({n[1], n[2]}), Constant({n[2]})};
  } else if ((kind == "attention" || kind == "masked") && n.size() == 5) {
    const auto view = [&](int64_t rows) {
      return op::HeadView{0, rows * n[1] * n[4], n[4], n[1] * n[4]};
    };
    const auto operand = [&](int64_t rows) { return Activation({n[0], rows, n[1] * n[4]}); };
    call = {
        op::Attention{n[0], n[1], n[1], n[2], n[3], n[4], n[4], view(n[2]), view(n[3]), view(n[3])},
        {operand(n[2]), operand(n[3]), operand(n[3])}};
    if (kind == "masked") call.inputs.push_back(Constant({n[0], 1, 1, n[3]}));
  } else {
    Fail(ErrorCode::kInvalidArgument, "{} is not a layer", Quoted(line));
  }
  call.outputs = {{true, InferTypes(call)[0]}};
  if (!call.op.Is<op::Attention>() && n.back() != 0) call.inputs.push_back(call.outputs[0]);
  return call;
}

// A kernel in the formats that it would have in the middle of a network, with its operands.
class Layer final : private WeightPacker {
 public:
  Layer(const Backend& backend, Call call) : call_(std::move(call)) {
    const Op* reader = &call_.op;
    // A residual that is still float32 would keep the result from being half.
    Call bare = call_;
    bare.inputs.resize(op::kResidual);
    const Format usual = backend.ChooseFormats(bare, {&reader, 1}).outputs[0];
    call_.outputs[0].format = usual;
    for (Operand& input : call_.inputs) {
      const bool is_picture = input.type.Rank() == 4 && input.type.shape[1] == 3;
      if (!input.constant.Defined() && !is_picture) input.format = usual;
    }
    kernel_ = backend.Prepare(call_, *this);
    for (size_t i = 0; i < call_.inputs.size(); ++i) inputs_.push_back(Place(i, call_.inputs[i]));
    output_ = Place(call_.inputs.size(), call_.outputs[0]);
  }

  const Call& GetCall() const { return call_; }
  const Kernel& GetKernel() const { return *kernel_; }

  // In a network, the layers before leave the activations in the cache.
  void WarmActivations() const {
    for (const auto& [index, array] : arrays_) {
      if (index < call_.inputs.size() && call_.inputs[index].constant.Defined()) continue;
      const Extents shape(array->shape, array->shape + array->ndim);
      NDArray::Empty(shape, array.DType(), kDevice).CopyFrom(array);
    }
  }

  void Run(Launch& launch) {
    if (!scratch_.Defined()) {
      scratch_ = NDArray::Empty({launch.ScratchBytes() + 1}, {kDLUInt, 8, 1}, kDevice);
    }
    launch.Run({inputs_, {&output_, 1}, {scratch_->data}});
  }

 private:
  void Pack(size_t input, const Packing& packing, FunctionRef<void(void*)> fill) override {
    const NDArray host = HostArray(packing.shape, packing.dtype);
    fill(host->data);
    Upload(input, host, packing.scope);
  }

  void Upload(size_t index, const NDArray& host, MemoryScope scope) {
    const Extents shape(host->shape, host->shape + host->ndim);
    arrays_[index] = NDArray::Empty(shape, host.DType(), kDevice, NameOf(scope));
    arrays_[index].CopyFromBytes(host->data, ElementCount(shape) * SizeOf(host.DType()));
  }

  Buffer Place(size_t index, const Operand& operand) {
    if (!arrays_.contains(index)) {
      const TensorType stored = StoredType(operand.type, operand.format);
      Upload(index, Random().Array(ToExtents(stored.shape), stored.dtype), operand.format.scope);
    }
    return {arrays_[index]->data};
  }

  Call call_;
  std::unique_ptr<Kernel> kernel_;
  std::map<size_t, NDArray> arrays_;
  std::vector<Buffer> inputs_;
  Buffer output_;
  NDArray scratch_;
};

// In a network, other layers push a layer's weights out of the caches between its runs.
Call CacheFlush(const opencl::DeviceInfo& info) {
  const int64_t rows = info.is_gpu ? 8192 : 256;
  return {
      op::Reduce{op::ReduceKind::kSum, {1}}, {Activation({rows, 4096})}, {Activation({rows, 1})}};
}

void Sweep(const ExecutorOptions& options) {
  const opencl::DeviceInfo& info = opencl::Device::Get(kDevice.device_id).Info();
  fmt::print("# {}\n", info.name);
  const std::shared_ptr<Backend> backend = opencl::CreateBackend(options);
  const std::unique_ptr<Queue> queue = backend->CreateQueue();

  const auto varied = [](const Layer& layer) -> const gpu::VariedKernel& {
    return dynamic_cast<const gpu::VariedKernel&>(layer.GetKernel());
  };
  std::vector<std::pair<std::string, std::unique_ptr<Layer>>> layers;
  for (std::string line; std::getline(std::cin, line);) {
    const Layer& layer =
        *layers.emplace_back(line, std::make_unique<Layer>(*backend, ParseLayer(line))).second;
    const size_t variants = varied(layer).Variants(layer.GetCall()).size();
    for (size_t i = 0; i < variants; ++i) varied(layer).Request(layer.GetCall(), i);
  }
  Layer flush(*backend, CacheFlush(info));
  const std::unique_ptr<Launch> flushing = flush.GetKernel().Specialize(flush.GetCall(), *queue);

  for (const auto& entry : layers) {
    Layer& layer = *entry.second;
    const std::vector<std::string> names = varied(layer).Variants(layer.GetCall());
    for (size_t i = 0; i < names.size(); ++i) {
      try {
        const auto launch = varied(layer).SpecializeVariant(layer.GetCall(), *queue, i);
        if (!launch) continue;
        std::vector<double> times(5);
        for (double& time : times) {
          flush.Run(*flushing);
          queue->Finish();
          layer.WarmActivations();
          time = queue->Time([&] { layer.Run(*launch); });
        }
        std::sort(times.begin(), times.end());
        fmt::print("{}\t{}\t{:.2f}\n", entry.first, launch->Name(), times[times.size() / 2]);
      } catch (const Error& error) {
        fmt::print(stderr, "{}, {}: {}\n", entry.first, names[i], error.what());
      }
    }
  }
}

}  // namespace
}  // namespace tensorrt::test

int main(int argc, char** argv) {
  using namespace tensorrt;
  ExecutorOptions options{.device = test::kDevice, .storage = Storage::kBuffer};
  for (const std::string_view word : std::span(argv + 1, argc - 1)) {
    if (word == "fp16") {
      options.precision = Precision::kFloat16;
    } else if (word == "texture") {
      options.storage = Storage::kTexture;
    } else if (word != "fp32") {
      fmt::print(stderr, "usage: product_variants fp32|fp16 [texture] < layers\n");
      return 2;
    }
  }
  try {
    test::Sweep(options);
  } catch (const Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
