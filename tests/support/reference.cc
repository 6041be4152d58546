#include "support/reference.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "device/dltensor.h"
#include "device/host_array.h"
#include "graph/builder.h"
#include "support/reference_kernels.h"

namespace tensorrt::test {
namespace reference {

int64_t Tensor::Offset(std::span<const int64_t> index) const {
  index = index.last(shape.size());
  int64_t offset = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    offset = offset * shape[axis] + (shape[axis] == 1 ? 0 : index[axis]);
  }
  return offset;
}

void ForEachIndex(const Extents& shape, FunctionRef<void(const Index&)> visit) {
  Index index(shape.size());
  for (int64_t left = ElementCount(shape); left > 0; --left) {
    visit(index);
    for (size_t axis = shape.size(); axis-- > 0 && ++index[axis] == shape[axis];) index[axis] = 0;
  }
}

namespace {

/// Sets each element of `out` to `element(index)`. The callee may change its copy of the index.
void Fill(Tensor& out, FunctionRef<Scalar(Index)> element) {
  ForEachIndex(out.shape, [&](const Index& index) { out.At(index) = element(index); });
}

/// Replaces each line of `in` along `axis` with the lines, one for each output, that `map` returns.
using Line = std::vector<Scalar>;
void MapLines(Operands& io, int axis, FunctionRef<std::vector<Line>(Line)> map) {
  Extents others = io.in[0].shape;
  const int64_t length = std::exchange(others[axis], 1);
  ForEachIndex(others, [&](Index index) {
    Line line;
    for (index[axis] = 0; index[axis] < length; ++index[axis]) line.push_back(io.in[0].At(index));
    const std::vector<Line> results = map(line);
    for (size_t i = 0; i < io.out.size(); ++i) {
      for (index[axis] = 0; index[axis] < io.out[i].shape[axis]; ++index[axis]) {
        io.out[i].At(index) = results[i][index[axis]];
      }
    }
  });
}

int64_t CheckedIndex(Scalar index, int64_t extent) {
  if (index.integer < -extent || index.integer >= extent) {
    Fail(ErrorCode::kInvalidArgument, "index {} is out of range for {}", index.integer, extent);
  }
  return index.integer < 0 ? index.integer + extent : index.integer;
}

int64_t Modulo(int64_t a, int64_t b) { return (a % b + b) % b; }

void Compute(const op::Reshape&, Operands& io) { io.out[0].data = io.in[0].data; }
void Compute(const op::Convert&, Operands& io) { io.out[0].data = io.in[0].data; }

void Compute(const op::Reinterpret& reinterpret, Operands& io) {
  const NDArray bits = HostArray(io.in[0].shape, io.in[0].dtype);
  StoreScalars(io.in[0].data, bits);
  io.out[0].data = ToScalars(bits.CreateView(bits.Shape(), ToDLDataType(reinterpret.dtype)));
}

void Compute(const op::Transpose& op, Operands& io) {
  Fill(io.out[0], [&](const Index& index) {
    Index source(index.size());
    for (size_t axis = 0; axis < index.size(); ++axis) source[op.perm[axis]] = index[axis];
    return io.in[0].At(source);
  });
}

void Compute(const op::Slice& op, Operands& io) {
  Fill(io.out[0], [&](Index index) {
    for (size_t axis = 0; axis < index.size(); ++axis) {
      index[axis] = op.starts[axis].Value() + index[axis] * op.steps[axis].Value();
    }
    return io.in[0].At(index);
  });
}

void Compute(const op::Concat& op, Operands& io) {
  Fill(io.out[0], [&](Index index) {
    const Tensor* part = io.in.data();
    for (; index[op.axis] >= part->shape[op.axis]; ++part) index[op.axis] -= part->shape[op.axis];
    return part->At(index);
  });
}

void Compute(const op::Pad& op, Operands& io) {
  Fill(io.out[0], [&](Index index) {
    for (size_t axis = 0; axis < index.size(); ++axis) {
      const int64_t extent = io.in[0].shape[axis];
      int64_t& i = index[axis];
      i -= op.before[axis].Value();
      if (i >= 0 && i < extent) continue;
      if (op.mode == op::PadMode::kConstant) return io.Has(1) ? io.in[1].data[0] : Scalar{};
      if (op.mode == op::PadMode::kEdge || extent == 1) {
        i = i < 0 ? 0 : extent - 1;
      } else if (op.mode == op::PadMode::kWrap) {
        i = Modulo(i, extent);
      } else {
        const int64_t period = 2 * (extent - 1);
        i = std::min(Modulo(i, period), Modulo(-i, period));
      }
    }
    return io.in[0].At(index);
  });
}

void Compute(const op::Gather& op, Operands& io) {
  const Tensor& indices = io.in[1];
  Fill(io.out[0], [&](Index index) {
    const auto first = index.begin() + op.axis;
    const auto last = first + indices.shape.size();
    const int64_t picked = CheckedIndex(indices.At({first, last}), io.in[0].shape[op.axis]);
    index.insert(index.erase(first, last), picked);
    return io.in[0].At(index);
  });
}

void Compute(const op::Scatter& op, Operands& io) {
  Tensor& out = io.out[0];
  out.data = io.in[0].data;
  const ScalarOp combine = op.kind == op::ScatterKind::kAdd   ? ScalarOp::kAdd
                           : op.kind == op::ScatterKind::kMul ? ScalarOp::kMul
                           : op.kind == op::ScatterKind::kMin ? ScalarOp::kMin
                                                              : ScalarOp::kMax;
  ForEachIndex(io.in[2].shape, [&](const Index& index) {
    Scalar& element = out.At({CheckedIndex(io.in[1].data[index[0]], out.shape[0]), index[1]});
    const Scalar update = io.in[2].At(index);
    element =
        op.kind == op::ScatterKind::kReplace ? update : Apply(combine, out.dtype, element, update);
  });
}

void Compute(const op::Iota&, Operands& io) {
  Fill(io.out[0], [](const Index& index) { return Scalar{.integer = index[0]}; });
}

void Compute(const op::DimValues& op, Operands& io) {
  Fill(io.out[0],
       [&](const Index& index) { return Scalar{.integer = op.values[index[0]].Value()}; });
}

// Red, green and blue.
std::array<double, 3> PixelAt(const op::UnpackPixels& op, const Tensor& frames, int64_t frame,
                              int64_t y, int64_t x) {
  using enum PixelFormat;
  const int64_t stride = frames.shape[2], height = frames.shape[1] / 3 * 2;
  const auto byte = [&](int64_t at) {
    const Scalar& level = frames.At({frame, at / stride, at % stride});
    return static_cast<double>(level.integer);
  };
  const int64_t at = y * stride + x * op.channels;
  if (op.format == kGrey) return {byte(at), byte(at), byte(at)};
  if (op.format == kBgr || op.format == kBgra) return {byte(at + 2), byte(at + 1), byte(at)};
  if (!IsYuv(op.format)) return {byte(at), byte(at + 1), byte(at + 2)};
  const bool is_planar = op.format == kI420;
  const int64_t first =
      height * stride + (is_planar ? y / 2 * stride / 2 + x / 2 : y / 2 * stride + x / 2 * 2);
  double u = byte(first) - 128, v = byte(first + (is_planar ? height * stride / 4 : 1)) - 128;
  if (op.format == kNv21) std::swap(u, v);
  const double luma = op.full_range ? byte(at) : std::max(byte(at) - 16, 0.) * 255 / 219;
  const double unit = op.full_range ? 1 : 255. / 224;
  const double red = luma + 1.402 * v * unit, blue = luma + 1.772 * u * unit;
  const double green = (luma - 0.299 * red - 0.114 * blue) / 0.587;
  return {std::clamp(red, 0., 255.), std::clamp(green, 0., 255.), std::clamp(blue, 0., 255.)};
}

void Compute(const op::UnpackPixels& op, Operands& io) {
  using enum op::UnpackPixels::Place;
  const Extents at = ToExtents(op.PlacesFor(io.in[0].shape[1]));
  Fill(io.out[0], [&](const Index& index) {
    const int64_t channel = index[1];
    double source[2];
    bool is_inside = true;
    for (const int axis : {0, 1}) {
      const int64_t inner = index[3 - axis] - at[kToX + axis];
      is_inside &= inner >= 0 && inner < at[kToWidth + axis];
      source[axis] = at[kFromX + axis] +
                     std::clamp((inner + 0.5) * at[kFromWidth + axis] / at[kToWidth + axis] - 0.5,
                                0., at[kFromWidth + axis] - 1.);
    }
    double level = is_inside ? 0 : op.padding;
    for (int64_t y = source[1]; is_inside && y < source[1] + 1; ++y) {
      for (int64_t x = source[0]; x < source[0] + 1; ++x) {
        const auto rgb = PixelAt(op, io.in[0], index[0], y, x);
        level += (1 - std::abs(x - source[0])) * (1 - std::abs(y - source[1])) *
                 (op.planes == 1 ? 0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2]
                                 : rgb[op.to_bgr ? 2 - channel : channel]);
      }
    }
    return Scalar{.real = (level - op.mean[channel]) * op.scale[channel]};
  });
}

void Compute(const op::Trees& op, Operands& io) {
  const Tensor &nodes = io.in[1], &leaves = io.in[3];
  const int64_t first_leaf = nodes.shape[0] - leaves.shape[0];
  Fill(io.out[0], [&](const Index& index) {
    using enum op::ReduceKind;
    double result = op.kind == kSum ? 0 : op.kind == kMin ? INFINITY : -INFINITY;
    for (const Scalar& root : io.in[2].data) {
      int64_t at = root.integer;
      const auto field = [&](int64_t i) { return static_cast<int32_t>(nodes.At({at, i}).integer); };
      while (at < first_leaf)
        at =
            field(io.in[0].At({index[0], field(0)}).real <= std::bit_cast<float>(field(1)) ? 3 : 2);
      const int64_t column = index[1] - field(1);
      if (column < 0 || column >= leaves.shape[1]) continue;
      const double weight = leaves.At({at - first_leaf, column}).real;
      result = op.kind == kSum   ? result + weight
               : op.kind == kMin ? std::min(result, weight)
                                 : std::max(result, weight);
    }
    return Scalar{.real = result};
  });
}

void Compute(const op::Elementwise& op, Operands& io) {
  std::vector<Scalar> inputs(io.in.size());
  Fill(io.out[0], [&](const Index& index) {
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = io.in[i].At(index);
    return Evaluate(op.expr, inputs);
  });
}

Scalar Extreme(DType dtype, bool highest) {
  if (IsFloat(dtype)) return {.real = highest ? INFINITY : -INFINITY};
  if (dtype == DType::kUInt64) return {.integer = highest ? -1 : 0};
  if (dtype == DType::kInt32) return {.integer = highest ? INT32_MAX : INT32_MIN};
  return {.integer = highest ? INT64_MAX : INT64_MIN};
}

void Compute(const op::Reduce& op, Operands& io) {
  const Tensor& in = io.in[0];
  Tensor& out = io.out[0];
  ScalarOp combine = ScalarOp::kAdd;
  Scalar identity;
  if (op.kind == op::ReduceKind::kProduct) {
    combine = ScalarOp::kMul;
    identity = {.real = 1, .integer = 1};
  } else if (op.kind == op::ReduceKind::kMin || op.kind == op::ReduceKind::kMax) {
    combine = op.kind == op::ReduceKind::kMin ? ScalarOp::kMin : ScalarOp::kMax;
    identity = Extreme(in.dtype, op.kind == op::ReduceKind::kMin);
  }
  std::fill(out.data.begin(), out.data.end(), identity);
  ForEachIndex(in.shape, [&](const Index& index) {
    out.At(index) = Apply(combine, in.dtype, out.At(index), in.At(index));
  });
  if (op.kind != op::ReduceKind::kMean) return;
  for (Scalar& sum : out.data) {
    const int64_t count = in.Size() / out.Size();
    sum = Apply(ScalarOp::kDiv, in.dtype, sum, {static_cast<double>(count), count});
  }
}

void Compute(const op::Scan& op, Operands& io) {
  const ScalarOp combine = op.product ? ScalarOp::kMul : ScalarOp::kAdd;
  MapLines(io, op.axis, [&](Line line) {
    for (size_t i = 1; i < line.size(); ++i) {
      line[i] = Apply(combine, io.in[0].dtype, line[i - 1], line[i]);
    }
    return std::vector<Line>{line};
  });
}

void Compute(const op::Sort& op, Operands& io) {
  const auto less = [&](Scalar a, Scalar b) {
    if (std::isnan(a.real) || std::isnan(b.real)) return !std::isnan(a.real);
    return Apply(ScalarOp::kLess, io.in[0].dtype, a, b).integer != 0;
  };
  MapLines(io, op.axis, [&](const Line& line) {
    Index order(line.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
      return op.descending ? less(line[b], line[a]) : less(line[a], line[b]);
    });
    std::vector<Line> results(2);
    for (int64_t i : order) {
      results[0].push_back(line[i]);
      results[1].push_back({.integer = i});
    }
    return results;
  });
}

void Compute(const op::Softmax& op, Operands& io) {
  MapLines(io, op.axis, [&](Line line) {
    double highest = -INFINITY;
    for (Scalar x : line) highest = std::max(highest, x.real);
    double sum = 0;
    for (Scalar x : line) sum += std::exp(x.real - highest);
    for (Scalar& x : line) {
      x.real = op.log ? x.real - highest - std::log(sum) : std::exp(x.real - highest) / sum;
    }
    return std::vector<Line>{line};
  });
}

void Compute(const op::Normalize& op, Operands& io) {
  MapLines(io, static_cast<int>(io.in[0].shape.size()) - 1, [&](Line line) {
    const auto count = static_cast<double>(line.size());
    double mean = 0;
    for (Scalar x : line) mean += op.subtract_mean ? x.real / count : 0;
    double variance = 0;
    for (Scalar x : line) variance += (x.real - mean) * (x.real - mean) / count;
    for (size_t i = 0; i < line.size(); ++i) {
      line[i].real = (line[i].real - mean) / std::sqrt(variance + op.epsilon);
      if (io.Has(1)) line[i].real *= io.in[1].data[i].real;
      if (io.Has(2)) line[i].real += io.in[2].data[i].real;
    }
    return std::vector<Line>{line};
  });
}

// False for a primitive that is defined by its decomposition.
bool ComputeAny(const Op& any, Operands& io) {
  return std::visit(
      [&](const auto& op) {
        if constexpr (requires { Compute(op, io); }) {
          Compute(op, io);
          return true;
        }
        return false;
      },
      any.Variant());
}

}  // namespace
}  // namespace reference

static std::vector<NDArray> RunDecomposed(Call call, std::span<const NDArray> inputs) {
  Graph graph;
  GraphBuilder builder(graph);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (call.Has(i)) call.inputs[i].value = builder.Constant(inputs[i]);
  }
  graph.main.results = Decompose(call, builder);
  if (graph.main.results.empty()) Fail(ErrorCode::kInternal, "{} has no reference", call.op.Name());
  return Interpret(graph, {});
}

std::vector<NDArray> RunReference(const Call& call, std::span<const NDArray> inputs) {
  reference::Operands io;
  for (const NDArray& input : inputs) {
    io.in.push_back(input.Defined() ? reference::Tensor{true, ToDType(input.DType()), input.Shape(),
                                                        ToScalars(input)}
                                    : reference::Tensor{});
  }
  for (const Operand& output : call.outputs) {
    io.out.push_back({true, output.type.dtype, output.Shape(),
                      std::vector<Scalar>(ElementCount(output.Shape()))});
  }
  if (op::HasByteImage(call) || !reference::ComputeAny(call.op, io))
    return RunDecomposed(call, inputs);
  std::vector<NDArray> outputs;
  for (const reference::Tensor& output : io.out) {
    outputs.push_back(HostArray(output.shape, output.dtype));
    StoreScalars(output.data, outputs.back());
  }
  return outputs;
}

}  // namespace tensorrt::test
