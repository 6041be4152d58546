#pragma once

#include <tensorrt/custom_kernel.h>
#include <tensorrt/dlpack.h>
#include <tensorrt/ndarray.h>

#include <tensorrt/export.h>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tensorrt {

/// Reports on long work, on the calling thread. Returning false cancels the work.
using ProgressCallback = std::function<bool(std::string_view stage, uint64_t done, uint64_t total)>;

/// Bounds on what a model file may ask for, set well above real models.
struct Limits {
  int max_rank = 16;
  int max_nesting = 32;  ///< Of subgraphs and functions.
  int64_t max_nodes = 2'000'000;
  uint64_t max_folded_bytes = uint64_t{1} << 28;  ///< Growth in weights from constant folding.

  /// All that one executor holds, with the weights; never more than the machine has.
  uint64_t max_memory_bytes = uint64_t{1} << 38;
};

/// A frame is uint8 [N, height, width, bytes per pixel], or [N, height, width] if it is grey. The
/// last three formats are YUV 4:2:0, as [N, height * 3 / 2, width]. Plan files store these numbers.
enum class PixelFormat { kRgb, kRgba, kBgr, kBgra, kGrey, kNv12, kNv21, kI420 };

/// How a frame of another size fills the model's image. Resizing is bilinear.
enum class ImageFit {
  kAuto,  ///< Stretches a frame whose size is given. Otherwise frames have the model's size.
  kStretch,
  kCrop,       ///< Keeps the proportions, and cuts both ends of the longer side.
  kLetterbox,  ///< Keeps the proportions, and pads both ends of the shorter side.
};

/// Turns an input of the shape [N, C, H, W] or [N, H, W, C], with one or three channels, into one
/// that takes camera frames as they come. The device crops, resizes and converts them, and computes
/// (pixel - mean) * scale. Fields are only ever appended.
struct ImageInput {
  int channels = 3;  ///< 4 adds a byte of alpha to `kRgb` and `kBgr`.

  /// In bytes; 0 for rows without padding. With a stride, a frame is [N, rows, row_stride].
  int64_t row_stride = 0;
  std::array<float, 3> mean{0, 0, 0};  ///< In the order of the model's channels.
  std::array<float, 3> scale{1, 1, 1};
  PixelFormat format = PixelFormat::kRgb;

  /// Of the frames, in pixels. With a `fit`, 0 lets each frame have its own.
  int64_t width = 0;
  int64_t height = 0;
  ImageFit fit = ImageFit::kAuto;

  /// The part of the frame to use. An extent of 0 reaches the edge.
  int64_t crop_x = 0;
  int64_t crop_y = 0;
  int64_t crop_width = 0;
  int64_t crop_height = 0;

  int padding = 0;          ///< The level of a letterbox's bars, from 0 to 255.
  bool to_bgr = false;      ///< The model takes blue first.
  bool full_range = false;  ///< YUV runs from 0 to 255, as in JPEG, and not from 16 to 235.
};

/// Gives the bytes of a file, by its name in the model, as an array on the CPU. The model shares
/// that array, so it must not change afterwards.
using ExternalDataSource = std::function<NDArray(const std::string& name)>;

/// Applied before any pass runs. Fields are only ever appended.
struct LoadOptions {
  /// Fixes the shapes of inputs, by name, and with them the named dimensions that they share.
  std::map<std::string, std::vector<int64_t>> shapes{};
  std::map<std::string, ImageInput> image_inputs{};
  Limits limits{};

  /// By name, each replaces an initializer or turns an input into a constant. The model shares the
  /// arrays that are on the CPU, so they must not change afterwards.
  std::map<std::string, NDArray> weights{};

  /// A plan's weights are always compared with their checksums. Those that are used in place are
  /// compared when an executor first needs them, unless this asks for all of them at load.
  bool verify_weights = false;

  /// The shared library that holds the kernels of a TVM graph or Relay executable.
  std::string library{};

  /// Lets a model bring machine code: a TVM library, or the program binaries in a plan. Such code
  /// runs with all the rights of the process, so allow it only for files that you trust.
  bool allow_native_code = false;

  /// By the name of an ONNX operator ("domain.Type"), or of a function that a TVM graph or library
  /// calls. They take precedence over what has the same name.
  std::map<std::string, CustomKernel> kernels{};

  /// Uses a plan or a TVM library where it lies in its file, which starts sooner than a copy. Only
  /// for a file that nothing will write to or cut short, such as an Android asset.
  bool map_file = false;

  /// Supplies the files of ONNX external data, in place of the model's folder.
  ExternalDataSource external_data{};
};

enum class Precision {
  kFloat32,
  kFloat16,  ///< Half storage with float accumulation, on a GPU. Inputs and outputs stay float32.
};

/// Where an OpenCL device keeps activations.
enum class Storage { kAuto, kBuffer, kTexture };

enum class ExecutorKind { kAuto, kGraph, kVirtualMachine };

/// Runs `task(context, i)` for each i in [0, count), on any threads, and returns when all are done.
using ParallelFor = std::function<void(int count, void (*task)(void*, int), void* context)>;

/// How the state holds a KV cache that the model declares as float32.
enum class CachePrecision {
  kAuto,  ///< As float16 in fp16 mode, or if the model asks for 8-bit activations.
  kFloat32,
  kFloat16,
};

/// An output that the executor keeps, and feeds to an input in the next run.
struct StatePair {
  std::string output;
  std::string input;

  /// For a tensor that grows, such as a KV cache, the most that its length may reach. 0 for one
  /// that keeps its shape.
  int64_t capacity = 0;
};

/// Fields are only ever appended.
struct ExecutorOptions {
  DLDevice device{kDLCPU, 0};
  int threads = 0;  ///< On the CPU; 0 takes as many as affinity and cgroup limits allow.
  Precision precision = Precision::kFloat32;
  Storage storage = Storage::kAuto;
  ExecutorKind kind = ExecutorKind::kAuto;
  bool strict = false;      ///< Makes a node that would fall back to the CPU an error.
  std::string cache_dir{};  ///< Keeps OpenCL programs and tuning results; empty for no cache.
  double tune_seconds = 0;  ///< Time to spend on measuring GPU kernel variants.

  /// The executor and its clones keep copies of these two. On the VM, runs report progress too.
  ProgressCallback progress{};
  ParallelFor parallel_for{};  ///< The app's own thread pool, used instead of the library's.

  std::vector<StatePair> state{};  ///< These leave the executor's inputs and outputs.
  CachePrecision cache_precision = CachePrecision::kAuto;

  /// Outputs of shape [batch, positions, ...] of which only the last position is computed.
  std::vector<std::string> last_position_outputs{};

  /// Makes random operators give the same series of runs again. 0 takes a new seed each time.
  uint64_t random_seed = 0;
};

/// An option that is one value, as the C API, the command and the other languages name it.
struct OptionInfo {
  std::string name;
  std::string form;   ///< "N", "NUMBER", "PATH", "DEVICE", or choices such as "false|true".
  std::string value;  ///< In the options that were listed.
  std::string help;
  std::string flag;  ///< Of the command.
};

TENSORRT_API std::vector<OptionInfo> ListOptions(const LoadOptions& options);
TENSORRT_API std::vector<OptionInfo> ListOptions(const ExecutorOptions& options);
TENSORRT_API std::vector<OptionInfo> ListOptions(const ImageInput& options);

/// Throws, naming the choices, for an unknown name or a value of the wrong form.
TENSORRT_API void SetOption(LoadOptions& options, std::string_view name, std::string_view value);
TENSORRT_API void SetOption(ImageInput& options, std::string_view name, std::string_view value);
TENSORRT_API void SetOption(ExecutorOptions& options, std::string_view name,
                            std::string_view value);

}  // namespace tensorrt
