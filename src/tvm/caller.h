#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "backend/backend.h"
#include "tvm/library.h"
#include "tvm/workspaces.h"

namespace tensorrt::tvm {

class OpenCLKernels;

/// Calls a library's functions on one queue, and holds what they ask of the runtime meanwhile.
/// Like its queue, it serves one thread at a time.
class Caller final : public ExternalState {
 public:
  /// Where a thread that is in generated code came from.
  struct Context {
    Caller* caller = nullptr;
    int worker = 0;
    bool is_in_task = false;  ///< Of a parallel launch.
  };

  /// Sets this thread's context until the end of a scope.
  class Scope {
   public:
    explicit Scope(const Context& context);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const Context*& current_;
    const Context* outer_;
  };

  /// The queue's own, which lasts as long as the queue. On OpenCL, the first use builds the
  /// library's programs.
  static Caller& For(const std::shared_ptr<const Library>& library, Queue& queue, DLDevice device);

  /// Null outside generated code.
  static const Context* Current();

  Caller(std::shared_ptr<const Library> library, Queue& queue, DLDevice device);
  ~Caller() override;

  /// Calls a kernel with `inputs` inputs and then its outputs, and throws if it fails. Device work
  /// is only queued. It may alter the `DLTensor`s into equivalent ones. A tensor that TVM's code
  /// cannot address, off 64 bytes or at an offset in a `cl_mem`, is passed as a copy.
  void Call(Function function, std::span<DLTensor> tensors, size_t inputs);

  /// Passes the arguments as they are.
  Argument Call(Function function, const ArgumentList& arguments);

  struct ReadyCall {
    Function function;
    ArgumentList arguments;
  };

  /// Makes the calls from `position` on, and advances that, until `cancelled` is set.
  void CallInTurn(std::span<const ReadyCall> calls, const std::atomic<bool>& cancelled,
                  size_t& position);

  uint64_t Bytes() const override;

  // For the runtime's functions.
  const Library& GetLibrary() const { return *library_; }
  Queue& GetQueue() const { return queue_; }
  DLDevice Device() const { return device_; }
  Workspaces& WorkspacesOf(int worker) { return workspaces_[worker]; }
  OpenCLKernels& GetOpenCLKernels() const;

  /// Keeps the first error of a call. Thread-safe.
  void NoteError(std::exception_ptr error) noexcept;

 private:
  Argument Invoke(Function function, const ArgumentList& arguments);
  void CallOnCopies(Function function, std::span<DLTensor> tensors, size_t inputs);
  [[noreturn]] void ThrowFailure(int status);

  Context context_{this};
  std::vector<ArgumentValue> values_;
  std::vector<int> codes_;
  std::exception_ptr error_;
  std::mutex error_mutex_;

  std::shared_ptr<const Library> library_;
  Queue& queue_;
  DLDevice device_;
  std::vector<Workspaces> workspaces_;  ///< By worker.
  std::unique_ptr<OpenCLKernels> opencl_kernels_;
};

}  // namespace tensorrt::tvm
