#include "onnx/control.h"
#include "onnx/ops/activation.h"
#include "onnx/ops/families.h"
#include "onnx/ops/quantization.h"
#include "onnx/ops/slicing.h"

namespace tensorrt::onnx {
namespace {

// Multiplies by the input weights (0) or the recurrent ones (1) of a direction.
using Projection = FunctionRef<Tensor(Tensor x, int matrix, int direction)>;

// One direction of a recurrent layer.
struct Cell {
  const OpContext& c;
  Projection project;
  int direction;
  std::span<const NamedActivation> activations;
  Tensor recurrent_bias;  ///< Absent if it is already part of the input's share.

  Tensor Activate(size_t index, Tensor x) const {
    return activations[index](c.Has("clip") ? Clamp(x, -c.Real("clip"), c.Real("clip")) : x);
  }

  Tensor Recur(Tensor hidden) const {
    const Tensor product = project(hidden, 1, direction);
    return recurrent_bias ? product + recurrent_bias : product;
  }
};

struct CellKind {
  size_t states;
  std::span<const std::string_view> default_activations;

  /// From the input's share of the gates and the state, to the next state.
  Tensors (*step)(const Cell&, Tensor, const Tensors&);
};

Tensors RnnStep(const Cell& cell, Tensor input, const Tensors& state) {
  return {cell.Activate(0, input + cell.Recur(state[0]))};
}

Tensors GruStep(const Cell& cell, Tensor input, const Tensors& state) {
  enum { kUpdate, kReset, kHidden };
  const Tensor hidden = state[0];
  const Tensors given = SplitEvenly(input, 1, 3);
  const Tensors recurrent = SplitEvenly(cell.Recur(hidden), 1, 3);
  const Tensor update = cell.Activate(0, given[kUpdate] + recurrent[kUpdate]);
  const Tensor reset = cell.Activate(0, given[kReset] + recurrent[kReset]);
  const Tensor remembered = cell.c.Flag("linear_before_reset")
                                ? reset * recurrent[kHidden]
                                : SplitEvenly(cell.Recur(reset * hidden), 1, 3)[kHidden];
  return {(1 - update) * cell.Activate(1, given[kHidden] + remembered) + update * hidden};
}

Tensors LstmStep(const Cell& cell, Tensor input, const Tensors& state) {
  enum { kInput, kOutput, kForget, kCandidate };
  const Tensors gates = SplitEvenly(input + cell.Recur(state[0]), 1, 4);
  const auto gate = [&](int which, Tensor memory) {
    const Tensor peepholes = cell.c.Optional(7);
    if (!peepholes) return cell.Activate(0, gates[which]);
    const Tensor peephole = SplitEvenly(peepholes.Real().At(0, cell.direction), 0, 3)[which];
    return cell.Activate(0, gates[which] + peephole * memory);
  };
  const Tensor admit = gate(kInput, state[1]);
  const Tensor keep = cell.c.Flag("input_forget") ? 1 - admit : gate(kForget, state[1]);
  const Tensor memory = keep * state[1] + admit * cell.Activate(1, gates[kCandidate]);
  return {gate(kOutput, memory) * cell.activations[2](memory), memory};
}

constexpr std::string_view kGateActivations[] = {"Sigmoid", "Tanh", "Tanh"};
constexpr CellKind kRnn{1, std::span(kGateActivations).last(1), RnnStep};
constexpr CellKind kGru{1, std::span(kGateActivations).first(2), GruStep};
constexpr CellKind kLstm{2, kGateActivations, LstmStep};

std::vector<NamedActivation> ReadActivations(const OpContext& c, const CellKind& kind,
                                             int directions) {
  const std::span<const std::string_view> names = c.Texts("activations");
  const size_t each = kind.default_activations.size();
  Check(names.empty() || names.size() >= each * directions, "it names too few activations");
  std::span<const float> alphas = c.Reals("activation_alpha");
  std::span<const float> betas = c.Reals("activation_beta");
  std::vector<NamedActivation> activations;
  for (size_t i = 0; i < each * directions; ++i) {
    activations.emplace_back(names.empty() ? kind.default_activations[i % each] : names[i], alphas,
                             betas);
  }
  return activations;
}

// Returns the last state, and then every step's output. `x` is [time, batch, features].
Tensors RunDirection(Cell cell, const CellKind& kind, Tensor x, Tensors state, bool backwards) {
  const OpContext& c = cell.c;
  const Dim& steps = x.Extent(0);
  Tensor inputs = cell.project(x, 0, cell.direction);
  if (c.Optional(3)) {
    const Tensors biases = SplitEvenly(c.Input(3, 2).Real().At(0, cell.direction), 0, 2);
    if (c.Flag("linear_before_reset")) cell.recurrent_bias = biases[1];
    inputs = inputs + (cell.recurrent_bias ? biases[0] : biases[0] + biases[1]);
  }
  const Tensor lengths = c.Optional(4) ? c.Input(4, 1).Cast(DType::kInt64).Unsqueeze(1) : Tensor();
  Tensors results =
      Repeat(c.make, steps, std::move(state), 1, [&](Tensor index, const Tensors& old) {
        const Tensor time = backwards ? steps - 1 - index : index;
        Tensors next = kind.step(cell, inputs.Gather(0, time), old);
        if (!lengths) return Iteration{next, {next[0]}};
        const Tensor active = time < lengths;
        for (size_t i = 0; i < next.size(); ++i) next[i] = Where(active, next[i], old[i]);
        return Iteration{next, {Where(active, next[0], 0)}};
      });
  if (backwards) results.back() = results.back().Reverse(0);
  return results;
}

// What a node's attributes say about all its directions.
struct Layer {
  Layer(OpContext& context, const CellKind& cell_kind, const Dim& hidden_width)
      : c(context), kind(cell_kind), width(hidden_width) {
    Check(!c.Has("hidden_size") || !NeverEqual(width, c.Int("hidden_size")),
          "hidden_size differs from the weights");
    enum { kForward, kReverse, kBoth };
    const int order = c.Choice("direction", {"forward", "reverse", "bidirectional"});
    directions = order == kBoth ? 2 : 1;
    backwards = order == kReverse;
  }

  Tensor BatchSecond(Tensor x) const { return c.Flag("layout") ? x.Transpose({1, 0, 2}) : x; }

  // The sequence or a first state, with its batch on the second axis.
  Tensor Input(size_t index) const {
    return c.Optional(index) ? BatchSecond(c.Input(index, 3).Real()) : Tensor();
  }

  // From the outputs of `op::Recurrent`.
  Tensor Finish(const Tensors& results) const {
    const DType dtype = c.Input(0).Type();
    for (size_t i = 1; i < results.size(); ++i) c.SetOutput(i, BatchSecond(results[i]).Cast(dtype));
    const Tensor y = results[0].Cast(dtype);
    return c.Flag("layout") ? y.Transpose({1, 0, 2, 3}) : y.Transpose({0, 2, 1, 3});
  }

  OpContext& c;
  const CellKind& kind;
  Dim width;
  int directions;
  bool backwards;
};

// The loop, for the cells that the primitive does not have.
Tensor WriteOut(const Layer& layer, Projection project) {
  const OpContext& c = layer.c;
  const CellKind& kind = layer.kind;
  const Tensor x = layer.Input(0);
  const std::vector<NamedActivation> activations = ReadActivations(c, kind, layer.directions);
  const size_t each = kind.default_activations.size();
  std::vector<Tensors> parts(kind.states + 1);
  for (int direction = 0; direction < layer.directions; ++direction) {
    Tensors state;
    for (size_t i = 5; i < 5 + kind.states; ++i) {
      const Dims shape{x.Extent(1), layer.width};
      state.push_back(c.Optional(i) ? layer.Input(i).At(0, direction).Reshape(shape)
                                    : c.make.Full(shape, 0, x.Type()));
    }
    const Cell cell{c, project, direction, std::span(activations).subspan(direction * each, each)};
    const Tensors ends = RunDirection(cell, kind, x, state, layer.backwards || direction == 1);
    for (size_t i = 0; i < ends.size(); ++i) parts[i].push_back(ends[i]);
  }
  Tensors results{Stack(parts.back(), 2)};
  for (size_t i = 0; i < kind.states; ++i) results.push_back(Stack(parts[i], 0));
  return layer.Finish(results);
}

// Absent for peepholes, clipping, coupled gates, unusual activations and float64.
std::optional<op::Cell> UsualCell(const Layer& layer) {
  const OpContext& c = layer.c;
  const bool has_peepholes = c.Optional(7) && !c.Input(7).IsAll(0);
  if (has_peepholes || c.Has("clip") || c.Flag("input_forget") ||
      layer.Input(0).Type() != DType::kFloat32) {
    return std::nullopt;
  }
  const auto activates_by = [&](std::span<const std::string_view> wanted) {
    const std::span<const std::string_view> names = c.Texts("activations");
    const size_t count = wanted.size() * layer.directions;
    for (size_t i = 0; i < count && !names.empty(); ++i) {
      if (i >= names.size() || names[i] != wanted[i % wanted.size()]) return false;
    }
    return true;
  };
  if (!activates_by(layer.kind.default_activations)) {
    constexpr std::string_view kRelu[] = {"Relu"};
    return &layer.kind == &kRnn && activates_by(kRelu) ? std::optional(op::Cell::kRelu)
                                                       : std::nullopt;
  }
  if (&layer.kind != &kGru) return &layer.kind == &kRnn ? op::Cell::kTanh : op::Cell::kLstm;
  return c.Flag("linear_before_reset") ? op::Cell::kGru : op::Cell::kGruResetFirst;
}

// One product gives the input's share of every gate, in all steps and directions.
Tensor AsPrimitive(const Layer& layer, const op::Recurrent& recurrent) {
  const OpContext& c = layer.c;
  const Dim columns = layer.width * recurrent.Gates();
  const Tensor x = layer.Input(0);
  const Tensor weights =
      c.Input(1, 3).Real().Reshape({columns * layer.directions, c.Input(1).Extent(2)});
  Tensor gates = MatMul(x, weights, false, /*transpose_b=*/true);
  Tensor candidate_bias;
  if (c.Optional(3)) {
    Tensors biases = SplitEvenly(c.Input(3, 2).Real(), 1, 2);
    if (recurrent.cell == op::Cell::kGru) {
      candidate_bias = biases[1].Slice(1, layer.width * 2, layer.width);
      biases[1] = biases[1].Slice(1, 0, layer.width * 2).Pad(1, 0, layer.width);
    }
    gates = gates + (biases[0] + biases[1]).Reshape({columns * layer.directions});
  }
  Tensors inputs{gates.Regroup(2, 3, {layer.directions, columns}),
                 c.Input(2, 3).Real().Reshape({layer.directions, columns, layer.width}),
                 candidate_bias, c.Optional(4) ? c.Input(4, 1).Cast(DType::kInt32) : Tensor()};
  for (size_t i = 0; i < layer.kind.states; ++i) inputs.push_back(layer.Input(5 + i));
  return layer.Finish(c.make.EmitAll(recurrent, inputs));
}

// Sliced once, so that every step shares the same weights.
std::array<Tensors, 2> WeightsByDirection(const OpContext& c, bool real) {
  std::array<Tensors, 2> weights;
  const int directions = c.Text("direction", "forward") == "bidirectional" ? 2 : 1;
  for (const int matrix : {0, 1}) {
    const Tensor all = c.Input(1 + matrix, 3);
    for (int i = 0; i < directions; ++i)
      weights[matrix].push_back((real ? all.Real() : all).At(0, i));
  }
  return weights;
}

template <const CellKind& kKind>
Tensor Recurrent(OpContext& c) {
  const Layer layer(c, kKind, c.Input(2, 3).Extent(2));
  if (const std::optional<op::Cell> cell = UsualCell(layer)) {
    return AsPrimitive(layer, {*cell, layer.backwards});
  }
  const std::array<Tensors, 2> weights = WeightsByDirection(c, true);
  return WriteOut(layer, [&](Tensor x, int matrix, int direction) {
    return MatMul(x, weights[matrix][direction], false, /*transpose_b=*/true);
  });
}

Tensor DynamicQuantizeLstm(OpContext& c) {
  const std::array<Tensors, 2> weights = WeightsByDirection(c, false);
  return WriteOut({c, kLstm, c.Input(2).Extent(1)}, [&](Tensor x, int matrix, int direction) {
    return ScaledMatMul(QuantizeDynamically(x),
                        {weights[matrix][direction], c.Input(8 + 2 * matrix).At(0, direction),
                         c.Input(9 + 2 * matrix).At(0, direction)});
  });
}

// A recurrence over a matrix for each head, which remembers values by their keys.
Tensor LinearAttention(OpContext& c) {
  const Dim query_heads = c.Positive("q_num_heads");
  const Dim heads = c.Positive("kv_num_heads");
  const Dim key_depth = FloorDiv(c.Input(0, 3).Extent(2), query_heads);
  const auto by_head = [&](size_t input, const Dim& count, const Dim& rows) {
    const Tensor x = c.Input(input, 3).Float32();
    return x.Regroup(2, 3, {count, rows, FloorDiv(x.Extent(2), count * rows)});
  };
  const Tensor queries = by_head(0, heads, FloorDiv(query_heads, heads));
  const Tensor keys = by_head(1, heads, 1);
  const Tensor values = by_head(2, heads, 1);
  const int rule = c.Choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  const Tensor decays = rule < 2 ? Exp(by_head(4, heads, 1)).MoveAxis(-1, -2) : Tensor();
  const Tensor rates = rule % 2 == 0 ? by_head(5, c.Input(5).Extent(2), 1) : Tensor();

  const Dims shape{keys.Extent(0), heads, key_depth, values.Extent(-1)};
  const Tensor initial =
      c.Optional(3) ? c.Input(3).Float32() : c.make.Full(shape, 0, DType::kFloat32);
  const Tensors results =
      Repeat(c.make, keys.Extent(1), {initial}, 1, [&](Tensor time, const Tensors& state) {
        const Tensor key = keys.Gather(1, time);
        Tensor memory = decays ? state[0] * decays.Gather(1, time) : state[0];
        Tensor value = values.Gather(1, time);
        if (rates) value = rates.Gather(1, time) * (value - MatMul(key, memory));
        memory = memory + key.MoveAxis(-1, -2) * value;
        return Iteration{{memory}, {MatMul(queries.Gather(1, time), memory)}};
      });
  c.SetOutput(1, results[0].Cast(c.Input(c.Optional(3) ? 3 : 0).Type()));
  const Tensor y = results[1].Regroup(2, 5, {query_heads * shape[3]}).MoveAxis(0, 1);
  const Tensor scaled =
      c.Real("scale", 0) != 0 ? y * c.Real("scale") : y / Sqrt(c.make.Number(key_depth, y.Type()));
  return scaled.Cast(c.Input(0).Type());
}

constexpr Operator kOperators[] = {
    {"GRU", 7, 6, Recurrent<kGru>,
     "activation_alpha activation_beta activations clip direction hidden_size layout>13 "
     "linear_before_reset"},
    {"LSTM", 7, 8, Recurrent<kLstm>,
     "activation_alpha activation_beta activations clip direction hidden_size input_forget "
     "layout>13"},
    {"LinearAttention", 27, 6, LinearAttention,
     "chunk_size kv_num_heads q_num_heads scale update_rule"},
    {"RNN", 7, 6, Recurrent<kRnn>,
     "activation_alpha activation_beta activations clip direction hidden_size layout>13"},
    {"com.microsoft.DynamicQuantizeLSTM", 1, 12, DynamicQuantizeLstm,
     "activation_alpha activation_beta activations clip direction hidden_size input_forget"},
};

}  // namespace

Family RecurrentOperators() { return kOperators; }

}  // namespace tensorrt::onnx
