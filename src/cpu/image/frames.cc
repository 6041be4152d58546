// UnpackPixels. A row of the image first collects the pixels that it blends, as words.

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/arithmetic.h"
#include "cpu/launches.h"
#include "cpu/loops.h"
#include "cpu/vector/microkernels.h"

namespace tensorrt::cpu {
namespace {

using enum op::UnpackPixels::Place;

struct Neighbours {
  int64_t at[2];
  float share;  // Of the second.
};

Neighbours NeighboursOf(int64_t position, const Extents& places, int axis) {
  const int64_t from = places[kFromWidth + axis];
  const int64_t to = places[kToWidth + axis];
  const int64_t halves = std::max<int64_t>((2 * position + 1) * from - to, 0);
  const int64_t first = halves / (2 * to);
  const int64_t start = places[kFromX + axis];
  return {{start + first, start + std::min(first + 1, from - 1)},
          static_cast<float>(halves % (2 * to)) / static_cast<float>(2 * to)};
}

uint32_t Reversed(uint32_t x) { return x << 24 | (x & 0xFF00) << 8 | (x >> 8 & 0xFF00) | x >> 24; }

class Unpacking {
 public:
  [[gnu::cold]] Unpacking(const Call& call, Target target)
      : blend_pixels_(MicrokernelsFor(target).blend_pixels),
        unpack_(*call.op.As<op::UnpackPixels>()),
        recipe_(call),
        strides_(StridesOf(call.outputs[0])),
        width_(recipe_.places[kToWidth]),
        room_(RoundUp(width_, 16)),
        sides_(width_ == recipe_.places[kFromWidth] &&
                       recipe_.places[kToHeight] == recipe_.places[kFromHeight]
                   ? 1
                   : 2),
        offsets_(4 * width_),
        shares_(room_) {
    for (int64_t x = 0; x < width_; ++x) {
      const Neighbours columns = NeighboursOf(x, recipe_.places, 0);
      shares_[x] = columns.share;
      for (const int side : {0, 1}) {
        int64_t* entry = &offsets_[2 * (side * width_ + x)];
        entry[0] = columns.at[side] * recipe_.pixel_bytes;
        entry[1] = (columns.at[side] >> recipe_.chroma_shift) * recipe_.chroma_pixel_bytes;
      }
    }
  }

  int64_t Height() const { return recipe_.places[kImageHeight]; }
  int64_t ScratchBytes() const { return 7 * room_ * 4; }

  void Row(const Arguments& arguments, int64_t row, int worker) const {
    const Extents& places = recipe_.places;
    auto* words = arguments.scratch.As<int32_t>() + worker * ScratchBytes() / 4;
    auto* lines = reinterpret_cast<float*>(words + 4 * room_);
    const int64_t y = row % Height() - places[kToY];
    const int64_t count = y >= 0 && y < places[kToHeight] ? width_ : 0;
    if (count > 0) {
      const Neighbours rows = NeighboursOf(y, places, 1);
      const uint8_t* frame =
          arguments.inputs[0].As<uint8_t>() + row / Height() * recipe_.frame_bytes;
      for (int tap = 0; tap < sides_ * sides_; ++tap) {
        Collect(frame, rows.at[tap / 2], tap % 2, words + tap * room_);
      }
      blend_pixels_({&unpack_, &recipe_, words, sides_, room_, shares_.data(), rows.share, lines});
    }
    const int64_t step = strides_[3];
    for (int c = 0; c < unpack_.planes; ++c) {
      float* to = arguments.outputs[0].As<float>() + row / Height() * strides_[0] +
                  c * strides_[1] + row % Height() * strides_[2];
      const float bar = (unpack_.padding - unpack_.mean[c]) * unpack_.scale[c];
      const float* line = lines + c * room_;
      const int64_t before = places[kToX];
      const int64_t end = places[kImageWidth];
      for (int64_t x = 0; x < before; ++x) to[x * step] = bar;
      if (step == 1) {
        std::copy_n(line, count, to + before);
      } else {
        for (int64_t x = 0; x < count; ++x) to[(before + x) * step] = line[x];
      }
      for (int64_t x = before + count; x < end; ++x) to[x * step] = bar;
    }
  }

 private:
  void Collect(const uint8_t* frame, int64_t y, int side, int32_t* words) const {
    const int64_t* at = &offsets_[2 * side * width_];
    const int32_t* end = words + width_;
    // A word holds a whole pixel, and reaches past the frame only in its last row.
    if (recipe_.pixel_bytes >= 3 && (y + 1) * recipe_.row_bytes < recipe_.frame_bytes) {
      const uint8_t* row = frame + y * recipe_.row_bytes;
      const auto word_at = [row](int64_t offset) {
        uint32_t word;
        std::memcpy(&word, row + offset, sizeof word);
        return word;
      };
      if (recipe_.starts[0] == 0) {
        for (; words != end; at += 2) *words++ = static_cast<int32_t>(word_at(*at));
      } else {
        for (; words != end; at += 2) *words++ = static_cast<int32_t>(Reversed(word_at(*at)) >> 8);
      }
      return;
    }
    const uint8_t* first = frame + recipe_.starts[0] + y * recipe_.row_bytes;
    frame += (y >> recipe_.chroma_shift) * recipe_.chroma_row_bytes;
    const uint8_t* second = frame + recipe_.starts[1];
    const uint8_t* third = frame + recipe_.starts[2];
    for (; words != end; at += 2) {
      *words++ = first[at[0]] | second[at[1]] << 8 | third[at[1]] << 16;
    }
  }

  void (*blend_pixels_)(const PixelRow&);
  op::UnpackPixels unpack_;
  op::PixelRecipe recipe_;
  Extents strides_;
  int64_t width_;
  int64_t room_;
  int sides_;
  Extents offsets_;  // Left neighbours and then right ones: of the first component, and the others.
  std::vector<float> shares_;
};

}  // namespace

std::unique_ptr<Launch> SpecializeUnpackPixels(const Call& call, const Machine& machine) {
  const auto unpacking = std::make_shared<Unpacking>(call, machine.target);
  const int64_t rows = call.inputs[0].Shape()[0] * unpacking->Height();
  const auto body = [=](const Arguments& arguments, ThreadPool& pool) {
    pool.ParallelRanges(rows, unpacking->ScratchBytes(), [&](int64_t row, int64_t end, int worker) {
      for (; row < end; ++row) unpacking->Row(arguments, row, worker);
    });
  };
  return MakeLaunch("unpack_pixels", machine, unpacking->ScratchBytes() * machine.pool.Threads(),
                    body);
}

}  // namespace tensorrt::cpu
