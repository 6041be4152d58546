#include <algorithm>
#include <utility>

#include "backend/call_list.h"
#include "tvm/caller.h"
#include "tvm/library.h"

namespace tensorrt::tvm {
namespace {

struct LibraryFunction {
  std::shared_ptr<const Library> library;
  std::string name;
  Function address;
};

class LibraryLaunch final : public ListableLaunch {
 public:
  LibraryLaunch(const LibraryFunction& function, const Call& call, Queue& queue, DLDevice device)
      : caller_(Caller::For(function.library, queue, device)),
        address_(function.address),
        operands_(call, device),
        name_(function.name) {}

  std::string Name() const override { return name_; }
  bool CanBeRecorded() const override { return false; }

  void Run(const Arguments& arguments) override {
    operands_.PointAt(arguments);
    caller_.Call(address_, operands_.All(), arguments.inputs.size());
  }

  std::unique_ptr<CallList> MakeList(std::span<Launch* const> launches) const override;

 private:
  friend class LibraryCallList;

  Caller& caller_;
  Function address_;
  OperandTensors operands_;
  const std::string& name_;
};

// It makes no copies, so it needs what the graph executor gives a TVM graph: aligned operands.
class LibraryCallList final : public CallList {
 public:
  explicit LibraryCallList(std::span<LibraryLaunch* const> launches)
      : caller_(launches[0]->caller_) {
    size_t axes = 0;
    for (LibraryLaunch* launch : launches) {
      for (const DLTensor& tensor : launch->operands_.All()) {
        tensors_.push_back(tensor);
        axes += tensor.ndim;
      }
    }
    extents_.resize(axes);
    values_.resize(tensors_.size());
    codes_.resize(tensors_.size(), kTensorCode);
    int64_t* shape = extents_.data();
    for (size_t i = 0; i < tensors_.size(); ++i) {
      DLTensor& tensor = tensors_[i];
      std::copy_n(std::exchange(tensor.shape, shape), tensor.ndim, shape);
      shape += tensor.ndim;
      tensor.dtype = AsTvmType(tensor.dtype);
      values_[i].pointer = &tensor;
    }
    ArgumentValue* values = values_.data();
    for (LibraryLaunch* launch : launches) {
      const int count = static_cast<int>(launch->operands_.All().size());
      calls_.push_back({launch->address_, {values, codes_.data(), count}});
      values += count;
    }
  }

  void SetOperand(size_t call, size_t operand, Buffer buffer) override {
    OperandTensors::Point(*static_cast<DLTensor*>(calls_[call].arguments.values[operand].pointer),
                          buffer);
  }

  void Run(const std::atomic<bool>& cancelled, size_t& position) override {
    caller_.CallInTurn(calls_, cancelled, position);
  }

 private:
  Caller& caller_;
  std::vector<Caller::ReadyCall> calls_;
  std::vector<ArgumentValue> values_;
  std::vector<int> codes_;
  std::vector<DLTensor> tensors_;
  Extents extents_;
};

std::unique_ptr<CallList> LibraryLaunch::MakeList(std::span<Launch* const> launches) const {
  std::vector<LibraryLaunch*> own;
  for (Launch* launch : launches) {
    own.push_back(dynamic_cast<LibraryLaunch*>(launch));
    if (own.back() == nullptr || &own.back()->caller_ != &caller_) return nullptr;
  }
  return std::make_unique<LibraryCallList>(own);
}

class PreparedFunction final : public Kernel {
 public:
  PreparedFunction(const LibraryFunction& function, DLDevice device)
      : function_(function), device_(device) {}

  std::unique_ptr<Launch> Specialize(const Call& call, Queue& queue) const override {
    return std::make_unique<LibraryLaunch>(function_, call, queue, device_);
  }

 private:
  const LibraryFunction& function_;
  DLDevice device_;
};

class LibraryKernel final : public ExternalKernel {
 public:
  LibraryKernel(LibraryFunction function, DLDeviceType device)
      : function_(std::move(function)), device_(device) {}

  bool RunsOn(DLDeviceType type) const override { return type == device_; }

  std::unique_ptr<Kernel> Prepare(const Call&, const Backend& backend) const override {
    return std::make_unique<PreparedFunction>(function_, backend.Device());
  }

 private:
  LibraryFunction function_;
  DLDeviceType device_;
};

}  // namespace

std::shared_ptr<const ExternalKernel> MakeLibraryKernel(std::shared_ptr<const Library> library,
                                                        std::string name, Function function,
                                                        DLDeviceType device) {
  return std::make_shared<LibraryKernel>(
      LibraryFunction{std::move(library), std::move(name), function}, device);
}

}  // namespace tensorrt::tvm
