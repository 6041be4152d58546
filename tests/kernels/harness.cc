#include "kernels/harness.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <numeric>
#include <ostream>

#include "backend/host_format.h"
#include "device/dltensor.h"
#include "device/host_array.h"
#include "gpu/opencl/backend.h"
#include "gpu/tuning/varied_kernel.h"
#include "kernels/operand_memory.h"
#include "support/backends.h"
#include "support/fake_opencl.h"
#include "support/reference.h"

namespace tensorrt::test {
namespace {

constexpr int64_t kHostAlignment = 64;

/// Symbol i has the value i.
const std::vector<int64_t>& SymbolValues() {
  static const std::vector<int64_t> values = [] {
    std::vector<int64_t> all(1 << 16);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }();
  return values;
}

bool HasOperand(const Call& call, FunctionRef<bool(const Operand&)> test) {
  const auto holds = [&](const Operand& operand) { return operand.present && test(operand); };
  return std::any_of(call.inputs.begin(), call.inputs.end(), holds) ||
         std::any_of(call.outputs.begin(), call.outputs.end(), holds);
}

Call CallOf(const Op& op, const std::vector<Input>& inputs) {
  Call call{op};
  for (const Input& input : inputs) {
    Operand& operand = call.inputs.emplace_back();
    if (!input.data.Defined()) continue;
    operand = {true, {ToDType(input.data.DType()), ToDims(input.data.Shape())}};
    for (int axis : input.symbolic_axes) {
      operand.type.shape[axis] = Symbolic(input.data.Shape()[axis]);
    }
    if (input.is_constant) operand.constant = input.data;
  }
  for (const TensorType& type : InferTypes(call)) call.outputs.push_back({true, type});
  return call;
}

std::string DescribeFormats(const Call& call) {
  std::string text;
  for (const auto* operands : {&call.inputs, &call.outputs}) {
    text += operands == &call.inputs ? "from" : " to";
    for (const Operand& operand : *operands) {
      if (!operand.present) continue;
      const Format& format = operand.format;
      text += fmt::format(" ({}/{}, {}{})", LayoutName(format), format.block, NameOf(format.scope),
                          format.half ? ", half" : "");
    }
  }
  return text;
}

Op PointwiseConv(int rank) {
  const size_t axes = rank - 2;
  return op::Conv{{Extents(axes, 1), Extents(axes, 1), Extents(axes, 1), Dims(axes), Dims(axes)}};
}

bool IsImage(const Operand& operand) {
  return operand.type.Rank() == 4 || operand.type.Rank() == 5;
}

/// What a convolution that feeds another one would leave `operand` in.
Format ConvFormat(const Backend& backend, const Operand& operand) {
  const TensorType& type = operand.type;
  const bool is_quantised = type.dtype == DType::kInt8 || type.dtype == DType::kUInt8;
  if (!IsImage(operand) || (type.dtype != DType::kFloat32 && !is_quantised)) return {};
  if (!type.shape[1].IsStatic() || Product(type.shape) == 0) return {};

  Extents filter(type.Rank(), 1);
  filter[0] = filter[1] = type.shape[1].Value();
  Call conv{PointwiseConv(type.Rank()), {{true, type}}, {{true, type}}};
  conv.inputs.push_back({true, {type.dtype, ToDims(filter)}, {}, HostArray(filter, type.dtype)});
  if (is_quantised) {
    Expr& activation = *conv.op.Activation();
    activation.Cast(activation.Input(0, DType::kFloat32), type.dtype);
    conv.inputs.resize(op::kProductInputCount);
    conv.inputs[op::kScale] = {true, {DType::kFloat32, {1}}, {}, Reals({1}, {1})};
  }
  if (!backend.WhyUnsupported(conv).empty()) return {};
  const Op* reader = &conv.op;
  return backend.ChooseFormats(conv, {&reader, 1}).outputs.at(0);
}

enum class Source { kModelInput, kConv, kGpuProduct };

/// The format in which `operand` would come from `source`.
Format OfferedFormat(const Backend& backend, const Target& target, const Operand& operand,
                     Source source) {
  if (!operand.present || operand.constant.Defined() || source == Source::kModelInput) return {};
  if (source == Source::kConv) return ConvFormat(backend, operand);
  // What products choose on a discrete GPU, which other kernels must follow on any device.
  if (target.IsCpu() || operand.type.dtype != DType::kFloat32) return {};
  if (IsImage(operand) && !target.IsHalf() && target.options.storage == Storage::kBuffer) {
    return {.layout = Layout::kChannelsLast, .block = 8};
  }
  return {.half = target.IsHalf()};
}

Call WithChosenFormats(const Backend& backend, Call call, const Op* reader) {
  const FormatChoice choice = backend.ChooseFormats(call, {&reader, 1});
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    call.inputs[i].format = i < choice.inputs.size() ? choice.inputs[i] : Format{};
  }
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    call.outputs[i].format = i < choice.outputs.size() ? choice.outputs[i] : Format{};
  }
  return call;
}

/// `call` in each distinct set of formats that placement could give it.
std::vector<Call> Variants(const Backend& backend, const Target& target, const Call& call) {
  constexpr Source kSources[] = {Source::kModelInput, Source::kConv, Source::kGpuProduct};
  std::vector<Call> variants;
  const auto add = [&](const Call& variant) {
    for (const Call& known : variants) {
      if (DescribeFormats(known) == DescribeFormats(variant)) return;
    }
    variants.push_back(variant);
  };
  for (Source source : kSources) {
    Call offered = call;
    for (Operand& input : offered.inputs) {
      input.format = OfferedFormat(backend, target, input, source);
    }
    if (call.op.Is<op::Convert>()) {
      for (Source other : kSources) {
        offered.outputs[0].format = OfferedFormat(backend, target, offered.outputs[0], other);
        add(offered);
      }
    } else if (source == Source::kModelInput) {
      add(WithChosenFormats(backend, offered, nullptr));
    } else {
      const Operand& output = call.outputs[0];
      const Op reader = IsImage(output) ? PointwiseConv(output.type.Rank()) : op::MatMul{};
      add(WithChosenFormats(backend, offered, &reader));
    }
  }
  return variants;
}

/// Of `Variants`, the formats that a call would have between two products.
Call UsualVariant(const std::vector<Call>& variants) {
  return variants.size() > 1 && IsImage(variants[0].outputs[0]) ? variants[1] : variants.back();
}

bool IsProduct(const Op& op) {
  return op.Activation() != nullptr || op.Is<op::Claimed>() || op.Is<op::Attention>();
}

Tolerance DefaultTolerance(const Call& call) {
  const Op& op = call.op;
  if (op.Is<op::Elementwise>() || op.Is<op::UnpackPixels>()) return kFloatFunction;
  if (op.Activation() != nullptr) {
    Tolerance tolerance = kFloatSum;
    tolerance.integer = op.Activation()->Empty() ? 0 : 1;
    return tolerance;
  }
  const auto* scatter = op.As<op::Scatter>();
  const bool sums = op.Is<op::Reduce>() || op.Is<op::Scan>() || op.Is<op::Softmax>() ||
                    op.Is<op::Normalize>() || op.Is<op::Attention>() || op.Is<op::Pool>() ||
                    op.Is<op::Resample>() || op.Is<op::ConvPair>() || op.Is<op::Recurrent>() ||
                    op.Is<op::Claimed>() || (scatter && scatter->kind != op::ScatterKind::kReplace);
  return sums ? kFloatSum : kExact;
}

Tolerance ToleranceOn(const Target& target, const KernelCase& kernel_case, const Call& call,
                      DType result) {
  Tolerance tolerance = ToleranceFor(kernel_case, call, result);
  if (target.IsHalf()) {
    // The reference sees the same rounded operands, but not the rounding of packed weights.
    if (IsProduct(call.op)) tolerance.of_largest += kHalfSum.of_largest;
    tolerance.relative += kHalfSum.relative;
    tolerance.absolute += kHalfSum.absolute;
  }
  return tolerance;
}

class Packer final : public WeightPacker {
 public:
  explicit Packer(const Backend& backend) : backend_(backend) {}

  void Pack(size_t input, const Packing& packing, FunctionRef<void(void*)> fill) override {
    const TensorType type{packing.dtype, ToDims(packing.shape)};
    // Poisoned, like all the rest, since `fill` must write every byte.
    const OperandMemory host(kHost, type, MemoryScope::kGlobal, kHostAlignment);
    fill(host.AsBuffer().As<void>());
    OperandMemory memory(backend_.Device(), type, packing.scope,
                         std::max(kHostAlignment, backend_.Alignment()));
    memory.Write(host.Read());
    packed.insert_or_assign(input, memory);
  }

  std::map<size_t, OperandMemory> packed;

 private:
  const Backend& backend_;
};

/// Drives one backend through one case, as an executor would.
class Runner {
 public:
  Runner(const Backend& backend, const Target& target)
      : backend_(backend), target_(target), queue_(backend.CreateQueue()) {}

  /// `first_stored`, if defined, is the first input as an earlier kernel left it.
  void Check(const KernelCase& kernel_case, const std::vector<Input>& inputs, const Call& call,
             const NDArray& first_stored = {}) {
    Packer packer(backend_);
    const std::unique_ptr<Kernel> kernel = backend_.Prepare(call, packer);
    Call concrete = Concretize(call, SymbolValues());
    const auto has_elements = [](const Operand& output) { return Product(output.type.shape) != 0; };
    if (std::none_of(concrete.outputs.begin(), concrete.outputs.end(), has_elements)) return;

    std::vector<NDArray> stored(inputs.size());
    std::vector<NDArray> plain(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!call.Has(i)) continue;
      const Operand& operand = concrete.inputs[i];
      stored[i] = i == 0 && first_stored.Defined() ? first_stored
                                                   : ToStoredFormat(inputs[i].data, operand.format);
      plain[i] = FromStoredFormat(stored[i], operand.type, operand.format);
    }
    if (kernel_case.fails) {
      EXPECT_THROW(Run(*kernel->Specialize(concrete, *queue_), concrete, stored, packer), Error);
      EXPECT_NO_THROW(queue_->Finish());
      return;
    }

    const std::vector<NDArray> expected = RunReference(concrete, plain);
    std::vector<NDArray> results;
    do {
      for (const auto& launch : Launches(*kernel, concrete, kernel_case.every_variant)) {
        SCOPED_TRACE(fmt::format("{} {}", launch->Name(), DescribeFormats(concrete)));
        EXPECT_TRUE(launch->Name().starts_with(kernel_case.algorithm));
        // The second round has other memory, which a launch that remembers its arguments must
        // notice.
        for (int round = 0; round < 2 && !::testing::Test::HasFailure(); ++round) {
          results = Run(*launch, concrete, stored, packer);
          for (size_t i = 0; i < results.size(); ++i) {
            const Operand& output = concrete.outputs[i];
            EXPECT_TRUE(Matches(FromStoredFormat(results[i], output.type, output.format),
                                expected[i],
                                ToleranceOn(target_, kernel_case, call, output.type.dtype)))
                << "output " << i << ", round " << round;
          }
        }
      }
    } while (WantsFullTests() &&
             (Outgrow(call.outputs, concrete.outputs) || Outgrow(call.inputs, concrete.inputs)));

    if (kernel_case.then && !::testing::Test::HasFailure()) {
      CheckNext(*kernel_case.then, concrete.outputs[0], results[0]);
    }
  }

 private:
  std::vector<std::unique_ptr<Launch>> Launches(const Kernel& kernel, const Call& call,
                                                bool every_variant) {
    std::vector<std::unique_ptr<Launch>> launches;
    launches.push_back(kernel.Specialize(call, *queue_));
    if (!every_variant || !WantsFullTests()) return launches;

    const auto& varied = static_cast<const gpu::VariedKernel&>(kernel);
    const size_t count = varied.Variants(call).size();
    for (size_t i = 1; i < count; ++i) varied.Request(call, i);
    for (size_t i = 1; i < count; ++i) {
      if (auto launch = varied.SpecializeVariant(call, *queue_, i))
        launches.push_back(std::move(launch));
    }
    return launches;
  }

  /// Moves the dynamic textures among the operands to buffers; false if there are none left.
  static bool Outgrow(const std::vector<Operand>& prepared, std::vector<Operand>& concrete) {
    bool moved = false;
    for (size_t i = 0; i < prepared.size(); ++i) {
      if (IsStatic(prepared[i].type.shape) || !IsTexture(concrete[i].format.scope)) continue;
      concrete[i].format.scope = MemoryScope::kGlobal;
      moved = true;
    }
    return moved;
  }

  void CheckNext(const KernelCase& next, const Operand& previous, const NDArray& stored) {
    SCOPED_TRACE("then " + next.name);
    std::vector<Input> inputs = next.inputs;
    inputs.at(0) = FromStoredFormat(stored, previous.type, previous.format);
    Call call = CallOf(next.op, inputs);
    call.inputs[0].format = previous.format;
    call = WithChosenFormats(backend_, call, next.then ? &next.then->op : nullptr);
    Check(next, inputs, call, call.inputs[0].format == previous.format ? stored : NDArray());
  }

  OperandMemory Allocate(const Operand& operand) const {
    return {backend_.Device(), StoredType(operand.type, operand.format), operand.format.scope,
            backend_.Alignment()};
  }

  /// Returns the outputs as they are stored.
  std::vector<NDArray> Run(Launch& launch, const Call& call, const std::vector<NDArray>& stored,
                           const Packer& packer) {
    std::map<size_t, OperandMemory> inputs = packer.packed;
    std::vector<Buffer> input_buffers(stored.size());
    for (size_t i = 0; i < stored.size(); ++i) {
      if (!call.Has(i)) continue;
      if (!inputs.contains(i))
        inputs.emplace(i, Allocate(call.inputs[i])).first->second.Write(stored[i]);
      input_buffers[i] = inputs.at(i).AsBuffer();
    }
    std::vector<OperandMemory> outputs;
    std::vector<Buffer> output_buffers;
    for (const Operand& output : call.outputs) {
      output_buffers.push_back(outputs.emplace_back(Allocate(output)).AsBuffer());
    }
    const OperandMemory scratch(backend_.Device(), {DType::kUInt8, {launch.ScratchBytes()}},
                                MemoryScope::kGlobal,
                                std::max(kHostAlignment, backend_.Alignment()));

    launch.Run({input_buffers, output_buffers, scratch.AsBuffer()});
    queue_->Finish();

    scratch.Read();
    for (const auto& [i, memory] : inputs) {
      const NDArray after = memory.Read();
      if (packer.packed.contains(i)) continue;
      const auto before = Elements<char>(stored[i]);
      EXPECT_TRUE(std::equal(before.begin(), before.end(), Elements<char>(after).begin()))
          << "input " << i << " was overwritten";
    }
    std::vector<NDArray> results;
    for (const OperandMemory& output : outputs) results.push_back(output.Read());
    earlier_outputs_ = std::move(outputs);
    return results;
  }

  const Backend& backend_;
  const Target& target_;
  std::unique_ptr<Queue> queue_;
  std::vector<OperandMemory> earlier_outputs_;  ///< Held, so that the next run's lie elsewhere.
};

/// With half buffers, which on an NVIDIA GPU bring the tensor cores in.
const std::vector<Target>& KernelTargets() {
  static const std::vector<Target> targets = [] {
    std::vector<Target> all = AllTargets();
    all.push_back({"cl_half_buffer",
                   {.device = {kDLOpenCL, 0},
                    .precision = Precision::kFloat16,
                    .storage = Storage::kBuffer}});
    // `BackendsOf` gives these a device within WebGPU's default limits, and one with a desktop's
    // tiles.
    ExecutorOptions webgpu = AllTargets().back().options;
    all.push_back({"webgpu_desktop", webgpu});
    webgpu.precision = Precision::kFloat16;
    all.push_back({"webgpu_half", webgpu});
    all.push_back({"webgpu_least", webgpu});
    return all;
  }();
  return targets;
}

bool Reaches(const KernelCase& kernel_case, const Target& target) {
  if (target.IsCpu()) return kernel_case.reach != Reach::kOpenCL;
  if (kernel_case.reach == Reach::kCpu) return false;
  // A backend claims these only where work-groups can wait for each other, or have 32 KiB.
  if (target.IsWebGpu() && kernel_case.op.Name() == "normalized_matmul") return false;
  if (target.name == "webgpu_least" && kernel_case.op.Is<op::ConvPair>()) return false;
  if (target.IsWebGpu() && !kernel_case.fake_gpu.empty()) {
    return kernel_case.algorithm.empty() &&
           target.name == (kernel_case.fake_gpu == "NVIDIA" ? "webgpu_desktop" : "webgpu_float");
  }
  if (target.name == "webgpu_desktop")
    return IsProduct(kernel_case.op) || kernel_case.op.Is<op::Recurrent>();
  if (target.name == "webgpu_half" && !WantsFullTests())
    return kernel_case.op.Is<op::CacheHeads>() || kernel_case.op.Is<op::Attention>();
  if (kernel_case.fake_gpu == "NVIDIA" && kernel_case.every_variant) {
    return target.options.storage == Storage::kBuffer;
  }
  if (!kernel_case.fake_gpu.empty()) {
    return target.name == (kernel_case.fake_gpu == "Adreno" ? "cl_texture" : "cl_buffer");
  }
  if (!target.IsHalf() && target.options.storage == Storage::kBuffer) return true;
  const auto is_float = [](const Input& input) {
    return input.data.Defined() && ToDType(input.data.DType()) == DType::kFloat32;
  };
  const bool is_for_tensor_cores =
      target.options.storage == Storage::kBuffer && IsProduct(kernel_case.op);
  return (kernel_case.reach != Reach::kBuffers || is_for_tensor_cores) &&
         (kernel_case.op.Is<op::UnpackPixels>() ||
          std::any_of(kernel_case.inputs.begin(), kernel_case.inputs.end(), is_float));
}

std::vector<std::shared_ptr<const KernelCase>>& KnownCases() {
  static std::vector<std::shared_ptr<const KernelCase>> cases;
  return cases;
}

}  // namespace

const std::vector<std::shared_ptr<const KernelCase>>& AllCases() { return KnownCases(); }

Call StaticCallOf(const KernelCase& kernel_case) {
  return Concretize(CallOf(kernel_case.op, kernel_case.inputs), SymbolValues());
}

Tolerance ToleranceFor(const KernelCase& kernel_case, const Call& call, DType result) {
  Tolerance tolerance = kernel_case.tolerance.value_or(DefaultTolerance(call));
  // Two results that differ slightly may round to neighbouring values of a short float.
  if (tolerance.relative + tolerance.of_largest > 0) {
    if (result == DType::kFloat16) tolerance.relative += 0x1p-10;
    if (result == DType::kBFloat16) tolerance.relative += 0x1p-7;
  }
  return tolerance;
}

void CheckCase(const KernelCase& kernel_case, const Backend& backend, const Target& target) {
  const Call call = CallOf(kernel_case.op, kernel_case.inputs);
  std::vector<Call> variants = Variants(backend, target, call);
  if (kernel_case.every_variant || !(target.IsCpu() || WantsFullTests())) {
    variants = {UsualVariant(variants)};
  }
  Runner runner(backend, target);
  for (const Call& variant : variants) runner.Check(kernel_case, kernel_case.inputs, variant);
}

TEST_P(Conformance, MatchesReference) {
  const Target& target = *GetParam().target;
  const KernelCase& kernel_case = *GetParam().kernel_case;
  if (const std::string why = target.WhyMissing(); !why.empty()) GTEST_SKIP() << why;
  const Call call = CallOf(kernel_case.op, kernel_case.inputs);
#ifdef TENSORRT_USE_OPENCL
  if (!kernel_case.fake_gpu.empty() && !target.IsWebGpu()) {
    FakeDevice device{.gpu = kernel_case.fake_gpu};
    // The choice of an algorithm must not depend on the size of the real device.
    if (!kernel_case.algorithm.empty() || kernel_case.every_variant) device.compute_units = 1;
    const FakeOpenCL fake(device);
    ExecutorOptions options = target.options;
    options.device = fake.Device();
    const std::shared_ptr<Backend> backend = opencl::CreateBackend(options);
    const Call usual = UsualVariant(Variants(*backend, target, call));
    Runner(*backend, target).Check(kernel_case, kernel_case.inputs, usual);
    return;
  }
#endif
  for (const auto& backend : BackendsOf(target)) {
    if (const std::string why = backend->WhyUnsupported(call); !why.empty()) {
      const auto is_double = [](const Operand& x) { return x.type.dtype == DType::kFloat64; };
      const bool has_too_many =
          target.name == "webgpu_least" && why.find("bindings") != std::string::npos;
      ASSERT_TRUE(!target.IsCpu() && (HasOperand(call, is_double) || has_too_many)) << why;
      GTEST_SKIP() << why;
    }
    CheckCase(kernel_case, *backend, target);
  }
}

Dim Symbolic(int32_t value) { return Dim(Symbol{value}); }

Input Constant(NDArray data) {
  Input input(std::move(data));
  input.is_constant = true;
  return input;
}

Input Dynamic(NDArray data, std::vector<int> symbolic_axes) {
  Input input(std::move(data));
  input.symbolic_axes = std::move(symbolic_axes);
  return input;
}

std::vector<TargetCase> OnTargets(const Cases& cases) {
  std::vector<TargetCase> all;
  for (const KernelCase& kernel_case : cases) {
    const auto shared = std::make_shared<const KernelCase>(kernel_case);
    KnownCases().push_back(shared);
    for (const Target& target : KernelTargets()) {
      if (!Reaches(kernel_case, target)) continue;
      std::string name = target.name + "_" + kernel_case.name;
      std::replace_if(
          name.begin(), name.end(), [](char c) { return !std::isalnum(c); }, '_');
      all.push_back({&target, shared, name});
    }
  }
  return all;
}

void PrintTo(const TargetCase& target_case, std::ostream* out) { *out << target_case.name; }

}  // namespace tensorrt::test
