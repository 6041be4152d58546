#pragma once

#include <tensorrt/ndarray.h>

#include <atomic>
#include <memory>
#include <vector>

#include "runtime/engine.h"
#include "runtime/output_slot.h"
#include "runtime/signature.h"
#include "runtime/state.h"

namespace tensorrt {

/// One executor's state: an engine, the arrays bound to it, and their hand-over around each run.
/// The methods are those of `Executor`.
class Session final : private RunContext {
 public:
  using EngineFactory = FunctionRef<std::unique_ptr<Engine>(const Program&, Queues&)>;

  Session(std::shared_ptr<const Program> program, EngineFactory create_engine);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  std::unique_ptr<Session> Clone() const;

  /// Goes on with a program that differs in its weights alone. Bindings stay, except those of
  /// inputs that have a new default.
  void SwitchTo(std::shared_ptr<const Program> program);

  const Program& GetProgram() const { return *program_; }
  const Engine& GetEngine() const { return *engine_; }
  const Signature& GetSignature() const { return signature_; }
  State& GetState() { return state_; }
  DLDevice Device() const { return device_; }
  bool SharesQueueWithApp() { return queues_.Target().IsSharedWithApp(); }

  void SetInput(int index, const NDArray& value);
  void SetInputZeroCopy(int index, const NDArray& array);
  void SetOutputZeroCopy(int index, const NDArray& array);
  NDArray GetInput(int index);
  NDArray GetOutput(int index) const;

  /// Queues a run, which `Finish` waits for. `cancel` may be set from any thread.
  void Start(const std::atomic<bool>& cancel, Tracer* run_tracer = nullptr);
  void Finish();

  MemoryReport Memory() const;
  void ReleaseMemory();

 private:
  /// A tensor that the device has for the length of a run.
  struct Loan {
    DLTensor tensor;
    Access access;
  };

  Buffer ReserveOutput(size_t index, std::span<const int64_t> shape) override;
  void SetOutputType(size_t index, DLDataType dtype) override { outputs_[index].SetDType(dtype); }

  const Value& InputValue(int index) const;
  bool HoldsDefault(int index) const;
  const NDArray& OwnInput(int index, const NDArray& like);
  void CheckBindable(std::string_view role, const TensorInfo& info, const Value& value,
                     const NDArray& array) const;
  void DrawRandomKey();
  void ReleaseMemoryIfRunsStaySmall();
  void HandOverInputs();
  void CheckOutputsApart();
  void Lend(const DLTensor& tensor, Access access);
  void ReturnLoans();
  void Begin();
  void Abandon() noexcept;

  std::shared_ptr<const Program> program_;
  DLDevice device_;
  DeviceAPI& api_;
  Signature signature_;
  Queues queues_;
  std::unique_ptr<Engine> engine_;

  std::vector<NDArray> inputs_;  ///< What the next run reads.
  std::vector<NDArray> own_inputs_;
  std::vector<NDArray> input_stores_;  ///< What `own_inputs_` are, or view the start of.
  std::vector<NDArray> feeds_;  ///< Buffers bound to texture inputs, which each run copies over.
  std::vector<OutputSlot> outputs_;
  uint64_t io_bytes_ = 0;  ///< Own inputs and outputs. The budget asks for each, so it is a tally.
  std::shared_ptr<const StatePlan> state_plan_;
  State state_;
  std::vector<size_t> bound_outputs_;
  std::vector<int64_t> symbols_;
  std::vector<Loan> loans_;
  int random_key_input_;
  NDArray random_key_;
  int64_t largest_run_ = 0;  ///< In bytes of inputs and outputs, since memory was last released.
  int64_t small_runs_ = 0;   ///< In a row.
  int64_t patience_ = 8;
  enum class Suspended : uint8_t { kNot, kInEngine, kAtEnd } suspended_ = Suspended::kNot;
};

}  // namespace tensorrt
