#include <algorithm>

#include "cpu/matmul/algorithms.h"
#include "cpu/matmul/packed_weights.h"
#include "cpu/recurrent/cells.h"

// Each step is one product of the hidden states with packed weights, and one pass over the gates.
// While the weights fit a core's cache, threads take whole sequences and never meet. Beyond that
// they share each step, so that each keeps reading its own part of the weights.

namespace tensorrt::cpu {
namespace {

using enum op::RecurrentInput;

constexpr int64_t kCachedWeightBytes = 512 << 10;

PanelLayout LayoutOf(const Call& call, Target target) {
  const Extents shape = call.inputs[kRecurrence].Shape();
  return {{.dtype = DType::kFloat32,
           .matrices = {shape[0], shape[1] * shape[2]},
           .taps = {},
           .depth = {shape[2], 1},
           .columns = {shape[1], shape[2]},
           .allows_dots = false},
          FloatPanelKernel(target),
          target};
}

class RecurrentLaunch final : public ProductLaunch {
 public:
  [[gnu::cold]] RecurrentLaunch(const ProductPlan& plan, const Call& call, ThreadPool& pool)
      : ProductLaunch(plan, pool),
        layer_(*call.op.As<op::Recurrent>()),
        cells_(CellKernelsFor(plan.target)),
        weights_(LayoutOf(call, plan.target), kRecurrence, plan.packed, scratch_) {
    const Extents shape = call.outputs[0].Shape();
    steps_ = shape[0];
    batch_ = shape[1];
    directions_ = shape[2];
    width_ = shape[3];
    columns_ = layer_.Gates() * width_;
    stride_ =
        RoundUp(columns_, kMaxLanes) + kMaxLanes;  // Keeps rows out of each other's cache sets.
    shares_steps_ =
        columns_ * width_ * kWordBytes > kCachedWeightBytes && pool.Threads() > directions_;
    rows_per_task_ = shares_steps_ ? batch_ : CeilDiv(batch_, CeilDiv(pool.Threads(), directions_));
    const int64_t bytes = CheckedMul(batch_, stride_ * kWordBytes);
    sums_ = scratch_.Add(bytes, directions_);
    if (layer_.cell == op::Cell::kGruResetFirst) candidates_ = scratch_.Add(bytes, directions_);
  }

  std::string Name() const override { return NameWithTarget("recurrent.f32"); }

  void Run(const Arguments& arguments) override {
    const std::byte* weights = weights_.Get(arguments, pool_);
    for (size_t i = 1; i < arguments.outputs.size(); ++i) {
      const float* first = InputOf<float>(arguments, kFirstHidden + i - 1);
      float* state = arguments.outputs[i].As<float>();
      const int64_t count = directions_ * batch_ * width_;
      first != nullptr ? std::copy_n(first, count, state) : std::fill_n(state, count, 0.0f);
    }
    const int64_t tasks = directions_ * CeilDiv(batch_, rows_per_task_);
    const auto run = [&](int64_t begin, int64_t end, int) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t row = task / directions_ * rows_per_task_;
        RunSequences({arguments, weights, static_cast<int>(task % directions_), row,
                      std::min(rows_per_task_, batch_ - row)});
      }
    };
    if (shares_steps_) return run(0, tasks, 0);
    pool_.ParallelRanges(tasks, steps_ * rows_per_task_ * columns_ * (width_ / 4 + 4), run);
  }

 private:
  /// Some sequences of the batch, in one direction.
  struct Task {
    const Arguments& arguments;
    const std::byte* weights;
    int direction;
    int64_t row;
    int64_t rows;
  };

  float* StateOf(const Task& task, size_t output, int64_t row) const {
    if (output >= task.arguments.outputs.size()) return nullptr;
    return task.arguments.outputs[output].As<float>() + (task.direction * batch_ + row) * width_;
  }

  /// The step's place among the gates and the outputs.
  int64_t PlaceOf(const Task& task, int64_t time, int64_t row) const {
    return (time * batch_ + row) * directions_ + task.direction;
  }

  void RunSequences(const Task& task) const {
    float* const output = task.arguments.outputs[0].As<float>();
    for (int64_t step = 0; step < steps_; ++step) {
      const int64_t time = layer_.backwards || task.direction == 1 ? steps_ - 1 - step : step;
      const float* hidden = StateOf(task, 1, task.row);
      if (layer_.cell == op::Cell::kGruResetFirst) {
        Multiply(task, step, hidden, width_, 0, 2 * width_, sums_);
        ApplyCells(task, time, cells_.reset);
        Multiply(task, step, output + PlaceOf(task, time, task.row) * width_, directions_ * width_,
                 2 * width_, columns_, candidates_);
      } else {
        Multiply(task, step, hidden, width_, 0, columns_, sums_);
      }
      ApplyCells(task, time, cells_.advance);
    }
  }

  /// Computes the panels that hold the columns from `begin` to `end`.
  void Multiply(const Task& task, int64_t step, const float* states, int64_t state_stride,
                int64_t begin, int64_t end, const ScratchArea& sums) const {
    const PanelLayout& layout = weights_.Layout();
    const PanelKernel& kernel = layout.Kernel();
    const int64_t first_panel = begin / kernel.columns;
    const auto multiply = [&](int64_t from, int64_t to, int) {
      PanelProduct product{.data = {.count = task.rows,
                                    .first = reinterpret_cast<const std::byte*>(states),
                                    .stride = state_stride * kWordBytes,
                                    .depth = width_},
                           .out_stride = stride_};
      // To and fro, so that a step starts with the weights that the last one left in the cache.
      const int64_t way = step % 2 == 0 ? 1 : -1;
      for (int64_t i = way > 0 ? from : to - 1; i >= from && i < to; i += way) {
        const int64_t column = (first_panel + i) * kernel.columns;
        product.columns = std::min(kernel.columns, columns_ - column);
        product.weights = task.weights + layout.Offset(task.direction, column, 0);
        product.weight_stride = layout.StepBytes(column);
        const int64_t panel_bytes = width_ * kernel.columns * kWordBytes;
        const bool has_next = i + way >= from && i + way < to;
        product.upcoming = {product.weights + (has_next ? way * panel_bytes : 0),
                            static_cast<size_t>(has_next ? panel_bytes : 0)};
        product.out = sums.In<float>(task.arguments, task.direction) + task.row * stride_ + column;
        kernel.multiply(product);
      }
    };
    const int64_t panels = CeilDiv(end, kernel.columns) - first_panel;
    if (!shares_steps_) return multiply(0, panels, 0);
    const int64_t parts = std::min<int64_t>(panels, pool_.Threads());
    pool_.ParallelFor(parts, [&](int64_t part, int) {
      multiply(panels * part / parts, panels * (part + 1) / parts, 0);
    });
  }

  void ApplyCells(const Task& task, int64_t time, void (*kernel)(const CellStep&)) const {
    const Arguments& arguments = task.arguments;
    const int32_t* lengths = InputOf<int32_t>(arguments, kLengths);
    const auto apply = [&](int64_t begin, int64_t end, int) {
      for (int64_t row = task.row + begin; row < task.row + end; ++row) {
        const int64_t place = PlaceOf(task, time, row);
        float* output = arguments.outputs[0].As<float>() + place * width_;
        if (lengths != nullptr && time >= lengths[row]) {
          std::fill_n(output, width_, 0.0f);
          continue;
        }
        const float* candidate =
            layer_.cell == op::Cell::kGruResetFirst
                ? candidates_.In<float>(arguments, task.direction) + row * stride_ + 2 * width_
                : Advance(InputOf<float>(arguments, kCandidateBias), task.direction * width_);
        kernel({layer_.cell, width_, InputOf<float>(arguments, kGates) + place * columns_,
                sums_.In<float>(arguments, task.direction) + row * stride_, candidate,
                StateOf(task, 1, row), StateOf(task, 2, row), output});
      }
    };
    shares_steps_ ? pool_.ParallelRanges(task.rows, 4 * columns_, apply) : apply(0, task.rows, 0);
  }

  op::Recurrent layer_;
  const CellKernels& cells_;
  PanelInput weights_;
  int64_t steps_, batch_, directions_, width_, columns_, stride_, rows_per_task_;
  bool shares_steps_;
  ScratchArea sums_;
  ScratchArea candidates_;
};

}  // namespace

bool PackRecurrent(const Call& call, Target target, WeightPacker& packer) {
  if (!call.IsConstant(kRecurrence)) return false;
  LayoutOf(call, target).PackConstant(call, kRecurrence, packer);
  return true;
}

std::unique_ptr<Launch> LaunchRecurrent(const ProductPlan& plan, const Call& call,
                                        ThreadPool& pool) {
  return std::make_unique<RecurrentLaunch>(plan, call, pool);
}

}  // namespace tensorrt::cpu
