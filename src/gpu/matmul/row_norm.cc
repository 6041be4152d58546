#include "gpu/matmul/row_norm.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "gpu/reduction/normalize.h"

namespace tensorrt::gpu {
namespace {

constexpr int64_t kMaxQuads = 16;

// The tiles of 16 rows have as many lanes for each.
constexpr int64_t kMinRows = 16;
constexpr int64_t kMaxColumns = 4 * 16 * kMaxQuads;

int64_t ColumnsOf(const Call& call) { return call.outputs[0].Shape().back(); }

int64_t QuadsOf(const Tile& tile, const Call& call) {
  return CeilDiv(ColumnsOf(call), 4 * (tile.Threads() / tile.Rows()));
}

}  // namespace

bool NormPaysOff(const DeviceInfo& info, const Call& call) {
  // Past this much work for each core, the device is slower than the host that launches for it.
  constexpr int64_t kMaxMultiplications = 1'000'000;
  if (info.compute_capability == 0 || !call.IsStatic()) return false;
  const TensorType& weights = call.inputs[op::kWeights].type;
  const int64_t columns = ColumnsOf(call);
  if (weights.Rank() != 2 || call.op.As<NormalizedMatMul>()->product.transpose_data ||
      columns == 0 || columns % 4 != 0 || columns > kMaxColumns) {
    return false;
  }
  const int64_t rows = ElementCount(call.outputs[0].Shape()) / columns;
  const int64_t weight_count = Product(weights.shape).Value();
  return rows >= kMinRows && rows <= kArrivalCounts && weight_count > 0 &&
         weight_count <= kMaxMultiplications * CoresOf(info) / rows;
}

bool CanNormalize(const Tile& tile, const Call& call) {
  return call.op.Is<NormalizedMatMul>() && !tile.CanShrink() &&
         tile.algorithm != Algorithm::kWgmma && QuadsOf(tile, call) <= kMaxQuads;
}

void KeepTilesForNorm(std::vector<Tile>& tiles, const Call& call) {
  if (tiles[0].algorithm == Algorithm::kWgmma) return;
  const Tile least = std::ranges::min(
      tiles, {}, [](const Tile& tile) { return tile.CanShrink() ? 1 : tile.Threads(); });
  std::erase_if(tiles, [&](const Tile& tile) { return !CanNormalize(tile, call); });
  if (!CanNormalize(least, call)) tiles.push_back(least);
}

void AddSeparateNorm(DispatchList& launch, const Call& call) {
  const auto bind = [](Dispatch& dispatch) {
    dispatch.Result(0).Input(NormalizedMatMul::kGain).Input(NormalizedMatMul::kShift).Output(1);
  };
  const Call norm{
      call.op.As<NormalizedMatMul>()->normalize,
      {call.outputs[0], {call.Has(NormalizedMatMul::kGain)}, {call.Has(NormalizedMatMul::kShift)}},
      {call.outputs[1]}};
  AddNormalize(NormalizeSource(norm), norm, bind, launch);
}

void DefineNorm(Program& source, const Tile& tile, const Call& call) {
  source.Define("NORM_QUADS", QuadsOf(tile, call))
      .Tensor("gain", DType::kFloat32)
      .Tensor("shift", DType::kFloat32)
      .Tensor("normalized", call.outputs[1]);
}

void PassNorm(Dispatch& dispatch, const Call& call) {
  const op::Normalize& normalize = call.op.As<NormalizedMatMul>()->normalize;
  const struct {
    float epsilon;
    int32_t subtracts_mean, has_gain, has_shift;
  } norm{normalize.epsilon, normalize.subtract_mean, call.Has(NormalizedMatMul::kGain),
         call.Has(NormalizedMatMul::kShift)};
  dispatch.Input(NormalizedMatMul::kGain).Input(NormalizedMatMul::kShift).Output(1);
  dispatch.Arrivals().Bytes(&norm, sizeof norm);
}

}  // namespace tensorrt::gpu
