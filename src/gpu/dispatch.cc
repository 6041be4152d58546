#include "gpu/dispatch.h"

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "base/error.h"

namespace tensorrt::gpu {

std::string WhyTooLarge(const Call& call) {
  constexpr double kMaxElements = 2e9;  // Leaves room for a loop's last step.
  for (const auto* operands : {&call.inputs, &call.outputs}) {
    for (const Operand& operand : *operands) {
      if (!operand.present || !IsStatic(operand.type.shape)) continue;
      double elements = 1;
      for (int axis = 0; axis < operand.type.Rank(); ++axis) {
        const int64_t extent = operand.type.shape[axis].Value();
        elements *= static_cast<double>(axis == 1 ? RoundUp(extent, operand.format.block) : extent);
      }
      if (elements > kMaxElements) {
        return fmt::format("{} has more than the {:.0f} elements that GPU kernels can index",
                           ToString(operand.type), kMaxElements);
      }
    }
  }
  return {};
}

std::string WhyTooManyBuffers(const Context& context, const Call& call) {
  const DeviceInfo& info = context.Info();
  // A Concat takes its inputs a few at a time.
  if (info.max_bindings == 0 || call.op.Is<op::Concat>()) return {};
  // One is for the scratch or the faults, which a product in float does without.
  int64_t count = call.op.Activation() == nullptr || context.Formats().WantsHalf();
  for (const auto& operands :
       {std::span(call.inputs).subspan(call.op.TiedInputs()), std::span(call.outputs)}) {
    for (const Operand& operand : operands) {
      if (!operand.present) continue;
      count += IsStatic(operand.type.shape)
                   ? CeilDiv(StoredBytes(operand.type, {}).Value(), info.max_binding_bytes)
                   : 1;
    }
  }
  if (count <= info.max_bindings) return {};
  return fmt::format("its tensors take {} bindings, and a kernel of this device has {}", count,
                     info.max_bindings);
}

Dispatch& Dispatch::Add(const Argument& argument) {
  arguments.push_back(argument);
  return *this;
}

Dispatch& Dispatch::InputImage(size_t index, const ImageView& view) {
  const bool is_texture = IsTexture(call_.inputs[index].format.scope);
  return Add({Argument::kInput, is_texture, index}).Bytes(&view, sizeof view);
}

Dispatch& Dispatch::OutputImage(size_t index, const ImageView& view) {
  const bool is_texture = IsTexture(call_.outputs[index].format.scope);
  return Add({Argument::kOutput, is_texture, index}).Watch(index).Bytes(&view, sizeof view);
}

Dispatch& Dispatch::Watch(size_t output) {
  return call_.outputs[output].format.half ? Faults().Node() : *this;
}

Dispatch& Dispatch::Ints(std::span<const int64_t> values) {
  std::array<int32_t, 16> narrow{};
  for (size_t i = 0; i < values.size(); ++i) {
    narrow.at(i) = static_cast<int32_t>(values[i]);
    if (narrow[i] != values[i]) {
      Fail(ErrorCode::kLimitExceeded, "kernel {}: the size {} does not fit 32 bits", function.name,
           values[i]);
    }
  }
  return Bytes(narrow.data(), values.size() * sizeof(int32_t));
}

Dispatch& Dispatch::Bytes(const void* data, size_t size) {
  Add({Argument::kUniform, false, uniforms.size(), size});
  uniforms.append(static_cast<const char*>(data), size);
  return *this;
}

int64_t Dispatch::GroupSize() const {
  const int64_t size = std::min({context_.Defaults().group_size, GroupLimit(),
                                 static_cast<int64_t>(context_.Info().max_work_item_sizes[0])});
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(size)));
}

void Dispatch::Cover(std::initializer_list<int64_t> items, std::initializer_list<int64_t> group) {
  grid.rank = static_cast<uint32_t>(items.size());
  int64_t group_size = 1;
  for (size_t i = 0; i < items.size(); ++i) {
    const int64_t count = items.begin()[i];
    const int64_t side = group.begin()[i];
    grid.global.at(i) = static_cast<size_t>(RoundUp(count, side));
    grid.local.at(i) = static_cast<size_t>(side);
    group_size *= side;
  }
  if (group_size > GroupLimit()) {
    Fail(ErrorCode::kLimitExceeded, "kernel {}: needs work-groups of {}, but may have {}",
         function.name, group_size, GroupLimit());
  }
}

DispatchList::DispatchList(const Context& context, const Call& static_call)
    : call(static_call), context_(context) {
  if (const std::string why = WhyTooLarge(call); !why.empty()) {
    Fail(ErrorCode::kLimitExceeded, "{}", why);
  }
}

Dispatch& DispatchList::Add(const Program& program, std::string_view function) {
  if (name.empty()) name = function;
  return dispatches.emplace_back(context_, call, context_.GetDriver().Find(program, function));
}

int64_t DispatchList::ReserveScratch(int64_t bytes) {
  if (bytes == 0) return int64_t{1} << 62;
  return std::exchange(scratch_bytes, CheckedAdd(scratch_bytes, RoundUp(bytes, kScratchAlignment)));
}

}  // namespace tensorrt::gpu
