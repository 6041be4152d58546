#include "tvm/relay/translate.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "device/dltensor.h"
#include "device/host_array.h"
#include "runtime/vm/verifier.h"
#include "tvm/relay/dialect.h"

namespace tensorrt::tvm::relay {
namespace {

using Target = vm::Opcode;

// Bounds the time to look for tail calls. Real ones are a few moves and jumps from their return.
constexpr int kMaxStepsToReturn = 1024;

[[noreturn]] void Reject(const char* problem) { Fail(ErrorCode::kInvalidModel, "{}", problem); }

/// An instruction's fields, read with their bounds checked.
class Fields {
 public:
  explicit Fields(const Instruction& instruction) : fields_(instruction.fields) {}

  size_t Count() const { return fields_.size(); }

  int64_t Wide(size_t index) const {
    if (index >= fields_.size()) Reject("there are too few fields");
    return fields_[index];
  }

  int32_t operator[](size_t index) const {
    const int64_t value = Wide(index);
    if (value < 0 || value >= INT32_MAX) {
      Fail(ErrorCode::kInvalidModel, "field {} is {}, which is out of range", index, value);
    }
    return static_cast<int32_t>(value);
  }

  /// The last fields, which start at `first` and are as many as field `count` says.
  std::span<const int64_t> Rest(size_t first, size_t count) const {
    if (first + (*this)[count] != fields_.size()) Reject("the number of fields is wrong");
    for (size_t i = first; i < fields_.size(); ++i) (*this)[i];  // Throws if out of range.
    return std::span(fields_).subspan(first);
  }

  /// From three fields.
  DType DTypeAt(size_t index) const {
    const Fields& f = *this;
    if (f[index] > UINT8_MAX || f[index + 1] > UINT8_MAX || f[index + 2] > UINT16_MAX) {
      Reject("a dtype is out of range");
    }
    return ToDType({static_cast<uint8_t>(f[index]), static_cast<uint8_t>(f[index + 1]),
                    static_cast<uint16_t>(f[index + 2])});
  }

 private:
  const std::vector<int64_t>& fields_;
};

class Translator {
 public:
  explicit Translator(const File& file) : file_(file), executable_(result_.executable) {
    executable_.devices = file.devices;
    executable_.packed_kernels = file.kernels;
    for (const Constant& constant : file.constants) {
      result_.AddConstant(constant.value, constant.device);
    }
    executable_.functions.push_back({"entry", 0, 0, {{Target::kRet, {vm::kAbsent}}}});
  }

  Code Run() && {
    for (const Function& function : file_.functions) Add(function);
    executable_.dialect = CreateDialect();
    vm::VerifyFunctions(executable_);
    return std::move(result_);
  }

 private:
  void Add(const Function& function) {
    source_ = &function;
    executable_.origins.push_back("function " + Quoted(function.name));
    code_.clear();
    std::vector<int32_t> starts;
    for (pc_ = 0; pc_ < function.code.size(); ++pc_) {
      starts.push_back(static_cast<int32_t>(code_.size()));
      try {
        Translate(function.code[pc_]);
      } catch (const Error&) {
        RethrowWithContext(fmt::format("{}, instruction {}", executable_.origins.back(), pc_));
      }
    }
    for (vm::Instruction& instruction : code_) {
      if (instruction.opcode != Target::kGoto && instruction.opcode != added::kIfEqual) continue;
      instruction.fields.back() = starts[instruction.fields.back()];
    }
    executable_.functions.push_back({function.name,
                                     static_cast<int32_t>(function.parameters.size()),
                                     function.registers, std::move(code_)});
  }

  void Translate(const Instruction& instruction) {
    const Fields f(instruction);
    switch (instruction.opcode) {
      case Opcode::kMove:
        return Emit(Target::kMove, {f[1], f[0]});
      case Opcode::kRet:
        return Emit(Target::kRet, {f[0]});
      case Opcode::kInvoke:
        return EmitCall(Target::kInvoke, f[0] + 1, f);
      case Opcode::kInvokeClosure:
        return EmitCall(added::kInvokeClosure, f[0], f);
      case Opcode::kInvokePacked:
        return Emit(added::kInvokePacked, {f[0], f[2]}, f.Rest(3, 1));
      case Opcode::kAllocTensor:
        if (f[5] > kMaxRank) Reject("a tensor has too many axes");
        return Emit(added::kViewStorage,
                    {f[6], f[0], f[1], static_cast<int32_t>(f.DTypeAt(2)), vm::kAbsent},
                    f.Rest(7, 5));
      case Opcode::kAllocTensorReg:
        return Emit(added::kViewStorage,
                    {f[6], f[0], f[1], static_cast<int32_t>(f.DTypeAt(3)), f[2]});
      case Opcode::kAllocAdt:
        return Emit(added::kMakeTagged, {f[2], static_cast<int32_t>(f.Wide(0))}, f.Rest(3, 1));
      case Opcode::kAllocClosure:
        return Emit(added::kMakeClosure, {f[2], f[0] + 1}, f.Rest(3, 1));
      case Opcode::kGetField:
        return Emit(Target::kGetField, {f[2], f[0], f[1]});
      case Opcode::kIf:
        Emit(added::kIfEqual, {f[0], f[1], JumpTarget(f[3])});
        if (f[2] != 1) Emit(Target::kGoto, {JumpTarget(f[2])});
        return;
      case Opcode::kLoadConst:
        if (f[0] >= std::ssize(file_.constants)) Reject("there is no such constant");
        return Emit(Target::kMove, {f[f.Count() == 2 ? 1 : 2], vm::ConstantField(f[0])});
      case Opcode::kGoto:
        return Emit(Target::kGoto, {JumpTarget(f[0])});
      case Opcode::kGetTag:
        return Emit(added::kGetTag, {f[1], f[0]});
      case Opcode::kLoadConsti:
        return Emit(Target::kMove, {f[1], IntegerConstant(f.Wide(0))});
      case Opcode::kFatal:
        return Emit(added::kFail, {});
      case Opcode::kAllocStorage:
        return EmitAllocStorage(f);
      case Opcode::kShapeOf:
        return Emit(added::kShapeOf, {f[1], f[0]});
      case Opcode::kReshapeTensor:
        return Emit(added::kReshapeTo, {f[2], f[0], f[1]});
      case Opcode::kDeviceCopy:
        return Emit(added::kCopyTo, {f[3], f[0], f[2]});
      case Opcode::kKillRegister:
        return Emit(Target::kKill, {f[0]});
    }
    Fail(ErrorCode::kInvalidModel, "there is no opcode {}",
         static_cast<int64_t>(instruction.opcode));
  }

  [[gnu::noinline]] void Emit(Target opcode, std::initializer_list<int32_t> head,
                              std::span<const int64_t> rest = {}) {
    code_.push_back({opcode, head, static_cast<int32_t>(executable_.origins.size()) - 1});
    for (const int64_t field : rest) code_.back().fields.push_back(static_cast<int32_t>(field));
  }

  // A return straight after a call tells the VM to reuse the frame, and Relay's loops need that.
  void EmitCall(Target opcode, int32_t callee, const Fields& f) {
    Emit(opcode, {f[2], callee}, f.Rest(3, 1));
    if (IsOnlyReturned(f[2])) Emit(Target::kRet, {f[2]});
  }

  bool IsOnlyReturned(int64_t held) const {
    size_t pc = pc_ + 1;
    for (int step = 0; step < kMaxStepsToReturn && pc < source_->code.size(); ++step) {
      const Opcode opcode = source_->code[pc].opcode;
      const std::vector<int64_t>& fields = source_->code[pc].fields;
      if (fields.empty()) break;
      const bool reads_it = fields[0] == held;
      if (opcode == Opcode::kRet) return reads_it;
      if (opcode == Opcode::kMove && reads_it) {
        held = fields.back();
      } else if (opcode != Opcode::kGoto && (opcode != Opcode::kKillRegister || reads_it)) {
        break;
      }
      pc += opcode == Opcode::kGoto ? fields[0] : 1;
    }
    return false;
  }

  // With a shape, the size field holds an address from the process that wrote the file.
  void EmitAllocStorage(const Fields& f) {
    constexpr size_t kFieldsBeforeShapes = 7;
    const int32_t device = f[5];
    if (f.Count() == kFieldsBeforeShapes) return Emit(added::kAllocBytes, {f[6], f[0], device});
    const std::span<const int64_t> shape = f.Rest(8, 6);
    if (shape.empty()) return Emit(added::kAllocBytes, {f[7], f[0], device});

    if (device >= std::ssize(file_.devices)) Reject("there is no such virtual device");
    const MemoryScope scope = file_.devices[device].scope;
    if (IsTexture(scope)) TextureExtentOf(shape, scope);
    Emit(Target::kAllocStorage, {f[7], static_cast<int32_t>(executable_.types.size())});
    executable_.types.push_back({{f.DTypeAt(2), ToDims(shape)}, {.scope = scope}, device});
  }

  // Relay repeats by recursion alone, so its jumps go forwards.
  int32_t JumpTarget(int32_t offset) const {
    if (offset == 0 || pc_ + offset >= source_->code.size()) Reject("a jump has no target");
    return static_cast<int32_t>(pc_ + offset);
  }

  int32_t IntegerConstant(int64_t value) {
    int32_t& field = integers_[value];
    if (field == 0) {
      field = result_.AddConstant(HostArrayOfIntegers({1}, DType::kInt64, {&value, 1}), file_.host);
    }
    return field;
  }

  const File& file_;
  Code result_;
  vm::Executable& executable_;
  std::map<int64_t, int32_t> integers_;

  // The function in hand.
  const Function* source_ = nullptr;
  size_t pc_ = 0;
  std::vector<vm::Instruction> code_;
};

}  // namespace

Code Translate(const File& file) { return Translator(file).Run(); }

}  // namespace tensorrt::tvm::relay
