#include "gpu/webgpu/launch/bound_launch.h"

#include <algorithm>
#include <cstring>
#include <list>

#include "gpu/dispatch_launch.h"

namespace tensorrt::webgpu {
namespace {

using gpu::Argument;

// Enough for an app that rotates among a few frames.
constexpr size_t kMaxCommands = 4;

bool IsBuffer(const Argument& argument) { return argument.kind <= Argument::kScratch; }

// Writable bindings must not overlap, so a part of the scratch ends where the next one starts.
int64_t ScratchBytesAt(size_t start, const gpu::Dispatch& dispatch, int64_t scratch_bytes) {
  auto end = static_cast<size_t>(scratch_bytes);
  for (const Argument& other : dispatch.arguments) {
    if (other.kind == Argument::kScratch && other.index > start) end = std::min(end, other.index);
  }
  return start < end ? static_cast<int64_t>(end - start) : 0;
}

int64_t BytesOf(const Argument& argument, const gpu::Dispatch& dispatch,
                const gpu::DispatchList& list) {
  if (argument.kind == Argument::kScratch)
    return ScratchBytesAt(argument.index, dispatch, list.scratch_bytes);
  if (argument.kind == Argument::kInput && argument.index == op::kWeights &&
      list.packed_weight_bytes > 0)
    return list.packed_weight_bytes;
  const auto& operands = argument.kind == Argument::kInput ? list.call.inputs : list.call.outputs;
  if (argument.index >= operands.size() || !operands[argument.index].present) return 0;
  return StoredBytes(operands[argument.index].type, operands[argument.index].format).Value();
}

ShaderCall CallOf(const gpu::Dispatch& dispatch, std::optional<int> node, Device& device,
                  std::atomic<int>& built) {
  std::vector<uint32_t> values(dispatch.uniforms.size() / sizeof(uint32_t));
  std::memcpy(values.data(), dispatch.uniforms.data(), dispatch.uniforms.size());
  const gpu::Grid& grid = dispatch.grid;
  const auto groups = [&](int axis) {
    return static_cast<int64_t>(grid.global[axis] / grid.local[axis]);
  };
  return {device,
          dispatch.function,
          built,
          {static_cast<int64_t>(grid.local[0]), {groups(0), groups(1)}},
          std::move(values),
          node};
}

class BoundDispatch {
 public:
  BoundDispatch(const gpu::Dispatch& dispatch, const gpu::DispatchList& list, CommandQueue& queue,
                std::atomic<int>& built)
      : queue_(queue),
        copied_input_(dispatch.copied_input),
        may_fault_(std::ranges::count(dispatch.arguments, Argument::kFaults, &Argument::kind) > 0),
        call_(CallOf(
            dispatch,
            may_fault_ ? std::optional(queue.Names().NumberOf(list.call.node)) : std::nullopt,
            queue.GetDevice(), built)) {
    for (const Argument& argument : dispatch.arguments) {
      if (!IsBuffer(argument)) continue;
      arguments_.push_back(argument);
      operands_.push_back({{.bytes = static_cast<uint64_t>(BytesOf(argument, dispatch, list))},
                           argument.kind == Argument::kScratch});
    }
    buffers_.resize(arguments_.size());
    // Most runs leave such a copy out.
    if (!copied_input_) call_.Prepare(operands_);
  }

  void Run(const Arguments& arguments) {
    if (copied_input_ && arguments.inputs[*copied_input_] == arguments.outputs[*copied_input_])
      return;
    for (size_t i = 0; i < buffers_.size(); ++i) {
      if (operands_[i].region.bytes > 0) buffers_[i] = arguments_[i].In(arguments);
    }
    auto known = std::ranges::find(commands_, buffers_, &Known::first);
    if (known == commands_.end()) {
      known = commands_.emplace(commands_.begin(), buffers_, Bind());
      if (commands_.size() > kMaxCommands) commands_.pop_back();
    }
    commands_.splice(commands_.begin(), commands_, known);
    queue_.Enqueue(known->second, may_fault_);
  }

 private:
  using Known = std::pair<std::vector<Buffer>, std::shared_ptr<const Command>>;

  std::shared_ptr<const Command> Bind() {
    std::vector<BoundOperand> operands = operands_;
    for (size_t i = 0; i < operands.size(); ++i) {
      Region& region = operands[i].region;
      if (region.bytes > 0)
        region = queue_.GetDevice().Pool().Find(buffers_[i].data, buffers_[i].offset, region.bytes);
    }
    return std::make_shared<Command>(call_.Bind(operands, may_fault_ ? queue_.Faults() : Region{}));
  }

  CommandQueue& queue_;
  std::optional<size_t> copied_input_;
  bool may_fault_;
  ShaderCall call_;
  std::vector<Argument> arguments_;     ///< Those that are buffers.
  std::vector<BoundOperand> operands_;  ///< Their sizes.
  std::vector<Buffer> buffers_;         ///< Where they lie in this run.
  std::list<Known> commands_;           ///< The latest first.
};

}  // namespace

std::unique_ptr<Launch> BindDispatches(gpu::DispatchList list, CommandQueue& queue,
                                       std::atomic<int>& built) {
  return std::make_unique<gpu::DispatchLaunch<BoundDispatch>>(std::move(list), queue, built);
}

}  // namespace tensorrt::webgpu
