#include "gpu/matmul/problem.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/arithmetic.h"
#include "base/error.h"
#include "gpu/dispatch.h"
#include "gpu/layouts/image_view.h"
#include "gpu/program.h"

namespace tensorrt::gpu {
namespace {

Step Elements(int64_t count) { return {Narrow(count), 0}; }

Step Times(int64_t count, Step step) { return {Narrow(count * step.x), Narrow(count * step.y)}; }

Access AccessTo(const Operand& operand) {
  return {.dtype = operand.type.dtype,
          .half = operand.format.half,
          .whole_slices = HasPackedPixels(operand.format),
          .scope = operand.format.scope};
}

// The last two or three values, which are listed with x last.
Axes AxesOf(std::span<const int64_t> values, size_t count, int absent) {
  const size_t x = values.size() - 1;
  return {Narrow(values[x]), Narrow(values[x - 1]), count == 3 ? Narrow(values[x - 2]) : absent};
}

void SetDivisors(Axes values, Divisor& x, Divisor& y, Divisor& z) {
  x = MakeDivisor(values.x);
  y = MakeDivisor(values.y);
  z = MakeDivisor(values.z);
}

// ---- Convolutions ----

View ViewOfImage(const Operand& operand, int64_t part_channels) {
  const ImageView from = ViewOf(operand);
  const bool texture = IsTexture(operand.format.scope);
  View view{.pixel = {from[0], 0},
            .line = {from[1], texture ? from[4] : 0},
            .image = {from[3], texture ? from[6] : 0},
            .slice = {from[2], texture ? from[5] : 0},
            .channel = texture ? 0 : from[4]};
  view.plane = Times(operand.type.shape[operand.type.Rank() - 2].Value(), view.line);
  view.part = HasPackedPixels(operand.format) ? Times(part_channels / 4, view.slice)
                                              : Elements(part_channels * view.channel);
  return view;
}

bool HasEvenRows(const Operand& operand) { return operand.format.layout == Layout::kChannelsLast; }

int64_t FloorQuotient(int64_t a, int64_t b) { return a >= 0 ? a / b : -CeilDiv(-a, b); }

// The outputs of one phase, position % stride, form an ordinary convolution with the taps that
// reach them. Rewrites the geometry of one axis that way, and returns its grid and window.
std::pair<int, int> SplitIntoPhases(Geometry& g, int Axes::*axis) {
  const int64_t stride = g.stride.*axis;
  const int64_t padding = -(g.origin.*axis);
  const int64_t common = std::gcd<int64_t>(stride, g.dilation.*axis);
  const int64_t first = FloorQuotient(padding, stride);
  const int64_t last = FloorQuotient(padding + g.output_extent.*axis - 1, stride);
  g.tap_step.*axis = Narrow(stride / common);
  g.output_origin.*axis = Narrow(first * stride - padding);
  g.dilation.*axis = -Narrow(g.dilation.*axis / common);
  g.origin.*axis = Narrow(first);
  g.stride.*axis = 1;
  return {Narrow(last - first + 1), Narrow(CeilDiv(g.full_window.*axis, g.tap_step.*axis))};
}

void DescribeConvolution(const Call& call, const op::Window& window, Problem& problem) {
  const Operand& data = call.inputs[op::kData];
  const Operand& output = call.outputs[0];
  const Extents output_shape = output.Shape();
  const size_t axes = window.size.size();
  Geometry& g = problem.geometry;

  problem.transposed = call.op.Is<op::ConvTranspose>();
  problem.depthwise = IsDepthwise(call);
  const int64_t groups = problem.depthwise ? 1 : GroupsOf(call.op);
  g.channels = Narrow(data.Shape()[1] / groups);
  g.part_columns = g.columns = Narrow(output_shape[1] / groups);
  g.column_slices = Narrow(groups == 1 ? ImageShape(output).groups : CeilDiv(g.columns, 4));

  const Axes padding = AxesOf(ToExtents(window.pad_before), axes, 0);
  g.extent = AxesOf(data.Shape(), axes, 1);
  g.stride = AxesOf(window.strides, axes, 1);
  g.origin = {-padding.x, -padding.y, -padding.z};
  g.full_dilation = g.dilation = AxesOf(window.dilations, axes, 1);
  Axes size = g.full_window = AxesOf(window.size, axes, 1);
  Axes grid = g.output_extent = AxesOf(output_shape, axes, 1);
  g.parts = Narrow(groups);
  if (problem.transposed) {
    SetDivisors(g.stride, g.part_x, g.part_y, g.part_z);
    for (int Axes::*axis : {&Axes::x, &Axes::y, &Axes::z}) {
      g.parts = Narrow(int64_t{g.parts} * (g.stride.*axis));
      std::tie(grid.*axis, size.*axis) = SplitIntoPhases(g, axis);
    }
  }
  SetDivisors(grid, g.grid_x, g.grid_y, g.grid_z);
  g.window_x = MakeDivisor(size.x);
  g.window_y = MakeDivisor(size.y);
  g.taps = Narrow(int64_t{size.x} * size.y * size.z);
  g.rows = Narrow(output_shape[0] * grid.x * grid.y * grid.z);

  const auto is_zero = [](const Dim& amount) { return amount == 0; };
  const bool is_pointwise =
      g.taps == 1 && axes == 2 && !problem.transposed && !problem.depthwise &&
      std::all_of(window.pad_before.begin(), window.pad_before.end(), is_zero) &&
      std::all_of(window.pad_after.begin(), window.pad_after.end(), is_zero);
  problem.window_axes = is_pointwise ? 0 : static_cast<int>(axes);

  g.data = ViewOfImage(data, g.channels);
  g.output = ViewOfImage(output, g.columns);
  problem.adjacent_rows = !HasEvenRows(data);
  problem.linear_output = HasEvenRows(output) && !problem.transposed;
  if (g.has_residual) {
    g.residual = ViewOfImage(call.inputs[op::kResidual], g.columns);
    problem.linear_output &= HasEvenRows(call.inputs[op::kResidual]);
  }
}

// ---- Matrices ----

// Spreads the axes of the batch over the digits of a part's number.
void DescribeBatch(const BroadcastView& batch, Geometry& g) {
  if (batch.shape.size() > kMaxBatchAxes) {
    Fail(ErrorCode::kUnsupported, "MatMul on a GPU broadcasts over at most {} axes, not {}",
         kMaxBatchAxes, batch.shape.size());
  }
  const auto inner = [&](const Extents& values, int64_t factor, int absent) {
    const auto at = [&](size_t from_end) {
      return from_end + 1 < values.size() ? Narrow(values[values.size() - 1 - from_end] * factor)
                                          : absent;
    };
    return Axes{at(0), at(1), at(2)};
  };
  const int64_t data_size = int64_t{g.rows} * g.channels;
  const int64_t weights_size = int64_t{g.channels} * g.columns;
  g.parts = Narrow(ElementCount(batch.shape));
  SetDivisors(inner(batch.shape, 1, 1), g.part_x, g.part_y, g.part_z);
  g.data_parts = inner(batch.strides[0], data_size, 0);
  g.weight_parts = inner(batch.strides[1], weights_size, 0);
  g.data.part = Elements(batch.strides[0][0] * data_size);
  g.weights.part = Elements(batch.strides[1][0] * weights_size);
}

void DescribeMatrices(const Call& call, Problem& problem) {
  const auto* matmul = call.op.As<op::MatMul>();
  const bool transposed = matmul != nullptr && matmul->transpose_data;
  const Extents data = call.inputs[op::kData].Shape();
  const Extents output = call.outputs[0].Shape();
  Geometry& g = problem.geometry;
  g.channels = Narrow(data[data.size() - (transposed ? 2 : 1)]);
  g.columns = Narrow(output.back());
  g.column_slices = Narrow(CeilDiv(g.columns, 4));
  g.rows = Narrow(ElementCount(output) / g.columns);

  // Matrices that share their weights are just more rows.
  if (matmul != nullptr) {
    const BroadcastView batch = BatchOf(call);
    const Extents& strides = batch.strides[1];
    if (transposed ||
        std::any_of(strides.begin(), strides.end(), [](int64_t s) { return s != 0; })) {
      g.rows = Narrow(output[output.size() - 2]);
      DescribeBatch(batch, g);
    }
  }
  g.grid_x = MakeDivisor(g.rows);
  g.data.pixel = Elements(transposed ? 1 : g.channels);
  g.data.channel = transposed ? g.rows : 1;
  g.data.slice = Elements(int64_t{4} * g.data.channel);
  g.residual = g.output = {.pixel = Elements(g.columns),
                           .slice = Elements(4),
                           .part = Elements(int64_t{g.rows} * g.columns),
                           .channel = 1};
  problem.data.whole_slices = !transposed && g.channels % 4 == 0;
  problem.residual.whole_slices = problem.output.whole_slices = g.columns % 4 == 0;
  problem.adjacent_rows = transposed;
  problem.linear_output = true;
}

// ---- Weights ----

void DescribeWeights(const Call& call, const PackedWeights& packed, Problem& problem) {
  Geometry& g = problem.geometry;
  WeightView& view = g.weights;
  const WeightShape shape(call);
  const bool has_groups = shape.groups > 1;
  if (packed.order == WeightOrder::kAsGiven) {
    const int64_t column_stride = problem.depthwise ? shape.taps : shape.column_stride;
    view.column_slice = Elements(4 * column_stride);
    view.tap = Elements(1);
    view.channel = Elements(shape.channel_stride);
    view.column = Narrow(column_stride);
    if (has_groups) view.part = Elements(shape.GroupStride());
    problem.weights.whole_slices =
        call.op.Is<op::MatMul>() && column_stride == 1 && g.columns % 4 == 0 && g.channels % 4 == 0;
    return;
  }

  const Packing& packing = packed.weights;
  problem.weights = {.dtype = packing.dtype, .whole_slices = true, .scope = packing.scope};
  const bool texture = IsTexture(packing.scope);
  const Step across = texture ? Step{1, 0} : Elements(4);
  const Step down =
      texture ? Step{0, 1} : Elements(Narrow(ElementCount(packing.shape)) / packing.shape[0]);
  if (problem.depthwise) {
    view = {.column_slice = across, .tap = down};
  } else {
    view = {.column_slice = down,
            .tap = Times(int64_t{4} * g.slices.value, across),
            .part = Times(has_groups ? packing.shape[0] / shape.groups : 0, down)};
  }
}

int CountOf(const Call& call, size_t input) {
  return call.Has(input) ? Narrow(ElementCount(call.inputs[input].Shape())) : 0;
}

// Each quantised layer has its own scales and zero points. As operands, they let layers share a
// program. The limits of a byte are the same everywhere, and stay.
void MoveNumbersToGeometry(Problem& problem) {
  const std::span numbers(problem.geometry.numbers);
  size_t count = 0;
  for (Term& term : problem.activation.terms) {
    if (term.op != ScalarOp::kConstant || term.dtype != DType::kFloat32 || term.real == 0 ||
        term.real == 255 || term.real == 127 || term.real == -128 || count == numbers.size()) {
      continue;
    }
    numbers[count] = static_cast<float>(term.real);
    term = {.op = ScalarOp::kInput, .integer = 1 + problem.merges + static_cast<int64_t>(count++)};
  }
}

void DescribeEpilogue(const Call& call, const PackedWeights& packed, Problem& problem) {
  Geometry& g = problem.geometry;
  problem.float_result = problem.data.dtype == DType::kFloat32 || call.Has(op::kScale);
  problem.bias.scope = packed.bias.scope;
  // An absent residual looks like the likeliest one, so that both share a program.
  if (!g.has_residual) {
    problem.residual.half = problem.output.half && !IsTexture(problem.output.scope);
    problem.residual.whole_slices = problem.output.whole_slices;
  }
  const Expr& activation = *call.op.Activation();
  problem.gated = problem.data.dtype == DType::kFloat32 && call.Has(op::kScale);
  problem.merges = std::ranges::any_of(activation.terms, [](const Term& term) {
    return term.op == ScalarOp::kInput && term.integer == 1;
  });
  problem.shuffles = call.outputs.size() == 2;
  if (problem.shuffles) problem.second_pixel = ViewOf(call.outputs[1])[0];
  g.sum_factor = 1 / packed.scale;
  if (const auto clamp = problem.merges ? std::nullopt : AsClamp(activation)) {
    g.low = clamp->low;
    g.high = clamp->high;
  } else {
    problem.activation = activation;
    if (problem.IsQuantized()) MoveNumbersToGeometry(problem);
  }
  g.has_data_zero = call.Has(op::kDataZero);
  g.weight_zeros = CountOf(call, op::kWeightZero);
  g.scales = CountOf(call, op::kScale);
}

DType SumTypeOf(DType dtype) {
  // Unsigned sums wrap around without undefined behaviour.
  if (IsFloat(dtype)) return dtype == DType::kFloat64 ? dtype : DType::kFloat32;
  return SizeOf(dtype) == 1 ? DType::kInt32 : SizeOf(dtype) == 4 ? DType::kUInt32 : DType::kUInt64;
}

}  // namespace

int Narrow(int64_t value) {
  if (value < INT32_MIN || value > INT32_MAX) {
    Fail(ErrorCode::kLimitExceeded, "a product on a GPU counts in 32 bits, which {} does not fit",
         value);
  }
  return static_cast<int>(value);
}

void CheckSizes(const Call& call) {
  for (const auto* operands : {&call.inputs, &call.outputs}) {
    for (const Operand& operand : *operands) {
      if (operand.present) Narrow(Product(StoredType(operand.type, operand.format).shape).Value());
    }
  }
}

Divisor MakeDivisor(int64_t value) {
  const auto divisor = static_cast<uint64_t>(Narrow(std::max<int64_t>(value, 1)));
  const auto shift = static_cast<int>(std::bit_width(divisor - 1));
  const uint64_t multiplier = (((uint64_t{1} << shift) - divisor) << 32) / divisor + 1;
  return {static_cast<int>(divisor), static_cast<unsigned int>(multiplier), shift};
}

BroadcastView BatchOf(const Call& call) {
  const auto batch = [](const Operand& operand) {
    Extents shape = operand.Shape();
    shape.resize(shape.size() - 2);
    return shape;
  };
  const Extents inputs[] = {batch(call.inputs[op::kData]), batch(call.inputs[op::kWeights])};
  return MakeBroadcastView(batch(call.outputs[0]), inputs);
}

Problem DescribeProblem(const Call& call, const PackedWeights& packed) {
  CheckSizes(call);
  Problem problem{.data = AccessTo(call.inputs[op::kData]),
                  .weights = AccessTo(call.inputs[op::kWeights]),
                  .output = AccessTo(call.outputs[0]),
                  .order = packed.order};
  Geometry& g = problem.geometry;
  g.parts = g.taps = 1;
  g.stride = {1, 1, 1};
  g.grid_y = g.grid_z = g.part_x = g.part_y = g.part_z = MakeDivisor(1);
  g.has_bias = call.Has(op::kBias);
  g.has_residual = call.Has(op::kResidual);
  if (g.has_residual) problem.residual = AccessTo(call.inputs[op::kResidual]);

  if (const op::Window* window = WindowOf(call.op)) {
    DescribeConvolution(call, *window, problem);
  } else {
    DescribeMatrices(call, problem);
  }
  const int64_t slices = SlicesPerTap(packed, g.channels);
  g.slices = MakeDivisor(slices);
  g.units = Narrow(g.taps * slices);

  DescribeWeights(call, packed, problem);
  DescribeEpilogue(call, packed, problem);
  return problem;
}

Program SourceFor(const char* file, const Problem& problem) {
  Program source(file);
  const auto tensor = [&](const char* name, const Access& access) {
    source.Tensor(name, access.dtype,
                  {.layout = access.whole_slices ? Layout::kBlocked : Layout::kPlain,
                   .block = access.whole_slices ? 4 : 1,
                   .scope = access.scope,
                   .half = access.half});
  };
  tensor("data", problem.data);
  tensor("weights", problem.weights);
  tensor("bias", problem.bias);
  tensor("residual", problem.residual);
  tensor("output", problem.output);
  if (problem.IsQuantized()) {
    source.Tensor("data_zero", problem.data.dtype)
        .Tensor("weight_zero", problem.weights.dtype)
        .Tensor("scale", DType::kFloat32);
  }
  if (problem.shuffles) tensor("second", problem.output);
  if (problem.shuffles) source.Define("SHUFFLES", 1);
  if (problem.gated) source.Define("GATED", 1).Tensor("scale", DType::kFloat32);
  if (!problem.activation.Empty()) {
    std::vector<DType> inputs = {DType::kFloat32};
    if (problem.merges) inputs.push_back(problem.residual.dtype);
    if (problem.merges) source.Define("MERGES", 1);
    if (problem.IsQuantized()) {
      inputs.insert(inputs.end(), std::size(problem.geometry.numbers), DType::kFloat32);
    }
    source.Function("Activation", problem.activation, inputs);
  }
  source.Tensor("sum", SumTypeOf(problem.data.dtype))
      .Define("WINDOW_AXES", problem.window_axes)
      .Define("TRANSPOSED", problem.transposed)
      .Define("QUANTIZED", problem.IsQuantized())
      .Define("PACKED_WEIGHTS", problem.order != WeightOrder::kAsGiven)
      .Define("FLOAT_RESULT", problem.float_result)
      .Define("CLAMP_ONLY", problem.activation.Empty())
      .Define("LINEAR_OUTPUT", problem.linear_output)
      .Define("PADDED_OUTPUT", problem.output.whole_slices &&
                                   problem.geometry.columns != 4 * problem.geometry.column_slices);
  return source;
}

void PassOperands(Dispatch& dispatch, const Problem& problem, const Geometry& geometry) {
  const auto input = [&](size_t index, const Access& access) {
    if (access.scratch_offset >= 0) {
      dispatch.Scratch(access.scratch_offset);
    } else if (IsTexture(access.scope)) {
      dispatch.InputTexture(index);
    } else {
      dispatch.Input(index);
    }
  };
  // Past the last input, there is a null pointer.
  input(op::kData, problem.data);
  input(op::kWeights, problem.weights);
  input(geometry.has_bias ? op::kBias : op::kProductInputCount, problem.bias);
  input(geometry.has_residual ? op::kResidual : op::kProductInputCount, problem.residual);
  if (problem.IsQuantized()) {
    dispatch.Input(op::kDataZero).Input(op::kWeightZero).Input(op::kScale);
  }
  if (problem.gated) dispatch.Input(op::kScale);
  if (problem.output.scratch_offset >= 0) {
    dispatch.Scratch(problem.output.scratch_offset);
  } else if (IsTexture(problem.output.scope)) {
    dispatch.OutputTexture(0);
  } else {
    dispatch.Output(0);
  }
  if (problem.shuffles) dispatch.Output(1).Int(problem.second_pixel);
  dispatch.Bytes(&geometry, sizeof geometry);
}

}  // namespace tensorrt::gpu
