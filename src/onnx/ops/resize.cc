#include <cmath>

#include "onnx/ops/families.h"
#include "onnx/ops/interpolation.h"

namespace tensorrt::onnx {
namespace {

constexpr DType kReal = DType::kFloat32;

enum class Mode { kNearest, kLinear, kCubic };
enum class Rounding { kPreferFloor, kPreferCeil, kFloor, kCeil };
enum class Transform {
  kHalfPixel,
  kHalfPixelSymmetric,
  kPytorchHalfPixel,
  kAlignCorners,
  kAsymmetric,
  kTfHalfPixel,
  kCropAndResize,
};

// How one axis changes.
struct Stretch {
  int axis = 0;
  Dim from;
  Dim to;
  Tensor scale;  ///< One float32.
  Tensor roi_start;
  Tensor roi_end;
};

// Each output position is a weighted sum of input positions.
struct Taps {
  Tensor indices;  ///< int32 [positions, taps], all inside the input.
  Tensor weights;  ///< float32, of the same shape.
};

Dim ScaledExtent(const Dim& extent, Tensor scale) {
  // Multiples of 1/256, as the usual scales are, keep a symbolic extent an expression.
  constexpr int64_t kSteps = 256;
  if (const auto known = scale.Reals()) {
    const double steps = (*known)[0] * kSteps;
    Check(steps > 0 && steps < kMaxSymbolicExtent, "a scale must be positive and finite");
    if (steps == std::floor(steps)) return FloorDiv(extent * static_cast<int64_t>(steps), kSteps);
  }
  return scale.Make().Settle({(scale * extent).Cast(DType::kInt64).Value()})[0];
}

std::vector<Stretch> FromScales(const OpContext& c, const std::vector<int>& axes, Tensor scales) {
  Check(scales.Shape() == Dims{std::ssize(axes)}, "it needs one scale for each axis");
  std::vector<Stretch> stretches;
  for (const int axis : axes) {
    const Dim& from = c.Input(0).Extent(axis);
    const Tensor scale = scales.At(0, std::ssize(stretches)).Cast(kReal);
    const Dim to = ScaledExtent(from, scale);
    stretches.push_back({axis, from, to, scale});
  }
  return stretches;
}

std::vector<Stretch> FromSizes(const OpContext& c, const std::vector<int>& axes,
                               const Dims& sizes) {
  Check(sizes.size() == axes.size(), "it needs one size for each axis");
  enum { kStretch, kNotLarger, kNotSmaller };
  const int policy = c.Choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  std::vector<Stretch> stretches;
  Tensor common;
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim& from = c.Input(0).Extent(axes[i]);
    const Tensor size = c.make.Number(sizes[i], kReal);
    const Tensor scale = from == sizes[i] ? c.make.Number(1, kReal) : size / from;
    stretches.push_back({axes[i], from, sizes[i], scale});
    common = !common                ? scale
             : policy == kNotLarger ? Minimum(common, scale)
                                    : Maximum(common, scale);
  }
  if (policy == kStretch) return stretches;
  for (Stretch& stretch : stretches) {
    stretch.scale = common;

    stretch.to = c.make.Settle({(common * stretch.from + 0.5).Cast(DType::kInt64).Value()})[0];
  }
  return stretches;
}

class Resizer {
 public:
  explicit Resizer(const OpContext& c)
      : c_(c),
        mode_(c.Text("mode", "nearest") == "bilinear"
                  ? Mode::kLinear
                  : Mode(c.Choice("mode", {"nearest", "linear", "cubic"}))),
        legacy_(c.opset < 11),
        transform_(legacy_
                       ? Transform::kAsymmetric
                       : Transform(c.Choice("coordinate_transformation_mode",
                                            {"half_pixel", "half_pixel_symmetric",
                                             "pytorch_half_pixel", "align_corners", "asymmetric",
                                             "tf_half_pixel_for_nn", "tf_crop_and_resize"}))) {}

  Tensor Resize(std::vector<Stretch> stretches) const {
    const Tensor input = c_.Input(0);
    if (transform_ == Transform::kCropAndResize) {
      const Tensor roi = c_.Input(1).Reshape({2, std::ssize(stretches)}).Cast(kReal);
      for (int64_t i = 0; i < std::ssize(stretches); ++i) {
        stretches[i].roi_start = roi.At(0, 0).At(0, i);
        stretches[i].roi_end = roi.At(0, 1).At(0, i);
      }
    }
    std::erase_if(stretches, [](const Stretch& s) {
      return s.from == s.to && s.scale.IsAll(1) &&
             (!s.roi_start || (s.roi_start.IsAll(0) && s.roi_end.IsAll(1)));
    });

    // An image with its channels last is resized as a view of one with planes.
    const bool has_pixels = input.Rank() == 4 && stretches.size() == 2 &&
                            stretches[0].axis * stretches[1].axis == 2 && mode_ != Mode::kNearest;
    Tensor y = has_pixels ? input.MoveAxis(3, 1) : input;
    const bool blends_bytes = mode_ != Mode::kNearest && y.Type() == DType::kUInt8;
    if (mode_ != Mode::kNearest && !blends_bytes) y = y.Real();
    const bool has_planes = (y.Type() == DType::kFloat32 || blends_bytes) && y.Rank() >= 2;
    std::optional<Taps> plane[2];
    for (const Stretch& stretch : stretches) {
      const int axis = stretch.axis + (has_pixels ? 1 : 0);
      if (has_planes && y.Rank() - axis <= 2) {
        plane[axis + 2 - y.Rank()] = TapsFor(stretch);
      } else {
        y = ResizeAxis(y, axis, TapsFor(stretch));
      }
    }
    if (plane[0] || plane[1]) y = ResizePlanes(y, plane[0], plane[1]);
    if (has_pixels) y = y.MoveAxis(1, 3);

    for (const Stretch& stretch : stretches) {
      if (transform_ != Transform::kCropAndResize) break;
      const Tensor source = SourceOf(stretch).Along(stretch.axis, y.Rank());
      y = Where((source < 0) | (source > stretch.from - 1), c_.Real("extrapolation_value", 0), y);
    }
    if (IsFloat(input.Type()) || y.Type() == input.Type()) return y.Cast(input.Type());
    if (SizeOf(input.Type()) > 4) return Round(y).Cast(input.Type());
    const auto [low, high] = ElementType{input.Type()}.Range();
    return Clamp(Round(y), low, high).Cast(input.Type());
  }

 private:
  // Where each output position lies in the input, as float32 [positions, 1].
  Tensor SourceOf(const Stretch& s) const {
    const Tensor x = c_.make.Iota(s.to, kReal).Unsqueeze(1);
    const Tensor last = c_.make.Number(s.from - 1, kReal);
    const Tensor steps = c_.make.Number(s.to - 1, kReal);
    const Tensor several = steps > 0;
    const Tensor centered = (x + 0.5) / s.scale - 0.5;
    switch (transform_) {
      case Transform::kHalfPixel:
        break;
      case Transform::kHalfPixelSymmetric:
        return (1 - s.to / (s.scale * s.from)) * s.from / 2 + centered;
      case Transform::kPytorchHalfPixel:
        return Where(several, centered, 0);
      case Transform::kAlignCorners:
        return Where(several, x * last / steps, 0);
      case Transform::kAsymmetric:
        return x / s.scale;
      case Transform::kTfHalfPixel:
        return (x + 0.5) / s.scale;
      case Transform::kCropAndResize:
        return Where(several, s.roi_start * last + x * (s.roi_end - s.roi_start) * last / steps,
                     (s.roi_start + s.roi_end) * last / 2);
    }
    return centered;
  }

  Tensor Nearest(Tensor source, Tensor scale) const {
    if (legacy_) return Where(scale < 1, Ceil(source), Floor(source));
    switch (Rounding(
        c_.Choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}))) {
      case Rounding::kPreferFloor:
        return Ceil(source - 0.5);
      case Rounding::kPreferCeil:
        return Floor(source + 0.5);
      case Rounding::kFloor:
        return Floor(source);
      case Rounding::kCeil:
        break;
    }
    return Ceil(source);
  }

  Taps TapsFor(const Stretch& s) const {
    Emitter& make = c_.make;
    const Tensor source = SourceOf(s);
    const auto inside = [&](Tensor index) {
      return Clamp(index, 0, s.from - 1).Cast(DType::kInt32);
    };
    if (mode_ == Mode::kNearest)
      return {inside(Nearest(source, s.scale)), make.Full({s.to, 1}, 1, kReal)};

    // Antialiasing widens the filter by as much as the axis shrinks.
    const bool antialias = c_.Flag("antialias");
    const int support = mode_ == Mode::kLinear ? 1 : 2;
    const Tensor shrink = Minimum(s.scale, 1);
    const Dim half =
        antialias ? make.Settle({Ceil(support / shrink).Cast(DType::kInt64).Value()})[0] : support;
    const Tensor index = Floor(source) + (make.Iota(half * 2, kReal) - (half - 1));
    const Tensor distance = antialias ? (index - source) * shrink : index - source;
    Tensor weights = mode_ == Mode::kLinear
                         ? LinearWeight(distance)
                         : CubicWeight(distance, c_.Real("cubic_coeff_a", -0.75f));
    const bool exclude_outside = c_.Flag("exclude_outside");
    if (exclude_outside) weights = Where((index >= 0) & (index < s.from), weights, 0);
    if (exclude_outside || antialias) weights = weights / weights.Sum(1);
    return {inside(index), weights};
  }

  Tensor ResizeAxis(Tensor x, int axis, const Taps& taps) const {
    if (mode_ == Mode::kNearest) return x.Gather(axis, taps.indices.Flatten());
    const Tensor samples = x.Gather(axis, taps.indices).Real();
    const Dims spread = Join(taps.weights.Shape(), Dims(x.Rank() - axis - 1, 1));
    return (samples * taps.weights.Reshape(spread).Cast(samples.Type()))
        .Sum(axis + 1)
        .Squeeze(axis + 1);
  }

  Tensor ResizePlanes(Tensor x, std::optional<Taps> rows, std::optional<Taps> columns) const {
    const auto unchanged = [&](const Dim& extent) {
      return Taps{c_.make.Iota(extent, DType::kInt32).Unsqueeze(1),
                  c_.make.Full({extent, 1}, 1, kReal)};
    };
    if (!rows) rows = unchanged(x.Extent(-2));
    if (!columns) columns = unchanged(x.Extent(-1));
    const int outer = x.Rank() - 2;
    const Tensor images = outer == 2 ? x : x.Regroup(0, outer, {1, x.Count(0, outer)});
    return c_.make
        .Emit(op::Resample{},
              {images, rows->indices, rows->weights, columns->indices, columns->weights})
        .Regroup(0, 2, x.Shape(0, outer));
  }

  const OpContext& c_;
  Mode mode_;
  bool legacy_;
  Transform transform_;
};

Tensor Resize(OpContext& c) {
  const Tensor x = c.Input(0);
  std::vector<int> axes;
  for (const Dim& axis : c.Axes(kVariadic, x.Rank()).value_or(ToDims(AxisRange(0, x.Rank())))) {
    axes.push_back(x.Axis(axis.Value()));
  }
  const Tensor scales =
      c.Has("scales") ? c.make.Reals(c.Reals("scales")) : c.Optional(c.opset < 11 ? 1 : 2);
  const bool has_scales = scales && scales.Count() != 0;
  Check(has_scales != (c.Optional(3) && c.Input(3).Count() != 0),
        "it needs either scales or sizes");
  return Resizer(c).Resize(has_scales ? FromScales(c, axes, scales)
                                      : FromSizes(c, axes, c.Shape(3)));
}

constexpr Operator kOperators[] = {
    {"Resize", 10, 4, Resize,
     "antialias>17 axes>17 coordinate_transformation_mode>10 cubic_coeff_a>10 exclude_outside>10 "
     "extrapolation_value>10 keep_aspect_ratio_policy>17 mode nearest_mode>10"},
    {"Upsample", 7, 2, Resize, "mode scales<9"},
};

}  // namespace

Family ResizeOperators() { return kOperators; }

}  // namespace tensorrt::onnx
