#include "runtime/vm/verifier.h"

#include <set>
#include <unordered_set>

#include "base/error.h"
#include "device/dltensor.h"

namespace tensorrt::vm {
namespace {

// What a register may hold at some point, as a set.
using Kinds = uint8_t;
constexpr Kinds kUnset = 1;
constexpr Kinds kStorage = 2;
constexpr Kinds kTensor = 4;
constexpr Kinds kList = 8;
constexpr Kinds kAnyObject = kStorage | kTensor | kList;

constexpr int64_t kMaxStateBytes = int64_t{1} << 28;

void Require(bool condition, const char* problem) {
  if (!condition) Fail(ErrorCode::kInvalidModel, "{}", problem);
}

void RequireIndex(int64_t index, size_t count, const char* what) {
  if (index >= 0 && static_cast<size_t>(index) < count) return;
  Fail(ErrorCode::kInvalidModel, "there is no {} {}", what, index);
}

bool IsWritten(Field field) { return field >= Field::kNewStorage && field <= Field::kNewObject; }
bool IsRead(Field field) { return field >= Field::kStorage && field <= Field::kKilled; }

Kinds KindsOf(Field field) {
  using enum Field;
  if (field == kNewStorage || field == kStorage) return vm::kStorage;
  if (field == kNewTensor || field == kTensor || field == kOptionalTensor) return vm::kTensor;
  return field == kNewList || field == kList ? vm::kList : kAnyObject;
}

void VerifyTables(const Executable& executable, const Program& program) {
  const auto require_device = [&](DLDevice device) {
    Require(IsHost(device) || SameDevice(device, program.Target().Device()),
            "a device is neither the host nor the executor's");
  };
  for (const VirtualDevice& device : executable.devices) {
    require_device(device.device);
    Require(!IsHost(device.device) || !IsTexture(device.scope), "the host has no textures");
  }
  for (const PlacedType& type : executable.types) {
    RequireIndex(type.device, executable.devices.size(), "virtual device");
    Require(executable.devices[type.device].scope == type.format.scope,
            "a type is not in the scope of its virtual device");
    for (const Dim& dim : type.type.shape) {
      dim.ForEachSymbol(
          [&](Symbol symbol) { RequireIndex(symbol.id, executable.symbols.size(), "symbol"); });
    }
  }
  for (const NDArray& constant : executable.constants) require_device(constant.Device());

  std::unordered_set<const Node*> kernels;
  ForEachNode(program.GetGraph().main, [&](const Node& node) {
    if (program.Prepared(node).kernel != nullptr) kernels.insert(&node);
  });
  for (const Node* node : executable.kernels) {
    Require(kernels.contains(node), "a kernel is not one of the model's");
  }

  Require(executable.symbols.size() == program.GetGraph().symbols.size(),
          "the symbols are not the model's");
  Require(!executable.functions.empty() &&
              executable.functions[0].parameters == std::ssize(program.GetGraph().main.parameters),
          "the first function must take the model's inputs");
}

class FunctionVerifier {
 public:
  FunctionVerifier(const Executable& executable, const Program* program, const Function& function)
      : executable_(executable),
        program_(program),
        function_(function),
        is_target_(function.code.size()),
        states_(function.code.size()) {}

  void Run() {
    try {
      Require(function_.parameters >= 0 && function_.parameters <= function_.registers &&
                  function_.registers <= function_.parameters + std::ssize(function_.code),
              "the number of registers does not fit the parameters and the code");
      Require(!function_.code.empty(), "there is no code");
      for (pc_ = 0; pc_ < function_.code.size(); ++pc_) CheckFields(function_.code[pc_]);
      pc_ = 0;
      FollowEveryPath();
    } catch (const Error&) {
      RethrowWithContext(fmt::format("function {}, instruction {}", Quoted(function_.name), pc_));
    }
  }

 private:
  void CheckFields(const Instruction& instruction) {
    if (instruction.origin != kAbsent) {
      RequireIndex(instruction.origin, executable_.origins.size(), "origin");
    }
    const Signature& signature = executable_.SignatureOf(instruction.opcode);
    const std::vector<int32_t>& fields = instruction.fields;
    Require(fields.size() == signature.FixedCount() ||
                (fields.size() > signature.FixedCount() && signature.rest != Field::kNone),
            "the number of fields is wrong");
    for (size_t i = 0; i < fields.size(); ++i) CheckField(signature.At(i), fields[i]);

    if (instruction.opcode == Opcode::kInvoke) {
      Require(std::ssize(fields) - 2 == executable_.functions[fields[1]].parameters,
              "the number of arguments is wrong");
    } else if (instruction.opcode >= Opcode::kFirstOfDialect) {
      const char* problem = executable_.dialect->WhyInvalid(instruction, executable_);
      Require(problem == nullptr, problem);
    } else if (instruction.opcode == Opcode::kInvokeKernel) {
      const Call& call = program_->Prepared(*executable_.kernels[fields[0]]).call;
      Require(fields.size() - 1 == call.inputs.size() + call.outputs.size(),
              "the number of operands is wrong");
      for (size_t i = 0; i + 1 < fields.size(); ++i) {
        Require((fields[i + 1] != kAbsent) == (i >= call.inputs.size() || call.Has(i)),
                "the kernel takes other operands");
      }
    }
  }

  void CheckField(Field field, int32_t value) {
    switch (field) {
      case Field::kType:
        return RequireIndex(value, executable_.types.size(), "type");
      case Field::kDType:
        return RequireIndex(value, kDTypeCount, "dtype");
      case Field::kDevice:
        return RequireIndex(value, executable_.devices.size(), "virtual device");
      case Field::kPackedKernel:
        return RequireIndex(value, executable_.packed_kernels.size(), "packed kernel");
      case Field::kKernel:
        return RequireIndex(value, executable_.kernels.size(), "kernel");
      case Field::kFunction:
        return RequireIndex(value, executable_.functions.size(), "function");
      case Field::kOutput:
        return RequireIndex(value, program_ ? program_->GetSignature().Outputs().size() : 0,
                            "output");
      case Field::kSymbol:
        return RequireIndex(value, executable_.symbols.size(), "symbol");
      case Field::kNumber:
        return Require(value >= 0, "a number is negative");
      case Field::kTag:
        return;
      case Field::kTarget:
        RequireIndex(value, function_.code.size(), "instruction");
        is_target_[value] = true;
        return;
      case Field::kOptionalTensor:
      case Field::kOptionalObject:
        if (value == kAbsent) return;
        [[fallthrough]];
      case Field::kTensor:
      case Field::kObject:
        if (IsConstantField(value)) {
          return RequireIndex(ConstantIndex(value), executable_.constants.size(), "constant");
        }
        [[fallthrough]];
      default:
        return RequireIndex(value, function_.registers, "register");
    }
  }

  // Walks from each jump target whose state has widened, until none does.
  void FollowEveryPath() {
    std::vector<Kinds> state(function_.registers + 1, kUnset);
    std::fill_n(state.begin(), function_.parameters, kAnyObject);
    Reach(0, state);
    while (!pending_.empty()) {
      pc_ = *pending_.begin();
      pending_.erase(pending_.begin());
      state = states_[pc_];
      for (; Step(function_.code[pc_], state); ++pc_) {
        Require(pc_ + 1 < function_.code.size(), "the code ends without returning");
        if (!is_target_[pc_ + 1]) continue;
        Reach(pc_ + 1, state);
        break;
      }
    }
  }

  void Reach(size_t pc, const std::vector<Kinds>& state) {
    std::vector<Kinds>& known = states_[pc];
    if (known.empty()) {
      state_bytes_ += std::ssize(state);
      Require(state_bytes_ <= kMaxStateBytes, "there are too many branches and registers");
      known.resize(state.size());
    }
    bool has_widened = false;
    for (size_t i = 0; i < state.size(); ++i) {
      has_widened |= (state[i] & ~known[i]) != 0;
      known[i] |= state[i];
    }
    if (has_widened) pending_.insert(pc);
  }

  // Returns whether the next instruction can follow.
  bool Step(const Instruction& instruction, std::vector<Kinds>& state) {
    const Signature& signature = executable_.SignatureOf(instruction.opcode);
    const std::vector<int32_t>& fields = instruction.fields;
    for (size_t i = 0; i < fields.size(); ++i) {
      const Field field = signature.At(i);
      if (field == Field::kTarget) Reach(fields[i], state);
      if (!IsRead(field) || fields[i] < 0) continue;
      Kinds& held = state[fields[i]];
      if (field == Field::kKilled) {
        held = kUnset;
      } else if ((held & kUnset) != 0 || (held & KindsOf(field)) == 0) {
        Fail(ErrorCode::kInvalidModel, "register {} {}", fields[i],
             (held & kUnset) != 0 ? "may be empty" : "holds the wrong kind of object");
      }
    }
    if (instruction.opcode == Opcode::kMove) {
      state[fields[0]] = IsConstantField(fields[1]) ? kTensor : state[fields[1]];
    } else if (IsWritten(signature.At(0))) {
      state[fields[0]] = KindsOf(signature.At(0));
    }
    return signature.falls_through;
  }

  const Executable& executable_;
  const Program* program_;  ///< Null before there is one.
  const Function& function_;
  size_t pc_ = 0;
  std::vector<bool> is_target_;

  // By jump target, then by register. A spare entry tells a reached target from an unreached one.
  std::vector<std::vector<Kinds>> states_;
  int64_t state_bytes_ = 0;
  std::set<size_t> pending_;
};

}  // namespace

void Verify(const Executable& executable, const Program& program) {
  try {
    VerifyTables(executable, program);
    for (const Function& function : executable.functions) {
      FunctionVerifier(executable, &program, function).Run();
    }
  } catch (const Error&) {
    RethrowWithContext("invalid bytecode");
  }
}

void VerifyFunctions(const Executable& executable) {
  for (const Function& function : executable.functions) {
    FunctionVerifier(executable, nullptr, function).Run();
  }
}

}  // namespace tensorrt::vm
