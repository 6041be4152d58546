#pragma once

#include <dlpack/dlpack.h>
#include <tensorrt/export.h>
#include <tensorrt/options.h>
#include <tensorrt/tensor_info.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace tensorrt {

/// From positions in the image that a model sees, such as a box's corners, to those in the frame.
struct FrameMapping {
  float scale_x = 1;
  float scale_y = 1;
  float offset_x = 0;
  float offset_y = 0;

  float X(float x) const { return x * scale_x + offset_x; }
  float Y(float y) const { return y * scale_y + offset_y; }
};

/// A checked and optimised model, not yet tied to a device. Immutable, thread-safe, cheap to copy.
class TENSORRT_API Model {
 public:
  /// An ONNX model, a plan, or a graph or library from TVM, told apart by content. The model owes
  /// nothing to its files afterwards, unless `map_file` is set.
  static Model Load(const std::string& path, const LoadOptions& options = {});

  /// Copies what it needs, unless it is given an `owner` that keeps `data` alive and unchanged.
  static Model Load(const void* data, size_t bytes, const LoadOptions& options = {},
                    std::shared_ptr<const void> owner = nullptr);

  /// Reads a range of an open file, such as an Android asset. The caller may then close it.
  static Model LoadFromDescriptor(int descriptor, uint64_t offset, uint64_t bytes,
                                  const LoadOptions& options = {});

  /// Writes a plan, atomically. It runs on every device. Throws if that would replace a file that
  /// the model or its weights were read from.
  void SavePlan(const std::string& path) const;

  /// Also stores the weights as an executor with these options packs them on this machine.
  void SavePlan(const std::string& path, const ExecutorOptions& pack_for) const;

  /// The inputs that a run requires, in index order. A TVM graph numbers its weights as inputs too:
  /// any that precede a required input are listed, with `has_default`. Both lists live as long as
  /// this model or a copy of it.
  const std::vector<TensorInfo>& Inputs() const;
  const std::vector<TensorInfo>& Outputs() const;

  /// The texts that the file carries, such as an alphabet or the names of classes. A classifier of
  /// `ai.onnx.ml` adds "class_labels", a list in JSON.
  const std::map<std::string, std::string>& Metadata() const;

  /// For frames of this size at an input that `LoadOptions::image_inputs` named.
  FrameMapping MapToFrame(const std::string& input, int64_t width, int64_t height) const;

  /// The absolute paths of the files that it was read from: with external data, weights and
  /// kernels.
  std::vector<std::string> Files() const;

 private:
  struct Impl;
  friend struct ModelAccess;

  explicit Model(std::shared_ptr<const Impl> impl);

  std::shared_ptr<const Impl> impl_;
};

}  // namespace tensorrt
