// Calls of functions. Their frames lie on the heap, so recursion takes no stack.

#include "base/error.h"
#include "runtime/vm/interpreter.h"

namespace tensorrt::vm {
namespace {

constexpr size_t kMaxRegisters = size_t{1} << 23;
constexpr size_t kMaxCallDepth = size_t{1} << 18;

}  // namespace

void Interpreter::Invoke(const Function& function, std::span<const Object> captured,
                         Fields arguments) {
  arguments_.assign(captured.begin(), captured.end());
  for (int32_t field : arguments) arguments_.push_back(Read(field));
  if (IsTailCall()) {
    registers_.resize(frame_.base);
  } else {
    callers_.push_back(frame_);
  }
  const size_t base = registers_.size();
  if (callers_.size() > kMaxCallDepth || base + function.registers > kMaxRegisters) {
    Fail(ErrorCode::kLimitExceeded, "calls are nested too deeply");
  }
  registers_.resize(base + function.registers);
  for (size_t i = 0; i < arguments_.size(); ++i) registers_[base + i] = std::move(arguments_[i]);
  frame_ = {&function, 0, base};
  CountIteration();
}

// A call whose result is returned at once takes over its caller's frame, so recursion can loop.
bool Interpreter::IsTailCall() const {
  const Instruction& call = frame_.function->code[frame_.pc - 1];
  const Instruction& next = frame_.function->code[frame_.pc];
  return next.opcode == Opcode::kRet && next.fields[0] == call.fields[0];
}

}  // namespace tensorrt::vm
