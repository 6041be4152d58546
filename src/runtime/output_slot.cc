#include "runtime/output_slot.h"

#include <algorithm>
#include <utility>

#include "base/arithmetic.h"
#include "base/dtype.h"
#include "base/error.h"
#include "device/dltensor.h"
#include "device/ndarray_access.h"
#include "runtime/signature.h"

namespace tensorrt {
namespace {

int64_t CapacityOf(const NDArray& array) {
  return array.Defined() ? static_cast<int64_t>(array.ByteSize()) : 0;
}

}  // namespace

OutputSlot::OutputSlot(const TensorInfo& info, DLDevice device, const MemoryBudget& budget,
                       uint64_t& io_bytes)
    : info_(&info),
      device_(device),
      budget_(&budget),
      io_bytes_(&io_bytes),
      dtype_(info.dtype),
      shape_(info.shape) {}

void OutputSlot::Reset() {
  result_ = {};
  staged_ = false;
}

void OutputSlot::ReleaseMemory() {
  *io_bytes_ -= CapacityOf(std::exchange(own_, {})) + CapacityOf(std::exchange(spare_, {}));
}

const NDArray& OutputSlot::Reserve(std::span<const int64_t> shape, bool staged) {
  shape_.assign(shape.begin(), shape.end());
  bytes_ = CheckedMul(ElementCount(shape), SizeOf(dtype_));
  if (bound_.Defined() && bytes_ > CapacityOf(bound_)) {
    Fail(ErrorCode::kLimitExceeded,
         "output {} has shape {} and needs {} bytes, but the bound array holds {}",
         Quoted(info_->name), ToString(shape), bytes_, CapacityOf(bound_));
  }
  staged_ = staged;
  result_ = bound_.Defined() && !staged ? bound_ : UnsharedArray();
  return result_;
}

const NDArray& OutputSlot::UnsharedArray() {
  const auto is_held = [](const NDArray& array) {
    return array.Defined() && NDArrayAccess::IsShared(array);
  };
  if (is_held(own_)) std::swap(own_, spare_);
  if (own_.Defined() && !is_held(own_) && CapacityOf(own_) >= bytes_) return own_;

  // An output that has grown once, like a KV cache, is likely to grow again.
  const bool grows = own_.Defined() && CapacityOf(own_) < bytes_;
  const int64_t count = ElementCount(shape_);
  *io_bytes_ -= CapacityOf(std::exchange(own_, {}));
  try {
    budget_->Require(grows ? bytes_ + bytes_ / 4 : bytes_);
    own_ = NDArray::Empty(grows ? Extents{count + count / 4} : shape_, dtype_, device_);
  } catch (const std::exception&) {
    if (!grows) RethrowWithContext(fmt::format("output {}", Quoted(info_->name)));
    return UnsharedArray();  // Without the headroom it may still fit.
  }
  *io_bytes_ += CapacityOf(own_);
  return own_;
}

void OutputSlot::Deliver(StreamHandle stream) {
  if (!staged_) return;
  if (bytes_ > 0) {
    CopyTensor(ByteRange(own_->data, device_, own_->byte_offset, bytes_),
               ByteRange(bound_->data, device_, bound_->byte_offset, bytes_), stream);
  }
  result_ = bound_;
}

NDArray OutputSlot::Result() const {
  if (result_.Defined()) {
    const std::span<const int64_t> shape = std::span(shape_).last(std::min(rank_, shape_.size()));
    const bool is_whole =
        std::ranges::equal(result_.Shape(), shape) && SameDataType(result_.DType(), dtype_);
    return is_whole ? result_ : result_.CreateView({shape.begin(), shape.end()}, dtype_);
  }
  if (bound_.Defined() && !IsDynamic(*info_)) return bound_;
  Fail(ErrorCode::kInvalidArgument, "output {} has no value until a run has succeeded",
       Quoted(info_->name));
}

}  // namespace tensorrt
