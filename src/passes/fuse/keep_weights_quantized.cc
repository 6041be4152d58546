#include <algorithm>
#include <utility>

#include "base/arithmetic.h"
#include "device/host_array.h"
#include "passes/fuse/dequantize.h"
#include "passes/rules.h"

namespace tensorrt::rule {
namespace {

// A constant 8-bit matrix, as [N, K] in blocks along K.
struct BlockedMatrix {
  int64_t columns = 0;  // N
  int64_t depth = 0;    // K
  bool is_transposed = false;
  int64_t block_size = 0;
  int64_t Blocks() const { return CeilDiv(depth, block_size); }
};

// Where the model sets no block, any that fits serves.
int64_t BlockSizeFor(int64_t depth) {
  for (int64_t size : {128, 64, 32}) {
    if (depth % size == 0) return size;
  }
  return 16;
}

// A scale or zero point as float32 [N, blocks]. `stored` is the shape that it broadcasts to, with
// the blocks and the positions in a block on an axis each if the model has blocks.
ValueId PerBlock(Rewriter& rewriter, ValueId operand, const Dims& stored,
                 const BlockedMatrix& matrix) {
  const size_t inner = matrix.is_transposed ? stored.size() - 1 : stored.size() - 2;
  Dims own = PadToRank(rewriter.Shape(operand), stored.size());
  if (own[inner] != 1) return kNoValue;
  own.erase(own.begin() + static_cast<ptrdiff_t>(inner));
  if (own.size() == 1) own.insert(matrix.is_transposed ? own.end() : own.begin(), 1);
  operand = rewriter.Reshape(operand, own);
  if (!matrix.is_transposed) operand = rewriter.Transpose(operand, {1, 0});

  // Written out here, since folding declines to repeat a constant to this size.
  if (!rewriter.IsConstant(operand)) return kNoValue;
  const NDArray source = rewriter.GetGraph()[operand].constant;
  const NDArray full = HostArray({matrix.columns, matrix.Blocks()}, DType::kFloat32);
  const Extents& shape = source.Shape();
  const float* from = Elements<float>(source).data();
  float* to = Elements<float>(full).data();
  for (int64_t n = 0; n < matrix.columns; ++n) {
    for (int64_t b = 0; b < matrix.Blocks(); ++b)
      *to++ = from[n % shape[0] * shape[1] + b % shape[1]];
  }
  return rewriter.Constant(full);
}

struct Packed {
  NDArray weights;
  int bits;
  int offset;  // Added to every weight, to make it unsigned.
};

// 4-bit weights arrive widened, and are narrowed again here.
Packed Pack(const NDArray& data, const BlockedMatrix& matrix) {
  const bool is_signed = ToDType(data.DType()) == DType::kInt8;
  const std::span<const uint8_t> bytes = Elements<const uint8_t>(data);
  const auto fits_nibble = [&](uint8_t byte) {
    return static_cast<uint8_t>(byte + (is_signed ? 8 : 0)) < 16;
  };
  const int bits = std::all_of(bytes.begin(), bytes.end(), fits_nibble) ? 4 : 8;
  const int offset = is_signed ? 1 << (bits - 1) : 0;
  const int64_t row_bytes = matrix.Blocks() * matrix.block_size * bits / 8;
  const NDArray packed =
      HostArray({matrix.columns, matrix.Blocks(), matrix.block_size * bits / 8}, DType::kUInt8);
  const std::span<uint8_t> out = Elements<uint8_t>(packed);
  std::fill(out.begin(), out.end(), 0);
  for (int64_t n = 0; n < matrix.columns; ++n) {
    for (int64_t k = 0; k < matrix.depth; ++k) {
      const uint8_t byte =
          bytes[matrix.is_transposed ? n * matrix.depth + k : k * matrix.columns + n];
      out[n * row_bytes + k * bits / 8] |= static_cast<uint8_t>(byte + offset) << (k * bits % 8);
    }
  }
  return {packed, bits, offset};
}

}  // namespace

ValueId KeepWeightsQuantized(Rewriter& rewriter, const Node& node) {
  const auto* matmul = node.op.As<op::MatMul>();
  if (matmul == nullptr || matmul->transpose_data) return kNoValue;
  ValueId id = node.inputs[op::kWeights];
  const Dims shape = rewriter.Shape(id);
  if (shape.size() != 2 || !IsStatic(shape) || Product(shape) == 0) return kNoValue;
  const Node* reshape = rewriter.Producer(id);
  if (OpAs<op::Reshape>(reshape)) id = reshape->inputs[0];
  const std::optional<Dequantize> weights = MatchDequantize(rewriter, id);
  if (!weights || !rewriter.IsConstant(weights->data)) return kNoValue;

  const bool is_transposed = matmul->transpose_weights;
  BlockedMatrix matrix{.columns = shape[is_transposed ? 0 : 1].Value(),
                       .depth = shape[is_transposed ? 1 : 0].Value(),
                       .is_transposed = is_transposed};
  const Dims stored = rewriter.Shape(weights->data);
  if (stored == shape) {
    matrix.block_size = BlockSizeFor(matrix.depth);
  } else if (stored.size() == 3 && stored[is_transposed ? 0 : 2] == matrix.columns) {
    matrix.block_size = stored[is_transposed ? 2 : 1].Value();
  }
  if (matrix.block_size == 0 || matrix.block_size % 16 != 0) return kNoValue;
  const ValueId scale = PerBlock(rewriter, weights->scale.ToValue(rewriter), stored, matrix);
  const ValueId zero = PerBlock(rewriter, weights->zero.ToValue(rewriter), stored, matrix);
  if (scale == kNoValue || zero == kNoValue) return kNoValue;

  const Packed packed = Pack(rewriter.GetGraph()[weights->data].constant, matrix);
  std::vector<ValueId> inputs = node.inputs;
  inputs.resize(op::kProductInputCount, kNoValue);
  inputs[op::kWeights] = rewriter.Constant(packed.weights);
  inputs[op::kScale] = scale;
  if (!weights->zero.Is((1 << (packed.bits - 1)) - packed.offset)) {
    inputs[op::kWeightZero] = rewriter.Apply(ScalarOp::kAdd, {zero, rewriter.Real(packed.offset)});
  }
  return rewriter.Add(op::BlockMatMul{packed.bits, matrix.block_size, matmul->activation},
                      std::move(inputs));
}

}  // namespace tensorrt::rule
