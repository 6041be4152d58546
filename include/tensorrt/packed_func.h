#pragma once

#include <dlpack/dlpack.h>
#include <tensorrt/export.h>
#include <tensorrt/ndarray.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

namespace tensorrt {

class PackedValue;

/// The arguments of one call, borrowed for its duration.
class TENSORRT_API PackedArgs {
 public:
  PackedArgs(const PackedValue* values, size_t size) : values_(values), size_(size) {}

  size_t size() const { return size_; }

  /// Throws if the caller passed too few arguments.
  const PackedValue& operator[](size_t index) const;

 private:
  const PackedValue* values_;
  size_t size_;
};

/// A function with dynamically typed arguments and result. Copies share the body, which runs on the
/// calling thread; calls are as thread-safe as it is.
class TENSORRT_API PackedFunc {
 public:
  using Body = std::function<PackedValue(PackedArgs)>;

  PackedFunc() = default;
  explicit PackedFunc(Body body);

  explicit operator bool() const noexcept { return body_ != nullptr; }

  PackedValue Call(PackedArgs args) const;

  // The constraint keeps a PackedFunc from passing for its own Body.
  template <typename... Args,
            typename = std::enable_if_t<!(std::is_same_v<std::decay_t<Args>, PackedArgs> || ...)>>
  PackedValue operator()(Args&&... args) const;

 private:
  friend struct PackedFuncAccess;

  std::shared_ptr<const Body> body_;
};

/// A set of named packed functions. Copies share the lookup; a function may outlive its module.
class TENSORRT_API Module {
 public:
  /// Returns the function of that name, or an empty one.
  using Lookup = std::function<PackedFunc(std::string_view)>;

  Module() = default;
  explicit Module(Lookup lookup);

  bool HasFunction(std::string_view name) const;

  /// Throws for an unknown name.
  PackedFunc GetFunction(std::string_view name) const;

 private:
  std::shared_ptr<const Lookup> lookup_;
};

/// An argument or result. It converts to the type it holds, and throws for any other. It owns what
/// it holds, but not what a `void*` or a `DLTensor*` points to.
class TENSORRT_API PackedValue {
 public:
  PackedValue() = default;
  PackedValue(std::nullptr_t) {}
  template <typename T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  PackedValue(T value) : value_(static_cast<int64_t>(value)) {}
  PackedValue(double value) : value_(value) {}
  PackedValue(const char* value) : value_(std::string(value)) {}
  PackedValue(std::string_view value) : value_(std::string(value)) {}
  PackedValue(std::string value) : value_(std::move(value)) {}
  PackedValue(void* value) : value_(value) {}
  PackedValue(DLDevice value) : value_(value) {}
  PackedValue(DLDataType value) : value_(value) {}
  PackedValue(const DLTensor* value) : value_(value) {}
  PackedValue(NDArray value) : value_(std::move(value)) {}
  PackedValue(PackedFunc value) : value_(std::move(value)) {}
  PackedValue(Module value) : value_(std::move(value)) {}

  /// `T` is `std::monostate` for nothing, `int64_t`, `double`, `std::string`, or one of the types
  /// from `void*` on that the constructors take.
  template <typename T>
  bool Is() const {
    return std::holds_alternative<T>(value_);
  }

  template <typename T>
  const T& As() const {
    if (!Is<T>()) ThrowWrongType(Variant(std::in_place_type<T>).index());
    return std::get<T>(value_);
  }

  /// The tensor behind an `NDArray` or a `DLTensor*`.
  const DLTensor& AsTensor() const;

  template <typename T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  operator T() const {
    if (std::is_floating_point_v<T> && Is<double>()) return static_cast<T>(As<double>());
    return static_cast<T>(As<int64_t>());
  }
  operator std::string() const { return As<std::string>(); }
  operator DLDevice() const { return As<DLDevice>(); }
  operator DLDataType() const { return As<DLDataType>(); }
  operator NDArray() const { return As<NDArray>(); }
  operator PackedFunc() const { return As<PackedFunc>(); }
  operator Module() const { return As<Module>(); }

 private:
  using Variant = std::variant<std::monostate, int64_t, double, std::string, void*, DLDevice,
                               DLDataType, const DLTensor*, NDArray, PackedFunc, Module>;

  [[noreturn]] void ThrowWrongType(size_t wanted) const;

  Variant value_;
};

template <typename... Args, typename>
PackedValue PackedFunc::operator()(Args&&... args) const {
  // The extra element keeps the array legal for a call without arguments.
  const PackedValue values[] = {PackedValue(std::forward<Args>(args))..., PackedValue()};
  return Call({values, sizeof...(Args)});
}

}  // namespace tensorrt
