#include "runtime/vm/disassembler.h"

#include <tensorrt/data_type.h>

#include "base/error.h"
#include "device/host_array.h"
#include "runtime/engine.h"

namespace tensorrt::vm {
namespace {

class Printer {
 public:
  explicit Printer(const Executable& executable) : executable_(executable) {
    for (const SymbolInfo& symbol : executable.symbols) {
      const size_t id = symbol_names_.size();
      symbol_names_.push_back(symbol.name.empty() ? fmt::format("s{}", id) : Quoted(symbol.name));
    }
  }

  std::string Print(const Function& function) const {
    std::string text = fmt::format("\nfunction {}: {} parameters, {} registers\n",
                                   Quoted(function.name), function.parameters, function.registers);
    for (size_t pc = 0; pc < function.code.size(); ++pc) {
      const Instruction& instruction = function.code[pc];
      const Signature& signature = executable_.SignatureOf(instruction.opcode);
      text += fmt::format("{:6}  {}", pc, signature.name);
      for (size_t i = 0; i < instruction.fields.size(); ++i) {
        text += (i == 0 ? " " : ", ") + Print(signature.At(i), instruction.fields[i]);
      }
      if (instruction.opcode == Opcode::kInvokeKernel) {
        text += "  # " + Quoted(executable_.kernels[instruction.fields[0]]->name);
      }
      text += '\n';
    }
    return text;
  }

 private:
  std::string Print(const PlacedType& type) const {
    const bool is_plain = type.format.layout == Layout::kPlain;
    return fmt::format("{}{}{}{} @{}", ToString(type.type, symbol_names_), is_plain ? "" : " ",
                       is_plain ? "" : LayoutName(type.format), type.format.half ? " half" : "",
                       type.device);
  }

  std::string Print(Field field, int32_t value) const {
    switch (field) {
      case Field::kType:
        return Print(executable_.types[value]);
      case Field::kDType:
        return std::string(NameOf(static_cast<DType>(value)));
      case Field::kDevice:
        return fmt::format("@{}", value);
      case Field::kPackedKernel:
        return Quoted(executable_.packed_kernels[value]);
      case Field::kKernel:
        return std::string(executable_.kernels[value]->op.Name());
      case Field::kFunction:
        return Quoted(executable_.functions[value].name);
      case Field::kSymbol:
        return symbol_names_[value];
      case Field::kOutput:
        return fmt::format("output {}", value);
      case Field::kTarget:
      case Field::kNumber:
      case Field::kTag:
        return fmt::format("{}", value);
      default:
        if (IsConstantField(value)) return fmt::format("c{}", ConstantIndex(value));
        return value == kAbsent ? "_" : fmt::format("${}", value);
    }
  }

  const Executable& executable_;
  std::vector<std::string> symbol_names_;
};

// Sizes, offsets and shapes are what a reader of the code needs to see.
std::string ElementsIfSizes(const NDArray& constant) {
  constexpr size_t kMostShownBytes = 8 * sizeof(int64_t);
  const bool is_shown = IsHost(constant.Device()) && ToDType(constant.DType()) == DType::kInt64 &&
                        constant.ByteSize() <= kMostShownBytes;
  return is_shown ? " = " + ToString(ToIntegers(constant)) : "";
}

}  // namespace

std::string ListVirtualDevices(const Executable& executable) {
  std::string text;
  for (size_t i = 0; i < executable.devices.size(); ++i) {
    const VirtualDevice& device = executable.devices[i];
    text += FormatVirtualDevice(i, device.device, device.names_scope ? NameOf(device.scope) : "");
  }
  return text;
}

std::string Disassemble(const Executable& executable) {
  std::string text = ListVirtualDevices(executable);
  for (size_t i = 0; i < executable.constants.size(); ++i) {
    const NDArray& constant = executable.constants[i];
    text += fmt::format("constant c{}: {}{} on {} in {}{}\n", i, DataTypeName(constant.DType()),
                        ToString(constant.Shape()), DeviceName(constant.Device()), constant.Scope(),
                        ElementsIfSizes(constant));
  }
  const Printer printer(executable);
  for (const Function& function : executable.functions) text += printer.Print(function);
  return text;
}

}  // namespace tensorrt::vm
