// Classifies handwritten digits on every device, writing each image straight into device memory.
//
//   digits MODEL.onnx IMAGE.png...

#include <tensorrt/tensorrt.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "image.h"

using namespace tensorrt;

namespace {

constexpr int kSize = 8;

void Classify(const Model& model, DLDevice device, const std::vector<std::string>& paths) {
  std::printf("%s (%s)\n", DeviceName(device).c_str(),
              DeviceAPI::Get(device)->GetAttributes(device).name.c_str());
  Executor executor(model, {.device = device});

  // Bound once: from here on, whatever is written through `pixels` is the next run's input.
  // The host has no pointer into WebGPU's memory, so there each image is copied from the CPU.
  const bool copies = device.device_type == kDLWebGPU;
  const DLDevice home = copies ? DLDevice{kDLCPU, 0} : device;
  const NDArray frame = NDArray::Empty({1, 1, kSize, kSize}, {kDLFloat, 32, 1}, home);
  auto* pixels = static_cast<float*>(frame.GetNativePtr());
  if (!copies) executor.SetInputZeroCopy("image", frame);

  for (const std::string& path : paths) {
    const Image image = CropAndScale(LoadImage(path, 1), 1.0, kSize);
    std::transform(image.pixels.begin(), image.pixels.end(), pixels,
                   [](uint8_t paper) { return 1 - static_cast<float>(paper) / 255; });
    if (copies) executor.SetInput("image", frame);
    executor.Run();

    std::array<float, 10> scores{};
    executor.GetOutput(0).CopyToBytes(scores.data(), sizeof scores);
    const auto best = std::max_element(scores.begin(), scores.end());
    std::printf("  %s: %td (%.1f%%)\n", path.c_str(), best - scores.begin(), 100 * *best);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fprintf(stderr, "usage: digits MODEL.onnx IMAGE.png...\n");
    return 2;
  }
  try {
    const Model model = Model::Load(argv[1]);
    for (const DLDevice device : ListDevices()) Classify(model, device, {argv + 2, argv + argc});
    if (const std::string reason = WhyOpenCLIsMissing(); !reason.empty()) {
      std::printf("OpenCL is missing: %s\n", reason.c_str());
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "digits: %s\n", error.what());
    return 1;
  }
  return 0;
}
