#include "cpu/matmul/gemm.h"

#include <algorithm>
#include <array>
#include <limits>

#include "cpu/tiles/dot.h"

namespace tensorrt::cpu {
namespace {

// A block of data, a panel, the panel being prefetched and the block's sums share the second-level
// cache: 512 KiB or more, and 1 MiB or more where panels are widest.
constexpr int64_t kBlockRows = 132;
constexpr int64_t kBlockRowsWhenPacking = 264;
int64_t BlockSteps(const PanelKernel& kernel) {
  return kernel.columns == kMaxPanelColumns ? 768 : 512;
}

/// Integer sums wait in the first-level cache to be rescaled.
int64_t BlockColumns(const PanelKernel& kernel) {
  return kernel.is_integer ? kMaxPanelColumns : 256;
}

constexpr int64_t kCachedWeightBytes = 256 << 10;
constexpr int64_t kMaxTableEntries = 16384;

/// Fewer multiplications than this take less time than sharing them out.
constexpr double kParallelWork = 100'000;
constexpr int64_t kTasksPerThread = 6;

/// Fetching a block's weights takes about as long as so many more rows would, and fetching its data
/// as so many more columns. Data comes from the caches of other cores, which is slow.
constexpr int64_t kFetchRows = 10;
constexpr int64_t kFetchColumns = 40;

/// The size of the parts when `total` is cut evenly into the fewest of at most `limit`.
int64_t EvenPart(int64_t total, int64_t limit) {
  return total <= limit ? std::max<int64_t>(total, 1) : CeilDiv(total, CeilDiv(total, limit));
}

}  // namespace

struct Gemm::Job {
  const Arguments& arguments;
  Locate locate;
  Multiply multiply;

  // For integers.
  const PanelLayout* layout = nullptr;
  const std::byte* weights = nullptr;
  bool has_weight_zeros = false;
};

/// A block of rows times a range of panels.
class Gemm::Task {
 public:
  Task(const Gemm& gemm, const Job& job, int worker)
      : gemm_(gemm), shape_(gemm.shape_), kernel_(gemm.kernel_), job_(job), worker_(worker) {}

  void Run(int64_t index) {
    const int64_t part = index % gemm_.column_parts_;
    const int64_t block = index / gemm_.column_parts_;
    const int64_t blocks = CeilDiv(shape_.rows, gemm_.block_rows_);
    const int64_t first = block % blocks * gemm_.block_rows_;
    rows_ = job_.locate(block / blocks, first, std::min(gemm_.block_rows_, shape_.rows - first),
                        Scratch<const std::byte*>(gemm_.table_));
    if (rows_.data.count <= 0) return;
    streams_rows_ = first > 0 && gemm_.KeepsWeightsCached();

    const int64_t begin = gemm_.Panels() * part / gemm_.column_parts_;
    const int64_t end = gemm_.Panels() * (part + 1) / gemm_.column_parts_;
    const int64_t per_group = CeilDiv(shape_.columns, kernel_.columns);
    const auto start_of = [&](int64_t panel) {
      return PanelPosition{rows_.matrix + panel / per_group, panel % per_group * kernel_.columns,
                           rows_.first_step};
    };
    for (int64_t panel = begin; panel < end;) {
      const PanelPosition start = start_of(panel);
      const int64_t columns = std::min(
          {BlockColumns(kernel_), shape_.columns - start.column, (end - panel) * kernel_.columns});
      if (job_.has_weight_zeros && (panel == begin || start.column == 0)) SumRows(start);
      panel += CeilDiv(columns, kernel_.columns);
      RunBlock(start, columns, start_of(panel % gemm_.Panels()));
    }
  }

 private:
  template <typename T>
  T* Scratch(const ScratchArea& area) const {
    return area.In<T>(job_.arguments, worker_);
  }

  DataRows DataFor(const PanelPosition& start) const {
    DataRows data = rows_.data;
    data.depth = shape_.depth;
    data.offset = (start.matrix - rows_.matrix) * shape_.depth * data.word_stride;
    return data;
  }

  void RunBlock(const PanelPosition& start, int64_t columns, const PanelPosition& after) const {
    const Arguments& arguments = job_.arguments;
    const Epilogue& epilogue = gemm_.epilogue_;
    const int64_t channels = gemm_.output_channels_;
    const int64_t channel = (start.matrix - rows_.matrix) * shape_.columns + start.column;
    const OutputBlock block{rows_.output_row * channels + channel, shape_.row_step * channels,
                            rows_.data.count, channel, columns};
    PanelProduct whole{.data = DataFor(start), .columns = columns};
    const bool in_place = !kernel_.is_integer && epilogue.HasRoomForSums();
    whole.out =
        in_place ? arguments.outputs[0].As<float>() + block.offset : Scratch<float>(gemm_.sums_);
    whole.out_stride = in_place ? block.stride : RoundUp(columns, kernel_.lanes);
    if (kernel_.is_integer) {
      MultiplyBlock(whole, start, after);
      FinishIntegers(whole, start, block);
      return;
    }
    whole.bias = Advance(InputOf<float>(arguments, op::kBias), channel);
    whole.addend = Advance(InputOf<float>(arguments, op::kResidual), block.offset);
    whole.addend_stride = block.stride;
    whole.clamp = epilogue.Clamp();
    MultiplyBlock(whole, start, after);
    epilogue.Activate(whole.out, whole.out_stride, block, arguments);
  }

  /// Takes the depth in slices, each of several whole segments or of a part of one.
  void MultiplyBlock(const PanelProduct& whole, const PanelPosition& start,
                     const PanelPosition& after) const {
    const DataRows& data = whole.data;
    const int64_t steps = data.segments * data.depth;
    const int64_t slice_depth = RoundUp(EvenPart(data.depth, gemm_.block_steps_), kMaxLanes);
    const int64_t slice_segments = EvenPart(
        data.segments, std::max<int64_t>(1, gemm_.block_steps_ / std::max<int64_t>(data.depth, 1)));
    PanelProduct slice = whole;
    int64_t step = 0;
    do {
      const int64_t segment = step == 0 ? 0 : step / data.depth;
      const int64_t word = step - segment * data.depth;
      slice.data.table = Advance(data.table, segment * data.count);
      slice.data.offset = data.offset + word * data.word_stride;
      slice.data.segments = std::min(slice_segments, data.segments - segment);
      slice.data.depth = std::min(slice_depth, data.depth - word);
      const int64_t end = step + slice.data.segments * slice.data.depth;
      slice.clamp = end == steps ? whole.clamp : kNoClamp;
      MultiplySlice(
          slice, {start.matrix, start.column, start.step + step},
          end == steps ? after : PanelPosition{start.matrix, start.column, start.step + end});
      slice.bias = nullptr;
      slice.addend = slice.out;
      slice.addend_stride = slice.out_stride;
      step = end;
    } while (step < steps);
  }

  void MultiplySlice(const PanelProduct& slice, PanelPosition position,
                     const PanelPosition& after) const {
    PanelProduct product = slice;
    for (int64_t done = 0; done < slice.columns; done += kernel_.columns) {
      product.columns = std::min(kernel_.columns, slice.columns - done);
      product.bias = Advance(slice.bias, done);
      product.addend = Advance(slice.addend, done);
      product.out = slice.out + done;
      if (streams_rows_) product.upcoming = UpcomingRows(position.column / kernel_.columns);
      const PanelPosition next{position.matrix, position.column + kernel_.columns, position.step};
      job_.multiply(product, position, done + kernel_.columns < slice.columns ? next : after,
                    Scratch<float>(gemm_.buffer_));
      position = next;
    }
  }

  /// What a panel fetches of the next block of rows, in place of weights. The first takes the data,
  /// if that is in one piece, and the others share the residual or else the output.
  std::span<const std::byte> UpcomingRows(int64_t panel) const {
    const DataRows& data = rows_.data;
    const int64_t data_panels = data.stride == shape_.depth * kWordBytes ? 1 : 0;
    if (panel < data_panels) {
      const size_t bytes = data.count * data.stride;
      return {data.first + bytes, bytes};
    }
    const std::byte* residual = InputOf(job_.arguments, op::kResidual);
    const std::byte* rows =
        residual != nullptr ? residual : job_.arguments.outputs[0].As<std::byte>();
    const int64_t row_bytes =
        shape_.columns * (residual != nullptr ? kWordBytes : gemm_.epilogue_.ResultBytes());
    const size_t share = data.count * row_bytes / (gemm_.Panels() - data_panels);
    return {rows + (rows_.output_row + data.count) * row_bytes + (panel - data_panels) * share,
            share};
  }

  /// The sums of the rows, less their zero points, come from a product with a column of ones.
  void SumRows(const PanelPosition& start) const {
    std::array<std::byte, kMaxLanes * kWordBytes> ones;
    ones.fill(std::byte{1});
    const DataRows data = DataFor(start);
    kernel_.multiply({.data = data,
                      .columns = 1,
                      .weights = ones.data(),
                      .out = Scratch<float>(gemm_.row_sums_),
                      .out_stride = 1});
    const auto zeros = static_cast<uint32_t>(data.segments * data.depth * kernel_.values_per_word *
                                             gemm_.words_.ZeroPoint(job_.arguments));
    for (uint32_t& sum : std::span(Scratch<uint32_t>(gemm_.row_sums_), data.count)) sum -= zeros;
  }

  /// sum (a - p)(w - q) = sum a w - p sum w - q sum (a - p)
  void FinishIntegers(const PanelProduct& sums, const PanelPosition& start,
                      const OutputBlock& block) const {
    const std::byte* column_sums = job_.weights + job_.layout->ColumnSumsOffset(start.matrix);
    Rescaling corrections{
        .data_zero = gemm_.words_.ZeroPoint(job_.arguments),
        .column_sums = reinterpret_cast<const int32_t*>(column_sums) + start.column};
    int32_t zeros[kMaxPanelColumns];
    if (job_.has_weight_zeros) {
      const auto* stored_zeros = InputOf<uint8_t>(job_.arguments, op::kWeightZero);
      for (int64_t c = 0; c < block.columns; ++c) {
        const int64_t at = gemm_.weight_zero_count_ > 1 ? block.channel + c : 0;
        const uint8_t stored = stored_zeros != nullptr ? stored_zeros[at] : 0;
        zeros[c] = gemm_.unsigned_weights_ ? stored - 128 : static_cast<int8_t>(stored);
      }
      corrections.column_zeros = zeros;
      corrections.row_sums = Scratch<int32_t>(gemm_.row_sums_);
    }
    gemm_.epilogue_.Finish(sums.out, sums.out_stride, corrections, gemm_.scale_count_, block,
                           job_.arguments);
  }

  const Gemm& gemm_;
  const GemmShape& shape_;
  const PanelKernel& kernel_;
  const Job& job_;
  int worker_;
  RowBlock rows_;
  bool streams_rows_ = false;
};

[[gnu::cold]] Gemm::Gemm(const GemmShape& shape, const ProductPlan& plan, const Call& call,
                         ThreadPool& pool, ScratchPlan& scratch)
    : shape_(shape),
      target_(plan.target),
      epilogue_(plan.epilogue),
      kernel_(PanelKernelFor(call, plan.target)),
      pool_(pool),
      words_(call.inputs[op::kData].type.dtype, kernel_, plan.target),
      unsigned_weights_(call.inputs[op::kWeights].type.dtype == DType::kUInt8),
      weight_zero_count_(CountOf(call, op::kWeightZero)),
      scale_count_(CountOf(call, op::kScale)),
      output_channels_(RoundUp(shape.groups * shape.columns, call.outputs[0].format.block)) {
  Partition(pool.Threads());
  block_steps_ = shape.max_steps != 0 ? shape.max_steps : BlockSteps(kernel_);
  // A single tile reads each weight once, so it has nothing to keep in the cache.
  if (block_rows_ <= kernel_.tile_rows && !shape.makes_panels) {
    block_steps_ = std::numeric_limits<int32_t>::max();
  }

  const int64_t workers = is_parallel_ ? std::min<int64_t>(pool.Threads(), Tasks()) : 1;
  table_ = scratch.Add(CheckedMul(shape.segments, block_rows_ * sizeof(void*)), workers);
  if (kernel_.is_integer || !epilogue_.HasRoomForSums()) {
    const int64_t width = std::min(BlockColumns(kernel_), RoundUp(shape.columns, kernel_.lanes));
    sums_ = scratch.Add(block_rows_ * width * kWordBytes, workers);
    row_sums_ = scratch.Add(block_rows_ * kWordBytes, workers);
  }
  if (shape.makes_panels) {
    const int64_t steps = std::min(BlockSteps(kernel_), RoundUp(shape.depth, kMaxLanes));
    buffer_ = scratch.Add((1 + shape.spare_panels) * steps * kernel_.columns * kWordBytes, workers);
  }
}

/// Tries each way to share out the columns, with as many blocks of rows as then fill the threads.
void Gemm::Partition(int threads) {
  const int64_t segments = std::max<int64_t>(shape_.segments, 1);
  double work = 1;
  for (const int64_t factor : {shape_.batches, shape_.rows + kFetchRows, Panels(), kernel_.columns,
                               segments, shape_.depth + 1}) {
    work *= static_cast<double>(factor);
  }
  is_parallel_ = threads > 1 && work >= kParallelWork;
  if (!is_parallel_) threads = 1;

  const int64_t most_rows = std::clamp(kMaxTableEntries / segments, kernel_.tile_rows,
                                       shape_.makes_panels ? kBlockRowsWhenPacking : kBlockRows);
  const int64_t fewest_blocks = CeilDiv(shape_.rows, most_rows);
  int64_t best = std::numeric_limits<int64_t>::max();
  for (int64_t parts = 1; parts <= std::min<int64_t>(threads, Panels()); ++parts) {
    const int64_t per_block = shape_.batches * parts;
    const int64_t blocks = RoundUp(per_block * fewest_blocks, threads) / per_block;
    int64_t rows = CeilDiv(shape_.rows, blocks);
    if (blocks > threads) rows = RoundUp(rows, kernel_.tile_rows);
    const int64_t columns = CeilDiv(Panels(), parts) * std::min(kernel_.columns, shape_.columns);
    const int64_t waves = CeilDiv(per_block * CeilDiv(shape_.rows, rows), threads);
    const int64_t cost = waves * (rows + kFetchRows) * (columns + kFetchColumns);
    if (cost < best) {
      best = cost;
      block_rows_ = rows;
      column_parts_ = parts;
    }
  }

  // A fast core can only help a slow one if there are tasks to spare. Narrower ones cost little.
  while (is_parallel_ && Tasks() < kTasksPerThread * threads && 2 * column_parts_ <= Panels() &&
         work / static_cast<double>(Tasks()) >= 10 * kParallelWork) {
    column_parts_ *= 2;
  }
}

bool Gemm::KeepsWeightsCached() const {
  const int64_t steps = std::max<int64_t>(shape_.segments, 1) * shape_.depth;
  return !shape_.makes_panels && shape_.groups == 1 && shape_.row_step == 1 && column_parts_ == 1 &&
         steps * shape_.columns * kernel_.weight_bytes <= kCachedWeightBytes;
}

void Gemm::Dispatch(const Job& job) const {
  const auto run = [&](int64_t index, int worker) { Task(*this, job, worker).Run(index); };
  if (is_parallel_) return pool_.ParallelFor(Tasks(), run);
  for (int64_t index = 0; index < Tasks(); ++index) run(index, 0);
}

void Gemm::Run(const Arguments& arguments, Locate locate, Multiply multiply) const {
  Dispatch({arguments, locate, multiply});
}

void Gemm::Run(const Arguments& arguments, Locate locate, const PanelInput& weights) const {
  const PanelLayout& layout = weights.Layout();
  const std::byte* packed = weights.Get(arguments, pool_);
  const auto multiply = [&](PanelProduct& product, const PanelPosition& position,
                            const PanelPosition& next, float*) {
    product.weights = packed + layout.Offset(position.matrix, position.column, position.step);
    if (layout.IsByColumn()) {
      product.weight_stride = layout.Offset(0, 1, 0);
      return MultiplyByDots(product, target_);
    }
    product.weight_stride = layout.StepBytes(position.column);
    if (product.upcoming.empty()) {
      const size_t bytes =
          product.data.segments * product.data.depth * layout.StepBytes(next.column);
      product.upcoming = {packed + layout.Offset(next.matrix, next.column, next.step), bytes};
    }
    kernel_.multiply(product);
  };
  Job job{arguments, locate, multiply, &layout, packed};
  if (kernel_.is_integer) {
    const auto* zeros = InputOf<uint8_t>(arguments, op::kWeightZero);
    const uint8_t neutral = unsigned_weights_ ? 128 : 0;
    job.has_weight_zeros = zeros == nullptr ? unsigned_weights_
                                            : std::count(zeros, zeros + weight_zero_count_,
                                                         neutral) != weight_zero_count_;
  }
  Dispatch(job);
}

void MultiplyUnpacked(PanelProduct product, const float* weights, int64_t depth_stride,
                      int64_t column_stride, float* buffer, Target target) {
  const PanelKernel& kernel = FloatPanelKernel(target);
  const DataRows& data = product.data;
  product.weights = reinterpret_cast<const std::byte*>(weights);
  if (depth_stride == 1 && data.word_stride == kWordBytes &&
      (data.count <= 2 || product.columns <= 2)) {
    product.weight_stride = column_stride * kWordBytes;
    return MultiplyByDots(product, target);
  }
  if (column_stride == 1 && product.columns % kernel.lanes == 0 &&
      data.count <= 2 * kernel.tile_rows) {
    product.weight_stride = depth_stride * kWordBytes;
    return kernel.multiply(product);
  }
  const int64_t width = RoundUp(product.columns, kernel.lanes);
  RowKernelsFor(target).pack({weights, data.depth, product.columns, depth_stride, column_stride},
                             buffer, width);
  product.weights = reinterpret_cast<const std::byte*>(buffer);
  product.weight_stride = width * kWordBytes;
  kernel.multiply(product);
}

}  // namespace tensorrt::cpu
