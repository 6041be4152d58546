#include <tensorrt/packed_func.h>

#include <iterator>

#include "base/error.h"

namespace tensorrt {
namespace {

// In the order of PackedValue::Variant.
constexpr std::string_view kTypeNames[] = {
    "nothing", "an integer", "a real",     "a string",   "a pointer", "a device",
    "a dtype", "a DLTensor", "an NDArray", "a function", "a module",
};

}  // namespace

const PackedValue& PackedArgs::operator[](size_t index) const {
  if (index >= size_) {
    Fail(ErrorCode::kInvalidArgument, "expected at least {} arguments but got {}", index + 1,
         size_);
  }
  return values_[index];
}

PackedFunc::PackedFunc(Body body)
    : body_(body ? std::make_shared<const Body>(std::move(body)) : nullptr) {}

PackedValue PackedFunc::Call(PackedArgs args) const {
  if (body_ == nullptr) Fail(ErrorCode::kInvalidArgument, "called an empty PackedFunc");
  return (*body_)(args);
}

Module::Module(Lookup lookup)
    : lookup_(lookup ? std::make_shared<const Lookup>(std::move(lookup)) : nullptr) {}

bool Module::HasFunction(std::string_view name) const {
  return lookup_ != nullptr && static_cast<bool>((*lookup_)(name));
}

PackedFunc Module::GetFunction(std::string_view name) const {
  PackedFunc function = lookup_ != nullptr ? (*lookup_)(name) : PackedFunc();
  if (!function) Fail(ErrorCode::kInvalidArgument, "there is no function {}", Quoted(name));
  return function;
}

const DLTensor& PackedValue::AsTensor() const {
  if (!Is<const DLTensor*>()) return As<NDArray>().Tensor();
  const DLTensor* tensor = As<const DLTensor*>();
  if (tensor == nullptr) Fail(ErrorCode::kInvalidArgument, "expected a tensor but got null");
  return *tensor;
}

void PackedValue::ThrowWrongType(size_t wanted) const {
  static_assert(std::size(kTypeNames) == std::variant_size_v<Variant>);
  Fail(ErrorCode::kInvalidArgument, "expected {} but got {}", kTypeNames[wanted],
       kTypeNames[value_.index()]);
}

}  // namespace tensorrt
