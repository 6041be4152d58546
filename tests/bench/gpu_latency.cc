// Times a model on a GPU as an app would see it: the start, and a run with each way of feeding
// it. Prints one JSON object, in milliseconds. gpu_benchmark.py drives it.
//
//   gpu_latency MODEL fp32|fp16 buffer|texture|webgpu TUNE_SECONDS CACHE_DIR [INPUT=1x128...]

#include <fmt/core.h>
#include <tensorrt/tensorrt.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <sstream>

#include "base/dtype.h"
#include "support/arrays.h"

namespace tensorrt::test {
namespace {

double Milliseconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

// The first runs warm the caches and the clocks up, and do not count.
double Median(const std::function<void()>& work) {
  for (double total = 0; total < 50;) total += Milliseconds(work);
  std::vector<double> times;
  for (double total = 0; total < 200 || times.size() < 5; total += times.back()) {
    times.push_back(Milliseconds(work));
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

size_t BytesOf(const TensorInfo& info) { return ElementCount(info.shape) * SizeOf(info.dtype); }

// Integers are 1, which is a valid token, token type and mask.
NDArray HostData(const TensorInfo& info) {
  const DType dtype = ToDType(info.dtype);
  return IsFloat(dtype) ? Random().Array(info.shape, dtype)
                        : Random().Integers(info.shape, 1, 1, dtype);
}

LoadOptions ParseShapes(std::span<const std::string> words) {
  LoadOptions options;
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    std::istringstream extents(word.substr(equals + 1));
    for (std::string extent; std::getline(extents, extent, 'x');) {
      options.shapes[word.substr(0, equals)].push_back(std::stoll(extent));
    }
  }
  return options;
}

void Measure(const std::vector<std::string>& words) {
  const bool is_webgpu = words[2] == "webgpu";
  const DLDevice device{is_webgpu ? kDLWebGPU : kDLOpenCL, 0};
  const ExecutorOptions options{
      .device = device,
      .precision = words[1] == "fp16" ? Precision::kFloat16 : Precision::kFloat32,
      .storage = words[2] == "texture" ? Storage::kTexture : Storage::kBuffer,
      .strict = true,
      .cache_dir = words[4],
      .tune_seconds = std::stod(words[3])};
  const double context = Milliseconds([&] {
    const float zero = 0;
    NDArray::Empty({1}, {kDLFloat, 32, 1}, device).CopyFromBytes(&zero, sizeof zero);
  });

  std::optional<Executor> executor;
  double start = Milliseconds([&] {
    executor.emplace(Model::Load(words[0], ParseShapes(std::span(words).subspan(5))), options);
  });
  const std::vector<TensorInfo>& inputs = executor->Inputs();
  const TensorInfo& output = executor->Outputs()[0];
  std::vector<NDArray> data;
  for (const TensorInfo& input : inputs) data.push_back(HostData(input));
  std::vector<char> result(BytesOf(output));

  const auto copy_and_run = [&] {
    for (size_t i = 0; i < data.size(); ++i) executor->SetInput(static_cast<int>(i), data[i]);
    executor->Run();
    executor->GetOutput(0).CopyToBytes(result.data(), result.size());
  };
  start += Milliseconds(copy_and_run);
  const double copying = Median(copy_and_run);

  std::vector<NDArray> bound;
  for (size_t i = 0; i < data.size(); ++i) {
    bound.push_back(NDArray::Empty(inputs[i].shape, inputs[i].dtype, device));
    bound[i].CopyFromBytes(data[i]->data, BytesOf(inputs[i]));
    executor->SetInputZeroCopy(static_cast<int>(i), bound[i]);
  }
  bound.push_back(NDArray::Empty(output.shape, output.dtype, device));
  executor->SetOutputZeroCopy(0, bound.back());
  const double on_device = Median([&] { executor->Run(); });

  // From here on, each run takes the host's writes to the device and brings the result back.
  for (NDArray& array : bound) {
    if (!is_webgpu) array.GetNativePtr();
  }
  const double zero_copy = is_webgpu ? copying : Median([&] { executor->Run(); });

  fmt::print(
      "{{\"context\": {:.1f}, \"start\": {:.1f}, \"programs_compiled\": {}, \"zero_copy\": {:.4f}, "
      "\"copying\": {:.4f}, \"on_device\": {:.4f}}}\n",
      context, start, executor->ProgramsCompiled(), zero_copy, copying, on_device);
}

}  // namespace
}  // namespace tensorrt::test

int main(int argc, char** argv) {
  if (argc < 6) {
    fmt::print(stderr,
               "usage: gpu_latency MODEL fp32|fp16 buffer|texture|webgpu TUNE_SECONDS CACHE_DIR "
               "[INPUT=1x128...]\n");
    return 2;
  }
  try {
    tensorrt::test::Measure({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
