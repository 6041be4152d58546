#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "graph/dim.h"
#include "graph/expr.h"
#include "graph/tensor_type.h"

// The primitives. Every ONNX operator lowers to these, and a backend implements only these.
//
// Axes are never negative. "Arithmetic" dtypes are float32, float64, int32, int64 and uint64;
// importers widen the others. Each primitive has one output unless it says otherwise. `Fields`
// lists the attributes, for code that treats all primitives alike.

namespace tensorrt {
class ExternalKernel;
}

namespace tensorrt::op {

// ---- Moving data: any dtype ----

/// (x): the same elements under another shape. A view, so no backend sees it.
struct Reshape {
  static constexpr std::string_view kName = "reshape";
  Dims shape;
  static auto Fields(auto& self) { return std::tie(self.shape); }
};

/// (x): the same tensor in the output's own memory, format and device. Only passes create it.
struct Convert {
  static constexpr std::string_view kName = "convert";
  static auto Fields(auto&) { return std::tie(); }
};

/// (x): the same bits, as elements of another type of the same size.
struct Reinterpret {
  static constexpr std::string_view kName = "reinterpret";
  DType dtype = DType::kFloat32;
  static auto Fields(auto& self) { return std::tie(self.dtype); }
};

/// (x): output axis i is input axis `perm[i]`.
struct Transpose {
  static constexpr std::string_view kName = "transpose";
  std::vector<int> perm;
  static auto Fields(auto& self) { return std::tie(self.perm); }
};

/// (x): along each axis, element i of `shape` is input element start + i * step. A step may be
/// negative, or 0 to repeat an element.
struct Slice {
  static constexpr std::string_view kName = "slice";
  Dims starts;
  Dims steps;
  Dims shape;
  static auto Fields(auto& self) { return std::tie(self.starts, self.steps, self.shape); }
};

/// (x...)
struct Concat {
  static constexpr std::string_view kName = "concat";
  int axis = 0;
  static auto Fields(auto& self) { return std::tie(self.axis); }
};

enum class PadMode : uint8_t { kConstant, kEdge, kReflect, kWrap };

/// (x, fill: one element, optional, 0 by default). The amounts are not negative.
struct Pad {
  static constexpr std::string_view kName = "pad";
  Dims before;
  Dims after;
  PadMode mode = PadMode::kConstant;
  static auto Fields(auto& self) { return std::tie(self.before, self.after, self.mode); }
};

/// (data, int32 or int64 indices): the indices' shape replaces `axis`. Negative indices count from
/// the end; one that is out of range fails the run.
struct Gather {
  static constexpr std::string_view kName = "gather";
  int axis = 0;
  static auto Fields(auto& self) { return std::tie(self.axis); }
};

enum class ScatterKind : uint8_t { kReplace, kAdd, kMul, kMin, kMax };

/// (data [N, K], int64 indices [M], updates [M, K]): a copy of data in which, for m in order, row
/// indices[m] is combined with updates[m]. Indices are as in Gather. All kinds but kReplace need an
/// arithmetic dtype.
struct Scatter {
  static constexpr std::string_view kName = "scatter";
  ScatterKind kind = ScatterKind::kReplace;
  static auto Fields(auto& self) { return std::tie(self.kind); }
};

// ---- Making data ----

/// (): int64 [count], holding 0, 1, 2, ...
struct Iota {
  static constexpr std::string_view kName = "iota";
  Dim count;
  static auto Fields(auto& self) { return std::tie(self.count); }
};

/// (): int64 [values.size()], holding what the dimensions are in this run.
struct DimValues {
  static constexpr std::string_view kName = "dim_values";
  Dims values;
  static auto Fields(auto& self) { return std::tie(self.values); }
};

/// (uint8 [N, H, row bytes]): float32 [N, 3, H, width], as (pixel - mean) * scale.
struct UnpackPixels {
  static constexpr std::string_view kName = "unpack_pixels";
  Dim width;
  int channels = 3;  ///< Bytes per pixel: 3 or 4.
  std::array<float, 3> mean{};
  std::array<float, 3> scale{};
  static auto Fields(auto& self) {
    return std::tie(self.width, self.channels, self.mean, self.scale);
  }
};

// ---- Arithmetic ----

/// (x...): one or more inputs of any dtypes, broadcast as in NumPy.
struct Elementwise {
  static constexpr std::string_view kName = "elementwise";
  Expr expr;
  static auto Fields(auto& self) { return std::tie(self.expr); }
};

enum class ReduceKind : uint8_t { kSum, kMean, kProduct, kMin, kMax };

/// (arithmetic x): `axes`, in rising order, shrink to 1. Over no elements the result is 0, NaN (0
/// for integers), 1, or the highest or lowest value, infinite for floats. NaN spreads.
struct Reduce {
  static constexpr std::string_view kName = "reduce";
  ReduceKind kind = ReduceKind::kSum;
  std::vector<int> axes;
  static auto Fields(auto& self) { return std::tie(self.kind, self.axes); }
};

/// (arithmetic x): the running sum or product along `axis`, each element included.
struct Scan {
  static constexpr std::string_view kName = "scan";
  int axis = 0;
  bool product = false;
  static auto Fields(auto& self) { return std::tie(self.axis, self.product); }
};

/// (arithmetic x) -> (values, int64 indices): the first `count` along `axis` in sorted order. Equal
/// elements keep their order, and NaN is the greatest. With a count of 1 it is an argmin or argmax.
struct Sort {
  static constexpr std::string_view kName = "sort";
  int axis = 0;
  Dim count;
  bool descending = false;
  static auto Fields(auto& self) { return std::tie(self.axis, self.count, self.descending); }
};

/// (float32 x)
struct Softmax {
  static constexpr std::string_view kName = "softmax";
  int axis = 0;
  bool log = false;
  static auto Fields(auto& self) { return std::tie(self.axis, self.log); }
};

/// (float32 x [..., K], optional scale [K], optional bias [K]): layer norm over the last axis, or
/// RMS norm if the mean is not subtracted.
struct Normalize {
  static constexpr std::string_view kName = "normalize";
  float epsilon = 1e-5f;
  bool subtract_mean = true;
  static auto Fields(auto& self) { return std::tie(self.epsilon, self.subtract_mean); }
};

// ---- Products ----

/// The inputs of MatMul, Conv, ConvTranspose and BlockMatMul. All but the first two are optional.
/// They compute activation(sum * scale + bias + residual), where `activation` is a function of one
/// input or empty, and its dtype is the output's. A channel is a column of a matrix product, or an
/// output channel of a convolution.
///
/// With int8 or uint8 data and weights (MatMul and Conv only) the sum is exact, in int32, over
/// operands less their zero points, and padding counts as the zero point. With a scale it then
/// becomes float32; without one it is the result, and there is no bias, residual or activation.
enum ProductInput : size_t {
  kData,
  kWeights,
  kBias,        ///< float32 [channels]
  kResidual,    ///< float32, of the output's shape
  kDataZero,    ///< One element, of the data's dtype
  kWeightZero,  ///< [1] or [channels], of the weights' dtype; see also BlockMatMul
  kScale,       ///< float32 [1] or [channels]; see also BlockMatMul
  kProductInputCount,
};

/// [..., M, K] times [..., K, N], with leading axes broadcast; either may be stored transposed.
/// Operands are 8-bit, or share an arithmetic dtype; of the latter only float32 takes more inputs.
struct MatMul {
  static constexpr std::string_view kName = "matmul";
  bool transpose_data = false;
  bool transpose_weights = false;
  Expr activation{};
  static auto Fields(auto& self) {
    return std::tie(self.transpose_data, self.transpose_weights, self.activation);
  }
};

/// (data, weights, optional bias, residual, gain and shift), all float32: gives `product`, and then
/// `normalize` of that. Only placement creates it, for a backend that asks through `RunsAsOne`.
struct NormalizedMatMul {
  static constexpr std::string_view kName = "normalized_matmul";
  static constexpr size_t kGain = kResidual + 1;
  static constexpr size_t kShift = kGain + 1;
  MatMul product;
  Normalize normalize;
  static auto Fields(auto& self) { return std::tie(self.product, self.normalize); }
};

/// float32 [..., M, K] times the transpose of a matrix that stays quantised: weights are uint8
/// [N, blocks, block_size * bits / 8], unsigned and low bits first; the scale, which is required,
/// and the zero point (2^(bits - 1) by default) are float32 [N, blocks] and apply to the weights.
struct BlockMatMul {
  static constexpr std::string_view kName = "block_matmul";
  int bits = 4;             ///< 2, 4 or 8.
  int64_t block_size = 32;  ///< A multiple of 16. The last block may reach past K.
  Expr activation{};
  static auto Fields(auto& self) { return std::tie(self.bits, self.block_size, self.activation); }
};

/// A sliding window, with one entry for each of 2 or 3 spatial axes. Importers give 1-D operators a
/// height of 1.
struct Window {
  Extents size;
  Extents strides;
  Extents dilations;
  Dims pad_before;
  Dims pad_after;
  static auto Fields(auto& self) {
    return std::tie(self.size, self.strides, self.dilations, self.pad_before, self.pad_after);
  }
};

/// float32 or 8-bit data [N, C, spatial...] and weights [channels, C / groups, window...].
struct Conv {
  static constexpr std::string_view kName = "conv";
  Window window;
  int64_t groups = 1;
  Expr activation{};
  static auto Fields(auto& self) { return std::tie(self.window, self.groups, self.activation); }
};

/// (x, weights, optional bias, weights, optional bias), all float32: `second` of `first` of x. Only
/// placement creates it, for a backend that asks for it through `RunsAsOne`.
struct ConvPair {
  static constexpr std::string_view kName = "conv_pair";
  static constexpr size_t kSecondWeights = 3;
  static constexpr size_t kSecondBias = 4;
  Conv first;
  Conv second;
  static auto Fields(auto& self) { return std::tie(self.first, self.second); }
};

/// float32 data [N, C, spatial...] and weights [C, channels / groups, window...]. Padding crops the
/// output; a negative amount extends it with positions that no input reaches.
struct ConvTranspose {
  static constexpr std::string_view kName = "conv_transpose";
  Window window;
  int64_t groups = 1;
  Expr activation{};
  static auto Fields(auto& self) { return std::tie(self.window, self.groups, self.activation); }
};

/// Where the rows of an attention operand lie in its input, in elements. A row is contiguous.
struct HeadView {
  Dim offset;
  Dim batch_stride;
  Dim head_stride;
  Dim row_stride;
  static auto Fields(auto& self) {
    return std::tie(self.offset, self.batch_stride, self.head_stride, self.row_stride);
  }
};

/// (float32 q, k, v, optional mask): softmax(scale * q k' + mask) v. The operands are read through
/// views, so one projection can hold all three. The float32 mask has rank 4 and broadcasts to
/// [batch, heads, queries, keys]. Head h uses key head h / (heads / key_heads). The output is
/// [batch, queries, heads, value_depth].
struct Attention {
  static constexpr std::string_view kName = "attention";
  Dim batch, heads, key_heads, queries, keys, depth, value_depth;
  HeadView q, k, v;
  float scale = 1;
  bool zero_masked_rows = false;  ///< A row whose scores are all -inf gives 0 instead of NaN.
  bool mask_replaces =
      false;  ///< Where it is `kHidden` or less, the mask is the score, not a term.
  bool zero_nan_rows = false;  ///< A row whose softmax is NaN for any reason gives 0.

  /// Adding this much swallows any ordinary score, but not a NaN or an infinity.
  static constexpr float kHidden = -1e30f;
  /// A mask of this or less takes the place of its score. NaN if none does.
  float ReplacingMask() const {
    return mask_replaces ? kHidden : std::numeric_limits<float>::quiet_NaN();
  }

  static auto Fields(auto& self) {
    return std::tie(self.batch, self.heads, self.key_heads, self.queries, self.keys, self.depth,
                    self.value_depth, self.q, self.k, self.v, self.scale, self.zero_masked_rows,
                    self.mask_replaces, self.zero_nan_rows);
  }
};

// ---- Images ----

enum class PoolKind : uint8_t {
  kMax,                 ///< Of the positions inside the input; -inf if there are none.
  kAverage,             ///< Divides by the positions inside the input.
  kAverageWithPadding,  ///< Divides by the positions inside the input and its padding.
};

/// (float32 x [N, C, spatial...]). With `ceil_mode` the last window may overhang the padding, if it
/// starts before the input's end.
struct Pool {
  static constexpr std::string_view kName = "pool";
  PoolKind kind = PoolKind::kMax;
  Window window;
  bool ceil_mode = false;
  static auto Fields(auto& self) { return std::tie(self.kind, self.window, self.ceil_mode); }
};

/// (float32 x [N, C, H, W], int32 rows [OH, A], float32 row weights [OH, A], int32 columns [OW, B],
/// float32 column weights [OW, B]): [N, C, OH, OW], each element a weighted sum of A by B inputs.
/// Indices are clamped. The tables carry every interpolation and coordinate mode.
struct Resample {
  static constexpr std::string_view kName = "resample";
  static auto Fields(auto&) { return std::tie(); }
};

/// (float32 boxes [B, N, 4] as two opposite corners, float32 scores [B, C, N], and one element each
/// of int64 limit, float32 overlap threshold, float32 score threshold): int64 [B, C, N]. Each row
/// lists the boxes that greedy non-maximum suppression keeps, best first, and then -1.
struct Suppress {
  static constexpr std::string_view kName = "suppress";
  static auto Fields(auto&) { return std::tie(); }
};

// ---- Code from outside ----

/// (tensor...) -> (tensor...), all row-major: a function of the app or of a TVM library. It brings
/// its own kernel, so no backend sees it, and no plan can hold it.
struct External {
  static constexpr std::string_view kName = "external";
  std::string function;
  std::shared_ptr<const ExternalKernel> kernel;
  std::vector<TensorType> outputs;
  std::vector<MemoryScope> scopes{};  ///< On a device: of the inputs, then the outputs. Or empty.
  static auto Fields(auto& self) {
    return std::tie(self.function, self.kernel, self.outputs, self.scopes);
  }
};

// ---- Control: the VM runs these itself ----
//
// Their creator states the output types. In a block's parameters and in these outputs, an extent
// that is a lone symbol, not yet bound at that point, binds the symbol to the actual extent.

/// (int64 [symbols.size()]) -> (): binds the symbols to the elements.
struct BindDims {
  static constexpr std::string_view kName = "bind_dims";
  std::vector<Symbol> symbols;
  static auto Fields(auto& self) { return std::tie(self.symbols); }
};

/// (one bool) -> the results of its first block if true, else of its second.
struct If {
  static constexpr std::string_view kName = "if";
  static auto Fields(auto&) { return std::tie(); }
};

/// (one bool, state...) -> (state...): while the bool holds, its block maps (state...) to
/// (one bool, state...).
struct While {
  static constexpr std::string_view kName = "while";
  static auto Fields(auto&) { return std::tie(); }
};

/// A position is one int64; a negative one counts from the end.
enum class SequenceKind : uint8_t {
  kMake,    ///< (tensor...) -> sequence
  kInsert,  ///< (sequence, tensor, optional position: the end) -> sequence
  kErase,   ///< (sequence, optional position: the last) -> sequence
  kAt,      ///< (sequence, position) -> tensor
  kLength,  ///< (sequence) -> int64 []
  kConcat,  ///< (sequence) -> its tensors joined along `axis`; without any, unbound extents are 0
};

struct Sequence {
  static constexpr std::string_view kName = "sequence";
  SequenceKind kind = SequenceKind::kMake;
  int axis = 0;
  static auto Fields(auto& self) { return std::tie(self.kind, self.axis); }
};

}  // namespace tensorrt::op

namespace tensorrt {

/// Plan files store the index of the alternative: only append.
using OpVariant =
    std::variant<op::Reshape, op::Convert, op::Transpose, op::Slice, op::Concat, op::Pad,
                 op::Gather, op::Scatter, op::Iota, op::DimValues, op::UnpackPixels,
                 op::Elementwise, op::Reduce, op::Scan, op::Sort, op::Softmax, op::Normalize,
                 op::MatMul, op::BlockMatMul, op::Conv, op::ConvTranspose, op::Attention, op::Pool,
                 op::Resample, op::Suppress, op::BindDims, op::If, op::While, op::Sequence,
                 op::ConvPair, op::NormalizedMatMul, op::External, op::Reinterpret>;

/// One primitive with its attributes. Copying is out of line, to keep builds quick and small.
class Op {
 public:
  template <typename T>
  requires requires { T::kName; }
  Op(T primitive) : variant_(std::in_place_type<T>, std::move(primitive)) {}

  Op(const Op&);
  Op(Op&&) noexcept;
  Op& operator=(const Op&);
  Op& operator=(Op&&) noexcept;
  ~Op();

  template <typename T>
  bool Is() const {
    return std::holds_alternative<T>(variant_);
  }

  /// Null for another primitive.
  template <typename T>
  const T* As() const {
    return std::get_if<T>(&variant_);
  }
  template <typename T>
  T* As() {
    return std::get_if<T>(&variant_);
  }

  const OpVariant& Variant() const { return variant_; }
  std::string_view Name() const;

  /// Whether the VM runs it itself.
  bool IsControl() const;

  /// The fused activation of a product; null for other primitives.
  const Expr* Activation() const;
  Expr* Activation();

  void ForEachDim(FunctionRef<void(Dim&)> visit);
  void ForEachDim(FunctionRef<void(const Dim&)> visit) const;

  bool operator==(const Op& other) const;

 private:
  OpVariant variant_;
};

}  // namespace tensorrt
