#include <algorithm>
#include <cmath>

#include "graph/call.h"
#include "support/reference_kernels.h"

namespace tensorrt::test::reference {
namespace {

using enum op::ProductInput;

/// An entry of an optional input that holds one element, or one for each channel.
Scalar PerChannel(const Operands& io, size_t input, int64_t channel) {
  return io.Has(input) ? io.in[input].At({channel}) : Scalar{};
}

/// A sum of products, kept both as a real and as a wrapping integer.
class Sum {
 public:
  Sum(const Operands& io, int64_t channel)
      : data_zero_(io.Has(kDataZero) ? io.in[kDataZero].data[0].integer : 0),
        weight_zero_(PerChannel(io, kWeightZero, channel).integer) {}

  void Add(Scalar data, Scalar weight) {
    real_ += data.real * weight.real;
    integer_ += static_cast<uint64_t>(data.integer - data_zero_) * (weight.integer - weight_zero_);
  }

  Scalar Value() const { return {real_, static_cast<int64_t>(integer_)}; }

 private:
  int64_t data_zero_;
  int64_t weight_zero_;
  double real_ = 0;
  uint64_t integer_ = 0;
};

/// Adds bias and residual to a sum that is scaled already, and applies the activation.
void StoreActivated(Operands& io, const Expr& activation, const Index& index, int64_t channel,
                    double sum) {
  Scalar value{.real = sum + PerChannel(io, kBias, channel).real};
  if (io.Has(kResidual)) value.real += io.in[kResidual].At(index).real;
  io.out[0].At(index) = activation.Empty() ? value : Evaluate(activation, {&value, 1});
}

void StoreSum(Operands& io, const Expr& activation, const Index& index, int64_t channel,
              Scalar sum) {
  const bool is_float = IsFloat(io.in[kData].dtype);
  if (!is_float && !io.Has(kScale)) {
    io.out[0].At(index) = sum;
    return;
  }
  const double scale = io.Has(kScale) ? PerChannel(io, kScale, channel).real : 1;
  const double real = is_float ? sum.real : static_cast<int32_t>(sum.integer);
  StoreActivated(io, activation, index, channel, real * scale);
}

/// A position of a window, and the spatial position that it covers. Both are flat, row-major.
struct Tap {
  int64_t in_window = 0;
  int64_t in_image = 0;
};

/// The taps of the window at `index` [n, c, spatial...] that fall inside `image` [N, C,
/// spatial...].
std::vector<Tap> TapsAt(const op::Window& window, const Index& index, const Extents& image) {
  std::vector<Tap> taps{{}};
  for (size_t axis = 0; axis < window.size.size(); ++axis) {
    const int64_t start = index[axis + 2] * window.strides[axis] - window.pad_before[axis].Value();
    std::vector<Tap> longer;
    for (Tap tap : taps) {
      for (int64_t k = 0; k < window.size[axis]; ++k) {
        const int64_t position = start + k * window.dilations[axis];
        if (position < 0 || position >= image[axis + 2]) continue;
        longer.push_back(
            {tap.in_window * window.size[axis] + k, tap.in_image * image[axis + 2] + position});
      }
    }
    taps = std::move(longer);
  }
  return taps;
}

/// Where element [i, j, 0, 0...] lies.
int64_t PlaneStart(const Tensor& tensor, int64_t i, int64_t j) {
  return (i * tensor.shape[1] + j) * (tensor.Size() / (tensor.shape[0] * tensor.shape[1]));
}

/// How many positions of the window at `index` lie in the image or its padding.
int64_t PaddedTapCount(const op::Window& window, const Index& index, const Extents& image) {
  int64_t count = 1;
  for (size_t axis = 0; axis < window.size.size(); ++axis) {
    const int64_t padded =
        window.pad_before[axis].Value() + image[axis + 2] + window.pad_after[axis].Value();
    int64_t inside = 0;
    for (int64_t k = 0; k < window.size[axis]; ++k) {
      if (index[axis + 2] * window.strides[axis] + k * window.dilations[axis] < padded) ++inside;
    }
    count *= inside;
  }
  return count;
}

/// Intersection over union of two boxes, each given as four coordinates.
double Overlap(const Scalar* a, const Scalar* b) {
  double area_a = 1;
  double area_b = 1;
  double shared = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const auto [a_low, a_high] = std::minmax(a[axis].real, a[axis + 2].real);
    const auto [b_low, b_high] = std::minmax(b[axis].real, b[axis + 2].real);
    area_a *= a_high - a_low;
    area_b *= b_high - b_low;
    shared *= std::max(0.0, std::min(a_high, b_high) - std::max(a_low, b_low));
  }
  return shared > 0 ? shared / (area_a + area_b - shared) : 0;
}

}  // namespace

void Compute(const op::MatMul& op, Operands& io) {
  const Tensor& data = io.in[kData];
  const Tensor& weights = io.in[kWeights];
  const int64_t depth = data.shape[data.shape.size() - (op.transpose_data ? 2 : 1)];
  ForEachIndex(io.out[0].shape, [&](const Index& index) {
    const size_t last = index.size() - 1;
    const int64_t column = index[last];
    Index in_data = index;
    Index in_weights = index;
    in_data[op.transpose_data ? last : last - 1] = index[last - 1];
    in_weights[op.transpose_weights ? last - 1 : last] = column;
    Sum sum(io, column);
    for (int64_t k = 0; k < depth; ++k) {
      in_data[op.transpose_data ? last - 1 : last] = k;
      in_weights[op.transpose_weights ? last : last - 1] = k;
      sum.Add(data.At(in_data), weights.At(in_weights));
    }
    StoreSum(io, op.activation, index, column, sum.Value());
  });
}

void Compute(const op::BlockMatMul& op, Operands& io) {
  const Tensor& data = io.in[kData];
  ForEachIndex(io.out[0].shape, [&](const Index& index) {
    const int64_t column = index.back();
    Index in_data = index;
    double sum = 0;
    for (int64_t k = 0; k < data.shape.back(); ++k) {
      const int64_t block = k / op.block_size;
      const int64_t bit = k % op.block_size * op.bits;
      const int64_t byte = io.in[kWeights].At({column, block, bit / 8}).integer;
      const auto level = static_cast<double>((byte >> bit % 8) & ((1 << op.bits) - 1));
      const double zero =
          io.Has(kWeightZero) ? io.in[kWeightZero].At({column, block}).real : 1 << (op.bits - 1);
      in_data.back() = k;
      sum += data.At(in_data).real * (level - zero) * io.in[kScale].At({column, block}).real;
    }
    StoreActivated(io, op.activation, index, column, sum);
  });
}

void Compute(const op::Conv& op, Operands& io) {
  const Tensor& data = io.in[kData];
  const Tensor& weights = io.in[kWeights];
  const int64_t inputs_per_group = weights.shape[1];
  ForEachIndex(io.out[0].shape, [&](const Index& index) {
    const int64_t channel = index[1];
    const int64_t group = channel / (weights.shape[0] / op.groups);
    const std::vector<Tap> taps = TapsAt(op.window, index, data.shape);
    Sum sum(io, channel);
    for (int64_t c = 0; c < inputs_per_group; ++c) {
      const int64_t image = PlaneStart(data, index[0], group * inputs_per_group + c);
      const int64_t filter = PlaneStart(weights, channel, c);
      for (Tap tap : taps) {
        sum.Add(data.data[image + tap.in_image], weights.data[filter + tap.in_window]);
      }
    }
    StoreSum(io, op.activation, index, channel, sum.Value());
  });
}

void Compute(const op::ConvTranspose& op, Operands& io) {
  const Tensor& data = io.in[kData];
  const Tensor& weights = io.in[kWeights];
  Tensor sums = io.out[0];
  const int64_t outputs_per_group = weights.shape[1];
  // Each input element spreads over the window that a convolution would have read it from.
  ForEachIndex(data.shape, [&](const Index& index) {
    const int64_t group = index[1] / (data.shape[1] / op.groups);
    const std::vector<Tap> taps = TapsAt(op.window, index, sums.shape);
    const double value = data.At(index).real;
    for (int64_t c = 0; c < outputs_per_group; ++c) {
      const int64_t image = PlaneStart(sums, index[0], group * outputs_per_group + c);
      const int64_t filter = PlaneStart(weights, index[1], c);
      for (Tap tap : taps) {
        sums.data[image + tap.in_image].real += value * weights.data[filter + tap.in_window].real;
      }
    }
  });
  ForEachIndex(sums.shape, [&](const Index& index) {
    StoreSum(io, op.activation, index, index[1], sums.At(index));
  });
}

void Compute(const op::Attention& op, Operands& io) {
  const int64_t heads_per_key = op.heads.Value() / op.key_heads.Value();
  const auto row = [&](size_t input, const op::HeadView& view, int64_t batch, int64_t head,
                       int64_t position) {
    return io.in[input].data.data() + view.offset.Value() + batch * view.batch_stride.Value() +
           head * view.head_stride.Value() + position * view.row_stride.Value();
  };
  ForEachIndex({op.batch.Value(), op.heads.Value(), op.queries.Value()}, [&](const Index& index) {
    const int64_t batch = index[0];
    const int64_t head = index[1];
    const int64_t query = index[2];
    const Scalar* q = row(0, op.q, batch, head, query);
    int64_t keys = op.keys.Value();
    int64_t position = op.first_position.Value() + query;
    if (io.Has(op::kEnds)) {
      const int64_t end = io.in[op::kEnds].At({batch}).integer;
      keys = std::min(keys, end);
      position = end - op.queries.Value() + query;
    }
    if (io.Has(3) && io.in[3].shape[3] != 1) keys = std::min(keys, io.in[3].shape[3]);
    std::vector<double> scores;
    for (int64_t key = 0; key < keys; ++key) {
      if (key - position > op.ahead || position - key > op.behind) {
        scores.push_back(op.hidden_score);
        continue;
      }
      const Scalar* k = row(1, op.k, batch, head / heads_per_key, key);
      double dot = 0;
      for (int64_t d = 0; d < op.depth.Value(); ++d) dot += q[d].real * k[d].real;
      const double mask = io.Has(3) ? io.in[3].At({batch, head, query, key}).real : 0;
      // Rounded, since a mask such as the lowest float is meant to swallow the score.
      scores.push_back(
          static_cast<float>(mask <= op.ReplacingMask() ? mask : op.scale * dot + mask));
    }
    double highest = -INFINITY;
    for (double score : scores) highest = std::max(highest, score);
    if (op.zero_masked_rows && highest == -INFINITY) return;
    double total = 0;
    for (double score : scores) total += std::exp(score - highest);
    if (op.zero_nan_rows && std::isnan(total)) return;
    for (int64_t key = 0; key < keys; ++key) {
      const Scalar* v = row(2, op.v, batch, head / heads_per_key, key);
      const double weight = std::exp(scores[key] - highest) / total;
      for (int64_t d = 0; d < op.value_depth.Value(); ++d) {
        io.out[0].At({batch, query, head, d}).real += weight * v[d].real;
      }
    }
  });
}

void Compute(const op::Pool& op, Operands& io) {
  const Tensor& in = io.in[0];
  const bool is_max = op.kind == op::PoolKind::kMax;
  ForEachIndex(io.out[0].shape, [&](const Index& index) {
    const std::vector<Tap> taps = TapsAt(op.window, index, in.shape);
    Scalar result{.real = is_max ? -INFINITY : 0};
    for (Tap tap : taps) {
      result = Apply(is_max ? ScalarOp::kMax : ScalarOp::kAdd, in.dtype, result,
                     in.data[PlaneStart(in, index[0], index[1]) + tap.in_image]);
    }
    if (op.kind == op::PoolKind::kAverage) result.real /= taps.size();
    if (op.kind == op::PoolKind::kAverageWithPadding) {
      result.real /= PaddedTapCount(op.window, index, in.shape);
    }
    io.out[0].At(index) = result;
  });
}

void Compute(const op::Resample&, Operands& io) {
  const Tensor& in = io.in[0];
  ForEachIndex(io.out[0].shape, [&](const Index& index) {
    ForEachIndex({io.in[1].shape[1], io.in[3].shape[1]}, [&](const Index& tap) {
      const Index row{index[2], tap[0]};
      const Index column{index[3], tap[1]};
      const int64_t y = std::clamp<int64_t>(io.in[1].At(row).integer, 0, in.shape[2] - 1);
      const int64_t x = std::clamp<int64_t>(io.in[3].At(column).integer, 0, in.shape[3] - 1);
      io.out[0].At(index).real +=
          io.in[2].At(row).real * io.in[4].At(column).real * in.At({index[0], index[1], y, x}).real;
    });
  });
}

void Compute(const op::Suppress&, Operands& io) {
  const Tensor& boxes = io.in[0];
  const Tensor& scores = io.in[1];
  const int64_t limit = io.in[2].data[0].integer;
  const int64_t count = scores.shape[2];
  ForEachIndex({scores.shape[0], scores.shape[1]}, [&](const Index& row) {
    const auto score = [&](int64_t i) { return scores.At({row[0], row[1], i}).real; };
    const auto box = [&](int64_t i) { return &boxes.At({row[0], i, 0}); };
    Index candidates;
    for (int64_t i = 0; i < count; ++i) {
      if (score(i) > io.in[4].data[0].real) candidates.push_back(i);
    }
    std::stable_sort(candidates.begin(), candidates.end(),
                     [&](int64_t a, int64_t b) { return score(a) > score(b); });
    Index kept;
    for (int64_t i : candidates) {
      const auto hides = [&](int64_t k) { return Overlap(box(k), box(i)) > io.in[3].data[0].real; };
      if (std::ssize(kept) < limit && std::none_of(kept.begin(), kept.end(), hides)) {
        kept.push_back(i);
      }
    }
    kept.resize(count, -1);
    for (int64_t i = 0; i < count; ++i) io.out[0].At({row[0], row[1], i}).integer = kept[i];
  });
}

}  // namespace tensorrt::test::reference
