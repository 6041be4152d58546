#include "fuzz/models.h"

#include <condition_variable>
#include <cstring>
#include <thread>

#include "api/model_access.h"
#include "cpu/backend.h"
#include "executor/fixture.h"
#include "runtime/session.h"
#include "runtime/vm/bytecode.h"
#include "runtime/vm/compiler.h"
#include "runtime/vm/virtual_machine.h"
#include "support/plan_forgery.h"

namespace tensorrt::test {
namespace {

// Small, so that no input takes long.
constexpr Limits kLimits{
    .max_nodes = 5000, .max_folded_bytes = 1 << 20, .max_memory_bytes = 1 << 20};

/// An endless loop is a valid model, so every run has a time limit.
class Watchdog {
 public:
  Watchdog(std::chrono::milliseconds limit, std::function<void()> cancel)
      : thread_([this, limit, cancel = std::move(cancel)] {
          std::unique_lock lock(mutex_);
          while (!ended_.wait_for(lock, limit, [this] { return has_ended_; })) {
            cancel();
          }
        }) {}

  ~Watchdog() {
    {
      const std::lock_guard lock(mutex_);
      has_ended_ = true;
    }
    ended_.notify_one();
    thread_.join();
  }

 private:
  std::mutex mutex_;
  std::condition_variable ended_;
  bool has_ended_ = false;
  std::thread thread_;
};

/// Touches every byte that it is told of, for the sanitizer to see. The last operand becomes a
/// small number that depends on the first, which is enough to count loops and size storage.
CustomKernel Toucher(int factor, int addend) {
  return {PackedFunc([=](PackedArgs args) {
    char first = 0;
    for (size_t i = 0; i < args.size(); ++i) {
      const NDArray array = NDArray::Wrap(args[i].AsTensor());
      std::vector<char> bytes(array.ByteSize());
      array.CopyToBytes(bytes.data(), bytes.size());
      if (bytes.empty()) continue;
      if (i == 0) first = bytes[0];
      if (i + 1 < args.size()) continue;
      std::fill(bytes.begin(), bytes.end(), 0);
      bytes[0] = static_cast<char>(first * factor + addend);
      array.CopyFromBytes(bytes.data(), bytes.size());
    }
    return PackedValue();
  })};
}

NDArray SampleFor(const TensorInfo& input) {
  if (!input.is_typed) return Integers({1}, {3});
  Extents shape = input.shape;
  std::replace(shape.begin(), shape.end(), int64_t{-1}, int64_t{2});
  if (static_cast<uint64_t>(ElementCount(shape)) > kLimits.max_memory_bytes) {
    throw Error(ErrorCode::kLimitExceeded, "the input is too large to try");
  }
  std::vector<double> values(ElementCount(shape));
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>((i + 1) % 3);
  return Reals(shape, values, ToDType(input.dtype));
}

void RunModel(const std::string& bytes, LoadOptions options = {}) {
  options.limits = kLimits;
  Executor executor(Model::Load(bytes.data(), bytes.size(), options), {.threads = 1});
  for (int i = 0; i < std::ssize(executor.Inputs()); ++i) {
    executor.SetInput(i, SampleFor(executor.Inputs()[i]));
  }
  const Watchdog watchdog(std::chrono::seconds(1), [&] { executor.Cancel(); });
  executor.Run();
  for (int i = 0; i < std::ssize(executor.Outputs()); ++i) executor.GetOutput(i).CopyTo(kHost);
  executor.Placement();
  executor.Disassemble();
}

void RunWithKernels(const std::string& bytes) {
  RunModel(bytes, {.kernels = {{"add", Toucher(1, 1)}, {"times", Toucher(8, 0)}}});
}

/// An instruction is a count of words, then a hash, an opcode and its fields.
void RehashInstructions(std::string& bytes) {
  const auto word = [&](size_t at) {
    uint64_t value = 0;
    std::memcpy(&value, bytes.data() + at, sizeof value);
    return value;
  };
  for (size_t at = 0; at + 32 <= bytes.size(); ++at) {
    const uint64_t count = word(at);
    uint64_t hash = word(at + 16);
    if (count < 3 || count >= (bytes.size() - at) / 8 || hash > 20 || word(at + 8) < (1u << 31)) {
      continue;
    }
    // This name, with its length in front, only looks like one.
    if (bytes.compare(at + 8, 4, "main") == 0) continue;
    for (size_t i = 3; i <= count; ++i)
      hash ^= word(at + 8 * i) + 0x9e3779b9 + hash * 64 + hash / 4;
    std::memcpy(bytes.data() + at + 8, &hash, sizeof hash);
    at += 8 * count + 7;
  }
}

void Edit(std::vector<vm::Instruction>& code, const char* edit) {
  const size_t pc = static_cast<uint8_t>(edit[1]) % code.size();
  const auto index = static_cast<uint8_t>(edit[2]);
  const auto value = static_cast<int8_t>(edit[3]);
  std::vector<int32_t>& fields = code[pc].fields;
  switch (static_cast<uint8_t>(edit[0]) % 5) {
    case 0:
      if (!fields.empty()) fields[index % fields.size()] = value;
      return;
    case 1:
      return fields.resize(index % 8, value);
    case 2:
      code[pc].opcode = static_cast<vm::Opcode>(index);
      return;
    case 3:
      code[pc] = code[index % code.size()];
      return;
    default:
      std::swap(code[pc], code[index % code.size()]);
  }
}

}  // namespace

void RunOnnx(std::string bytes) { RunModel(bytes); }

void RunPlan(std::string bytes) {
  Reseal(bytes);
  RunModel(bytes);
}

void RunRelay(std::string bytes) {
  RehashInstructions(bytes);
  RunWithKernels(bytes);
}

void RunTvmGraph(std::string bytes) { RunWithKernels(bytes); }

void RunEditedBytecode(std::string edits) {
  static const std::shared_ptr<Backend> backend = cpu::CreateBackend({.threads = 1});
  static const auto program = std::make_shared<const Program>(
      ModelAccess::GraphOf(Load(DynamicNetwork())), backend, backend, ExecutorOptions{}, nullptr,
      nullptr, kLimits.max_memory_bytes);
  vm::Executable executable = vm::Compile(*program);
  for (size_t at = 0; at + 4 <= edits.size(); at += 4) {
    Edit(executable.functions[0].code, &edits[at]);
  }
  Session session(program, [&](const Program&, Queues& queues) {
    return vm::CreateVirtualMachine(executable, *program, queues);
  });
  session.SetInput(0, Ramp({3, 2}));
  session.SetInput(1, Integers({}, {2}));
  std::atomic<bool> cancelled = false;
  // Many edits make the loop endless, so the limit is short and reaching it is no failure.
  const Watchdog watchdog(std::chrono::milliseconds(10), [&] { cancelled = true; });
  try {
    session.Start(cancelled);
  } catch (const Error& error) {
    if (error.Code() == ErrorCode::kCancelled) return;
    throw;
  }
  session.Finish();
  session.GetOutput(0).CopyTo(kHost);
}

}  // namespace tensorrt::test
