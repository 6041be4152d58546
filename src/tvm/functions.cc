#include "tvm/functions.h"

#include <mutex>

#include "base/error.h"
#include "cpu/backend.h"
#include "device/dltensor.h"
#include "gpu/opencl/backend.h"
#include "tvm/caller.h"
#include "tvm/packed_values.h"

namespace tensorrt::tvm {
namespace {

std::shared_ptr<Backend> CreateBackend(DLDevice device) {
  if (IsHost(device)) return cpu::CreateBackend({});
#ifdef TENSORRT_USE_OPENCL
  if (device.device_type == kDLOpenCL) return opencl::CreateBackend({.device = device});
#endif
  Fail(ErrorCode::kUnsupported, "functions cannot run on {}", DeviceName(device));
}

DLTensor AsTvmTensor(DLTensor tensor) {
  if (IsHost(tensor.device)) {
    tensor.data = HostAddress(tensor);
    tensor.byte_offset = 0;
  }
  const uintptr_t address = IsHost(tensor.device) ? reinterpret_cast<uintptr_t>(tensor.data) : 0;
  if (tensor.byte_offset != 0 || address % kAlignment != 0) {
    Fail(ErrorCode::kInvalidArgument,
         "TVM's code needs a whole buffer, or an address aligned to {}", kAlignment);
  }
  tensor.dtype = AsTvmType(tensor.dtype);
  return tensor;
}

// Lends host-visible arrays to the device, and takes them back whatever happens.
class Loans {
 public:
  explicit Loans(Queue& queue) : queue_(queue) {}
  Loans(const Loans&) = delete;
  Loans& operator=(const Loans&) = delete;
  ~Loans() {
    try {
      Return();
    } catch (...) {
      // It would only hide the error that is on its way.
    }
  }

  void Lend(const DLTensor& tensor) {
    if (IsHost(tensor.device)) return;
    DeviceAPI::Get(tensor.device)->AcquireForDevice(tensor, Access::kReadWrite, queue_.Stream());
    lent_.push_back(tensor);
  }

  void Return() {
    for (const DLTensor& tensor : std::exchange(lent_, {})) {
      DeviceAPI::Get(tensor.device)->ReleaseToHost(tensor, Access::kReadWrite, queue_.Stream());
    }
    queue_.Finish();
  }

 private:
  Queue& queue_;
  std::vector<DLTensor> lent_;
};

class Functions {
 public:
  explicit Functions(std::shared_ptr<const Library> library) : library_(std::move(library)) {}

  Function Find(std::string_view name) const { return library_->FindFunction(name); }

  PackedValue Call(Function function, PackedArgs args) {
    std::vector<ArgumentValue> values(args.size());
    std::vector<int> codes(args.size());
    std::vector<DLTensor> tensors(args.size(), DLTensor{.device = kHost});
    DLDevice device = kHost;
    for (size_t i = 0; i < args.size(); ++i) {
      const Argument argument = ToTvm(args[i]);
      values[i] = argument.value;
      codes[i] = argument.code;
      if (argument.code != kTensorCode) continue;
      tensors[i] = AsTvmTensor(args[i].AsTensor());
      values[i].pointer = &tensors[i];
      if (!IsHost(tensors[i].device)) device = tensors[i].device;
    }

    const std::lock_guard lock(mutex_);
    Queue& queue = QueueOn(device);
    Loans loans(queue);
    for (const DLTensor& tensor : tensors) loans.Lend(tensor);
    const Argument result =
        Caller::For(library_, queue, device)
            .Call(function, {values.data(), codes.data(), static_cast<int>(args.size())});
    loans.Return();
    return FromTvm(result);
  }

 private:
  Queue& QueueOn(DLDevice device) {
    if (!backend_ || !SameDevice(backend_->Device(), device)) {
      queue_ = nullptr;
      backend_ = CreateBackend(device);
    }
    if (!queue_) queue_ = backend_->CreateQueue();
    return *queue_;
  }

  std::shared_ptr<const Library> library_;
  std::mutex mutex_;
  std::shared_ptr<Backend> backend_;  ///< Of the latest call.
  std::unique_ptr<Queue> queue_;
};

}  // namespace

Module LoadFunctions(const std::string& path, const LoadOptions& options) {
  const auto functions = std::make_shared<Functions>(Library::Open(path, options));
  return Module([functions](std::string_view name) {
    const Function function = functions->Find(name);
    if (function == nullptr) return PackedFunc();
    return PackedFunc(
        [functions, function](PackedArgs args) { return functions->Call(function, args); });
  });
}

}  // namespace tensorrt::tvm
