// Fast transforms as small matrix products, which every backend already runs well.

#include "onnx/ops/fourier.h"

#include <bit>
#include <numbers>

#include "onnx/control.h"
#include "onnx/emitter.h"

namespace tensorrt::onnx {
namespace {

// Up to this length, one product with the whole table is the fastest.
constexpr int64_t kMaxDirectLength = 512;
constexpr int64_t kMaxRadix = 32;

// Complex numbers have their two parts on the first axis.
Tensor Times(Tensor a, Tensor b) {
  const Tensor re = a.At(0, 0), im = a.At(0, 1);
  return Stack({re * b.At(0, 0) - im * b.At(0, 1), re * b.At(0, 1) + im * b.At(0, 0)}, 0);
}

// sin(quarters / n of a right angle). Folding in integers keeps the zeros and the symmetry exact.
Tensor SineOfQuarters(Tensor quarters, const Dim& n, DType dtype) {
  const Tensor folded = n - Abs((quarters + n) % (n * 4) - n * 2);
  return Sin(folded.Cast(dtype) / n * (std::numbers::pi / 2));
}

// The points that lie `steps` n-ths of a turn around the circle, clockwise unless `inverse`.
Tensor Roots(Tensor steps, const Dim& n, DType dtype, bool inverse) {
  const Tensor quarters = steps % n * 4;
  return Stack({SineOfQuarters(quarters + n, n, dtype),
                SineOfQuarters(inverse ? quarters : quarters + n * 2, n, dtype)},
               0);
}

// [rows, samples, parts] to [rows, bins, 2], by a table of the roots of unity.
Tensor Direct(Tensor x, const Dim& n, const Dim& bins, bool inverse) {
  Emitter& make = x.Make();
  const Tensor roots = Roots(make.Iota(n), n, x.Type(), inverse);
  const Tensor phases = make.Iota(x.Extent(1)).Unsqueeze(1) * make.Iota(bins) % n;
  Tensors tables{roots.Transpose({1, 0}).Gather(0, phases)};
  if (x.Extent(2) == 2)
    tables.push_back(Stack({-roots.At(0, 1), roots.At(0, 0)}, 1).Gather(0, phases));
  const Dim depth = x.Count(1, 3);
  return MatMul(x.Regroup(1, 3, {depth}), Stack(tables, 1).Reshape({depth, bins * 2}))
      .Regroup(1, 2, {bins, 2});
}

// One step of Stockham's algorithm: [2, length, done] to [2, length / radix, radix * done].
Tensor Stage(Tensor x, const Dim& radix, bool inverse) {
  Emitter& make = x.Make();
  const Dim rest = FloorDiv(x.Extent(1), radix);
  const Dim& done = x.Extent(2);
  const Tensor k = make.Iota(radix);
  const Tensor roots = Roots(k.Unsqueeze(1) * k, radix, x.Type(), inverse);
  const Tensor re = roots.At(0, 0), im = roots.At(0, 1);
  const Tensor matrix = Concat({Concat({re, -im}, 1), Concat({im, re}, 1)}, 0);
  Tensor y = MatMul(matrix, x.Reshape({radix * 2, rest * done})).Reshape({2, radix, rest, done});
  if (rest != 1) {
    y = Times(y,
              Roots(k.Along(0, 3) * make.Iota(rest).Along(1, 3), x.Extent(1), x.Type(), inverse));
  }
  return y.Transpose({0, 2, 1, 3}).Reshape({2, rest, radix * done});
}

// The radices that multiply to `n`, or none if it has a large prime factor.
Extents RadicesOf(int64_t n) {
  Extents radices;
  for (int64_t radix = kMaxRadix; radix > 1; --radix) {
    for (; n % radix == 0; n /= radix) radices.push_back(radix);
  }
  return n == 1 ? radices : Extents();
}

// Along axis 1 of [2, n, signals]. An `n` that only a run knows is a power of 4.
Tensor Fast(Tensor x, bool inverse) {
  const Dims shape = x.Shape();
  if (shape[1].IsStatic()) {
    for (const int64_t radix : RadicesOf(shape[1].Value())) x = Stage(x, radix, inverse);
    return x.Reshape(shape);
  }
  const auto goes_on = [](Tensor y) {
    return y.Make().Number(IsLess(1, y.Extent(1)), DType::kBool);
  };
  const auto step = [&](Tensor, const Tensors& state) {
    const Tensor y = Stage(state[0], 4, inverse);
    return Iteration{{y}, {}, goes_on(y)};
  };
  return Loop(x.Make(), {}, goes_on(x), {x}, 0, step)[0].Reshape(shape);
}

// Bluestein's algorithm makes any length a convolution, which a longer fast transform computes.
Tensor ByConvolution(Tensor x, bool inverse) {
  Emitter& make = x.Make();
  const Dim& n = x.Extent(1);
  Dim length = 1;
  if (n.IsStatic()) {
    length = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(n.Value()) * 2));
  } else {
    for (int64_t power = 1; power < kMaxSymbolicExtent / 4; power *= 4) {
      length = length + IsLess(power, n * 2) * (3 * power);
    }
    // The way through a float, exact for a power of 4, turns this long formula into one symbol.
    length = make.Settle(
        {make.Number(length, DType::kInt64).Cast(DType::kFloat32).Cast(DType::kInt64).Value()})[0];
  }
  const Tensor places = make.Iota(length).Unsqueeze(1);
  const Tensor distances = Minimum(places, length - places);
  const Tensor filter = Roots(distances * distances, n * 2, x.Type(), !inverse);
  const Tensor first = make.Iota(n).Unsqueeze(1);
  const Tensor chirp = Roots(first * first, n * 2, x.Type(), inverse);
  const Tensor spectrum = Fast(Times(x, chirp).Pad(1, 0, length - n), false);
  return Times(Fast(Times(spectrum, Fast(filter, false) / length), true).Slice(1, 0, n), chirp);
}

}  // namespace

Tensor FourierTransform(Tensor x, const Dim& n, const Dim& bins, bool inverse) {
  Emitter& make = x.Make();
  const int outer = x.Rank() - 2;
  const Dims shape = Join(x.Shape(0, outer), {bins, 2});
  make.Require(IsLess(x.Extent(-1), 3), "the last axis must hold 1 real or 2 complex parts");
  if (x.Extent(-1) != 1)
    x = x.Pad(-1, 0, Max(2 - x.Extent(-1), 0)).Regroup(outer + 1, outer + 2, {2});
  x = x.Slice(-2, 0, Min(x.Extent(-2), n)).Regroup(0, outer, {x.Count(0, outer)});

  const auto direct = [&] { return Tensors{Direct(x, n, bins, inverse)}; };
  const auto fast = [&] {
    Tensor y = x.Transpose({2, 1, 0}).Pad(0, 0, 2 - x.Extent(2)).Pad(1, 0, n - x.Extent(1));
    const bool is_smooth = n.IsStatic() && !RadicesOf(n.Value()).empty();
    y = is_smooth ? Fast(y, inverse) : ByConvolution(y, inverse);
    return Tensors{y.Slice(1, 0, bins).Transpose({2, 1, 0})};
  };
  const Tensor y = Branch(make.Number(IsLess(kMaxDirectLength, n), DType::kBool), fast, direct)[0];
  return (inverse ? y / n : y).Reshape(shape);
}

}  // namespace tensorrt::onnx
