#pragma once

#include <tensorrt/options.h>

#include "graph/ops/description.h"

// What comes before and after a vision network.

namespace tensorrt {

constexpr PixelFormat LastOf(PixelFormat) { return PixelFormat::kI420; }
constexpr bool IsYuv(PixelFormat format) { return format >= PixelFormat::kNv12; }

}  // namespace tensorrt

namespace tensorrt::op {

/// (uint8 [N, rows, row bytes]): float32 [N, planes, H, W], as (pixel - mean) * scale.
struct UnpackPixels {
  static constexpr std::string_view kName = "unpack_pixels";

  /// A rectangle of the frame is resized into one of the image, as OpenCV's INTER_LINEAR does.
  enum Place {
    kFromX,
    kFromY,
    kFromWidth,
    kFromHeight,
    kToX,
    kToY,
    kToWidth,
    kToHeight,
    kImageWidth,
    kImageHeight,
    kPlaces
  };

  Dim width;         ///< Of the frame.
  int channels = 3;  ///< Bytes per pixel: 3 or 4, or 1 for grey and YUV.
  std::array<float, 3> mean{};
  std::array<float, 3> scale{};
  PixelFormat format = PixelFormat::kRgb;
  int planes = 3;  ///< Or 1, for the brightness.
  bool to_bgr = false;
  bool full_range = false;
  float padding = 0;  ///< Of the pixels around the rectangle.
  Dims places{};      ///< By `Place`, or empty if the image is the whole frame as it is.

  Dims PlacesFor(const Dim& rows) const;
  static auto Fields(auto& self) {
    return std::tie(self.width, self.channels, self.mean, self.scale, self.format, self.planes,
                    self.to_bgr, self.full_range, self.padding, self.places);
  }
};
TensorType Infer(const UnpackPixels&, const Call& call);

/// A static UnpackPixels in terms that are the same for every format.
struct PixelRecipe {
  explicit PixelRecipe(const Call& call);

  /// Component c of the pixel (x, y) is the byte starts[c] + y * row_bytes + x * pixel_bytes. The
  /// second and third take their own strides, and x and y shifted right by `chroma_shift`.
  std::array<int64_t, 3> starts{};
  int64_t row_bytes, pixel_bytes, chroma_row_bytes, chroma_pixel_bytes;
  int chroma_shift = 0;  ///< 1 for YUV. Other components are the image's channels already.
  int64_t frame_bytes;

  /// A channel is max(y - black, 0) * gain + (u - 128) * from_u + (v - 128) * from_v, clamped.
  float black = 0;
  float gain = 1;
  std::array<float, 3> from_u{};
  std::array<float, 3> from_v{};

  Extents places;

  /// Of red, green and blue in the brightness.
  static constexpr std::array<float, 3> kLuma{0.299f, 0.587f, 0.114f};
};

/// (float32 or uint8 x [N, C, H, W], int32 rows [OH, A], float32 row weights [OH, A], int32 columns
/// [OW, B], float32 column weights [OW, B]): float32 [N, C, OH, OW], each element a weighted sum of
/// A by B inputs. Indices are clamped. The tables carry every interpolation and coordinate mode.
struct Resample {
  static constexpr std::string_view kName = "resample";
  static auto Fields(auto&) { return std::tie(); }
};
TensorType Infer(const Resample&, const Call& call);

/// Only casts bytes to float32.
ValueIds Decompose(const Resample&, const Call& call, GraphBuilder& builder);

/// Whether it is a Pool or a Resample of 8-bit numbers.
bool HasByteImage(const Call& call);

/// (float32 boxes [B, N, 4] as two opposite corners, float32 scores [B, C, N], and one element each
/// of int64 limit, float32 overlap threshold, float32 score threshold): int64 [B, C, N]. Each row
/// lists the boxes that greedy non-maximum suppression keeps, best first, and then -1.
struct Suppress {
  static constexpr std::string_view kName = "suppress";
  static auto Fields(auto&) { return std::tie(); }
};
TensorType Infer(const Suppress&, const Call& call);

}  // namespace tensorrt::op
