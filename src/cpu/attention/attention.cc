#include <algorithm>
#include <array>
#include <cmath>

#include "cpu/matmul/algorithms.h"
#include "cpu/matmul/gemm.h"

// Attention in tiles: a block of queries meets the keys a block at a time, and the softmax is kept
// up to date as it goes, so the full matrix of scores never exists.

namespace tensorrt::cpu {
namespace {

constexpr int64_t kBlockQueries = 132;
constexpr int64_t kBlockKeys = 256;

/// Where the rows of an operand lie, in elements.
struct Rows {
  int64_t offset = 0;
  int64_t batch_stride = 0;
  int64_t head_stride = 0;
  int64_t row_stride = 0;

  int64_t At(int64_t batch, int64_t head, int64_t row) const {
    return offset + batch * batch_stride + head * head_stride + row * row_stride;
  }

  /// Lets each run of `count` heads of a single row pass for one head of `count` rows.
  void TurnHeadsIntoRows(int64_t count) {
    row_stride = head_stride;
    head_stride *= count;
  }
};

Rows RowsOf(const op::HeadView& view) {
  return {view.offset.Value(), view.batch_stride.Value(), view.head_stride.Value(),
          view.row_stride.Value()};
}

class AttentionLaunch final : public ProductLaunch {
 public:
  AttentionLaunch(const ProductPlan& plan, const Call& call, ThreadPool& pool)
      : ProductLaunch(plan, pool),
        kernel_(FloatPanelKernel(plan.target)),
        row_kernels_(RowKernelsFor(plan.target)) {
    const auto& attention = *call.op.As<op::Attention>();
    batch_ = attention.batch.Value();
    heads_ = attention.heads.Value();
    heads_per_key_ = heads_ / attention.key_heads.Value();
    queries_ = attention.queries.Value();
    keys_ = attention.keys.Value();
    depth_ = attention.depth.Value();
    value_depth_ = attention.value_depth.Value();
    scale_ = attention.scale;
    zero_masked_rows_ = attention.zero_masked_rows;
    zero_nan_rows_ = attention.zero_nan_rows;
    replacing_mask_ = attention.ReplacingMask();
    q_ = RowsOf(attention.q);
    k_ = RowsOf(attention.k);
    v_ = RowsOf(attention.v);
    out_ = {0, queries_ * heads_ * value_depth_, value_depth_, heads_ * value_depth_};
    if (call.Has(kMask)) DescribeMask(call.inputs[kMask].Shape());

    // When decoding, the heads that share their keys read them together.
    if (queries_ == 1) {
      for (Rows* rows : {&q_, &mask_, &out_}) rows->TurnHeadsIntoRows(heads_per_key_);
      queries_ = heads_per_key_;
      heads_ /= heads_per_key_;
      heads_per_key_ = 1;
    }

    const int64_t blocks =
        std::max(CeilDiv(queries_, kBlockQueries), CeilDiv(pool.Threads(), batch_ * heads_));
    block_queries_ = CeilDiv(queries_, blocks);
    block_keys_ = std::min(kBlockKeys, RoundUp(keys_, kernel_.lanes));
    const int64_t workers = std::min<int64_t>(pool.Threads(), Tasks());
    scores_ = scratch_.Add(block_queries_ * ScoreStride() * kWordBytes, workers);
    panel_ = scratch_.Add(CheckedMul(std::max(depth_, block_keys_), kernel_.columns * kWordBytes),
                          workers);
  }

  std::string Name() const override { return NameWithTarget("attention.f32"); }

  void Run(const Arguments& arguments) override {
    const int64_t blocks = CeilDiv(queries_, block_queries_);
    const auto run = [&](int64_t begin, int64_t end, int worker) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t head = task / blocks;
        const int64_t query = task % blocks * block_queries_;
        RunTile({arguments, worker, head / heads_, head % heads_, query,
                 std::min(block_queries_, queries_ - query)});
      }
    };
    pool_.ParallelRanges(Tasks(), (block_queries_ / 8 + 1) * (keys_ + 1) * (depth_ + value_depth_),
                         run);
  }

 private:
  enum Input : size_t { kQueries, kKeys, kValues, kMask };

  struct Tile {
    const Arguments& arguments;
    int worker;
    int64_t batch;
    int64_t head;
    int64_t query;
    int64_t rows;
  };

  int64_t Tasks() const { return batch_ * heads_ * CeilDiv(queries_, block_queries_); }

  /// The padding keeps the rows out of each other's cache sets.
  int64_t ScoreStride() const { return block_keys_ + kMaxLanes; }

  void DescribeMask(const Extents& shape) {
    const Extents strides = RowMajorStrides(shape);
    const auto stride = [&](int axis) { return shape[axis] == 1 ? 0 : strides[axis]; };
    mask_ = {0, stride(0), stride(1), stride(2)};
    mask_repeats_ = shape[3] == 1;
  }

  void RunTile(const Tile& tile) const {
    float* out = tile.arguments.outputs[0].As<float>() + out_.At(tile.batch, tile.head, tile.query);
    const float* mask =
        Advance(InputOf<float>(tile.arguments, kMask), mask_.At(tile.batch, tile.head, tile.query));
    std::array<float, RoundUp(kBlockQueries, kMaxLanes)> maxima, sums{}, factors{};
    maxima.fill(kNoClamp.low);
    ScoreBlock block{.rows = tile.rows,
                     .scores = scores_.In<float>(tile.arguments, tile.worker),
                     .stride = ScoreStride(),
                     .scale = scale_,
                     .mask_stride = mask_.row_stride,
                     .mask_repeats = mask_repeats_,
                     .replacing_mask = replacing_mask_,
                     .maxima = maxima.data(),
                     .sums = sums.data(),
                     .factors = factors.data()};
    const auto scale_output = [&] {
      row_kernels_.scale_rows(out, out_.row_stride, tile.rows, value_depth_, factors.data());
    };
    for (int64_t key = 0; key < keys_; key += block_keys_) {
      block.columns = std::min(block_keys_, keys_ - key);
      block.mask = Advance(mask, mask_repeats_ ? 0 : key);
      Score(tile, key, block.columns, block.scores);
      row_kernels_.exponentiate(block);
      if (key > 0) scale_output();
      AddValues(tile, key, block.columns, block.scores, out);
    }
    for (int64_t r = 0; r < tile.rows; ++r) {
      const bool is_zero =
          sums[r] == 0 ? zero_masked_rows_ || keys_ == 0 : zero_nan_rows_ && std::isnan(sums[r]);
      if (is_zero) std::fill_n(out + r * out_.row_stride, value_depth_, 0.0f);
      factors[r] = is_zero ? 1 : 1 / sums[r];
    }
    scale_output();
  }

  void Score(const Tile& tile, int64_t key, int64_t count, float* scores) const {
    const float* queries =
        Advance(InputOf<float>(tile.arguments, kQueries), q_.At(tile.batch, tile.head, tile.query));
    PanelProduct product{.data = {.count = tile.rows,
                                  .first = reinterpret_cast<const std::byte*>(queries),
                                  .stride = q_.row_stride * kWordBytes,
                                  .depth = depth_},
                         .out_stride = ScoreStride()};
    for (int64_t c = 0; c < count; c += kernel_.columns) {
      product.columns = std::min(kernel_.columns, count - c);
      product.out = scores + c;
      const int64_t first = k_.At(tile.batch, tile.head / heads_per_key_, key + c);
      MultiplyUnpacked(product, Advance(InputOf<float>(tile.arguments, kKeys), first), 1,
                       k_.row_stride, panel_.In<float>(tile.arguments, tile.worker), plan_.target);
    }
  }

  void AddValues(const Tile& tile, int64_t key, int64_t count, const float* weights,
                 float* out) const {
    const float* values = InputOf<float>(tile.arguments, kValues) +
                          v_.At(tile.batch, tile.head / heads_per_key_, key);
    PanelProduct product{.data = {.count = tile.rows,
                                  .first = reinterpret_cast<const std::byte*>(weights),
                                  .stride = ScoreStride() * kWordBytes,
                                  .depth = count},
                         .addend_stride = out_.row_stride,
                         .out_stride = out_.row_stride};
    for (int64_t c = 0; c < value_depth_; c += kernel_.columns) {
      product.columns = std::min(kernel_.columns, value_depth_ - c);
      product.out = out + c;
      product.addend = key > 0 ? product.out : nullptr;
      MultiplyUnpacked(product, values + c, v_.row_stride, 1,
                       panel_.In<float>(tile.arguments, tile.worker), plan_.target);
    }
  }

  const PanelKernel& kernel_;
  const RowKernels& row_kernels_;
  int64_t batch_, heads_, heads_per_key_, queries_, keys_, depth_, value_depth_;
  float scale_;
  float replacing_mask_;
  bool zero_masked_rows_;
  bool zero_nan_rows_;
  Rows q_, k_, v_, mask_, out_;
  bool mask_repeats_ = false;
  int64_t block_queries_;
  int64_t block_keys_;
  ScratchArea scores_;
  ScratchArea panel_;
};

}  // namespace

std::unique_ptr<Launch> LaunchAttention(const ProductPlan& plan, const Call& call,
                                        ThreadPool& pool) {
  return std::make_unique<AttentionLaunch>(plan, call, pool);
}

}  // namespace tensorrt::cpu
