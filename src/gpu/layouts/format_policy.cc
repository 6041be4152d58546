#include "gpu/layouts/format_policy.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "gpu/fusions/fusion.h"

namespace tensorrt::gpu {

FormatPolicy::FormatPolicy(const DeviceInfo& info, const VendorDefaults& defaults,
                           const ExecutorOptions& options)
    : info_(info),
      defaults_(defaults),
      wants_textures_(options.storage == Storage::kTexture ||
                      (options.storage == Storage::kAuto && defaults.prefers_textures)),
      wants_half_(options.precision == Precision::kFloat16) {}

NotedFormat FormatPolicy::Activation(const TensorType& type) const {
  if (type.dtype != DType::kFloat32)
    return {{.layout = defaults_.layout, .block = defaults_.block}};
  if (!wants_textures_) {
    return {{.layout = defaults_.layout, .block = defaults_.block, .half = wants_half_}};
  }
  NotedFormat choice{{.layout = Layout::kBlocked, .block = 4, .half = wants_half_}};
  if (type.Rank() != 4) {
    choice.note = "only tensors with two spatial axes go in textures";
    return choice;
  }
  NotedFormat scope = ScopeOf(StoredType(type, choice.format).shape);
  choice.format.scope = scope.format.scope;
  choice.note = std::move(scope.note);
  return choice;
}

NotedFormat FormatPolicy::ActivationFor(const TensorType& type, Readers readers) const {
  const bool is_read_as_pixels = std::any_of(readers.begin(), readers.end(), [](const Op* reader) {
    return reader != nullptr && ReadsPixels(*reader);
  });
  return is_read_as_pixels ? Activation(type) : NotedFormat{Plain(readers)};
}

Format FormatPolicy::BytesFor(const TensorType& type, Readers readers) const {
  const auto takes_them = [](const Op* reader) {
    return reader != nullptr && (IsConvolution(*reader) || reader->Is<op::Elementwise>());
  };
  const bool packs = info_.is_opencl && IsByte(type.dtype) && type.shape[1].Lowest() > 4 &&
                     std::ranges::any_of(readers, takes_them);
  return packs ? Activation(type).format : Format{};
}

Format FormatPolicy::Plain(Readers readers) const {
  return {.half =
              wants_half_ && std::find(readers.begin(), readers.end(), nullptr) == readers.end()};
}

bool FormatPolicy::Fits(TextureExtent extent) const {
  constexpr int64_t kTexelBytes = 16;
  return extent.width < info_.max_image_width && extent.height < info_.max_image_height &&
         extent.width * extent.height * kTexelBytes <= info_.max_allocation_bytes;
}

NotedFormat FormatPolicy::ScopeOf(const Dims& stored_shape) const {
  if (!wants_textures_) return {};
  if (info_.max_image_width == 0) return {.note = "the device has no textures"};

  // A dimension that only a run knows counts as 1 here. The VM moves such a tensor to a buffer in
  // the runs where it does not fit.
  Extents shape;
  for (const Dim& dim : stored_shape) shape.push_back(dim.IsStatic() ? dim.Value() : 1);
  if (ElementCount(shape) == 0) return {.note = "the tensor is empty"};
  if (!IsStatic(stored_shape) && Fits(TextureExtentOf(shape, MemoryScope::kTexture))) {
    return {{.scope = MemoryScope::kTexture}};
  }

  MemoryScope best = MemoryScope::kGlobal;
  int64_t best_difference = INT64_MAX;
  for (MemoryScope scope :
       {MemoryScope::kTextureWeight, MemoryScope::kTextureNhwc, MemoryScope::kTexture}) {
    const TextureExtent extent = TextureExtentOf(shape, scope);
    const int64_t difference = std::abs(extent.height - extent.width);
    if (Fits(extent) && difference < best_difference) {
      best = scope;
      best_difference = difference;
    }
  }
  if (IsTexture(best)) return {{.scope = best}};
  return {.note =
              fmt::format("no texture for {} is within the device's limit of {} by {}",
                          ToString(stored_shape), info_.max_image_width, info_.max_image_height)};
}

bool IsConvolution(const Op& op) {
  if (const auto* fusion = op.As<Fusion>()) return fusion->Convolves();
  return op.Is<op::Conv>() || op.Is<op::ConvTranspose>() || op.Is<op::ConvPair>();
}

bool ReadsPixels(const Op& op) {
  return IsConvolution(op) || op.Is<op::Pool>() || op.Is<op::Resample>() ||
         op.Is<op::Elementwise>() || op.Is<op::Concat>() || op.Is<op::Slice>() ||
         op.Is<op::Pad>() || op.Is<op::Reduce>() || TransposesToNhwc(op) || op.Is<Fusion>();
}

bool TransposesToNhwc(const Op& op) { return op == op::Transpose{{0, 2, 3, 1}}; }
bool TransposesFromNhwc(const Op& op) { return op == op::Transpose{{0, 3, 1, 2}}; }

}  // namespace tensorrt::gpu
