#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "formats/plan_container.h"
#include "graph/op.h"

// How sections spell numbers, text, lists, dimensions and any struct that has `Fields`.
// docs/internals/plan-format.md specifies it.

namespace tensorrt::plan {

template <typename T>
concept Record = requires(T& value) {
  T::Fields(value);
};

class Encoder {
 public:
  Bytes Content() const { return std::as_bytes(std::span(content_)); }

  void Put(double value);
  void Put(const std::string& text);
  void Put(const Dim& dim);

  template <typename T>
  requires std::is_integral_v<T> || std::is_enum_v<T>
  void Put(T value) { PutInteger(static_cast<int64_t>(value)); }

  template <typename T>
  void Put(const std::vector<T>& items) {
    Put(items.size());
    for (const T& item : items) Put(item);
  }

  template <typename T, size_t kSize>
  void Put(const std::array<T, kSize>& items) {
    for (const T& item : items) Put(item);
  }

  template <Record T>
  void Put(const T& record) {
    std::apply([&](const auto&... fields) { PutRecord(fields...); }, T::Fields(record));
  }

  void PutRecord(const auto&... fields) {
    Put(sizeof...(fields));
    (Put(fields), ...);
  }

 private:
  void PutInteger(int64_t value);

  std::string content_;
};

// The last enumerator that this library knows. A file may name no later one.
constexpr DType LastOf(DType) { return static_cast<DType>(kDTypeCount - 1); }
constexpr ScalarOp LastOf(ScalarOp) { return ScalarOp::kSelect; }

/// Trusts nothing: memory grows only with the bytes really read, and every value is in the range of
/// its type. Whether the values make sense together is left to the caller.
class Decoder {
 public:
  explicit Decoder(Bytes content) : rest_(content) {}

  /// Throws if bytes are left.
  void Finish() const;

  int64_t Integer(int64_t low = INT64_MIN, int64_t high = INT64_MAX);

  /// Of items that take at least one byte each.
  size_t Count() { return Integer(0, std::ssize(rest_)); }

  /// A number up to `last`; a later one is something that a newer library added.
  int64_t Known(int64_t last, const char* what);

  void Get(bool& value) { value = Integer(0, 1) != 0; }
  void Get(int32_t& value) { value = static_cast<int32_t>(Integer(INT32_MIN, INT32_MAX)); }
  void Get(int64_t& value) { value = Integer(); }
  void Get(double& value);
  void Get(float& value);
  void Get(std::string& text);
  void Get(Dim& dim) { dim = ReadDim(0); }

  template <typename T>
  requires std::is_enum_v<T>
  void Get(T& value) {
    value = static_cast<T>(Known(static_cast<int64_t>(LastOf(value)), "a type, mode or operation"));
  }

  template <typename T>
  void Get(std::vector<T>& items) {
    items.clear();
    for (size_t count = Count(); count > 0; --count) Get(items.emplace_back());
  }

  template <typename T, size_t kSize>
  void Get(std::array<T, kSize>& items) {
    for (T& item : items) Get(item);
  }

  template <Record T>
  void Get(T& record) {
    std::apply([&](auto&... fields) { GetRecord(fields...); }, T::Fields(record));
  }

  /// The fields that an older file lacks keep their values.
  void GetRecord(auto&... fields) {
    [[maybe_unused]] int64_t count = Known(sizeof...(fields), "an attribute");
    ((count-- > 0 ? Get(fields) : void()), ...);
  }

 private:
  Bytes Take(size_t count);
  Dim ReadDim(int depth);
  Dim ReadAtom(int depth);

  Bytes rest_;
};

}  // namespace tensorrt::plan
