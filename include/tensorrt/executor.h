#pragma once

#include <tensorrt/export.h>
#include <tensorrt/model.h>
#include <tensorrt/ndarray.h>
#include <tensorrt/options.h>
#include <tensorrt/packed_func.h>
#include <tensorrt/report.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tensorrt {

/// The end of a run that `Executor::RunAsync` started. Usable from any thread.
class TENSORRT_API Completion {
 public:
  bool IsDone() const;

  /// Blocks until the outputs are ready, and throws if the run failed.
  void Wait() const;

 private:
  struct State;
  friend class AsyncRunner;

  explicit Completion(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

/// A model prepared for one device. It serves one thread at a time, and stays usable after a call
/// has thrown.
class TENSORRT_API Executor {
 public:
  /// Chooses kernels, packs weights, compiles programs and plans memory. `model` may go afterwards.
  explicit Executor(const Model& model, const ExecutorOptions& options = {});

  /// If no copy of `model` is left, its weights are freed as they are packed, which halves the
  /// peak.
  explicit Executor(Model&& model, const ExecutorOptions& options = {});

  Executor(Executor&&) noexcept;
  Executor& operator=(Executor&&) noexcept;

  /// Waits for an asynchronous run, unless a packed function keeps the executor's state alive.
  ~Executor();

  /// Another executor, for another thread, that shares this one's weights and programs.
  Executor Clone() const;

  /// Both lists live as long as the executor.
  const std::vector<TensorInfo>& Inputs() const;
  const std::vector<TensorInfo>& Outputs() const;
  DLDevice Device() const;
  ExecutorKind Kind() const;

  /// Copies `value`, from any device, into the executor's own array, and ends a zero-copy binding.
  void SetInput(int index, const NDArray& value);
  void SetInput(std::string_view name, const NDArray& value);

  /// Runs read `array` itself, which is kept alive. Throws unless its device, dtype, shape and
  /// alignment fit; it never falls back to a host copy.
  void SetInputZeroCopy(int index, const NDArray& array);
  void SetInputZeroCopy(std::string_view name, const NDArray& array);

  /// Runs write into `array`. For an output of dynamic shape the array is a capacity: `GetOutput`
  /// gives the part in use, and a run that needs more throws. It may also be bound as an input.
  void SetOutputZeroCopy(int index, const NDArray& array);
  void SetOutputZeroCopy(std::string_view name, const NDArray& array);

  /// The array that the next run reads, itself and not a copy.
  NDArray GetInput(int index);
  NDArray GetInput(std::string_view name);

  /// The last run's result, on the executor's device. Unless it is bound, later runs leave it
  /// alone for as long as the caller holds it.
  NDArray GetOutput(int index) const;
  NDArray GetOutput(std::string_view name) const;

  /// Replaces weights by name with copies, for this executor and its later clones. Throws, and
  /// changes nothing, for one that a pass has folded.
  void LoadParams(const std::map<std::string, NDArray>& weights);

  /// Uses the weights of `other`, an executor of the same model, in place of its own. No other
  /// thread may be using `other` meanwhile; afterwards it may go.
  void ShareParams(const Executor& other);

  /// How far the tensors of `ExecutorOptions::state` have grown. A run that throws changes nothing
  /// in the state, and a clone starts with an empty one.
  int64_t StateLength() const;

  /// Makes the tensors that grow empty, and the others zeros. The batch may then change.
  void ResetState();

  /// Forgets all but the first `length` positions. Throws if some tensor does not grow.
  void TruncateState(int64_t length);

  /// Copies on the CPU, by the names of the inputs and in their shapes. Empty before the first run.
  std::map<std::string, NDArray> SaveState() const;

  /// Takes copies of what `SaveState` gave, or of any tensors that fit those inputs.
  void RestoreState(const std::map<std::string, NDArray>& saved);

  /// Returns when the outputs are ready.
  void Run();

  /// Starts a run, which a thread of the executor's own sees through. Every other method but
  /// `Cancel` first waits for its end. Until then, leave the inputs and bound outputs alone.
  Completion RunAsync();

  /// Makes the run in progress, if any, throw `ErrorCode::kCancelled`. Callable from any thread.
  void Cancel();

  /// "set_input", "set_input_zero_copy", "set_output_zero_copy", "run", "get_output", "get_input",
  /// "get_input_index", "get_num_inputs", "get_num_outputs", "get_virtual_devices", "load_params"
  /// or "share_params". The function keeps the executor's state alive. Throws for another name.
  PackedFunc GetFunction(std::string_view name);

  /// Each node's kernel, device and scopes, in running order.
  std::vector<NodePlacement> Placement() const;
  MemoryReport Memory() const;

  /// Gives back what the VM keeps for the largest run so far, and empties the device's pools.
  /// Bindings, results and the state stay. The VM also does so once runs have stayed small.
  void ReleaseMemory();

  /// What the report has to say about the executor as a whole.
  std::vector<std::string> Notes() const;

  /// The number of device programs built from source for this executor and its clones.
  int ProgramsCompiled() const;

  /// The bytecode as text; empty for the graph executor.
  std::string Disassemble() const;

  /// Runs once, timing each kernel.
  std::vector<KernelTiming> Profile();

  /// Runs once, slowly, and shows `observer` a host copy of each tensor that a node computes. It is
  /// called on this thread, and must not use the executor.
  using Observer =
      std::function<void(const std::string& node, const std::string& tensor, const NDArray& value)>;
  void RunObserved(const Observer& observer);

 private:
  struct Impl;

  explicit Executor(std::shared_ptr<Impl> impl);
  Impl& Idle() const;

  std::shared_ptr<Impl> impl_;
};

}  // namespace tensorrt
