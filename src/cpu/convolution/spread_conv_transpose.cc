#include <algorithm>
#include <utility>

#include "cpu/convolution/conv_geometry.h"
#include "cpu/matmul/algorithms.h"
#include "cpu/matmul/packed_weights.h"

// A transposed convolution to fewer channels than a vector has lanes. The filter's taps fill the
// lanes instead: each input pixel is multiplied by the whole filter, and the products are added to
// the outputs that they reach.

namespace tensorrt::cpu {
namespace {

/// A task owns the outputs of about so many input pixels.
constexpr int64_t kTileHeight = 16;
constexpr int64_t kTileWidth = 128;

/// So many pixels are multiplied at a time, which leaves room for a tile's neighbours.
constexpr int64_t kBlockRows = 144;

struct Range {
  int64_t begin;
  int64_t end;
};

Range TileOf(const WindowAxis& axis, int64_t size, int64_t index) {
  return {index * size * axis.stride, std::min((index + 1) * size * axis.stride, axis.output)};
}

/// The input positions from which one of `taps` reaches one of `outputs`.
[[gnu::noinline]] Range Reaching(const WindowAxis& axis, Range taps, Range outputs) {
  const auto first_to_reach = [&](int64_t output, int64_t tap) {
    const int64_t distance = std::max<int64_t>(output - axis.Source(0, tap), 0);
    return std::min(CeilDiv(distance, axis.stride), axis.input);
  };
  return {first_to_reach(outputs.begin, taps.end - 1), first_to_reach(outputs.end, taps.begin)};
}

[[gnu::noinline]] void AddSpaced(const float* from, int64_t stride, int64_t count, float* to,
                                 int64_t step) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i) to[i * step] += from[i * stride];
}

/// The columns are numbered as the weights are stored: by channel, and then by tap.
[[gnu::cold]] PanelLayout LayoutOf(const Call& call, Target target) {
  const Extents shape = call.inputs[op::kWeights].Shape();
  const int64_t columns = CheckedMul(shape[1], CheckedMul(shape[2], shape[3]));
  return {{DType::kFloat32, {}, {}, {shape[0], columns}, {columns, 1}, {}, /*allows_dots=*/false},
          FloatPanelKernel(target),
          target};
}

class SpreadLaunch final : public ProductLaunch {
 public:
  [[gnu::cold]] SpreadLaunch(const ProductPlan& plan, const Call& call, ThreadPool& pool)
      : ProductLaunch(plan, pool),
        geometry_(call),
        weights_(LayoutOf(call, plan.target), op::kWeights, plan.packed, scratch_),
        products_(scratch_.Add(kBlockRows * kMaxPanelColumns * kWordBytes, pool.Threads())) {}

  std::string Name() const override { return NameWithTarget("transposed.spread.f32"); }

  void Run(const Arguments& arguments) override {
    const std::byte* weights = weights_.Get(arguments, pool_);
    const int64_t down = CeilDiv(geometry_.y.output, kTileHeight * geometry_.y.stride);
    const int64_t across = CeilDiv(geometry_.x.output, kTileWidth * geometry_.x.stride);
    pool_.ParallelFor(geometry_.images * down * across, [&](int64_t index, int worker) {
      RunTile({arguments, weights, products_.In<float>(arguments, worker), index / across / down,
               TileOf(geometry_.y, kTileHeight, index / across % down),
               TileOf(geometry_.x, kTileWidth, index % across)});
    });
  }

 private:
  struct Tile {
    const Arguments& arguments;
    const std::byte* weights;
    float* products;
    int64_t image;
    Range y, x;
  };

  void RunTile(const Tile& tile) const {
    const int64_t channels = geometry_.channels;
    const int64_t width = tile.x.end - tile.x.begin;
    const OutputBlock block{OffsetOf(tile, tile.y.begin, tile.x.begin),
                            geometry_.x.output * channels, tile.y.end - tile.y.begin, 0,
                            width * channels};
    float* sums = tile.arguments.outputs[0].As<float>() + block.offset;
    const float* bias = InputOf<float>(tile.arguments, op::kBias);
    for (int64_t i = 0; i < block.columns; ++i) sums[i] = bias != nullptr ? bias[i % channels] : 0;
    for (int64_t row = 1; row < block.rows; ++row) {
      std::copy_n(sums, block.columns, sums + row * block.stride);
    }

    const Range lines = Reaching(geometry_.y, {0, geometry_.y.size}, tile.y);
    const Range pixels = Reaching(geometry_.x, {0, geometry_.x.size}, tile.x);
    for (int64_t y = lines.begin; y < lines.end; ++y) {
      for (int64_t x = pixels.begin; x < pixels.end; x += kBlockRows) {
        Spread(tile, y, {x, std::min(x + kBlockRows, pixels.end)});
      }
    }

    // The block's columns are whole pixels, and its sums already hold the bias.
    Buffer residual[op::kResidual + 1];
    if (tile.arguments.inputs.size() > op::kResidual)
      residual[op::kResidual] = tile.arguments.inputs[op::kResidual];
    plan_.epilogue.Finish(sums, block.stride, {.sums_are_floats = true}, 0, block,
                          {residual, tile.arguments.outputs});
  }

  /// Adds to the tile what some pixels of the input's line `y` give it.
  void Spread(const Tile& tile, int64_t y, Range pixels) const {
    const PanelLayout& layout = weights_.Layout();
    const int64_t depth = geometry_.input_channels;
    const int64_t first = geometry_.InputLine({tile.image, 0, y}) * geometry_.x.input;
    PanelProduct product{.data = {.count = pixels.end - pixels.begin,
                                  .first = Advance(InputOf(tile.arguments, op::kData),
                                                   (first + pixels.begin) * depth * kWordBytes),
                                  .stride = depth * kWordBytes,
                                  .depth = depth},
                         .out = tile.products,
                         .out_is_cached = true};
    const int64_t columns = geometry_.channels * geometry_.Taps();
    const int64_t step = geometry_.x.stride * geometry_.channels;
    for (int64_t panel = 0; panel < columns; panel += layout.Kernel().columns) {
      product.columns = std::min(layout.Kernel().columns, columns - panel);
      product.weights = Advance(tile.weights, layout.Offset(0, panel, 0));
      product.weight_stride = layout.StepBytes(panel);
      const int64_t stride = product.out_stride = product.weight_stride / kWordBytes;
      layout.Kernel().multiply(product);
      for (int64_t column = panel; column < panel + product.columns; ++column) {
        const int64_t tap_x = column % geometry_.x.size;
        const int64_t line = geometry_.y.Source(y, column / geometry_.x.size % geometry_.y.size);
        if (line < tile.y.begin || line >= tile.y.end) continue;
        const Range reaching = Reaching(geometry_.x, {tap_x, tap_x + 1}, tile.x);
        const int64_t begin = std::max(reaching.begin, pixels.begin);
        const int64_t count = std::min(reaching.end, pixels.end) - begin;
        if (count <= 0) continue;
        const float* from = tile.products + (begin - pixels.begin) * stride + column - panel;
        float* to = tile.arguments.outputs[0].As<float>() + column / geometry_.Taps() +
                    OffsetOf(tile, line, geometry_.x.Source(begin, tap_x));
        AddSpaced(from, stride, count, to, step);
      }
    }
  }

  int64_t OffsetOf(const Tile& tile, int64_t y, int64_t x) const {
    return ((tile.image * geometry_.y.output + y) * geometry_.x.output + x) * geometry_.channels;
  }

  ConvGeometry geometry_;
  PanelInput weights_;
  ScratchArea products_;
};

}  // namespace

[[gnu::cold]] bool SuitsSpreadConvTranspose(const Call& call, Target target) {
  const auto* conv = call.op.As<op::ConvTranspose>();
  const TensorType& result = call.outputs[0].type;
  return conv != nullptr && conv->groups == 1 && result.Rank() == 4 &&
         result.dtype == DType::kFloat32 &&
         result.shape[1].Highest() < FloatPanelKernel(target).lanes;
}

[[gnu::cold]] bool PackSpreadConvTranspose(const Call& call, Target target, WeightPacker& packer) {
  LayoutOf(call, target).PackConstant(call, op::kWeights, packer);
  return true;
}

[[gnu::cold]] std::unique_ptr<Launch> LaunchSpreadConvTranspose(const ProductPlan& plan,
                                                                const Call& call,
                                                                ThreadPool& pool) {
  return std::make_unique<SpreadLaunch>(plan, call, pool);
}

}  // namespace tensorrt::cpu
