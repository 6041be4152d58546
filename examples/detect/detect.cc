// Finds objects in a photo of any size, with a detector that Ultralytics exported, such as YOLOv8.
// The device letterboxes the frame, and the model's metadata names the classes.
//
//   detect MODEL.onnx PHOTO.jpg [cpu|opencl|webgpu]

#include <tensorrt/tensorrt.h>

#include <algorithm>
#include <cstdio>
#include <regex>
#include <stdexcept>
#include <string>
#include <vector>

#include "image.h"

using namespace tensorrt;

namespace {

constexpr float kLeastScore = 0.25f;
constexpr float kMostOverlap = 0.45f;

struct Box {
  float left, top, right, bottom, score;
  int64_t label;

  float Area() const { return std::max(right - left, 0.f) * std::max(bottom - top, 0.f); }
};

float Overlap(const Box& a, const Box& b) {
  const float shared = Box{std::max(a.left, b.left), std::max(a.top, b.top),
                           std::min(a.right, b.right), std::min(a.bottom, b.bottom)}
                           .Area();
  return shared / (a.Area() + b.Area() - shared);
}

// The output is [1, 4 + classes, candidates]: each one's centre and size, and then its scores.
std::vector<Box> Candidates(const NDArray& output, const FrameMapping& frame) {
  if (output.Shape().size() != 3) throw std::runtime_error("the model is no YOLO detector");
  const int64_t count = output.Shape()[2];
  const NDArray on_host = output.CopyTo(DLDevice{kDLCPU, 0});
  std::vector<Box> boxes;
  for (int64_t i = 0; i < count; ++i) {
    const auto at = [&](int64_t row) {
      return static_cast<float*>(on_host.GetNativePtr())[row * count + i];
    };
    for (int64_t row = 4; row < output.Shape()[1]; ++row) {
      if (at(row) < kLeastScore) continue;
      boxes.push_back({frame.X(at(0) - at(2) / 2), frame.Y(at(1) - at(3) / 2),
                       frame.X(at(0) + at(2) / 2), frame.Y(at(1) + at(3) / 2), at(row), row - 4});
    }
  }
  return boxes;
}

std::vector<Box> WithoutDuplicates(std::vector<Box> boxes) {
  std::sort(boxes.begin(), boxes.end(),
            [](const Box& a, const Box& b) { return a.score > b.score; });
  std::vector<Box> kept;
  for (const Box& box : boxes) {
    const auto hides = [&](const Box& better) {
      return better.label == box.label && Overlap(better, box) > kMostOverlap;
    };
    if (std::none_of(kept.begin(), kept.end(), hides)) kept.push_back(box);
  }
  return kept;
}

// The entry reads like {0: 'person', 1: 'bicycle'}.
std::string NameOf(const Model& model, int64_t label) {
  const auto names = model.Metadata().find("names");
  const std::regex entry("[{ ]" + std::to_string(label) + ": '([^']*)'");
  std::smatch found;
  const bool is_named =
      names != model.Metadata().end() && std::regex_search(names->second, found, entry);
  return is_named ? found.str(1) : "class " + std::to_string(label);
}

void Detect(const std::string& path, const Image& photo, DLDevice device) {
  LoadOptions options;
  // A camera would give PixelFormat::kNv21, say, and a row_stride.
  options.image_inputs["images"] = {.scale = {1 / 255.f, 1 / 255.f, 1 / 255.f},
                                    .format = PixelFormat::kRgb,
                                    .width = photo.width,
                                    .height = photo.height,
                                    .fit = ImageFit::kLetterbox,
                                    .padding = 114};
  const Model model = Model::Load(path, options);
  Executor executor(model, {.device = device});
  const NDArray frame = NDArray::Empty({1, photo.height, photo.width, 3}, {kDLUInt, 8, 1}, device);
  executor.SetInputZeroCopy("images", frame);

  frame.CopyFromBytes(photo.pixels.data(), photo.pixels.size());
  executor.Run();
  const FrameMapping mapping = model.MapToFrame("images", photo.width, photo.height);
  for (const Box& box : WithoutDuplicates(Candidates(executor.GetOutput(0), mapping))) {
    std::printf("%3.0f%% %s from (%.0f, %.0f) to (%.0f, %.0f)\n", 100 * box.score,
                NameOf(model, box.label).c_str(), box.left, box.top, box.right, box.bottom);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) {
    std::fprintf(stderr, "usage: detect MODEL.onnx PHOTO.jpg [cpu|opencl|webgpu]\n");
    return 2;
  }
  try {
    Detect(argv[1], LoadImage(argv[2], 3), ParseDevice(argc == 4 ? argv[3] : "cpu"));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "detect: %s\n", error.what());
    return 1;
  }
  return 0;
}
