#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/allocation_limits.h"
#include "runtime/vm/bytecode.h"

namespace tensorrt::vm {

/// How much memory a tensor takes in one run, and where.
struct Footprint {
  int64_t bytes = 0;
  MemoryScope scope = MemoryScope::kGlobal;
  TextureExtent extent{};  ///< Of a texture.
};

/// A dynamic tensor that is empty, or too large for its texture, goes to a buffer instead.
Footprint FootprintOf(std::span<const int64_t> stored_shape, DType stored_dtype, MemoryScope scope,
                      bool is_dynamic, const AllocationLimits& limits);

/// The values of the symbols, and what the executable's types come to at those values. All shape
/// arithmetic happens here, on the host, and only after a symbol has changed.
class ShapeTable {
 public:
  struct Resolved {
    DType dtype = DType::kFloat32;
    DType stored_dtype = DType::kFloat32;
    bool on_host = true;
    Extents shape{};
    Footprint footprint{};
  };

  ShapeTable(const Executable& executable, const AllocationLimits& limits);

  void Set(size_t symbol, int64_t value) {
    if (symbols_[symbol] == value) return;
    symbols_[symbol] = value;
    ++version_;
  }

  /// Like `Set`, but throws for a value that the symbol cannot take.
  void Bind(size_t symbol, int64_t value);

  std::span<const int64_t> Symbols() const { return symbols_; }
  const AllocationLimits& Limits() const { return limits_; }

  /// Changes whenever a symbol does. Never 0.
  uint64_t Version() const { return version_; }

  const Resolved& Resolve(size_t type) {
    Entry& entry = entries_[type];
    if (entry.valid_until < version_) Evaluate(executable_.types[type], entry);
    return entry.resolved;
  }

 private:
  struct Entry {
    Dims stored_shape;
    Resolved resolved;
    uint64_t valid_until = 0;  ///< A version.
  };

  void Evaluate(const PlacedType& type, Entry& entry);

  const Executable& executable_;
  AllocationLimits limits_;
  std::vector<int64_t> symbols_;
  uint64_t version_ = 1;
  std::vector<Entry> entries_;
  Extents stored_shape_;
};

}  // namespace tensorrt::vm
