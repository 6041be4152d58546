#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "backend/winograd_limits.h"
#include "cpu/convolution/winograd_tiling.h"
#include "cpu/matmul/algorithms.h"
#include "cpu/matmul/byte_weights.h"
#include "cpu/tiles/rows.h"

// The choice of a Winograd tile, and the filters transformed for it.

namespace tensorrt::cpu {
namespace {

constexpr int64_t kTaps = kWinogradTaps;

/// Integer sums come out four times too large, and must still fit in 32 bits.
constexpr int64_t kMaxIntegerDepth = INT32_MAX / (4 * kTaps * 255 * 255);

/// In cycles, for a core that multiplies 16 floats and fetches 6 bytes of weights in each.
double EstimateTime(double rows, double points, double inputs, double outputs, bool transforms) {
  const double arithmetic = rows * points * inputs * outputs / 16;
  const double fetching = points * inputs * outputs * kWordBytes / 6;
  return std::max(arithmetic, fetching) + 0.3 * std::min(arithmetic, fetching) +
         (transforms ? rows * points * (inputs + outputs) * 0.5 : 0);
}

/// Dot-product instructions are faster than any transform to 16 bits.
bool SuitsIntegerTile(const Call& call, Target target) {
  const PanelKernel* kernel = PairPanelKernel(target);
  const int64_t depth = call.inputs[op::kWeights].Shape()[1];
  return kernel != nullptr && depth % 2 == 0 && depth >= 2 * kernel->lanes &&
         depth <= kMaxIntegerDepth &&
         (!call.Has(op::kWeightZero) || call.IsConstant(op::kWeightZero));
}

/// Columns of the filters, and where their points go.
struct FilterPanel {
  int64_t channel;
  int64_t columns;
  int64_t width;  ///< In whole vectors.
  float* words;
  int64_t point_stride;
  float* taps;  ///< For floats: the filters as they are.
};

void PackFloatPanel(const float* filters, int64_t depth, const FilterPanel& panel, int64_t tile,
                    Target target) {
  constexpr int64_t kSliceDepth = 16;

  std::vector<float> taps(kTaps * kSliceDepth * panel.width);
  for (int64_t first = 0; first < depth; first += kSliceDepth) {
    const int64_t count = std::min(kSliceDepth, depth - first);
    for (int64_t k = 0; k < count; ++k) {
      RowKernelsFor(target).pack({filters + (panel.channel * depth + first + k) * kTaps, kTaps,
                                  panel.columns, 1, depth * kTaps},
                                 &taps[k * panel.width], count * panel.width);
    }
    for (int64_t tap = 0; tap < kTaps; ++tap) {
      std::copy_n(&taps[tap * count * panel.width], count * panel.width,
                  panel.taps + (tap * depth + first) * panel.width);
    }
    WinogradKernelsFor(target, tile)
        .transform_filters(taps.data(), count * panel.width, panel.words + first * panel.width,
                           panel.point_stride);
  }
}

/// Twice the transform of a line of taps, which keeps it whole.
std::array<int, 4> TransformLine(int a, int b, int c) {
  return {2 * a, a + b + c, a - b + c, 2 * c};
}

/// A word holds a point of two adjacent input channels.
void PackIntegerPanel(const ByteWeights& filters, int64_t depth, const FilterPanel& panel) {
  for (int64_t k = 0; k < depth; ++k) {
    auto* step = reinterpret_cast<int16_t*>(panel.words + k / 2 * panel.width) + k % 2;
    for (int64_t c = 0; c < panel.width; ++c) {
      std::array<int, 4> lines[3] = {};
      for (int y = 0; y < 3 && c < panel.columns; ++y) {
        const int64_t at = ((panel.channel + c) * depth + k) * kTaps + 3 * y;
        const int zero = filters.Zero(panel.channel + c);
        lines[y] =
            TransformLine(filters[at] - zero, filters[at + 1] - zero, filters[at + 2] - zero);
      }
      for (int64_t x = 0; x < 4; ++x) {
        const std::array<int, 4> column = TransformLine(lines[0][x], lines[1][x], lines[2][x]);
        for (int64_t y = 0; y < 4; ++y) {
          step[2 * ((4 * y + x) * panel.point_stride + c)] = static_cast<int16_t>(column[y]);
        }
      }
    }
  }
}

}  // namespace

[[gnu::cold]] int64_t ChooseWinogradTile(const Call& call, Target target) {
  const auto& conv = *call.op.As<op::Conv>();
  const TensorType& output = call.outputs[0].type;
  const Extents filters = call.inputs[op::kWeights].Shape();
  if (conv.groups != 1 || conv.window.size != Extents{3, 3} ||
      conv.window.strides != Extents{1, 1} ||

      call.inputs[op::kData].format.layout != Layout::kChannelsLast ||
      std::min(filters[0], filters[1]) < FloatPanelKernel(target).lanes) {
    return 0;
  }

  const bool is_integer = IsByte(call.inputs[op::kData].type.dtype);
  if (is_integer ? !SuitsIntegerTile(call, target) : output.dtype != DType::kFloat32) return 0;

  // Networks trade pixels for channels as they go, which hints at a size that is not known yet.
  const int64_t usual_side = std::max<int64_t>(8, 4096 / filters[1]);
  const auto extent = [&](int axis, int64_t guess) {
    return output.shape[axis].IsStatic() ? std::max<int64_t>(output.shape[axis].Value(), 1) : guess;
  };
  const auto estimate = [&](int64_t tile, int64_t points) {
    auto rows = static_cast<double>(extent(0, 1));
    for (int axis = 0; axis < 2; ++axis) {
      rows *= static_cast<double>(
          TiledAxis(extent(2 + axis, usual_side), conv.window.dilations[axis], tile).Count());
    }
    return EstimateTime(rows, static_cast<double>(points), static_cast<double>(filters[1]),
                        static_cast<double>(filters[0]), tile > 1);
  };
  int64_t best = 0;
  double best_time = estimate(1, kTaps);
  for (const int64_t tile : {2, 4, 6}) {
    if (is_integer && tile > 2) break;
    // A larger tile costs memory and precision, so it has to be clearly faster.
    const double time = estimate(tile, (tile + 2) * (tile + 2));
    if (time < 0.88 * best_time) {
      best = tile;
      best_time = time;
    }
  }
  return best == 0 || is_integer || FiltersSuitWinograd(call.inputs[op::kWeights]) ? best : 0;
}

/// As [bands, points, panels, steps, columns]. For the float tiles that are computed directly,
/// [panels, taps, steps, columns] follow.
void PackWinogradConv(const Call& call, Target target, int64_t tile, WeightPacker& packer) {
  const Operand& weights = call.inputs[op::kWeights];
  const bool is_integer = IsByte(weights.type.dtype);
  const PanelKernel& kernel = is_integer ? *PairPanelKernel(target) : FloatPanelKernel(target);
  const int64_t depth = weights.Shape()[1];
  const int64_t steps = depth / kernel.values_per_word;
  const int64_t points = (tile + 2) * (tile + 2);
  const Bands bands{weights.Shape()[0], kernel.lanes};

  const int64_t columns_in_all = RoundUp(bands.channels, kernel.lanes);
  const Packing packing{fmt::format("winograd{}-{}-{}{}", tile, kernel.lanes, kernel.columns,
                                    is_integer ? ByteWeights(call).DescribeZeros() : ""),
                        {columns_in_all, is_integer ? points : points + kTaps, depth},
                        is_integer ? DType::kInt16 : DType::kFloat32};
  packer.Pack(op::kWeights, packing, [&](void* packed) {
    for (int64_t band = 0; band < bands.Count(); ++band) {
      const int64_t start = bands.Start(band);
      const int64_t width = bands.Start(band + 1) - start;
      for (int64_t c = 0; c < width; c += kernel.columns) {
        const int64_t columns = std::min(kernel.columns, width - c);
        auto* words = static_cast<float*>(packed);
        const FilterPanel panel{
            start + c,
            columns,
            RoundUp(columns, kernel.lanes),
            words + (start * points + c) * steps,
            RoundUp(width, kernel.lanes) * steps,
            is_integer ? nullptr : words + (columns_in_all * points + (start + c) * kTaps) * steps};
        if (is_integer) {
          PackIntegerPanel(ByteWeights(call), depth, panel);
        } else {
          PackFloatPanel(ConstantOf<float>(call, op::kWeights), depth, panel, tile, target);
        }
      }
    }
  });
}

}  // namespace tensorrt::cpu
