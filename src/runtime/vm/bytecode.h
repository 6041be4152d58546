#pragma once

#include <dlpack/dlpack.h>
#include <tensorrt/ndarray.h>
#include <tensorrt/report.h>

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

// What the VM runs. docs/internals/vm.md describes each instruction.

namespace tensorrt {
class Program;
class Queues;
}  // namespace tensorrt

namespace tensorrt::vm {

/// A dialect numbers its own instructions after these.
enum class Opcode : uint8_t {
  kMove,
  kKill,
  kAllocStorage,
  kAllocTensor,
  kAllocOutput,
  kReshapeTensor,
  kInvokeKernel,
  kDeviceCopy,
  kBindDims,
  kBindExtent,
  kBindJoinedExtent,
  kCheckShape,
  kMakeList,
  kGetField,
  kSequenceInsert,
  kSequenceErase,
  kSequenceAt,
  kSequenceLength,
  kSequenceConcat,
  kIf,
  kGoto,
  kInvoke,
  kRet,
  kFirstOfDialect,
};

/// What a field of an instruction means.
enum class Field : uint8_t {
  kNone,
  // A register that is set. Only the first field can be one.
  kNewStorage,
  kNewTensor,
  kNewList,
  kNewObject,
  // What is read: a register or, where a tensor will do, a constant.
  kStorage,
  kTensor,
  kOptionalTensor,
  kList,
  kObject,
  kOptionalObject,
  kKilled,
  // An index into a table.
  kType,
  kDType,
  kDevice,
  kKernel,
  kPackedKernel,
  kFunction,
  kOutput,
  kSymbol,
  kTarget,  ///< An instruction of the same function.
  kNumber,  ///< Not negative.
  kTag,     ///< Any number.
};

/// Of an opcode. The verifier and the disassembler work from these.
struct Signature {
  std::string_view name;
  std::array<Field, 5> fields{};
  Field rest = Field::kNone;  ///< Any number of these may follow.

  bool falls_through = true;  ///< The next instruction can follow.

  size_t FixedCount() const;
  Field At(size_t index) const { return index < FixedCount() ? fields[index] : rest; }
};

// Registers count up from 0, and constants down from -2.
inline constexpr int32_t kAbsent = -1;
constexpr bool IsConstantField(int32_t field) { return field < kAbsent; }
constexpr int32_t ConstantField(int32_t index) { return -2 - index; }
constexpr int32_t ConstantIndex(int32_t field) { return -2 - field; }

struct Instruction {
  Opcode opcode;
  std::vector<int32_t> fields{};
  int32_t origin = kAbsent;  ///< Indexes `Executable::origins`.
};

/// The arguments arrive in the first registers.
struct Function {
  std::string name;
  int32_t parameters = 0;
  int32_t registers = 0;
  std::vector<Instruction> code{};
};

struct VirtualDevice {
  DLDevice device{};
  MemoryScope scope = MemoryScope::kGlobal;
  bool names_scope = true;  ///< TVM lists a scope that was left open as empty, not as "global".
};

/// All that it takes to allocate a tensor, once the symbols have values.
struct PlacedType {
  TensorType type;
  Format format{};
  int32_t device = 0;  ///< Indexes `Executable::devices`; it has the format's scope.
};

struct SymbolInfo {
  std::string name;
  bool is_extent = true;
};

struct Executable;
class Interpreter;

/// The further instructions that another compiler's code needs. Thread-safe.
class Dialect {
 public:
  virtual ~Dialect() = default;

  virtual std::span<const Signature> Signatures() const = 0;

  /// Why one of its instructions is invalid though it fits its signature, or null.
  virtual const char* WhyInvalid(const Instruction& instruction,
                                 const Executable& executable) const = 0;

  virtual std::unique_ptr<Interpreter> CreateInterpreter(const Executable& executable,
                                                         const Program& program,
                                                         Queues& queues) const = 0;
};

/// Immutable once verified, and shared by an executor's clones.
struct Executable {
  std::vector<Function> functions;  ///< A run calls the first with the model's inputs.
  std::vector<VirtualDevice> devices;
  std::vector<PlacedType> types;
  std::vector<NDArray> constants;    ///< Each on its own device and in its own scope already.
  std::vector<const Node*> kernels;  ///< Nodes of the `Program`.
  uint64_t own_constant_bytes = 0;   ///< Of those constants that are not the program's weights.
  std::shared_ptr<const Dialect> dialect;   ///< Null for code that was compiled from a graph.
  std::vector<std::string> packed_kernels;  ///< That the dialect calls.
  std::vector<NodePlacement> packed_calls;  ///< For the report.
  std::vector<SymbolInfo> symbols;
  std::vector<std::string> origins;  ///< Where in the model instructions come from, for messages.

  /// Throws for an unknown opcode.
  const Signature& SignatureOf(Opcode opcode) const;
};

}  // namespace tensorrt::vm
