#include "cpu/convolution/expanded_depthwise.h"

#include <algorithm>
#include <array>
#include <utility>

#include "cpu/convolution/conv_geometry.h"
#include "cpu/matmul/algorithms.h"

namespace tensorrt::cpu {
namespace {

constexpr Format kChannelsLast{Layout::kChannelsLast};
constexpr int64_t kMaxWindowLines = 16;

/// A smaller tensor stays in the second-level cache by itself.
constexpr int64_t kMinBetweenBytes = 512 << 10;

/// A shorter line repays neither the pointwise weights nor the last, partial tile.
constexpr int64_t kMinLinePixels = 24;

/// Neighbouring threads both compute the lines where they meet: at most one line in so many.
constexpr int64_t kLinesPerRepeat = 12;

int64_t WindowLines(const op::Window& window) {
  return (window.size[0] - 1) * window.dilations[0] + 1;
}

bool IsPointwise(const op::Conv& conv) {
  const op::Window& window = conv.window;
  const Dims none(2, 0);
  return conv.groups == 1 && window.size == Extents{1, 1} && window.strides == window.size &&
         window.pad_before == none && window.pad_after == none;
}

std::array<Call, 2> SplitChannelsLast(const Call& pair) {
  std::array<Call, 2> calls = op::SplitPair(pair);
  calls[0].outputs[0].format = calls[1].inputs[op::kData].format = kChannelsLast;
  return calls;
}

class ExpandedDepthwiseLaunch final : public Launch {
 public:
  ExpandedDepthwiseLaunch(const std::array<ProductPlan, 2>& plans, std::array<Call, 2> calls,
                          ThreadPool& pool)
      : pool_(pool),
        depthwise_(LaunchDepthwiseConv(plans[1], calls[1], pool)),
        output_lines_(ConvGeometry(calls[1]).OutputLines()),
        workers_(std::min<int64_t>(pool.Threads(), output_lines_)),
        window_lines_(WindowLines(calls[1].op.As<op::Conv>()->window)) {
    Call& line = calls[0];
    for (Dims* shape : {&line.inputs[op::kData].type.shape, &line.outputs[0].type.shape}) {
      (*shape)[0] = (*shape)[2] = 1;
    }
    pointwise_ = LaunchDirectConv(plans[0], line, this_thread_);
    input_bytes_ = CountOf(line, op::kData) * kWordBytes;
    between_bytes_ = ElementCount(line.outputs[0].Shape()) * kWordBytes;

    scratch_.Add(depthwise_->ScratchBytes());
    pointwise_scratch_ = scratch_.Add(pointwise_->ScratchBytes(), workers_);
    ring_ = scratch_.Add(CheckedMul(between_bytes_, window_lines_), workers_);
  }

  std::string Name() const override { return "pointwise+" + depthwise_->Name(); }
  int64_t ScratchBytes() const override { return scratch_.Bytes(); }

  void Run(const Arguments& arguments) override {
    pool_.ParallelFor(workers_, [&](int64_t part, int worker) {
      RunLines(arguments, output_lines_ * part / workers_, output_lines_ * (part + 1) / workers_,
               worker);
    });
  }

 private:
  void RunLines(const Arguments& arguments, int64_t begin, int64_t end, int worker) const {
    const auto input = [&](size_t index) {
      return index < arguments.inputs.size() ? arguments.inputs[index] : Buffer{};
    };
    std::array<int64_t, kMaxWindowLines> held;
    held.fill(-1);
    const auto source = [&](int64_t line) {
      const int64_t slot = line % window_lines_;
      const Buffer between{ring_.In(arguments, worker) + slot * between_bytes_};
      if (std::exchange(held[slot], line) != line) {
        const Buffer data{input(op::kData).As<std::byte>() + line * input_bytes_};
        const Buffer inputs[] = {data, input(op::kWeights), input(op::kBias)};
        pointwise_->Run({inputs, {&between, 1}, {pointwise_scratch_.In(arguments, worker)}});
      }
      return between.As<const float>();
    };
    const Buffer inputs[] = {
        {}, input(op::ConvPair::kSecondWeights), input(op::ConvPair::kSecondBias)};
    depthwise_->RunLines({inputs, arguments.outputs, arguments.scratch}, source, begin, end,
                         worker);
  }

  ThreadPool& pool_;
  ThreadPool this_thread_{1};
  std::unique_ptr<Launch> pointwise_;  ///< Of one line. It changes only its output and scratch.
  std::unique_ptr<DepthwiseLaunch> depthwise_;
  int64_t output_lines_;
  int64_t workers_;
  int64_t window_lines_;
  int64_t input_bytes_ = 0;    ///< Of one line.
  int64_t between_bytes_ = 0;  ///< Of one line.
  ScratchPlan scratch_;
  ScratchArea pointwise_scratch_;
  ScratchArea ring_;
};

class SecondPacker final : public WeightPacker {
 public:
  explicit SecondPacker(WeightPacker& packer) : packer_(packer) {}

  void Pack(size_t, const Packing& packing, FunctionRef<void(void*)> fill) override {
    packer_.Pack(op::ConvPair::kSecondWeights, packing, fill);
  }

 private:
  WeightPacker& packer_;
};

class ExpandedDepthwiseKernel final : public Kernel {
 public:
  ExpandedDepthwiseKernel(const std::array<Call, 2>& calls, WeightPacker& packer, Target target)
      : plans_{{{target, Epilogue(calls[0], target)}, {target, Epilogue(calls[1], target)}}} {
    SecondPacker second(packer);
    plans_[0].packed = PackDirectConv(calls[0], target, packer);
    plans_[1].packed = PackDepthwiseConv(calls[1], target, second);
  }

  std::unique_ptr<Launch> Specialize(const Call& call, Queue& queue) const override {
    return std::make_unique<ExpandedDepthwiseLaunch>(plans_, SplitChannelsLast(call),
                                                     ThreadPool::Of(queue));
  }

 private:
  std::array<ProductPlan, 2> plans_;
};

}  // namespace

bool SuitsExpandedDepthwise(const Call& pair, Target target, int threads) {
  const auto& both = *pair.op.As<op::ConvPair>();
  if (!IsPointwise(both.first) || !pair.IsConstant(op::kWeights) ||
      !pair.IsConstant(op::ConvPair::kSecondWeights)) {
    return false;
  }
  const Call second = op::SplitPair(pair)[1];
  const int64_t window_lines = WindowLines(both.second.window);
  if (window_lines > kMaxWindowLines || !SuitsDepthwiseConv(second, target)) return false;

  const Dims& between = second.inputs[op::kData].type.shape;
  const Dim image = Product(std::span(between).subspan(1));
  if (!image.IsStatic() || image.Value() < kMinBetweenBytes / kWordBytes) return false;
  const int64_t lines = between[2].Value() * (between[0].IsStatic() ? between[0].Value() : 1);
  const int64_t repeated = (threads - 1) * (window_lines - both.second.window.strides[0]);
  return between[3].Value() >= kMinLinePixels && repeated * kLinesPerRepeat <= lines;
}

FormatChoice ChooseExpandedDepthwiseFormats(const Call& pair) {
  FormatChoice choice{std::vector<Format>(pair.inputs.size()), {kChannelsLast}};
  choice.inputs[op::kData] = kChannelsLast;
  return choice;
}

std::unique_ptr<Kernel> PrepareExpandedDepthwise(const Call& pair, WeightPacker& packer,
                                                 Target target) {
  return std::make_unique<ExpandedDepthwiseKernel>(SplitChannelsLast(pair), packer, target);
}

}  // namespace tensorrt::cpu
