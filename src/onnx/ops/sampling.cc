#include "onnx/control.h"
#include "onnx/ops/families.h"
#include "onnx/ops/indexing.h"
#include "onnx/ops/interpolation.h"
#include "onnx/ops/window.h"

namespace tensorrt::onnx {
namespace {

// One of the positions along an axis that a sample is made of.
struct Tap {
  Tensor index;  ///< A whole number in a float dtype, inside the image.
  Tensor weight;
};

using AxisTaps = std::vector<Tap>;

// The positions around `x`, which may lie outside the image.
AxisTaps TapsAround(Tensor x, int count) {
  AxisTaps taps;
  const Tensor first = Floor(x);
  for (int offset = 1 - count / 2; offset <= count / 2; ++offset) {
    const Tensor index = first + offset;
    taps.push_back({index, count == 2 ? LinearWeight(index - x) : CubicWeight(index - x, -0.75)});
  }
  return taps;
}

AxisTaps ZeroOutside(AxisTaps taps, const Dim& extent) {
  for (Tap& tap : taps) {
    const Tensor inside = (tap.index >= 0) & (tap.index < extent);
    tap = {Where(inside, tap.index, 0), Where(inside, tap.weight, 0)};
  }
  return taps;
}

// Images as one table, with a row of channels for each pixel.
class PixelTable {
 public:
  explicit PixelTable(Tensor x)
      : image_(ImageOf(x)),
        rows_(x.MoveAxis(1, -1).Reshape({x.Extent(0) * Product(image_), x.Extent(1)})) {}

  /// Combines every choice of one tap for each axis. `image_index` and the taps have one rank. The
  /// result has their broadcast shape, and then an axis of channels.
  Tensor Sample(Tensor image_index, const std::vector<AxisTaps>& taps,
                op::ReduceKind kind = op::ReduceKind::kSum) const {
    Emitter& make = rows_.Make();
    const bool resamples = kind == op::ReduceKind::kSum && rows_.Type() == DType::kFloat32;
    const DType index_type = resamples ? DType::kInt32 : PositionType(rows_.Extent(0));
    Tap corners{image_index.Cast(index_type).Unsqueeze(0), make.Number(1, rows_.Type())};
    corners.weight = corners.weight.WithRank(corners.index.Rank());
    for (size_t axis = 0; axis < taps.size(); ++axis) {
      const auto each = [&](Tensor Tap::*part) {
        Tensors parts;
        for (const Tap& tap : taps[axis]) parts.push_back(tap.*part);
        return Stack(parts, 0);
      };
      corners = {corners.index.Unsqueeze(1) * image_[axis] + each(&Tap::index).Cast(index_type),
                 corners.weight.Unsqueeze(1) * each(&Tap::weight)};
      for (Tensor* part : {&corners.index, &corners.weight}) {
        *part = part->Regroup(0, 2, {part->Count(0, 2)});
      }
    }
    if (!resamples) {
      return (rows_.Gather(0, corners.index) * corners.weight.Unsqueeze(-1))
          .Reduce(kind, {0})
          .Squeeze(0);
    }
    // The table is resampled as one tall image, which never stores a corner's channels.
    const Dims shape = corners.index.Shape();
    const Dims places(shape.begin() + 1, shape.end());
    const auto list = [&](Tensor x) {
      return x.Expand(shape).Reshape({shape[0], Product(places)}).Transpose({1, 0});
    };
    const Dim& channels = rows_.Extent(1);
    const Tensors inputs{rows_.WithRank(4), list(corners.index), list(corners.weight),
                         make.Iota(channels, DType::kInt32).Unsqueeze(1),
                         make.Full({channels, 1}, 1, DType::kFloat32)};
    return make.Emit(op::Resample{}, inputs).Reshape(Join(places, {channels}));
  }

 private:
  Dims image_;
  Tensor rows_;
};

// Folds `x` back and forth into [low, low + span].
Tensor Reflect(Tensor x, double low, const Dim& span) {
  const Tensor phase = Abs(x - low) % Max(span * 2, 1);
  return span - Abs(span - phase) + low;
}

AxisTaps GridTaps(const OpContext& c, Tensor normalized, const Dim& extent) {
  enum { kZeros, kBorder, kReflection };
  const int padding = c.Choice("padding_mode", {"zeros", "border", "reflection"});
  const int mode = c.Choice("mode", {"linear", "bilinear", "cubic", "bicubic", "nearest"}) / 2;
  const bool aligned = c.Flag("align_corners");
  const auto bring_inside = [&](Tensor x) {
    if (padding == kReflection) x = aligned ? Reflect(x, 0, extent - 1) : Reflect(x, -0.5, extent);
    return padding == kZeros ? x : Clamp(x, 0, extent - 1);
  };
  const Tensor x =
      aligned ? (normalized + 1) / 2 * (extent - 1) : ((normalized + 1) * extent - 1) / 2;
  enum { kLinear, kCubic, kNearest };
  AxisTaps taps;
  if (mode == kNearest) {
    taps = {{Round(bring_inside(x)), c.make.Number(1, x.Type())}};
  } else if (mode == kLinear) {
    taps = TapsAround(bring_inside(x), 2);
  } else {
    taps = TapsAround(x, 4);
    for (Tap& tap : taps) tap.index = bring_inside(tap.index);
  }
  return ZeroOutside(taps, extent);
}

Tensor GridSample(OpContext& c) {
  const Tensor x = c.Input(0).Real();
  const Tensor grid = c.Input(1, x.Rank()).Cast(x.Type());
  const int axes = x.Rank() - 2;
  if (axes < 1 || axes > 3) Unsupported("an image of other than 1 to 3 axes");
  Check(!NeverEqual(grid.Extent(-1), axes), "the grid needs one coordinate for each spatial axis");
  std::vector<AxisTaps> taps;
  for (int axis = 0; axis < axes; ++axis) {
    taps.push_back(GridTaps(c, grid.At(-1, axes - 1 - axis), x.Extent(2 + axis)));
  }
  const Tensor images = c.make.Iota(x.Extent(0)).Along(0, axes + 1);
  return PixelTable(x).Sample(images, taps).MoveAxis(-1, 1).Cast(c.Input(0).Type());
}

Tensor AffineGrid(OpContext& c) {
  const Tensor theta = c.Input(0, 3).Real();
  const Dims size = c.Shape(1);
  Check(size.size() == 4 || size.size() == 5, "the size needs 4 or 5 extents");
  const Dims image(size.begin() + 2, size.end());
  const int axes = static_cast<int>(image.size());
  Tensors coordinates;
  for (int axis = axes; axis-- > 0;) {
    const Dim& extent = image[axis];
    const Tensor twice = c.make.Iota(extent, theta.Type()) * 2;
    const Tensor steps =
        c.Flag("align_corners") ? twice / Max(extent - 1, 1) : (twice + 1) / extent;
    coordinates.push_back((steps - 1).Along(axis, axes).Expand(image).Flatten());
  }
  coordinates.push_back(c.make.Full({Product(image)}, 1, theta.Type()));
  return MatMul(Stack(coordinates, 1), theta, false, /*transpose_b=*/true)
      .Regroup(1, 2, image)
      .Cast(c.Input(0).Type());
}

// The bins of every region along one axis, shaped to broadcast as [regions, rows, columns].
struct Bins {
  Tensor starts;
  Tensor size;
  Tensor samples;  ///< In each bin.
  Dim most_samples;
};

Bins ReadBins(const OpContext& c, Tensor regions, int axis) {
  const bool half_pixel = c.opset >= 16 && c.Choice("coordinate_transformation_mode",
                                                    {"half_pixel", "output_half_pixel"}) == 0;
  const auto corner = [&](int column) {
    const Tensor scaled = regions.At(1, column).Along(0, 3) * c.Real("spatial_scale", 1);
    return half_pixel ? scaled - 0.5 : scaled;
  };
  const int64_t count = c.Positive(axis == 1 ? "output_height" : "output_width", 1);
  const Tensor start = corner(2 - axis);
  const Tensor length = corner(4 - axis) - start;
  const Tensor size = (half_pixel ? length : Maximum(length, 1)) / count;
  const Tensor starts = start + c.make.Iota(count, regions.Type()).Along(axis, 3) * size;
  const int64_t ratio = c.Int("sampling_ratio", 0);
  if (ratio > 0) return {starts, size, c.make.Number(ratio, regions.Type()), ratio};
  const Tensor samples = Maximum(Ceil(size), 0);
  const Tensor most = Maximum(samples.Cast(DType::kInt64).Max(0), 1);
  return {starts, size, samples, c.make.Settle({most.Value()})[0]};
}

AxisTaps BinTaps(const Bins& bins, Tensor sample, const Dim& extent) {
  const Tensor x = bins.starts + (sample + 0.5) * bins.size / bins.samples;
  const Tensor counts = (sample < bins.samples) & (x >= -1) & (x <= extent);
  AxisTaps taps = TapsAround(Where(counts, Clamp(x, 0, extent - 1), -2), 2);
  return ZeroOutside(taps, extent);
}

// The taps of all samples of each bin, if they are as few as detectors ask for.
std::optional<AxisTaps> AllBinTaps(const Bins& bins, const Dim& extent) {
  constexpr int64_t kMaxSamples = 4;
  if (!bins.most_samples.IsStatic() || bins.most_samples.Value() > kMaxSamples) return std::nullopt;
  AxisTaps all;
  for (int64_t i = 0; i < bins.most_samples.Value(); ++i) {
    const AxisTaps taps = BinTaps(bins, bins.starts.Make().Number(i, bins.starts.Type()), extent);
    all.insert(all.end(), taps.begin(), taps.end());
  }
  return all;
}

// Otherwise it takes one sample of every bin at a time, which bounds the memory.
Tensor RoiAlign(OpContext& c) {
  const Tensor x = c.Input(0, 4).Real();
  const Tensor regions = c.Input(1, 2).Cast(x.Type());
  const Tensor images = c.make.Iota(x.Extent(0)).Gather(0, c.Input(2, 1)).Along(0, 3);
  const bool average = c.Choice("mode", {"avg", "max"}) == 0;
  const op::ReduceKind kind = average ? op::ReduceKind::kSum : op::ReduceKind::kMax;
  const Bins rows = ReadBins(c, regions, 1);
  const Bins columns = ReadBins(c, regions, 2);
  const PixelTable pixels(x);

  const auto step = [&](Tensor index, const Tensors& state) {
    const Tensor row = (index / columns.most_samples).Cast(x.Type());
    const Tensor column = (index % columns.most_samples).Cast(x.Type());
    Tensor sample = pixels.Sample(
        images, {BinTaps(rows, row, x.Extent(2)), BinTaps(columns, column, x.Extent(3))}, kind);
    if (!average) {
      sample = Where(((row < rows.samples) & (column < columns.samples)).Unsqueeze(-1), sample,
                     -kInfinity);
    }
    return Iteration{{average ? state[0] + sample : Maximum(state[0], sample)}};
  };
  const Dims shape{regions.Extent(0), rows.starts.Extent(1), columns.starts.Extent(2), x.Extent(1)};
  const auto down = average ? AllBinTaps(rows, x.Extent(2)) : std::nullopt;
  const auto across = down ? AllBinTaps(columns, x.Extent(3)) : std::nullopt;
  const Tensor total =
      across ? pixels.Sample(images, {*down, *across})
             : Repeat(c.make, rows.most_samples * columns.most_samples,
                      {c.make.Full(shape, average ? 0 : -kInfinity, x.Type())}, 0, step)[0];
  const Tensor samples = (rows.samples * columns.samples).Unsqueeze(-1);
  const Tensor y = average ? total / Maximum(samples, 1) : Where(samples > 0, total, 0);
  return y.MoveAxis(-1, 1).Cast(c.Input(0).Type());
}

// Samples every window position, and then multiplies by the weights as matrices.
Tensor DeformConv(OpContext& c) {
  const Tensor x = c.Input(0).Real();
  const Tensor weights = c.Input(1, x.Rank()).Real();
  const op::Window window = ReadConvWindow(c, x, weights);
  const int axes = x.Rank() - 2;
  if (axes > 3) Unsupported("a window of more than 3 axes");
  const Dims size = ToDims(window.size);
  const Dims windows = CountWindows(window, size, ImageOf(x));
  const Dim offset_groups = c.Positive("offset_group", 1);
  const Dims spots{x.Extent(0) * offset_groups, Product(size), Product(windows)};

  const Tensor offsets = c.Input(2).Real().Reshape({spots[0], spots[1], axes, spots[2]});
  std::vector<AxisTaps> taps;
  for (int axis = 0; axis < axes; ++axis) {
    const Tensor regular = WindowCoordinates(c.make, window, size, windows, axis)
                               .Expand(Join(size, windows))
                               .Reshape({spots[1], spots[2]});
    taps.push_back(ZeroOutside(TapsAround(regular.Cast(x.Type()) + offsets.At(2, axis), 2),
                               x.Extent(2 + axis)));
  }
  const PixelTable pixels(x.Regroup(0, 2, {spots[0], FloorDiv(x.Extent(1), offset_groups)}));
  Tensor samples = pixels.Sample(c.make.Iota(spots[0]).Along(0, 3), taps);
  if (c.Optional(4)) samples = samples * c.Input(4).Real().Reshape(Join(spots, {1}));

  const Dim groups = c.Positive("group", 1);
  const Dim depth = weights.Count(1, weights.Rank());
  Tensor y = MatMul(weights.Reshape({groups, FloorDiv(weights.Extent(0), groups), depth}),
                    samples.MoveAxis(-1, 1).Reshape({x.Extent(0), groups, depth, spots[2]}))
                 .Reshape(Join({x.Extent(0), weights.Extent(0)}, windows));
  if (c.Optional(3)) y = y + c.Input(3).Real().Along(1, y.Rank());
  return y.Cast(c.Input(0).Type());
}

constexpr Operator kOperators[] = {
    {"AffineGrid", 20, 2, AffineGrid, "align_corners"},
    {"DeformConv", 19, 5, DeformConv, "dilations group kernel_shape offset_group pads strides"},
    {"GridSample", 16, 2, GridSample, "align_corners mode padding_mode"},
    {"RoiAlign", 10, 3, RoiAlign,
     "coordinate_transformation_mode>15 mode output_height output_width sampling_ratio "
     "spatial_scale"},
    {"com.microsoft.GridSample", 1, 2, GridSample, "align_corners mode padding_mode"},
};

}  // namespace

Family SamplingOperators() { return kOperators; }

}  // namespace tensorrt::onnx
