#include "tvm/caller.h"

#include <utility>

#include "base/error.h"
#include "cpu/threads/thread_pool.h"
#include "device/dltensor.h"
#include "tvm/opencl_kernels.h"

namespace tensorrt::tvm {
namespace {

thread_local const Caller::Context* current_context = nullptr;

bool IsAddressable(const DLTensor& tensor) {
  const uintptr_t address = IsHost(tensor.device) ? reinterpret_cast<uintptr_t>(tensor.data) : 0;
  return (tensor.byte_offset | address % kAlignment) == 0;
}

}  // namespace

Caller::Scope::Scope(const Context& context)
    : current_(current_context), outer_(std::exchange(current_, &context)) {}

Caller::Scope::~Scope() { current_ = outer_; }

const Caller::Context* Caller::Current() { return current_context; }

Caller& Caller::For(const std::shared_ptr<const Library>& library, Queue& queue, DLDevice device) {
  if (!queue.external_state)
    queue.external_state = std::make_unique<Caller>(library, queue, device);
  auto& caller = static_cast<Caller&>(*queue.external_state);
  if (caller.library_ != library) Fail(ErrorCode::kInternal, "a queue serves only one library");
  return caller;
}

Caller::Caller(std::shared_ptr<const Library> library, Queue& queue, DLDevice device)
    : library_(std::move(library)),
      queue_(queue),
      device_(device),
      workspaces_(IsHost(device) ? cpu::ThreadPool::Of(queue).Threads() : 1),
      opencl_kernels_(IsHost(device)
                          ? nullptr
                          : BuildOpenCLKernels(library_->GetModules().opencl_kernels, queue)) {}

Caller::~Caller() = default;

void Caller::Call(Function function, std::span<DLTensor> tensors, size_t inputs) {
  if (tensors.size() > values_.size()) {
    codes_.resize(tensors.size(), kTensorCode);
    values_.resize(tensors.size());
  }
  ArgumentValue* value = values_.data();
  for (DLTensor& tensor : tensors) {
    if (!IsAddressable(tensor)) [[unlikely]] {
      return CallOnCopies(function, tensors, inputs);
    }
    tensor.dtype = AsTvmType(tensor.dtype);
    value++->pointer = &tensor;
  }
  Call(function, {values_.data(), codes_.data(), static_cast<int>(tensors.size())});
}

Argument Caller::Call(Function function, const ArgumentList& arguments) {
  const Scope scope(context_);
  return Invoke(function, arguments);
}

void Caller::CallInTurn(std::span<const ReadyCall> calls, const std::atomic<bool>& cancelled,
                        size_t& position) {
  const Scope scope(context_);
  for (; position < calls.size() && !cancelled.load(std::memory_order_relaxed); ++position) {
    Invoke(calls[position].function, calls[position].arguments);
  }
}

inline Argument Caller::Invoke(Function function, const ArgumentList& arguments) {
  Argument result;
  const int status = function(arguments.values, arguments.codes, arguments.count, &result.value,
                              &result.code, nullptr);
  // C source ignores the results of some of its calls.
  if (status != 0 || error_) ThrowFailure(status);
  return result;
}

[[gnu::cold]] void Caller::CallOnCopies(Function function, std::span<DLTensor> tensors,
                                        size_t inputs) {
  Workspaces& workspaces = workspaces_[0];
  const auto copy = [this](const DLTensor& from, const DLTensor& to) {
    CopyTensor(from, to, IsHost(from.device) ? nullptr : queue_.Stream());
  };
  for (DLTensor& tensor : tensors) {
    if (!IsHost(tensor.device)) continue;
    tensor.data = HostAddress(tensor);
    tensor.byte_offset = 0;
  }
  std::vector<DLTensor> passed(tensors.begin(), tensors.end());
  try {
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (IsAddressable(tensors[i])) continue;
      passed[i].data = workspaces.TakeBuffer(tensors[i].device, ByteSizeOf(tensors[i]));
      passed[i].byte_offset = 0;
      if (i < inputs) copy(tensors[i], passed[i]);
    }
    Call(function, passed, inputs);
    for (size_t i = inputs; i < tensors.size(); ++i) {
      if (!IsAddressable(tensors[i])) copy(passed[i], tensors[i]);
    }
  } catch (...) {
    workspaces.GiveAll();
    throw;
  }
  workspaces.GiveAll();
}

void Caller::ThrowFailure(int status) {
  for (Workspaces& workspaces : workspaces_) workspaces.GiveAll();
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  Fail(ErrorCode::kInvalidArgument, "the library's function failed with status {}", status);
}

void Caller::NoteError(std::exception_ptr error) noexcept {
  const std::lock_guard lock(error_mutex_);
  if (!error_) error_ = std::move(error);
}

OpenCLKernels& Caller::GetOpenCLKernels() const {
  if (opencl_kernels_) return *opencl_kernels_;
  Fail(ErrorCode::kInvalidArgument, "the function launches OpenCL kernels, but runs on the CPU");
}

uint64_t Caller::Bytes() const {
  uint64_t bytes = 0;
  for (const Workspaces& workspaces : workspaces_) bytes += workspaces.Bytes();
  return bytes;
}

}  // namespace tensorrt::tvm
