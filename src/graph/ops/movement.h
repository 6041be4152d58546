#pragma once

#include "graph/ops/description.h"

// Moving data of any dtype, and making it.

namespace tensorrt::op {

/// (x): the same elements under another shape. A view, so no backend sees it.
struct Reshape {
  static constexpr std::string_view kName = "reshape";
  Dims shape;
  static auto Fields(auto& self) { return std::tie(self.shape); }
};
TensorType Infer(const Reshape&, const Call& call);

/// (x): the same tensor in the output's own memory, format and device. Only passes create it.
struct Convert {
  static constexpr std::string_view kName = "convert";
  static auto Fields(auto&) { return std::tie(); }
};
TensorType Infer(const Convert&, const Call& call);

/// (x): the same bits, as elements of another type of the same size.
struct Reinterpret {
  static constexpr std::string_view kName = "reinterpret";
  DType dtype = DType::kFloat32;
  static auto Fields(auto& self) { return std::tie(self.dtype); }
};
TensorType Infer(const Reinterpret&, const Call& call);

/// (x): output axis i is input axis `perm[i]`.
struct Transpose {
  static constexpr std::string_view kName = "transpose";
  std::vector<int> perm;
  static auto Fields(auto& self) { return std::tie(self.perm); }
};
TensorType Infer(const Transpose&, const Call& call);

/// (x): along each axis, element i of `shape` is input element start + i * step. A step may be
/// negative, or 0 to repeat an element.
struct Slice {
  static constexpr std::string_view kName = "slice";
  Dims starts;
  Dims steps;
  Dims shape;
  static auto Fields(auto& self) { return std::tie(self.starts, self.steps, self.shape); }
};
TensorType Infer(const Slice&, const Call& call);

/// (x...)
struct Concat {
  static constexpr std::string_view kName = "concat";
  int axis = 0;
  static auto Fields(auto& self) { return std::tie(self.axis); }
};
TensorType Infer(const Concat&, const Call& call);

enum class PadMode : uint8_t { kConstant, kEdge, kReflect, kWrap };
constexpr PadMode LastOf(PadMode) { return PadMode::kWrap; }

/// (x, fill: one element, optional, 0 by default). The amounts are not negative.
struct Pad {
  static constexpr std::string_view kName = "pad";
  Dims before;
  Dims after;
  PadMode mode = PadMode::kConstant;
  static auto Fields(auto& self) { return std::tie(self.before, self.after, self.mode); }
};
TensorType Infer(const Pad&, const Call& call);

/// (data, int32 or int64 indices): the indices' shape replaces `axis`. Negative indices count from
/// the end; one that is out of range fails the run.
struct Gather {
  static constexpr std::string_view kName = "gather";
  int axis = 0;
  static auto Fields(auto& self) { return std::tie(self.axis); }
};
TensorType Infer(const Gather&, const Call& call);

enum class ScatterKind : uint8_t { kReplace, kAdd, kMul, kMin, kMax };
constexpr ScatterKind LastOf(ScatterKind) { return ScatterKind::kMax; }

/// (data [N, K], int64 indices [M], updates [M, K]): a copy of data in which, for m in order, row
/// indices[m] is combined with updates[m]. Indices are as in Gather. All kinds but kReplace need an
/// arithmetic dtype.
struct Scatter {
  static constexpr std::string_view kName = "scatter";
  ScatterKind kind = ScatterKind::kReplace;
  static auto Fields(auto& self) { return std::tie(self.kind); }
};
TensorType Infer(const Scatter&, const Call& call);

/// (): int64 [count], holding 0, 1, 2, ...
struct Iota {
  static constexpr std::string_view kName = "iota";
  Dim count;
  static auto Fields(auto& self) { return std::tie(self.count); }
};
TensorType Infer(const Iota&, const Call& call);

/// (): int64 [values.size()], holding what the dimensions are in this run.
struct DimValues {
  static constexpr std::string_view kName = "dim_values";
  Dims values;
  static auto Fields(auto& self) { return std::tie(self.values); }
};
TensorType Infer(const DimValues&, const Call& call);

}  // namespace tensorrt::op
