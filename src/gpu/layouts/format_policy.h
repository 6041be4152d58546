#pragma once

#include <tensorrt/options.h>

#include <span>
#include <string>

#include "backend/backend.h"
#include "gpu/device_info.h"
#include "gpu/vendor_defaults.h"

namespace tensorrt::gpu {

using Readers = std::span<const Op* const>;

struct NotedFormat {
  Format format{};
  std::string note{};  ///< Why it is not in a texture although textures were wanted.
};

/// The formats that kernels choose from. Padding channels always hold 0.
class FormatPolicy {
 public:
  FormatPolicy(const DeviceInfo& info, const VendorDefaults& defaults,
               const ExecutorOptions& options);

  bool WantsTextures() const { return wants_textures_; }
  bool WantsHalf() const { return wants_half_; }

  /// For a float32 activation [N, C, spatial...] of a convolutional network: packed pixels, in a
  /// texture or a buffer, and half if that is wanted.
  NotedFormat Activation(const TensorType& type) const;

  /// `Activation`, or `Plain` if that is what every reader would convert it to.
  NotedFormat ActivationFor(const TensorType& type, Readers readers) const;

  /// For an activation of any other dtype: packed pixels if it has 8 bits and a reader takes them.
  Format BytesFor(const TensorType& type, Readers readers) const;

  /// A plain float32 buffer: half if that is wanted, unless a reader needs the default format.
  Format Plain(Readers readers) const;

  /// The scope for an array of rank 3 or more whose last extent is 4: the texture that is closest
  /// to a square among those that the device allows, if textures are wanted. Only `scope` is set.
  NotedFormat ScopeOf(const Dims& stored_shape) const;

 private:
  bool Fits(TextureExtent extent) const;

  const DeviceInfo& info_;
  VendorDefaults defaults_;
  bool wants_textures_;
  bool wants_half_;
};

bool IsConvolution(const Op& op);

/// Whether the primitive can read a tensor with packed pixels as it is.
bool ReadsPixels(const Op& op);

/// These two transposes are changes of layout, so they can take or give packed pixels.
bool TransposesToNhwc(const Op& op);
bool TransposesFromNhwc(const Op& op);

}  // namespace tensorrt::gpu
