// Times loading, in a fresh process with the files in the page cache:
//
//   loading model FILE          from the call to a ready executor, and the first two runs
//   loading mapped FILE         the same, with `map_file`
//   loading make-cache FOLDER   writes a tensor cache of 2 GiB with one record of 1 GiB
//   loading cache FOLDER        loads a tensor cache
//   loading read FILE...        reads files into fresh memory, as the yardstick for that

#include <sys/resource.h>
#include <tensorrt/tensorrt.h>

#include <chrono>
#include <cstdio>
#include <cstring>

namespace {

using namespace tensorrt;

/// Milliseconds since the last call.
double Lap() {
  static auto last = std::chrono::steady_clock::now();
  const auto start = last;
  last = std::chrono::steady_clock::now();
  return std::chrono::duration<double, std::milli>(last - start).count();
}

NDArray Bytes(int64_t count) { return NDArray::Empty({count}, {kDLUInt, 8, 1}); }

NDArray Filled(NDArray array, int byte) {
  std::memset(array.GetNativePtr(), byte, array.ByteSize());
  return array;
}

void TimeModel(const char* path, bool map_file) {
  Executor executor(Model::Load(path, {.map_file = map_file}), {.threads = 1});
  std::printf("ready %.2f ms", Lap());
  for (const TensorInfo& input : executor.Inputs()) {
    executor.SetInput(input.name, Filled(NDArray::Empty(input.shape, input.dtype), 0));
  }
  for (const char* run : {"first", "second"}) {
    executor.Run();
    std::printf(", %s run %.1f ms", run, Lap());
  }
  std::puts("");
}

void MakeCache(const char* folder) {
  const NDArray large = Filled(Bytes(int64_t{1} << 30), 1);
  std::map<std::string, NDArray> weights{{"large", large}};
  for (int i = 0; i < 128; ++i)
    weights[std::to_string(i)] = large.CreateView({8 << 20}, large.DType());
  SaveWeights(folder, weights, WeightFormat::kTensorCache);
}

NDArray ReadFile(const char* path) {
  std::FILE* file = std::fopen(path, "rb");
  if (file == nullptr) throw Error(ErrorCode::kIo, path);
  std::fseek(file, 0, SEEK_END);
  NDArray array = Bytes(std::ftell(file));
  std::rewind(file);
  const size_t count = std::fread(array.GetNativePtr(), 1, array.ByteSize(), file);
  std::fclose(file);
  if (count != array.ByteSize()) throw Error(ErrorCode::kIo, path);
  return array;
}

void Report(const std::map<std::string, NDArray>& arrays) {
  const double milliseconds = Lap();
  double mebibytes = 0;
  for (const auto& entry : arrays)
    mebibytes += static_cast<double>(entry.second.ByteSize()) / 0x1p20;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%.0f MiB in %.0f ms; peak resident memory beyond that: %.1f MiB\n", mebibytes,
              milliseconds, static_cast<double>(usage.ru_maxrss) / 1024 - mebibytes);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 2 ? argv[1] : "";
  Lap();
  if (mode == "model" || mode == "mapped") {
    TimeModel(argv[2], mode == "mapped");
  } else if (mode == "make-cache") {
    MakeCache(argv[2]);
  } else if (mode == "cache") {
    Report(LoadWeights(argv[2]));
  } else if (mode == "read") {
    std::map<std::string, NDArray> files;
    for (int i = 2; i < argc; ++i) files[argv[i]] = ReadFile(argv[i]);
    Report(files);
  } else {
    std::fputs("usage: loading model|mapped|make-cache|cache|read PATH\n", stderr);
    return 2;
  }
}
