#include "runtime/weight_store.h"

#include <cstring>

#include "backend/host_format.h"
#include "backend/packing.h"
#include "base/arithmetic.h"
#include "base/error.h"
#include "device/dltensor.h"
#include "device/host_array.h"

namespace tensorrt {
namespace {

NDArray FindSaved(const SavedWeights* saved, const PackedWeights::key_type& key,
                  const Packing& packing) {
  if (saved == nullptr) return {};
  const auto found = saved->packed.find(key);
  if (found == saved->packed.end()) return {};
  const NDArray& array = found->second;
  if (array.Shape() != packing.shape || ToDType(array.DType()) != packing.dtype) {
    Fail(ErrorCode::kInvalidModel, "the plan's packed form of it has the wrong type");
  }
  saved->pending.Check(array);
  return array;
}

}  // namespace

std::string FormOf(const Packing& packing) {
  return fmt::format("packed {} {}{} {}", packing.name, NameOf(packing.dtype),
                     ToString(packing.shape), NameOf(packing.scope));
}

NDArray WeightStore::Place(const Value& constant, DLDevice device) {
  const Format& format = constant.format;
  const std::string form = fmt::format("as {} {} {} {}", LayoutName(format), format.block,
                                       NameOf(format.scope), format.half);
  const NDArray array =
      FindOrMake(constant, device, form, StoredBytes(constant.type, format).Value(), [&] {
        return MoveTo(ToStoredFormat(Checked(constant.constant), format), device, format.scope);
      });
  return format != Format{} || array.Shape() == constant.constant.Shape()
             ? array
             : array.CreateView(constant.constant.Shape(), array.DType());
}

NDArray WeightStore::Pack(const Value& constant, DLDevice device, const Packing& packing,
                          FunctionRef<void(void*)> fill) {
  const std::string form = FormOf(packing);
  const int64_t bytes = CheckedMul(ElementCount(packing.shape), SizeOf(packing.dtype));
  return FindOrMake(constant, device, form, bytes, [&] {
    const std::string kind = DeviceName(device);
    const PackedWeights::key_type key{
        constant.constant.GetNativePtr(),
        fmt::format("{} {} {}", kind.substr(0, kind.find(':')), ToString(constant.type), form)};
    NDArray host = FindSaved(saved_, key, packing);
    if (!host.Defined()) {
      Checked(constant.constant);
      host = HostArray(packing.shape, packing.dtype);
      // What a packing leaves unwritten must not carry this process's memory into a file.
      if (kept_ != nullptr) std::memset(host.GetNativePtr(), 0, host.ByteSize());
      fill(host.GetNativePtr());
    }
    if (kept_ != nullptr) kept_->emplace(key, host);
    return MoveTo(host, device, packing.scope);
  });
}

const NDArray& WeightStore::Checked(const NDArray& array) const {
  if (saved_ != nullptr) saved_->pending.Check(array);
  return array;
}

NDArray WeightStore::FindOrMake(const Value& constant, DLDevice device, const std::string& form,
                                int64_t bytes, FunctionRef<NDArray()> make) {
  // Values that share their data, as after placement, are the same constant; if plain, in any
  // shape.
  const bool is_plain = form.starts_with("as ") && constant.format == Format{};
  const TensorType type = is_plain ? TensorType{constant.type.dtype, {bytes}} : constant.type;
  NDArray& array = arrays_[fmt::format("{} {} {} {}", constant.constant.GetNativePtr(),
                                       ToString(type), DeviceName(device), form)];
  if (array.Defined()) return array;
  try {
    budget_.Require(bytes);
    array = make();
  } catch (const std::exception&) {
    RethrowWithContext(fmt::format("weight {}", Quoted(constant.name)));
  }
  bytes_ += array.ByteSize();
  return array;
}

}  // namespace tensorrt
