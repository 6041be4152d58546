#pragma once

#include <memory>
#include <vector>

#include "runtime/engine.h"
#include "runtime/vm/interpreter.h"

namespace tensorrt::vm {

/// Code without control flow launches the same kernels on the same memory whenever its symbols and
/// bindings are the same. So a run that has been seen before is recorded, and then replayed.
class Replays final : private RunContext {
 public:
  Replays(const Executable& executable, Interpreter& interpreter, Queues& queues);

  void Run(RunContext& context);

 private:
  struct KnownRun {
    std::vector<int64_t> symbols;
    std::vector<Buffer> inputs;
    std::vector<Extents> output_shapes;
    std::vector<Buffer> outputs;
    std::unique_ptr<Recording> recording{};
  };

  Buffer ReserveOutput(size_t index, std::span<const int64_t> shape) override;
  KnownRun* Find();

  /// Returns whether the interpreter kept all its memory, which the recordings use.
  bool Interpret();

  Interpreter& interpreter_;
  Queues& queues_;
  bool can_record_;
  std::vector<KnownRun> known_;  ///< The latest last.

  // The run in progress.
  RunContext* context_ = nullptr;
  bool has_outputs_ = false;
  std::vector<Extents> output_shapes_;
  std::vector<Buffer> outputs_;
};

}  // namespace tensorrt::vm
