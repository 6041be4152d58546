#include "runtime/vm/shape_table.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"
#include "device/dltensor.h"

namespace tensorrt::vm {
namespace {

void EvaluateInto(Extents& extents, const Dims& dims, std::span<const int64_t> symbols) {
  extents.resize(dims.size());
  for (size_t axis = 0; axis < dims.size(); ++axis) extents[axis] = dims[axis].Evaluate(symbols);
}

}  // namespace

Footprint FootprintOf(std::span<const int64_t> stored_shape, DType stored_dtype, MemoryScope scope,
                      bool is_dynamic, const AllocationLimits& limits) {
  const int64_t bytes = CheckedMul(ElementCount(stored_shape), SizeOf(stored_dtype));
  if (!IsTexture(scope) || bytes == 0) return {bytes};
  const TextureExtent extent = TextureExtentOf(stored_shape, scope);
  // Strictly below the limit, as placement demands of static tensors.
  const bool fits =
      extent.width < limits.max_texture.width && extent.height < limits.max_texture.height;
  return fits || !is_dynamic ? Footprint{bytes, scope, extent} : Footprint{bytes};
}

ShapeTable::ShapeTable(const Executable& executable, const AllocationLimits& limits)
    : executable_(executable), limits_(limits), symbols_(executable.symbols.size()) {
  for (const PlacedType& type : executable.types) {
    TensorType stored = StoredType(type.type, type.format);
    const bool on_host = IsHost(executable.devices[type.device].device);
    entries_.push_back({std::move(stored.shape), {type.type.dtype, stored.dtype, on_host}});
  }
}

void ShapeTable::Bind(size_t symbol, int64_t value) {
  const SymbolInfo& info = executable_.symbols[symbol];
  if (info.is_extent && (value < 0 || value > kMaxSymbolicExtent)) {
    // An importer's check binds -1 to a symbol that is named after the complaint.
    if (value == -1 && info.name.find(' ') != std::string::npos) {
      Fail(ErrorCode::kInvalidArgument, "{}", Quoted(info.name));
    }
    Fail(ErrorCode::kInvalidArgument, "{}: the value {} is not from 0 to {}",
         info.name.empty() ? "a dimension" : Quoted(info.name), value, kMaxSymbolicExtent);
  }
  Set(symbol, value);
}

void ShapeTable::Evaluate(const PlacedType& type, Entry& entry) {
  Resolved& resolved = entry.resolved;
  EvaluateInto(resolved.shape, type.type.shape, symbols_);
  ElementCount(resolved.shape);  // Throws for a negative extent, which rounding up would hide.
  EvaluateInto(stored_shape_, entry.stored_shape, symbols_);
  const bool is_dynamic = !IsStatic(type.type.shape);
  resolved.footprint =
      FootprintOf(stored_shape_, resolved.stored_dtype, type.format.scope, is_dynamic, limits_);
  entry.valid_until = is_dynamic ? version_ : UINT64_MAX;
}

}  // namespace tensorrt::vm
