#include "tvm/relay/types.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.h"
#include "device/dltensor.h"
#include "device/host_array.h"
#include "tvm/relay/dialect.h"
#include "tvm/relay/file.h"

namespace tensorrt::tvm::relay {
namespace {

using vm::Opcode;

// Past these, an object counts as unknown, which is always true of it.
constexpr int64_t kMaxSteps = 1 << 20;
constexpr size_t kMaxDepth = 48;

constexpr size_t kMaxResults = 1 << 16;

/// Indexes the facts of an `Evaluator`.
using FactId = int32_t;
constexpr FactId kUnset = -1;
constexpr FactId kUnknown = 0;
constexpr FactId kVaries = 1;

/// What holds for an object in every run.
struct Fact {
  enum Kind : uint8_t { kOpaque, kStorage, kTensor, kTagged, kClosure } kind = kOpaque;
  int32_t number = 0;  ///< A virtual device, a tag or a function.
  DType dtype = DType::kFloat32;
  Extents shape{};  ///< With -1 for what a run decides.
  int32_t constant = vm::kAbsent;
  std::vector<FactId> items{};
};

/// Runs the code on facts instead of objects, down every branch. Relay is typed, so all branches
/// agree on dtypes, ranks and tuples, and a recursive call can differ from the rest only in
/// extents.
class Evaluator {
 public:
  explicit Evaluator(const Code& code) : executable_(code.executable) {
    facts_.resize(kFirstConstant);
    for (int32_t i = 0; i < std::ssize(executable_.constants); ++i) {
      const NDArray& value = executable_.constants[i];
      Add({Fact::kTensor, code.constant_devices[i], ToDType(value.DType()), value.Shape(), i});
    }
  }

  Inference Run(int32_t function) && {
    std::vector<int32_t> path;
    Flatten(Call(function, std::vector(executable_.functions[function].parameters, kUnknown)),
            path);
    return std::move(inference_);
  }

 private:
  static constexpr FactId kFirstConstant = 2;

  FactId Add(Fact fact) {
    steps_ += std::ssize(fact.items) + std::ssize(fact.shape);
    facts_.push_back(std::move(fact));
    return static_cast<FactId>(facts_.size()) - 1;
  }

  FactId Call(int32_t index, std::vector<FactId> registers) {
    const vm::Function& function = executable_.functions[index];
    if (steps_ > kMaxSteps || callers_.size() == kMaxDepth ||
        std::ssize(registers) != function.parameters ||
        std::count(callers_.begin(), callers_.end(), index) > 0) {
      return kUnknown;
    }
    steps_ += function.registers + std::ssize(function.code);
    callers_.push_back(index);
    registers.resize(function.registers, kUnset);
    FactId result = kUnset;
    std::vector<char> is_reached(function.code.size() + 1);
    is_reached[0] = true;
    for (size_t pc = 0; pc < function.code.size(); ++pc) {
      if (!is_reached[pc]) continue;
      const vm::Instruction& instruction = function.code[pc];
      const Opcode opcode = instruction.opcode;
      if (executable_.SignatureOf(opcode).falls_through) is_reached[pc + 1] = true;
      if (opcode == Opcode::kGoto || opcode == added::kIfEqual) {
        is_reached[instruction.fields.back()] = true;
      } else if (opcode == Opcode::kRet) {
        result = Join(result, Read(instruction.fields[0], registers));
      } else if (opcode == added::kInvokePacked) {
        NoteCall(instruction, registers);
      } else if (opcode != Opcode::kKill && opcode != added::kFail) {
        const FactId made = Evaluate(instruction, registers);
        registers[instruction.fields[0]] = Join(registers[instruction.fields[0]], made);
      }
    }
    callers_.pop_back();
    return result == kUnset ? kUnknown : result;
  }

  FactId Read(int32_t field, const std::vector<FactId>& registers) {
    ++steps_;
    return vm::IsConstantField(field) ? kFirstConstant + vm::ConstantIndex(field)
                                      : registers[field];
  }

  FactId Evaluate(const vm::Instruction& instruction, const std::vector<FactId>& registers) {
    const std::vector<int32_t>& f = instruction.fields;
    const auto fact = [&](size_t index) -> const Fact& {
      return facts_[Read(f[index], registers)];
    };
    const auto with_rest = [&](std::vector<FactId> list) {
      for (size_t i = 2; i < f.size(); ++i) list.push_back(Read(f[i], registers));
      return list;
    };
    switch (Number(instruction.opcode)) {
      case Number(Opcode::kMove):
        return Read(f[1], registers);
      case Number(Opcode::kAllocStorage):
        return Add({Fact::kStorage, executable_.types[f[1]].device});
      case Number(added::kAllocBytes):
        return Add({Fact::kStorage, f[2]});
      case Number(added::kViewStorage): {
        if (fact(1).kind != Fact::kStorage) return kUnknown;
        Fact tensor{
            Fact::kTensor, fact(1).number, static_cast<DType>(f[3]), {f.begin() + 5, f.end()}};
        return f[4] == vm::kAbsent ? Add(std::move(tensor)) : Reshaped(tensor, fact(4));
      }
      case Number(added::kReshapeTo):
        return Reshaped(fact(1), fact(2));
      case Number(added::kShapeOf):
        if (fact(1).kind != Fact::kTensor) return kUnknown;
        return Add({Fact::kTensor, 0, DType::kInt64, {std::ssize(fact(1).shape)}});
      case Number(added::kCopyTo):
        if (fact(1).kind != Fact::kTensor) return kUnknown;
        return Add({Fact::kTensor, f[2], fact(1).dtype, fact(1).shape});
      case Number(added::kMakeTagged):
        return Add({.kind = Fact::kTagged, .number = f[1], .items = with_rest({})});
      case Number(added::kMakeClosure):
        return Add({.kind = Fact::kClosure, .number = f[1], .items = with_rest({})});
      case Number(Opcode::kGetField):
        return f[2] < std::ssize(fact(1).items) ? fact(1).items[f[2]] : kUnknown;
      case Number(Opcode::kInvoke):
        return Call(f[1], with_rest({}));
      case Number(added::kInvokeClosure):
        if (fact(1).kind != Fact::kClosure || steps_ > kMaxSteps) return kUnknown;
        return Call(fact(1).number, with_rest(fact(1).items));
      default:
        return kUnknown;
    }
  }

  FactId Reshaped(const Fact& tensor, const Fact& shape) {
    const int64_t rank = shape.shape.empty() ? 0 : shape.shape[0];
    if (tensor.kind != Fact::kTensor || shape.kind != Fact::kTensor || shape.shape.size() > 1 ||
        rank < 0 || rank > kMaxRank) {
      return kUnknown;
    }
    const bool is_fixed = shape.constant != vm::kAbsent && rank > 0;
    return Add({Fact::kTensor, tensor.number, tensor.dtype,
                is_fixed ? ToIntegers(executable_.constants[shape.constant]) : Extents(rank, -1)});
  }

  FactId Join(FactId a, FactId b, size_t depth = 0) {
    if (a == kUnset || a == b) return b;
    if (a == kVaries || b == kVaries) return kVaries;
    if (depth == kMaxDepth || ++steps_ > kMaxSteps) return kUnknown;
    if (a == kUnknown) std::swap(a, b);
    Fact joined = facts_[a];
    joined.constant = vm::kAbsent;
    const Fact other = facts_[b];
    if (b == kUnknown) {
      if (joined.kind == Fact::kClosure) return kUnknown;
    } else if (joined.kind != other.kind || joined.dtype != other.dtype ||
               joined.shape.size() != other.shape.size() ||
               joined.items.size() != other.items.size() ||
               (joined.number != other.number && joined.kind != Fact::kTensor)) {
      return joined.kind == Fact::kTagged ? kVaries : kUnknown;
    }
    for (size_t axis = 0; axis < joined.shape.size(); ++axis) {
      if (b == kUnknown || joined.shape[axis] != other.shape[axis]) joined.shape[axis] = -1;
    }
    for (size_t i = 0; i < joined.items.size(); ++i) {
      joined.items[i] = Join(joined.items[i], b == kUnknown ? kUnknown : other.items[i], depth + 1);
    }
    return Add(std::move(joined));
  }

  void NoteCall(const vm::Instruction& instruction, const std::vector<FactId>& registers) {
    if (!noted_.insert(&instruction).second) return;
    const std::vector<int32_t>& f = instruction.fields;
    const std::string& name = executable_.packed_kernels[f[0]];
    NodePlacement row{.name = name, .op = "packed", .kernel = "tvm", .device = kHost};
    for (size_t i = 2; i < f.size(); ++i) {
      const Fact& tensor = facts_[Read(f[i], registers)];
      if (tensor.kind != Fact::kTensor) continue;
      const vm::VirtualDevice& place = executable_.devices[tensor.number];
      const bool is_output = i + f[1] >= f.size();
      const bool is_constant = tensor.constant != vm::kAbsent;
      if (is_output) row.device = place.device;
      (is_output ? row.outputs : row.inputs)
          .push_back({is_constant ? fmt::format("c{}", tensor.constant) : fmt::format("${}", f[i]),
                      ToDLDataType(tensor.dtype), tensor.shape, "plain",
                      std::string(NameOf(place.scope)), is_constant});
    }
    inference_.calls.push_back(std::move(row));
  }

  void Flatten(FactId id, std::vector<int32_t>& path) {
    const Fact& fact = facts_[id];
    const bool is_data = id == kVaries || (fact.kind == Fact::kTagged && fact.number != 0);
    if (is_data || fact.kind == Fact::kClosure || path.size() == kMaxDepth ||
        ++flattened_ > kMaxResults) {
      Fail(ErrorCode::kUnsupported,
           "its result is not a fixed number of tensors; return a tensor or a tuple of tensors");
    }
    if (fact.kind != Fact::kTagged) {
      TensorInfo info{.is_typed = false};
      if (fact.kind == Fact::kTensor) {
        info = {"", ToDLDataType(fact.dtype), fact.shape};
        for (const int64_t extent : fact.shape) info.dim_names.emplace_back(extent < 0 ? "?" : "");
      }
      inference_.results.push_back({path, std::move(info)});
    }
    for (int32_t i = 0; i < std::ssize(fact.items); ++i) {
      path.push_back(i);
      Flatten(fact.items[i], path);
      path.pop_back();
    }
  }

  const vm::Executable& executable_;
  std::vector<Fact> facts_;
  std::vector<int32_t> callers_;
  std::set<const vm::Instruction*> noted_;
  int64_t steps_ = 0;
  size_t flattened_ = 0;
  Inference inference_;
};

}  // namespace

Inference InferTypes(const Code& code, int32_t function) { return Evaluator(code).Run(function); }

}  // namespace tensorrt::tvm::relay
