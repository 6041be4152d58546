#include "runtime/vm/virtual_machine.h"

#include <fmt/core.h>

#include <unordered_map>
#include <utility>

#include "runtime/vm/compiler.h"
#include "runtime/vm/disassembler.h"
#include "runtime/vm/interpreter.h"
#include "runtime/vm/replays.h"
#include "runtime/vm/verifier.h"

namespace tensorrt::vm {
namespace {

// Corrects the rows of the tensors that left their textures in the latest run.
void NoteOutgrown(const std::vector<Operand>& planned, const std::vector<Operand>& latest,
                  const AllocationLimits& limits, std::vector<TensorPlacement>& rows) {
  auto row = rows.begin();
  for (size_t i = 0; i < planned.size(); ++i) {
    if (!planned[i].present) continue;
    if (planned[i].format.scope != latest[i].format.scope) {
      row->scope = NameOf(latest[i].format.scope);
      row->note =
          Product(latest[i].type.shape) == 0
              ? "the tensor is empty"
              : fmt::format("at {}, its texture is not within the device's limit of {} by {}",
                            ToString(latest[i].type.shape), limits.max_texture.width,
                            limits.max_texture.height);
    }
    ++row;
  }
}

class VirtualMachine final : public Engine {
 public:
  VirtualMachine(std::shared_ptr<const Executable> executable, const Program& program,
                 Queues& queues)
      : executable_(std::move(executable)),
        program_(program),
        interpreter_(executable_->dialect != nullptr
                         ? executable_->dialect->CreateInterpreter(*executable_, program, queues)
                         : std::make_unique<Interpreter>(*executable_, program, queues)),
        replays_(*executable_, *interpreter_, queues) {}

  std::unique_ptr<Engine> Clone(const Program& program, Queues& queues) const override {
    // Compiled code holds the weights of its program.
    if (&program != &program_ && executable_->dialect == nullptr) {
      return CreateVirtualMachine(program, queues);
    }
    return std::make_unique<VirtualMachine>(executable_, program, queues);
  }

  void Run(RunContext& context) override { replays_.Run(context); }

  std::vector<NodePlacement> Placement() const override {
    std::unordered_map<const Node*, const KernelSite*> sites;
    for (size_t i = 0; i < executable_->kernels.size(); ++i) {
      sites[executable_->kernels[i]] = &interpreter_->Sites()[i];
    }
    std::vector<NodePlacement> rows = executable_->packed_calls;
    ForEachNode(program_.GetGraph().main, [&](const Node& node) {
      NodePlacement& row = rows.emplace_back(program_.Describe(node));
      if (const auto site = sites.find(&node); site != sites.end()) {
        DescribeLatest(program_.Prepared(node).call, site->second->Latest(), row);
      } else {
        row.kernel = node.op.IsControl()         ? "vm"
                     : node.op.Is<op::Reshape>() ? "view"
                                                 : "device_copy";
      }
    });
    return rows;
  }

  MemoryReport Memory() const override {
    MemoryReport report = interpreter_->Memory();
    report.weight_bytes = executable_->own_constant_bytes;
    return report;
  }

  std::string Disassemble() const override { return vm::Disassemble(*executable_); }
  std::string VirtualDevices() const override { return ListVirtualDevices(*executable_); }

 private:
  void DescribeLatest(const Call& planned, const KernelSite::Specialization* latest,
                      NodePlacement& row) const {
    if (latest == nullptr) {
      row.kernel = "chosen per shape";
      return;
    }
    row.kernel = latest->launch != nullptr ? latest->launch->Name() : "none";
    NoteOutgrown(planned.inputs, latest->call.inputs, interpreter_->Limits(), row.inputs);
    NoteOutgrown(planned.outputs, latest->call.outputs, interpreter_->Limits(), row.outputs);
  }

  std::shared_ptr<const Executable> executable_;
  const Program& program_;
  std::unique_ptr<Interpreter> interpreter_;
  Replays replays_;
};

}  // namespace

std::unique_ptr<Engine> CreateVirtualMachine(const Program& program, Queues& queues) {
  return CreateVirtualMachine(Compile(program), program, queues);
}

std::unique_ptr<Engine> CreateVirtualMachine(Executable executable, const Program& program,
                                             Queues& queues) {
  Verify(executable, program);
  return std::make_unique<VirtualMachine>(std::make_shared<Executable>(std::move(executable)),
                                          program, queues);
}

}  // namespace tensorrt::vm
