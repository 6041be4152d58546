#include "gpu/opencl/launch/texture_copy.h"

#include <array>

namespace tensorrt::opencl {
namespace {

// The tensor fills only this corner of a texture that it shares with larger ones.
std::array<size_t, 3> RegionOf(const Operand& operand) {
  if (!IsTexture(operand.format.scope)) return {};
  const auto [width, height] = TextureExtentOf(operand.Shape(), operand.format.scope);
  return {static_cast<size_t>(width), static_cast<size_t>(height), 1};
}

// Two scopes fold a tensor differently, so between textures it passes through the scratch buffer.
class TextureCopy final : public Launch {
 public:
  TextureCopy(const Call& call, CommandQueue& queue)
      : queue_(queue),
        from_(RegionOf(call.inputs[0])),
        to_(RegionOf(call.outputs[0])),
        bytes_(StoredBytes(call.inputs[0].type, {}).Value()) {}

  std::string Name() const override { return "copy_texture"; }
  int64_t ScratchBytes() const override { return Reads() && Writes() ? bytes_ : 0; }
  bool CanBeRecorded() const override { return false; }

  void Run(const Arguments& arguments) override {
    constexpr size_t kOrigin[3] = {};
    const auto memory = [](const Buffer& buffer) { return static_cast<cl_mem>(buffer.data); };
    const Buffer& input = arguments.inputs[0];
    const Buffer& output = arguments.outputs[0];
    const Buffer& flat = !Reads() ? input : (!Writes() ? output : arguments.scratch);
    const std::shared_ptr<Stream> stream =
        queue_.GetDriver().GetDevice().FindStream(queue_.Stream());
    if (Reads()) {
      TENSORRT_CL(clEnqueueCopyImageToBuffer, stream->Use(), memory(input), memory(flat), kOrigin,
                  from_.data(), flat.offset, 0, nullptr, nullptr);
    }
    if (Writes()) {
      TENSORRT_CL(clEnqueueCopyBufferToImage, stream->Use(), memory(flat), memory(output),
                  flat.offset, kOrigin, to_.data(), 0, nullptr, nullptr);
    }
  }

 private:
  bool Reads() const { return from_[2] != 0; }
  bool Writes() const { return to_[2] != 0; }

  CommandQueue& queue_;
  std::array<size_t, 3> from_;  ///< Zeros for a buffer.
  std::array<size_t, 3> to_;
  int64_t bytes_;
};

}  // namespace

std::unique_ptr<Launch> CreateTextureCopy(const Call& call, CommandQueue& queue) {
  return std::make_unique<TextureCopy>(call, queue);
}

}  // namespace tensorrt::opencl
