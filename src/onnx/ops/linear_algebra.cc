#include "onnx/ops/linear_algebra.h"

#include <algorithm>
#include <string>

#include "onnx/control.h"
#include "onnx/ops/activation.h"
#include "onnx/ops/families.h"
#include "onnx/ops/indexing.h"

namespace tensorrt::onnx {
namespace {

Tensor Scaled(Tensor x, double factor) {
  if (factor == 1) return x;
  return (x.Real() * factor).Cast(x.Type());
}

Tensor LowerMatMul(OpContext& c) {
  const auto multiply = [](Tensor a, Tensor b) { return MatMul(a, b); };
  return WithVectorsAsMatrices(c.Input(0).Widen(), c.Input(1).Widen(), multiply)
      .Cast(c.Input(0).Type());
}

Tensor Gemm(OpContext& c) {
  Tensor x = c.Input(0);
  if (c.opset < 29) {
    // ONNX Runtime takes a vector for one row, which is what a squeezed batch of one relies on.
    x = x.Rank() != 1 ? c.Input(0, 2) : x.Unsqueeze(c.Flag("transA") ? 1 : 0);
  }
  Tensor y = WithVectorsAsMatrices(x.Widen(), c.Input(1, 2).Widen(), [&](Tensor a, Tensor b) {
    return MatMul(a, b, c.Flag("transA") && x.Rank() > 1, c.Flag("transB"));
  });
  y = Scaled(y, c.Real("alpha", 1));
  if (c.Optional(2) && c.Real("beta", 1) != 0)
    y = y + Scaled(c.Input(2).Widen(), c.Real("beta", 1));
  return y.Cast(c.Input(0).Type());
}

Tensor FusedGemm(OpContext& c) {
  const float values[] = {static_cast<float>(c.Real("activation_alpha", 0)),
                          static_cast<float>(c.Real("activation_beta", 0))};
  std::span<const float> alphas(values, c.Has("activation_alpha") ? 1 : 0);
  std::span<const float> betas(values + 1, c.Has("activation_beta") ? 1 : 0);
  return NamedActivation(c.Text("activation"), alphas, betas)(Gemm(c));
}

Tensor FusedMatMul(OpContext& c) {
  Tensor a = c.Input(0).Widen();
  Tensor b = c.Input(1).Widen();
  if (c.Flag("transBatchA")) a = a.MoveAxis(0, -2);
  if (c.Flag("transBatchB")) b = b.MoveAxis(0, -2);
  const Tensor y = WithVectorsAsMatrices(a, b, [&](Tensor left, Tensor right) {
    return MatMul(left, right, c.Flag("transA") && a.Rank() > 1, c.Flag("transB") && b.Rank() > 1);
  });
  return Scaled(y, c.Real("alpha", 1)).Cast(c.Input(0).Type());
}

// Gaussian elimination with partial pivoting. Rows stay where they are, and the sign counts the
// unused ones that a pivot would have been swapped past.
Tensor Det(OpContext& c) {
  const Tensor x = c.Input(0);
  const Dim& n = x.Extent(-2);
  const Dims batch = x.Shape(0, x.Rank() - 2);
  const Dim count = Product(batch);
  const Tensor matrices = x.Real().Reshape({count, n, n});
  const Tensors start{matrices, c.make.Full({count, n, 1}, 1, DType::kBool),
                      c.make.Full({count, 1, 1}, 1, matrices.Type())};
  const Tensors end = Repeat(c.make, n, start, 0, [&](Tensor k, const Tensors& state) {
    const Tensor a = state[0];
    const Tensor unused = state[1];
    const Tensor column = a.Gather(2, k).Unsqueeze(2);
    const Tensor choice = Where(unused, Abs(column), -1).ArgSort(1, 1, /*descending=*/true);
    const Tensor pivot = GatherElements(column, choice, 1);
    const Tensor row = GatherElements(a, choice.Expand({count, 1, n}), 1);
    const Tensor passed = (unused & (a.Positions(1) < choice)).Widen().Sum(1);
    return Iteration{{a - Where(Equal(pivot, 0), 0, column / pivot) * row,
                      unused & ~Equal(a.Positions(1), choice),
                      state[2] * Where(Equal(passed % 2, 0), pivot, -pivot)}};
  });
  return end[2].Reshape(batch).Cast(x.Type());
}

// A tensor with one character for each axis. Those of an ellipsis are not letters.
struct Labelled {
  Tensor tensor;
  std::string labels;

  bool Has(char label) const { return labels.find(label) != std::string::npos; }
  int AxisOf(char label) const { return static_cast<int>(labels.find(label)); }

  Dims ExtentsOf(std::string_view some) const {
    Dims extents;
    for (const char label : some) extents.push_back(tensor.Extent(AxisOf(label)));
    return extents;
  }

  Tensor Ordered(std::string_view order) const {
    std::vector<int> perm;
    for (const char label : order) perm.push_back(AxisOf(label));
    return tensor.Transpose(perm);
  }
};

std::string ExpandEllipsis(std::string_view term, int64_t ellipsis_rank) {
  constexpr int64_t kMaxEllipsisRank = 'A' - 1;
  const size_t dots = term.find("...");
  std::string labels;
  for (size_t i = 0; i < term.size(); ++i) {
    if (i == dots) {
      Check(ellipsis_rank >= 0 && ellipsis_rank <= kMaxEllipsisRank,
            "a term does not fit its input");
      for (int64_t axis = ellipsis_rank; axis > 0; --axis) labels += static_cast<char>(axis);
      i += 2;
    } else {
      Check((term[i] | 0x20) >= 'a' && (term[i] | 0x20) <= 'z', "the equation is malformed");
      labels += term[i];
    }
  }
  return labels;
}

Labelled TakeDiagonals(Labelled x) {
  for (size_t i = 0; i < x.labels.size();) {
    const char label = x.labels[i];
    const size_t twin = x.labels.find(label, i + 1);
    if (twin == std::string::npos) {
      ++i;
      continue;
    }
    const Dim n = x.tensor.Extent(i);
    const int rank = x.tensor.Rank();
    const Tensor square = x.tensor.MoveAxis(twin, -1).MoveAxis(i, -1);
    x.tensor = square.Regroup(rank - 2, rank, {n * n}).Slice(-1, 0, n, n + 1);
    x.labels.erase(twin, 1).erase(i, 1).push_back(label);
  }
  return x;
}

Labelled SumAllBut(const Labelled& x, std::string_view needed) {
  std::string kept;
  std::vector<int> axes;
  for (const char label : x.labels) {
    needed.find(label) == std::string::npos ? axes.push_back(x.AxisOf(label))
                                            : kept.push_back(label);
  }
  return {x.tensor.Reduce(op::ReduceKind::kSum, axes).Reshape(x.ExtentsOf(kept)), kept};
}

Labelled Contract(Labelled a, Labelled b, const std::string& needed) {
  a = SumAllBut(a, needed + b.labels);
  b = SumAllBut(b, needed + a.labels);
  std::string batch, inner, rows, columns;
  for (const char label : a.labels) {
    (!b.Has(label) ? rows : needed.find(label) == std::string::npos ? inner : batch) += label;
  }
  for (const char label : b.labels) {
    if (!a.Has(label)) columns += label;
  }
  const Dims depth = BroadcastShapes(a.ExtentsOf(inner), b.ExtentsOf(inner));
  const auto as_matrices = [&](const Labelled& x, const std::string& own) {
    return x.Ordered(batch + own + inner)
        .Expand(depth)
        .Reshape(Join(x.ExtentsOf(batch), {Product(x.ExtentsOf(own)), Product(depth)}));
  };
  const Tensor left = as_matrices(a, rows);
  const Tensor product = MatMul(left, as_matrices(b, columns), false, /*transpose_b=*/true);
  const int rank = product.Rank();
  return {product.Regroup(rank - 2, rank, Join(a.ExtentsOf(rows), b.ExtentsOf(columns))),
          batch + rows + columns};
}

Tensor Einsum(OpContext& c) {
  constexpr size_t kMaxOperands = 64;
  if (c.inputs.size() > kMaxOperands) Unsupported("an equation of over 64 operands");
  std::string equation(c.Text("equation"));
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::string terms = equation.substr(0, arrow) + ",";

  std::vector<Labelled> operands;
  std::string all_labels;
  int64_t ellipsis_rank = 0;
  size_t start = 0;
  for (const Tensor input : c.Inputs()) {
    Check(start < terms.size(), "the equation has fewer terms than it has inputs");
    const std::string term = terms.substr(start, terms.find(',', start) - start);
    start += term.size() + 1;
    const int64_t spare = input.Rank() - (std::ssize(term) - 3);
    if (term.find('.') != std::string::npos) ellipsis_rank = std::max(ellipsis_rank, spare);
    const std::string labels = ExpandEllipsis(term, spare);
    Check(std::ssize(labels) == input.Rank(), "a term does not fit its input");
    all_labels += labels;
    operands.push_back(TakeDiagonals({input.Widen(), labels}));
  }
  Check(start == terms.size(), "the equation has more terms than it has inputs");

  std::string output = ExpandEllipsis(
      arrow == std::string::npos ? "..." : equation.substr(arrow + 2), ellipsis_rank);
  for (char label = 'A'; arrow == std::string::npos && label <= 'z'; ++label) {
    if (std::count(all_labels.begin(), all_labels.end(), label) == 1) output += label;
  }
  Labelled result = operands[0];
  for (size_t i = 1; i < operands.size(); ++i) {
    std::string needed = output;
    for (size_t later = i + 1; later < operands.size(); ++later) needed += operands[later].labels;
    result = Contract(result, operands[i], needed);
  }
  result = SumAllBut(result, output);
  Check(result.labels.size() == output.size(), "the output repeats a label, or has a new one");
  return result.Ordered(output).Cast(c.Input(0).Type());
}

constexpr Operator kOperators[] = {
    {"Det", 11, 1, Det},
    {"Einsum", 12, kVariadic, Einsum, "equation"},
    {"Gemm", 1, 3, Gemm, "alpha beta broadcast<7 transA transB"},
    {"MatMul", 1, 2, LowerMatMul},
    {"com.microsoft.FusedGemm", 1, 3, FusedGemm,
     "activation activation_alpha activation_beta alpha beta transA transB"},
    {"com.microsoft.FusedMatMul", 1, 2, FusedMatMul, "alpha transA transB transBatchA transBatchB"},
};

}  // namespace

Tensor WithVectorsAsMatrices(Tensor a, Tensor b, FunctionRef<Tensor(Tensor, Tensor)> multiply) {
  Tensor product = multiply(a.Rank() == 1 ? a.Unsqueeze(0) : a, b.Rank() == 1 ? b.Unsqueeze(1) : b);
  if (a.Rank() == 1) product = product.Squeeze(-2);
  return b.Rank() == 1 ? product.Squeeze(-1) : product;
}

Family LinearAlgebraOperators() { return kOperators; }

}  // namespace tensorrt::onnx
