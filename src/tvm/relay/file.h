#pragma once

#include <tensorrt/ndarray.h>

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/vm/bytecode.h"
#include "tvm/reader.h"

// A serialised Relay VM executable, as it is in the file.

namespace tensorrt::tvm::relay {

inline constexpr int64_t kMaxRank = 64;

enum class Opcode : int64_t {
  kMove,
  kRet,
  kInvoke,
  kInvokeClosure,
  kInvokePacked,
  kAllocTensor,
  kAllocTensorReg,
  kAllocAdt,
  kAllocClosure,
  kGetField,
  kIf,
  kLoadConst,
  kGoto,
  kGetTag,
  kLoadConsti,
  kFatal,
  kAllocStorage,
  kShapeOf,
  kReshapeTensor,
  kDeviceCopy,
  kKillRegister,
};

struct Instruction {
  Opcode opcode;
  std::vector<int64_t> fields;
};

struct Function {
  std::string name;
  int32_t registers = 0;
  std::vector<std::string> parameters{};
  std::vector<int32_t> parameter_devices{};
  std::vector<Instruction> code{};
};

struct Constant {
  NDArray value{};     ///< On the host; undefined if it is late-bound.
  std::string name{};  ///< Of a late-bound one.
  int32_t device = 0;
};

struct File {
  std::vector<vm::VirtualDevice> devices;
  int32_t host = 0;  ///< Indexes `devices`.
  std::vector<Constant> constants;
  std::vector<std::string> kernels;
  std::vector<Function> functions;  ///< By function index.
};

/// Checks the layout, the tables and each instruction's hash, but not what the fields mean.
File Parse(Bytes bytes);

}  // namespace tensorrt::tvm::relay
