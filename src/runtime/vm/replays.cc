#include "runtime/vm/replays.h"

#include <algorithm>

#include "backend/packing.h"
#include "device/dltensor.h"

namespace tensorrt::vm {
namespace {

// Enough for a prompt and a step, each with outputs and a state that take turns in two arrays.
constexpr size_t kMaxKnownRuns = 8;

bool OnlyLaunches(const Executable& executable) {
  const auto is_plain = [](const Instruction& instruction) {
    using enum Opcode;
    constexpr Opcode kPlain[] = {kMove,        kKill,          kAllocStorage, kAllocTensor,
                                 kAllocOutput, kReshapeTensor, kInvokeKernel, kRet};
    return std::ranges::count(kPlain, instruction.opcode) > 0;
  };
  return !executable.kernels.empty() &&
         std::ranges::all_of(executable.functions[0].code, is_plain) &&
         std::ranges::none_of(executable.kernels,
                              [](const Node* node) { return IsHost(node->device); });
}

}  // namespace

Replays::Replays(const Executable& executable, Interpreter& interpreter, Queues& queues)
    : interpreter_(interpreter), queues_(queues), can_record_(OnlyLaunches(executable)) {}

void Replays::Run(RunContext& context) {
  if (!can_record_ || context.tracer != nullptr) return interpreter_.Run(context);
  context_ = &context;
  inputs = context.inputs;
  symbols = context.symbols;
  cancelled = context.cancelled;
  KnownRun* known = Find();
  if (known != nullptr && known->recording != nullptr) {
    context.ThrowIfCancelled();
    return known->recording->Replay();
  }

  // A launch that the driver refuses is then named by its node, and the device does not wait.
  if (Interpret() && known != nullptr) {
    can_record_ = std::ranges::all_of(interpreter_.Sites(), [](const KernelSite& site) {
      return site.Latest()->launch == nullptr || site.Latest()->launch->CanBeRecorded();
    });
    if (can_record_)
      known->recording = queues_.Target().Record([this] { interpreter_.Run(*this); });
    can_record_ = known->recording != nullptr;
    return;
  }
  if (known_.size() == kMaxKnownRuns) known_.erase(known_.begin());
  KnownRun& run =
      known_.emplace_back(KnownRun{{symbols.begin(), symbols.end()}, {}, output_shapes_, outputs_});
  for (const NDArray& input : inputs) run.inputs.push_back(BufferOf(input));
}

bool Replays::Interpret() {
  const auto memory = [this] {
    return std::pair(queues_.Budget().requirements, interpreter_.Memory().TotalBytes());
  };
  const auto before = memory();
  std::vector<KnownRun> runs = std::exchange(known_, {});  // Lost if the run fails.
  interpreter_.Run(*this);
  if (memory() != before) return false;
  known_ = std::move(runs);
  return true;
}

// The symbols settle the outputs' shapes, and with those the session can say where they go.
Replays::KnownRun* Replays::Find() {
  has_outputs_ = false;
  for (auto run = known_.begin(); run != known_.end(); ++run) {
    if (!std::ranges::equal(run->symbols, symbols) ||
        !std::ranges::equal(run->inputs, inputs, {}, {}, BufferOf))
      continue;
    for (size_t i = 0; i < run->outputs.size() && !has_outputs_; ++i)
      ReserveOutput(i, run->output_shapes[i]);
    has_outputs_ = true;
    if (run->outputs != outputs_) continue;
    std::rotate(run, run + 1, known_.end());
    return &known_.back();
  }
  return nullptr;
}

Buffer Replays::ReserveOutput(size_t index, std::span<const int64_t> shape) {
  if (has_outputs_) return outputs_[index];
  if (index >= outputs_.size()) {
    output_shapes_.resize(std::max(output_shapes_.size(), index + 1));
    outputs_.resize(index + 1);
  }
  output_shapes_[index].assign(shape.begin(), shape.end());
  return outputs_[index] = context_->ReserveOutput(index, shape);
}

}  // namespace tensorrt::vm
