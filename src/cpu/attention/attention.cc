#include <algorithm>
#include <array>
#include <cmath>

#include "cpu/attention/heads.h"
#include "cpu/matmul/algorithms.h"
#include "cpu/matmul/gemm.h"

// Attention in tiles: a block of queries meets the keys a block at a time, and the softmax is kept
// up to date as it goes, so the full matrix of scores never exists.

namespace tensorrt::cpu {
namespace {

constexpr int64_t kBlockQueries = 132;
constexpr int64_t kBlockKeys = 256;
constexpr int64_t kMaxQueriesInPlace = 8;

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
  [[gnu::cold]] AttentionLaunch(const ProductPlan& plan, const Call& call, ThreadPool& pool)
      : ProductLaunch(plan, pool),
        kernel_(FloatPanelKernel(plan.target)),
        row_kernels_(RowKernelsFor(plan.target)),
        head_kernels_(HeadKernelsFor(plan.target)),
        attention_(*call.op.As<op::Attention>()) {
    const op::Attention& attention = attention_;
    batch_ = attention.batch.Value();
    heads_ = attention.heads.Value();
    heads_per_key_ = heads_ / attention.key_heads.Value();
    queries_ = attention.queries.Value();
    keys_ = op::MostKeysOf(call);
    depth_ = attention.depth.Value();
    value_depth_ = attention.value_depth.Value();
    has_halves_ = call.inputs[kKeys].type.dtype == DType::kFloat16;
    ends_vary_ = CountOf(call, kEnds) > 1;
    sees_all_ahead_ = call.Has(kEnds) || attention.first_position.Value() + 1 >= keys_;
    q_ = RowsOf(attention.q);
    k_ = RowsOf(attention.k);
    v_ = RowsOf(attention.v);
    out_ = {0, queries_ * heads_ * value_depth_, value_depth_, heads_ * value_depth_};
    const Extents mask_strides = op::MaskStridesOf(call);
    mask_ = {0, mask_strides[0], mask_strides[1], mask_strides[2]};
    mask_repeats_ = mask_strides[3] == 0;

    // When decoding, the heads that share their keys read them together.
    if (RowsAreHeads()) {
      for (Rows* rows : {&q_, &mask_, &out_}) rows->TurnHeadsIntoRows(heads_per_key_);
      queries_ = heads_per_key_;
      heads_ /= heads_per_key_;
      heads_per_key_ = 1;
    }

    reads_in_place_ = queries_ <= kMaxQueriesInPlace && head_kernels_.score != nullptr &&
                      depth_ > 0 && (depth_ | value_depth_) % kMaxLanes == 0;

    const int64_t blocks =
        std::max(CeilDiv(queries_, kBlockQueries), CeilDiv(pool.Threads(), batch_ * heads_));
    block_queries_ = CeilDiv(queries_, blocks);
    block_keys_ = std::min(kBlockKeys, RoundUp(keys_, kernel_.lanes));
    const int64_t workers = std::min<int64_t>(pool.Threads(), Tasks());
    scores_ = scratch_.Add(block_queries_ * ScoreStride() * kWordBytes, workers);
    panel_ = scratch_.Add(CheckedMul(std::max(depth_, block_keys_), kernel_.columns * kWordBytes),
                          workers);
    if (has_halves_) {
      widened_ = scratch_.Add(CheckedMul(std::max(depth_, value_depth_), block_keys_ * kWordBytes),
                              workers);
    }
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
    const int64_t keys = std::clamp<int64_t>(EndOf(arguments, 0), 0, keys_);
    pool_.ParallelRanges(Tasks(), (block_queries_ / 8 + 1) * (keys + 1) * (depth_ + value_depth_),
                         run);
  }

 private:
  using enum op::AttentionInput;

  struct Tile {
    const Arguments& arguments;
    int worker;
    int64_t batch;
    int64_t head;
    int64_t query;
    int64_t rows;
  };

  /// The keys that a tile visits, and where its first query stands among them.
  struct Span {
    int64_t begin;
    int64_t end;
    int64_t position;
  };

  /// A block of keys or values, as floats.
  struct Block {
    const float* first;
    int64_t stride;
  };

  int64_t Tasks() const { return batch_ * heads_ * CeilDiv(queries_, block_queries_); }

  /// The padding keeps the rows out of each other's cache sets.
  int64_t ScoreStride() const { return block_keys_ + kMaxLanes; }

  /// Such rows share a position, so the span alone must settle what they see.
  bool RowsAreHeads() const {
    return attention_.queries == 1 && (std::isinf(attention_.hidden_score) || sees_all_ahead_);
  }

  int64_t EndOf(const Arguments& arguments, int64_t batch) const {
    const int64_t* ends = InputOf<int64_t>(arguments, kEnds);
    return ends == nullptr ? keys_
                           : std::clamp<int64_t>(ends[ends_vary_ ? batch : 0], 0, INT32_MAX);
  }

  Span SpanOf(const Tile& tile, const float* mask) const {
    const int64_t end = EndOf(tile.arguments, tile.batch);
    Span span{0, std::min(end, keys_), attention_.first_position.Value()};
    if (InputOf(tile.arguments, kEnds) != nullptr) span.position = end - attention_.queries.Value();
    if (!RowsAreHeads()) span.position += tile.query;
    // Once a row has seen the first key, those outside its band weigh nothing.
    const bool may_skip = std::isinf(attention_.hidden_score) || span.end == 0 ||
                          (span.position >= 0 && (mask == nullptr || *mask > attention_.kHidden));
    if (!may_skip) return span;
    const int64_t rows = RowsAreHeads() ? 1 : tile.rows;
    return {std::max<int64_t>(0, span.position - attention_.behind),
            std::min(span.end, span.position + rows + attention_.ahead), span.position};
  }

  Block BlockOf(const Tile& tile, size_t input, int64_t key, int64_t count) const {
    const Rows& rows = input == kKeys ? k_ : v_;
    const int64_t first = rows.At(tile.batch, tile.head / heads_per_key_, key);
    if (!has_halves_)
      return {Advance(InputOf<float>(tile.arguments, input), first), rows.row_stride};
    const int64_t depth = input == kKeys ? depth_ : value_depth_;
    const int64_t run = rows.row_stride == depth ? count : 1;
    float* floats = widened_.In<float>(tile.arguments, tile.worker);
    for (int64_t r = 0; r < count && depth > 0; r += run) {
      head_kernels_.widen(InputOf<uint16_t>(tile.arguments, input) + first + r * rows.row_stride,
                          DType::kFloat16, run * depth, floats + r * depth);
    }
    return {floats, depth};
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
                     .scale = attention_.scale,
                     .mask_stride = mask_.row_stride,
                     .mask_repeats = mask_repeats_,
                     .replacing_mask = attention_.ReplacingMask(),
                     .hidden_score = attention_.hidden_score,
                     .maxima = maxima.data(),
                     .sums = sums.data(),
                     .factors = factors.data()};
    const auto scale_output = [&] {
      row_kernels_.scale_rows(out, out_.row_stride, tile.rows, value_depth_, factors.data());
    };
    const Span span = SpanOf(tile, mask);
    for (int64_t key = span.begin; key < span.end; key += block_keys_) {
      block.columns = std::min(block_keys_, span.end - key);
      block.mask = Advance(mask, mask_repeats_ ? 0 : key);
      if (!RowsAreHeads()) block.first_seen = span.position - attention_.behind - key;
      block.last_seen = span.position + attention_.ahead - key;
      Score(tile, key, block);
      row_kernels_.exponentiate(block);
      if (key > span.begin) scale_output();
      AddValues(tile, key, block, key > span.begin, out);
    }
    for (int64_t r = 0; r < tile.rows; ++r) {
      const bool is_zero = sums[r] == 0 ? attention_.zero_masked_rows || span.begin >= span.end
                                        : attention_.zero_nan_rows && std::isnan(sums[r]);
      if (is_zero) std::fill_n(out + r * out_.row_stride, value_depth_, 0.0f);
      factors[r] = is_zero ? 1 : 1 / sums[r];
    }
    scale_output();
  }

  CachedRows CachedOf(const Tile& tile, size_t input, int64_t key, const ScoreBlock& block) const {
    const Rows& rows = input == kKeys ? k_ : v_;
    const int64_t first = rows.At(tile.batch, tile.head / heads_per_key_, key);
    return {InputOf(tile.arguments, input) + first * (has_halves_ ? 2 : 4),
            has_halves_,
            block.columns,
            rows.row_stride,
            input == kKeys ? depth_ : value_depth_,
            tile.rows,
            block.scores,
            block.stride};
  }

  void Score(const Tile& tile, int64_t key, const ScoreBlock& scores) const {
    const float* queries =
        Advance(InputOf<float>(tile.arguments, kQueries), q_.At(tile.batch, tile.head, tile.query));
    if (reads_in_place_)
      return head_kernels_.score(CachedOf(tile, kKeys, key, scores), queries, q_.row_stride);
    const Block keys = BlockOf(tile, kKeys, key, scores.columns);
    PanelProduct product{.data = {.count = tile.rows,
                                  .first = reinterpret_cast<const std::byte*>(queries),
                                  .stride = q_.row_stride * kWordBytes,
                                  .depth = depth_},
                         .out_stride = ScoreStride()};
    for (int64_t c = 0; c < scores.columns; c += kernel_.columns) {
      product.columns = std::min(kernel_.columns, scores.columns - c);
      product.out = scores.scores + c;
      MultiplyUnpacked(product, Advance(keys.first, c * keys.stride), 1, keys.stride,
                       panel_.In<float>(tile.arguments, tile.worker), plan_.target);
    }
  }

  void AddValues(const Tile& tile, int64_t key, const ScoreBlock& weights, bool adds,
                 float* out) const {
    if (reads_in_place_)
      return head_kernels_.weigh(CachedOf(tile, kValues, key, weights), adds, out, out_.row_stride);
    const Block values = BlockOf(tile, kValues, key, weights.columns);
    PanelProduct product{.data = {.count = tile.rows,
                                  .first = reinterpret_cast<const std::byte*>(weights.scores),
                                  .stride = ScoreStride() * kWordBytes,
                                  .depth = weights.columns},
                         .addend_stride = out_.row_stride,
                         .out_stride = out_.row_stride};
    for (int64_t c = 0; c < value_depth_; c += kernel_.columns) {
      product.columns = std::min(kernel_.columns, value_depth_ - c);
      product.out = out + c;
      product.addend = adds ? product.out : nullptr;
      MultiplyUnpacked(product, values.first + c, values.stride, 1,
                       panel_.In<float>(tile.arguments, tile.worker), plan_.target);
    }
  }

  const PanelKernel& kernel_;
  const RowKernels& row_kernels_;
  const HeadKernels& head_kernels_;
  op::Attention attention_;
  bool reads_in_place_;
  int64_t batch_, heads_, heads_per_key_, queries_, keys_, depth_, value_depth_;
  bool has_halves_;
  bool ends_vary_;
  bool sees_all_ahead_;
  Rows q_, k_, v_, mask_, out_;
  bool mask_repeats_ = false;
  int64_t block_queries_;
  int64_t block_keys_;
  ScratchArea scores_;
  ScratchArea panel_;
  ScratchArea widened_;
};

}  // namespace

std::unique_ptr<Launch> LaunchAttention(const ProductPlan& plan, const Call& call,
                                        ThreadPool& pool) {
  return std::make_unique<AttentionLaunch>(plan, call, pool);
}

}  // namespace tensorrt::cpu
