#include "runtime/graph_executor/graph_executor.h"

#include <algorithm>

#include "backend/call_list.h"
#include "backend/packing.h"
#include "base/error.h"
#include "runtime/graph_executor/storage_layout.h"

namespace tensorrt {
namespace {

// Enough for an app that rotates among a few frames. Others get plain launches.
constexpr size_t kMaxRecordings = 4;

bool HasElements(const Call& call) {
  return std::any_of(call.outputs.begin(), call.outputs.end(),
                     [](const Operand& output) { return Product(output.type.shape) != 0; });
}

// Stands in for a Concat whose parts were written where they belong.
class JoinedInPlace final : public Launch {
 public:
  std::string Name() const override { return "in_place"; }
  void Run(const Arguments&) override {}
};

class GraphExecutor final : public Engine {
 public:
  GraphExecutor(const Program& program, std::shared_ptr<const StorageLayout> layout, Queues& queues)
      : program_(program), graph_(program.GetGraph()), layout_(std::move(layout)), queues_(queues) {
    for (const ValueId id : graph_.main.results)
      output_shapes_.push_back(ToExtents(graph_[id].type.shape));
    bindings_.resize(graph_.main.parameters.size() + graph_.main.results.size());
    AllocateStorage();
    for (const Node& node : graph_.main.nodes) {
      try {
        AddStep(node);
      } catch (const std::exception&) {
        RethrowWithContext(Mention(node));
      }
    }
    AllocateScratch(program.Target().Device());
    if (!IsHost(program.Target().Device())) AllocateScratch(kHost);
    ListCalls();
  }

  std::unique_ptr<Engine> Clone(const Program& program, Queues& queues) const override {
    return std::make_unique<GraphExecutor>(program, layout_, queues);
  }

  void Run(RunContext& context) override {
    if (resumed_step_ > 0) return RunSteps(context);
    Bind(context);
    if (context.tracer != nullptr) return RunSteps(context);
    if (call_list_ != nullptr) return RunCallList(context);
    for (const RecordedRun& run : recorded_runs_) {
      if (run.bindings != bindings_) continue;
      context.ThrowIfCancelled();
      return run.recording->Replay();
    }
    // A launch that the driver refuses is then named by its node, and the device does not wait.
    RunSteps(context);
    Record(context);
  }

  std::vector<NodePlacement> Placement() const override {
    std::vector<NodePlacement> rows;
    auto step = steps_.begin();
    for (const Node& node : graph_.main.nodes) {
      NodePlacement& row = rows.emplace_back(program_.Describe(node));
      if (step == steps_.end() || step->node != &node) {
        row.kernel = node.op.Is<op::Reshape>() ? "view" : "none";
        continue;
      }
      row.kernel = step->launch != nullptr ? step->launch->Name() : "device_copy";
      ++step;
    }
    return rows;
  }

  MemoryReport Memory() const override {
    MemoryReport report{.live_peak_bytes = layout_->live_peak_bytes};
    for (const NDArray& array : storage_) report.activation_bytes += array.ByteSize();
    for (const NDArray& array : scratch_) report.scratch_bytes += array.ByteSize();
    return report;
  }

 private:
  struct Step {
    const Node* node;
    Call call;
    Queue* queue;
    std::unique_ptr<Launch> launch;  ///< Null for a copy between devices.
    std::vector<Buffer> operands{};  ///< The inputs, then the outputs.
    Buffer scratch{};
  };

  /// An operand that lies in an input's or output's array.
  struct BoundOperand {
    size_t step;
    size_t operand;
    size_t binding;
    uint64_t offset;
  };

  struct RecordedRun {
    std::vector<Buffer> bindings;
    std::unique_ptr<Recording> recording;
  };

  // The budget does not see an engine that is still being built.
  void Reserve(int64_t bytes) { queues_.Budget().Require(reserved_bytes_ += bytes); }

  void AllocateStorage() {
    for (const auto& [shape, dtype, device, scope] : layout_->allocations) {
      try {
        Reserve(ElementCount(shape) * SizeOf(dtype));
        storage_.push_back(NDArray::Empty(shape, ToDLDataType(dtype), device, NameOf(scope)));
      } catch (const std::exception&) {
        RethrowWithContext("the memory for activations");
      }
    }
  }

  void AddStep(const Node& node) {
    const PreparedNode& prepared = program_.Prepared(node);
    if (node.op.Is<op::Reshape>() || !HasElements(prepared.call)) return;
    Step step{&node, prepared.call, &queues_.For(node.device), nullptr};
    const AliasGroups::Member& output = layout_->aliases.members[node.outputs[0]];
    Widen(node.inputs, step.call.inputs);
    Widen(node.outputs, step.call.outputs);
    if (output.is_joined_in_place) {
      step.launch = std::make_unique<JoinedInPlace>();
    } else if (prepared.kernel != nullptr) {
      step.launch = prepared.kernel->Specialize(step.call, *step.queue);
    }
    can_record_ &=
        step.launch != nullptr && step.launch->CanBeRecorded() && step.queue == &queues_.Target();
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const NDArray& weight = prepared.weights[i].array;
      step.operands.push_back(weight.Defined() ? BufferOf(weight) : Locate(node.inputs[i], i));
    }
    for (const ValueId id : node.outputs) step.operands.push_back(Locate(id, step.operands.size()));
    steps_.push_back(std::move(step));
  }

  // Tells a kernel of the operands that lie between the channels of other tensors.
  void Widen(const ValueIds& ids, std::vector<Operand>& operands) const {
    for (size_t i = 0; i < ids.size(); ++i) {
      const int32_t wider =
          ids[i] != kNoValue ? layout_->aliases.members[ids[i]].pixel_channels : 0;
      if (wider != 0) operands[i].format.block = wider;
    }
  }

  // For an operand of the step being added. One in a bound array is filled in by `Bind`.
  Buffer Locate(ValueId id, size_t operand) {
    if (id == kNoValue || layout_->locations[id].slot == StorageLayout::kNoSlot) return {};
    const auto slot = static_cast<size_t>(layout_->locations[id].slot);
    if (slot < bindings_.size()) {
      bound_operands_.push_back({steps_.size(), operand, slot, layout_->locations[id].offset});
      return {};
    }
    return {storage_[slot - bindings_.size()]->data, layout_->locations[id].offset};
  }

  void AllocateScratch(DLDevice device) {
    const Step* hungriest = nullptr;
    int64_t bytes = 0;
    const auto runs_there = [device](const Step& step) {
      return step.launch != nullptr && SameDevice(step.node->device, device);
    };
    for (const Step& step : steps_) {
      if (!runs_there(step) || step.launch->ScratchBytes() <= bytes) continue;
      bytes = step.launch->ScratchBytes();
      hungriest = &step;
    }
    if (hungriest == nullptr) return;
    try {
      Reserve(bytes);
      scratch_.push_back(AllocateBytes(bytes, device));
    } catch (const std::exception&) {
      RethrowWithContext("the scratch memory of " + Mention(*hungriest->node));
    }
    for (Step& step : steps_) {
      if (runs_there(step)) step.scratch = BufferOf(scratch_.back());
    }
  }

  void ListCalls() {
    std::vector<Launch*> launches;
    for (const Step& step : steps_) launches.push_back(step.launch.get());
    const auto* first = launches.empty() ? nullptr : dynamic_cast<ListableLaunch*>(launches[0]);
    if (first != nullptr) call_list_ = first->MakeList(launches);
    for (size_t step = 0; call_list_ != nullptr && step < steps_.size(); ++step) {
      const std::vector<Buffer>& operands = steps_[step].operands;
      for (size_t i = 0; i < operands.size(); ++i) call_list_->SetOperand(step, i, operands[i]);
    }
  }

  void Bind(RunContext& context) {
    const auto outputs =
        std::transform(context.inputs.begin(), context.inputs.end(), bindings_.begin(), BufferOf);
    for (size_t i = 0; i < output_shapes_.size(); ++i) {
      outputs[static_cast<ptrdiff_t>(i)] = context.ReserveOutput(i, output_shapes_[i]);
    }
    for (const auto& [step, operand, binding, offset] : bound_operands_) {
      const Buffer buffer{bindings_[binding].data, bindings_[binding].offset + offset};
      steps_[step].operands[operand] = buffer;
      if (call_list_ != nullptr) call_list_->SetOperand(step, operand, buffer);
    }
  }

  void RunCallList(const RunContext& context) {
    size_t position = 0;
    try {
      call_list_->Run(*context.cancelled, position);
    } catch (const Error&) {
      RethrowWithContext(Mention(*steps_[position].node));
    }
    if (position < steps_.size()) context.ThrowIfCancelled();
  }

  void Record(RunContext& context) {
    if (!can_record_ || steps_.empty() || recorded_runs_.size() == kMaxRecordings) return;
    std::unique_ptr<Recording> recording = queues_.Target().Record([&] { RunSteps(context); });
    can_record_ = recording != nullptr;
    if (can_record_) recorded_runs_.push_back({bindings_, std::move(recording)});
  }

  void RunSteps(RunContext& context) {
    size_t next = std::exchange(resumed_step_, 0);
    try {
      // Only the wait that ends a copy suspends a run.
      if (next > 0) queues_.Target().Finish();
      while (next < steps_.size()) {
        context.ThrowIfCancelled();
        const Step& step = steps_[next++];
        try {
          RunStep(step, context.tracer);
        } catch (const Error&) {
          RethrowWithContext(Mention(*step.node));
        }
      }
    } catch (const Suspension&) {
      resumed_step_ = next;
      throw;
    }
  }

  void RunStep(const Step& step, Tracer* tracer) {
    const Node& node = *step.node;
    const std::span<const Buffer> operands = step.operands;
    const Arguments arguments{operands.first(node.inputs.size()),
                              operands.last(node.outputs.size()), step.scratch};
    if (step.launch == nullptr) {
      const Value& from = graph_[node.inputs[0]];
      CopyBetweenDevices(operands[0], from.device, operands[1], graph_[node.outputs[0]].device,
                         Product(from.type.shape).Value() * SizeOf(from.type.dtype),
                         queues_.Target());
    } else if (tracer != nullptr) {
      tracer->Run(node, step.call, *step.launch, arguments, *step.queue);
    } else {
      step.launch->Run(arguments);
    }
  }

  const Program& program_;
  const Graph& graph_;
  std::shared_ptr<const StorageLayout> layout_;
  Queues& queues_;

  std::vector<NDArray> storage_;
  std::vector<NDArray> scratch_;
  uint64_t reserved_bytes_ = 0;
  std::vector<Step> steps_;
  std::vector<Extents> output_shapes_;
  std::vector<Buffer> bindings_;  ///< This run's inputs, then its outputs.
  std::vector<BoundOperand> bound_operands_;
  std::vector<RecordedRun> recorded_runs_;
  bool can_record_ = true;
  size_t resumed_step_ = 0;
  std::unique_ptr<CallList> call_list_;  ///< Stands in for `steps_`, if their launches offer one.
};

}  // namespace

std::unique_ptr<Engine> CreateGraphExecutor(const Program& program, Queues& queues) {
  auto layout =
      std::make_shared<const StorageLayout>(LayOutStorage(program.GetGraph(), program.Target()));
  return std::make_unique<GraphExecutor>(program, std::move(layout), queues);
}

}  // namespace tensorrt
