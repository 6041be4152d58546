#include "gpu/simple_kernels.h"

#include <algorithm>

#include "base/error.h"
#include "gpu/layouts/geometry.h"
#include "gpu/primitive.h"

namespace tensorrt::gpu {
namespace {

const Primitive* FindPrimitive(const Op& op) {
  static constexpr std::pair<std::string_view, const Primitive*> kPrimitives[] = {
      {op::Convert::kName, &kConvert},
      {op::Reinterpret::kName, &kReinterpret},
      {op::Transpose::kName, &kTranspose},
      {op::Slice::kName, &kSlice},
      {op::Concat::kName, &kConcat},
      {op::Pad::kName, &kPad},
      {op::Gather::kName, &kGather},
      {op::Scatter::kName, &kScatter},
      {op::Append::kName, &kAppend},
      {op::CacheHeads::kName, &kCacheHeads},
      {op::Iota::kName, &kIota},
      {op::DimValues::kName, &kDimValues},
      {op::UnpackPixels::kName, &kUnpackPixels},
      {op::Elementwise::kName, &kElementwise},
      {op::Reduce::kName, &kReduce},
      {op::Scan::kName, &kScan},
      {op::Sort::kName, &kSort},
      {op::Softmax::kName, &kSoftmax},
      {op::Normalize::kName, &kNormalize},
      {op::Pool::kName, &kPool},
      {op::Resample::kName, &kResample},
      {op::Suppress::kName, &kSuppress},
  };
  for (const auto& [name, primitive] : kPrimitives) {
    if (name == op.Name()) return primitive;
  }
  return nullptr;
}

// Merely moving doubles takes no arithmetic on them.
bool ComputesWithDoubles(const Call& call) {
  const auto is_double = [](DType dtype) { return dtype == DType::kFloat64; };
  if (const auto* elementwise = call.op.As<op::Elementwise>()) {
    const std::vector<Term>& terms = elementwise->expr.terms;
    return std::any_of(terms.begin(), terms.end(), [&](auto& t) { return is_double(t.dtype); }) ||
           std::any_of(call.inputs.begin(), call.inputs.end(),
                       [&](const Operand& input) { return is_double(input.type.dtype); });
  }
  const auto* scatter = call.op.As<op::Scatter>();
  const bool computes = call.op.Is<op::Reduce>() || call.op.Is<op::Scan>() ||
                        call.op.Is<op::Sort>() ||
                        (scatter != nullptr && scatter->kind != op::ScatterKind::kReplace);
  return computes && is_double(call.inputs[0].type.dtype);
}

// Each input takes a pointer, an offset and its strides, out of the 1024 bytes of arguments that
// every device allows.
size_t MaxElementwiseInputs(int rank) { return 896 / (16 + 4 * std::max(8, AxesWidth(rank))); }

std::vector<Format> FormatsOf(const Call& call) {
  std::vector<Format> formats;
  for (const Operand& input : call.inputs) formats.push_back(input.format);
  for (const Operand& output : call.outputs) formats.push_back(output.format);
  return formats;
}

bool IsEmptyTexture(const Operand& operand) {
  return IsTexture(operand.format.scope) && ElementCount(operand.Shape()) == 0;
}

class GeneralKernel final : public Kernel {
 public:
  GeneralKernel(const Primitive& primitive, const Context& context, const Call& call)
      : primitive_(primitive),
        context_(context),
        formats_(FormatsOf(call)),
        sources_(primitive.sources(call)) {
    for (const Program& source : sources_) context.Request(source);
  }

  std::unique_ptr<Launch> Specialize(const Call& call, Queue& queue) const override {
    // An empty input has no memory, and a kernel takes null for a buffer but not for an image.
    if (std::any_of(call.inputs.begin(), call.inputs.end(), IsEmptyTexture)) {
      Call with_buffers = call;
      for (Operand& input : with_buffers.inputs) {
        if (IsEmptyTexture(input)) input.format.scope = MemoryScope::kGlobal;
      }
      return Specialize(with_buffers, queue);
    }
    DispatchList launch(context_, call);
    if (FormatsOf(call) == formats_) {
      primitive_.plan(call, sources_, launch);
    } else {
      primitive_.plan(call, primitive_.sources(call), launch);
    }
    return std::move(launch).Bind(queue);
  }

 private:
  const Primitive& primitive_;
  const Context& context_;
  std::vector<Format> formats_;
  Sources sources_;
};

bool IsPlainTexture(const Operand& operand) {
  return operand.format.layout == Layout::kPlain && IsTexture(operand.format.scope);
}

class TextureCopyKernel final : public Kernel {
 public:
  explicit TextureCopyKernel(Driver& driver) : driver_(driver) {}

  std::unique_ptr<Launch> Specialize(const Call& call, Queue& queue) const override {
    return driver_.BindTextureCopy(call, queue);
  }

 private:
  Driver& driver_;
};

}  // namespace

std::string WhyGeneralUnsupported(const Context& context, const Call& call) {
  if (FindPrimitive(call.op) == nullptr) return "the GPU has no kernel for it";
  if (call.op.Is<op::CacheHeads>() && !op::HasUsualCaches(call))
    return "its caches have an unusual dtype";
  if (op::HasByteImage(call)) return "the GPU pools and resamples only floats";
  if (ComputesWithDoubles(call) && !context.Info().has_float64) {
    return "the device has no float64";
  }
  const int rank = call.outputs[0].type.Rank();
  if (rank > kMaxRank) return fmt::format("GPU kernels take at most {} axes", kMaxRank);
  if (call.op.Is<op::Elementwise>() && call.inputs.size() > MaxElementwiseInputs(rank)) {
    return fmt::format("a GPU kernel takes at most {} inputs of this rank",
                       MaxElementwiseInputs(rank));
  }
  return {};
}

std::unique_ptr<Kernel> PrepareGeneral(const Context& context, const Call& call) {
  if (call.op.Is<op::Convert>() &&
      (IsPlainTexture(call.inputs[0]) || IsPlainTexture(call.outputs[0]))) {
    return std::make_unique<TextureCopyKernel>(context.GetDriver());
  }
  return PrepareGeneral(context, call, *FindPrimitive(call.op));
}

std::unique_ptr<Kernel> PrepareGeneral(const Context& context, const Call& call,
                                       const Primitive& primitive) {
  return std::make_unique<GeneralKernel>(primitive, context, call);
}

}  // namespace tensorrt::gpu
