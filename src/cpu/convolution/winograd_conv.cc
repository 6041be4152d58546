#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "cpu/convolution/conv_geometry.h"
#include "cpu/convolution/winograd_tiling.h"
#include "cpu/matmul/algorithms.h"

// 3 x 3 convolution with a stride of 1, in up to a fifth of the multiplications. A block of tiles
// is transformed, multiplied by a band of the filters at each point, and transformed back, all
// while it is in the cache. A dilated convolution is an ordinary one on each of its interleaved
// grids. A tile whose pixels the transforms would blur is computed again, directly.

namespace tensorrt::cpu {
namespace {

/// A block's transformed input should leave room in the second-level cache for the rest.
constexpr int64_t kBlockBytes = 256 << 10;
constexpr int64_t kMinBlockTiles = 24;

/// Rounds up to an odd number of cache lines, so that the points fall in different sets.
int64_t PointStride(int64_t floats) { return (CeilDiv(floats, kMaxLanes) | 1) * kMaxLanes; }

class WinogradConvLaunch final : public ProductLaunch {
 public:
  [[gnu::cold]] WinogradConvLaunch(const ProductPlan& plan, const Call& call, ThreadPool& pool)
      : ProductLaunch(plan, pool),
        dtype_(call.inputs[op::kData].type.dtype),
        scale_count_(CountOf(call, op::kScale)),
        kernel_(IsByte(dtype_) ? *PairPanelKernel(plan.target) : FloatPanelKernel(plan.target)),
        transforms_(IsByte(dtype_) ? IntegerWinogradKernels(plan.target)
                                   : WinogradKernelsFor(plan.target, plan.winograd_tile)),
        geometry_(call),
        output_channels_(RoundUp(geometry_.channels, call.outputs[0].format.block)),
        bands_{geometry_.channels, kernel_.lanes},
        down_(geometry_.y.output, geometry_.y.dilation, transforms_.tile),
        across_(geometry_.x.output, geometry_.x.dilation, transforms_.tile),
        tiles_(geometry_.images * down_.Count() * across_.Count()),
        steps_(geometry_.input_channels / kernel_.values_per_word),
        pixel_bytes_(geometry_.input_channels * SizeOf(dtype_)),
        tile_stride_(RoundUp(steps_, kernel_.lanes)) {
    const int64_t points = transforms_.Points();
    const int64_t fitting =
        kBlockBytes / (points * std::max(tile_stride_, kBandChannels) * kWordBytes);
    const int64_t most = std::max(kMinBlockTiles, fitting - fitting % kernel_.tile_rows);
    const int threads = pool.Threads();
    blocks_ = std::max<int64_t>(1, (tiles_ + most / 2) / most);
    // With few tiles, the threads share each block and split the filters between them.
    shares_blocks_ = blocks_ < threads && bands_.Count() > blocks_;
    if (!shares_blocks_) blocks_ = std::min(RoundUp(blocks_, threads), tiles_);

    const int64_t block_tiles = CeilDiv(tiles_, blocks_);
    input_stride_ = PointStride(block_tiles * tile_stride_);
    sum_stride_ = PointStride(block_tiles * kBandChannels);
    const int64_t workers =
        std::min<int64_t>(threads, blocks_ * (shares_blocks_ ? bands_.Count() : 1));
    inputs_ = scratch_.Add(points * input_stride_ * kWordBytes, shares_blocks_ ? blocks_ : workers);
    sums_ = scratch_.Add(points * sum_stride_ * kWordBytes, workers);
    zeros_ = scratch_.Add(pixel_bytes_);
    is_direct_ = scratch_.Add(tiles_);
    if (IsByte(dtype_))
      pixels_ = scratch_.Add(
          block_tiles * transforms_.tile * transforms_.tile * kBandChannels * kWordBytes, workers);
  }

  std::string Name() const override {
    return NameWithTarget(fmt::format("winograd{0}x{0}.{1}", transforms_.tile, kernel_.name));
  }

  void Run(const Arguments& arguments) override {
    std::memset(zeros_.In(arguments), DataZeroOf(arguments), pixel_bytes_);
    if (shares_blocks_) return RunSharedBlocks(arguments);
    pool_.ParallelFor(blocks_, [&](int64_t block, int worker) {
      float* inputs = inputs_.In<float>(arguments, worker);
      for (int64_t tile = FirstTile(block); tile < FirstTile(block + 1); ++tile) {
        TransformInput(arguments, tile, inputs + (tile - FirstTile(block)) * tile_stride_);
      }
      for (int64_t band = 0; band < bands_.Count(); ++band) {
        RunBand(arguments, inputs, block, band, worker);
      }
    });
  }

 private:
  struct Tile {
    int64_t image;
    int64_t y;
    int64_t x;
  };

  int64_t FirstTile(int64_t block) const { return tiles_ * block / blocks_; }

  Tile TileAt(int64_t number) const {
    const int64_t row = number / across_.Count();
    return {row / down_.Count(), down_.Start(row % down_.Count()),
            across_.Start(number % across_.Count())};
  }

  void RunSharedBlocks(const Arguments& arguments) const {
    pool_.ParallelFor(tiles_, [&](int64_t tile, int) {
      const int64_t block = ((tile + 1) * blocks_ - 1) / tiles_;
      TransformInput(arguments, tile,
                     inputs_.In<float>(arguments, static_cast<int>(block)) +
                         (tile - FirstTile(block)) * tile_stride_);
    });
    pool_.ParallelFor(bands_.Count() * blocks_, [&](int64_t task, int worker) {
      const auto block = static_cast<int>(task % blocks_);
      RunBand(arguments, inputs_.In<float>(arguments, block), block, task / blocks_, worker);
    });
  }

  /// How many of a tile's pixels from `start` on lie inside the output.
  int64_t ExtentOf(const WindowAxis& axis, int64_t start) const {
    return std::min(transforms_.tile,
                    CeilDiv(std::max<int64_t>(axis.output - start, 0), axis.dilation));
  }

  void FindPixels(const Arguments& arguments, const Tile& tile, const std::byte** pixels) const {
    const std::byte* input = InputOf(arguments, op::kData);
    const std::byte* zeros = zeros_.In(arguments);
    const WindowAxis x = geometry_.x;
    const int64_t pixel_bytes = pixel_bytes_;
    const int64_t side = transforms_.Side();
    for (int64_t dy = 0; dy < side; ++dy) {
      const int64_t line = geometry_.InputLine({tile.image, 0, geometry_.y.Source(tile.y, dy)});
      for (int64_t dx = 0; dx < side; ++dx) {
        const int64_t source = x.Source(tile.x, dx);
        pixels[dy * side + dx] = line >= 0 && x.Contains(source)
                                     ? input + (line * x.input + source) * pixel_bytes
                                     : zeros;
      }
    }
  }

  void TransformInput(const Arguments& arguments, int64_t number, float* points) const {
    const Tile tile = TileAt(number);
    const std::byte* pixels[kMaxWinogradPoints];
    FindPixels(arguments, tile, pixels);
    const WinogradInput input{pixels, geometry_.input_channels, UnsignedFlip(dtype_),
                              DataZeroOf(arguments)};
    transforms_.transform_input(input, points, input_stride_);
    is_direct_.In<bool>(arguments)[number] =
        !IsByte(dtype_) && !transforms_.is_accurate(input, ExtentOf(geometry_.y, tile.y),
                                                    ExtentOf(geometry_.x, tile.x));
  }

  void RunBand(const Arguments& arguments, const float* inputs, int64_t block, int64_t band,
               int worker) const {
    const int64_t channel = bands_.Start(band);
    const int64_t width = RoundUp(bands_.Start(band + 1) - channel, kernel_.lanes);
    float* sums = sums_.In<float>(arguments, worker);
    PanelProduct product{.data = {.count = FirstTile(block + 1) - FirstTile(block),
                                  .stride = tile_stride_ * kWordBytes,
                                  .depth = steps_},
                         .weights = InputOf(arguments, op::kWeights) +
                                    channel * transforms_.Points() * steps_ * kWordBytes,
                         .out_stride = kBandChannels};
    for (int64_t point = 0; point < transforms_.Points(); ++point) {
      product.data.first = reinterpret_cast<const std::byte*>(inputs + point * input_stride_);
      for (int64_t c = 0; c < width; c += kernel_.columns) {
        product.columns = std::min(kernel_.columns, width - c);
        product.weight_stride = product.columns * kWordBytes;
        const size_t panel_bytes = steps_ * product.weight_stride;
        product.upcoming = {product.weights + panel_bytes, panel_bytes};
        product.out = sums + point * sum_stride_ + c;
        kernel_.multiply(product);
        product.weights += panel_bytes;
      }
    }
    for (int64_t tile = FirstTile(block); tile < FirstTile(block + 1);) {
      const int64_t run =
          std::min(FirstTile(block + 1) - tile, across_.per_grid - tile % across_.per_grid);
      TransformOutputs(arguments, sums, tile, run, band, worker);
      tile += run;
      sums += run * kBandChannels;
    }
  }

  void ConvolveDirectly(const Arguments& arguments, const Tile& tile, int64_t channel,
                        const WinogradOutput& output) const {
    const std::byte* pixels[kMaxWinogradPoints];
    FindPixels(arguments, tile, pixels);
    const std::byte* taps =
        InputOf(arguments, op::kWeights) +
        RoundUp(geometry_.channels, kernel_.lanes) * transforms_.Points() * steps_ * kWordBytes;
    const std::byte* table[kMaxWinogradPoints];
    PanelProduct product{
        .data = {.count = output.width, .table = table, .segments = kWinogradTaps, .depth = steps_},
        .addend_stride = output.pixel_stride,
        .out_stride = output.pixel_stride,
        .clamp = output.clamp};
    for (int64_t y = 0; y < output.height; ++y) {
      for (int64_t tap = 0; tap < kWinogradTaps; ++tap) {
        std::copy_n(pixels + (y + tap / 3) * transforms_.Side() + tap % 3, output.width,
                    table + tap * output.width);
      }
      for (int64_t c = 0; c < output.channels; c += kernel_.columns) {
        product.columns = std::min(kernel_.columns, output.channels - c);
        product.weights = taps + (channel + c) * kWinogradTaps * steps_ * kWordBytes;
        product.weight_stride = RoundUp(product.columns, kernel_.lanes) * kWordBytes;
        product.bias = Advance(output.bias, c);
        product.addend = Advance(output.residual, y * output.line_stride + c);
        product.out = output.out + y * output.line_stride + c;
        kernel_.multiply(product);
      }
    }
  }

  /// For `count` tiles side by side, whose lines then take the rest of the epilogue as a whole.
  void TransformOutputs(const Arguments& arguments, const float* points, int64_t number,
                        int64_t count, int64_t band, int worker) const {
    const Tile first = TileAt(number);
    const WindowAxis& y = geometry_.y;
    const WindowAxis& x = geometry_.x;
    if (first.y >= y.output || first.x >= x.output) return;
    const int64_t size = transforms_.tile;
    const int64_t channel = bands_.Start(band);
    const int64_t line_stride = down_.grids * x.output * output_channels_;
    OutputBlock line{
        .offset =
            ((first.image * y.output + first.y) * x.output + first.x) * output_channels_ + channel,
        .stride = across_.grids * output_channels_,
        .rows = std::min(count * size, CeilDiv(x.output - first.x, x.dilation)),
        .channel = channel,
        .columns = bands_.Start(band + 1) - channel};

    WinogradOutput lines{.height = ExtentOf(y, first.y), .channels = line.columns};
    if (IsByte(dtype_)) {
      lines.line_stride = line.rows * line.columns;
      lines.pixel_stride = line.columns;
      lines.out = pixels_.In<float>(arguments, worker);
    } else {
      lines.line_stride = line_stride;
      lines.pixel_stride = line.stride;
      lines.bias = Advance(InputOf<float>(arguments, op::kBias), channel);
      lines.residual = Advance(InputOf<float>(arguments, op::kResidual), line.offset);
      lines.out = arguments.outputs[0].As<float>() + line.offset;
      lines.clamp = plan_.epilogue.Clamp();
    }
    for (int64_t done = 0; done < line.rows; done += size, points += kBandChannels, ++number) {
      WinogradOutput tile = lines;
      tile.width = std::min(size, line.rows - done);
      tile.residual = Advance(lines.residual, done * lines.pixel_stride);
      tile.out += done * lines.pixel_stride;
      if (is_direct_.In<bool>(arguments)[number]) {
        ConvolveDirectly(arguments, TileAt(number), channel, tile);
      } else {
        transforms_.transform_output(points, sum_stride_, tile);
      }
    }

    for (int64_t i = 0; i < lines.height; ++i, line.offset += line_stride) {
      float* sums = lines.out + i * lines.line_stride;
      if (IsByte(dtype_)) {
        plan_.epilogue.Finish(sums, lines.pixel_stride, {}, scale_count_, line, arguments);
      } else {
        plan_.epilogue.Activate(sums, lines.pixel_stride, line, arguments);
      }
    }
  }

  DType dtype_;
  int64_t scale_count_;
  const PanelKernel& kernel_;
  const WinogradKernels& transforms_;
  ConvGeometry geometry_;
  int64_t output_channels_;  ///< From one pixel of the output to the next.
  Bands bands_;
  TiledAxis down_;
  TiledAxis across_;
  int64_t tiles_;
  int64_t steps_;
  int64_t pixel_bytes_;
  int64_t tile_stride_;
  int64_t blocks_;
  bool shares_blocks_;
  int64_t input_stride_;
  int64_t sum_stride_;
  ScratchArea inputs_;  ///< [points, tiles, input channels]
  ScratchArea sums_;    ///< [points, tiles, band]
  ScratchArea pixels_;  ///< Integer sums on their way to the epilogue.
  ScratchArea zeros_;
  ScratchArea is_direct_;  ///< By tile.
};

}  // namespace

std::unique_ptr<Launch> LaunchWinogradConv(const ProductPlan& plan, const Call& call,
                                           ThreadPool& pool) {
  return std::make_unique<WinogradConvLaunch>(plan, call, pool);
}

}  // namespace tensorrt::cpu
