// The one table of options. The C API, the command, RPC, Python and TypeScript all read it.

#include <tensorrt/device_api.h>
#include <tensorrt/options.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <variant>

#include "base/decimal.h"
#include "base/error.h"

namespace tensorrt {
namespace {

struct Row {
  const char* name;
  std::variant<bool*, Precision*, CachePrecision*, Storage*, ExecutorKind*, PixelFormat*, ImageFit*,
               int*, int64_t*, uint64_t*, double*, std::string*, DLDevice*>
      field;
  const char* form;  ///< Choices are in the order of their enumeration.
  const char* help;
  const char* flag = nullptr;  ///< Unless it is the name, with dashes.
  uint64_t most = UINT64_MAX;
};

constexpr const char* kFlag = "false|true";

std::vector<Row> TableOf(LoadOptions& o) {
  return {
      {"library", &o.library, "PATH", "The kernels of a TVM graph"},
      {"allow_native_code", &o.allow_native_code, kFlag,
       "Trust the machine code in a TVM library or a plan"},
      {"verify_weights", &o.verify_weights, kFlag,
       "Check all of a mapped plan at load, and not each weight when it is needed"},
      {"map_file", &o.map_file, kFlag,
       "Use a plan or a library in place; nothing may write to it meanwhile"},
      {"max_rank", &o.limits.max_rank, "N", "The most axes of a tensor"},
      {"max_nesting", &o.limits.max_nesting, "N", "The deepest nesting of subgraphs and functions"},
      {"max_nodes", &o.limits.max_nodes, "N", "The most nodes of a model"},
      {"max_folded_bytes", &o.limits.max_folded_bytes, "N",
       "The most that folding constants may add to the weights"},
      {"max_memory_bytes", &o.limits.max_memory_bytes, "N", "The most memory of one executor"},
  };
}

std::vector<Row> TableOf(ExecutorOptions& o) {
  return {
      {"device", &o.device, "DEVICE", "Where to run: cpu, opencl, opencl:N, webgpu or webgpu:N"},
      {"threads", &o.threads, "N", "CPU threads; 0 takes all that are allowed", nullptr, 1024},
      {"precision", &o.precision, "fp32|fp16", "How a GPU stores floats"},
      {"storage", &o.storage, "auto|buffer|texture", "Where a GPU keeps activations"},
      {"kind", &o.kind, "auto|graph|vm", "The graph executor needs fixed shapes", "executor"},
      {"strict", &o.strict, kFlag, "Fail if a node would fall back to the CPU"},
      {"cache_dir", &o.cache_dir, "PATH", "Keep GPU programs and tuning results in this folder"},
      {"tune_seconds", &o.tune_seconds, "NUMBER", "Seconds to spend on choosing GPU kernels",
       "tune"},
      {"cache_precision", &o.cache_precision, "auto|fp32|fp16", "How the state holds a KV cache"},
      {"random_seed", &o.random_seed, "N", "Makes random operators repeat; 0 takes a new seed"},
  };
}

std::vector<Row> TableOf(ImageInput& o) {
  return {
      {"channels", &o.channels, "N", "4 adds alpha to rgb and bgr"},
      {"row_stride", &o.row_stride, "N", "Bytes from one row to the next"},
      {"format", &o.format, "rgb|rgba|bgr|bgra|grey|nv12|nv21|i420", "Of the frames"},
      {"width", &o.width, "N", "Of the frames"},
      {"height", &o.height, "N", "Of the frames"},
      {"fit", &o.fit, "auto|stretch|crop|letterbox", "How a frame fills the model's image"},
      {"crop_x", &o.crop_x, "N", "Of the part to use"},
      {"crop_y", &o.crop_y, "N", "Of the part to use"},
      {"crop_width", &o.crop_width, "N", "Of the part to use"},
      {"crop_height", &o.crop_height, "N", "Of the part to use"},
      {"padding", &o.padding, "N", "The level of a letterbox's bars", nullptr, 255},
      {"to_bgr", &o.to_bgr, kFlag, "The model takes blue first"},
      {"full_range", &o.full_range, kFlag, "YUV runs from 0 to 255"},
  };
}

// Empty past the last one.
std::string_view ChoiceAt(std::string_view form, size_t index) {
  for (; index > 0 && !form.empty(); --index) {
    form.remove_prefix(std::min(form.find('|'), form.size() - 1) + 1);
  }
  return form.substr(0, form.find('|'));
}

template <typename T>
constexpr bool kIsChoice = std::is_enum_v<T> || std::is_same_v<T, bool>;

template <typename T>
std::string Format(const Row& row, const T& value) {
  if constexpr (kIsChoice<T>) {
    return std::string(ChoiceAt(row.form, static_cast<size_t>(value)));
  } else if constexpr (std::is_same_v<T, DLDevice>) {
    return DeviceName(value);
  } else {
    return fmt::format("{}", value);
  }
}

[[noreturn]] void Reject(const Row& row, std::string_view wanted, std::string_view text) {
  Fail(ErrorCode::kInvalidArgument, "the option {} takes {}, not {}", row.name, wanted,
       Quoted(text));
}

uint64_t ParseWhole(const Row& row, std::string_view text, uint64_t most) {
  uint64_t number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && stop == text.data() + text.size() && number <= most) return number;
  Reject(row, fmt::format("a whole number from 0 to {}", most), text);
}

size_t ParseChoice(const Row& row, std::string_view text) {
  for (size_t index = 0; !ChoiceAt(row.form, index).empty(); ++index) {
    if (ChoiceAt(row.form, index) == text) return index;
  }
  Reject(row, row.form, text);
}

template <typename T>
void Parse(const Row& row, std::string_view text, T& value) {
  if constexpr (kIsChoice<T>) {
    value = static_cast<T>(ParseChoice(row, text));
  } else if constexpr (std::is_integral_v<T>) {
    value = static_cast<T>(
        ParseWhole(row, text, std::min<uint64_t>(row.most, std::numeric_limits<T>::max())));
  } else if constexpr (std::is_same_v<T, double>) {
    const std::optional<double> number = ParseDecimal(text);
    if (!number || !(*number >= 0)) Reject(row, "a number that is not negative", text);
    value = *number;
  } else if constexpr (std::is_same_v<T, DLDevice>) {
    value = ParseDevice(text);
  } else {
    value = text;
  }
}

std::vector<OptionInfo> Describe(const std::vector<Row>& table) {
  std::vector<OptionInfo> infos;
  for (const Row& row : table) {
    std::string flag = row.flag != nullptr ? row.flag : row.name;
    std::replace(flag.begin(), flag.end(), '_', '-');
    infos.push_back({row.name, row.form,
                     std::visit([&](auto* field) { return Format(row, *field); }, row.field),
                     row.help, "--" + flag});
  }
  return infos;
}

void Set(const std::vector<Row>& table, std::string_view owner, std::string_view name,
         std::string_view value) {
  std::string names;
  for (const Row& row : table) {
    if (row.name == name)
      return std::visit([&](auto* field) { Parse(row, value, *field); }, row.field);
    names.append(names.empty() ? "" : ", ").append(row.name);
  }
  Fail(ErrorCode::kInvalidArgument, "there is no {} option {}; there are {}", owner, Quoted(name),
       names);
}

}  // namespace

// Describing only reads the fields.
std::vector<OptionInfo> ListOptions(const LoadOptions& options) {
  return Describe(TableOf(const_cast<LoadOptions&>(options)));
}

std::vector<OptionInfo> ListOptions(const ExecutorOptions& options) {
  return Describe(TableOf(const_cast<ExecutorOptions&>(options)));
}

std::vector<OptionInfo> ListOptions(const ImageInput& options) {
  return Describe(TableOf(const_cast<ImageInput&>(options)));
}

void SetOption(ImageInput& options, std::string_view name, std::string_view value) {
  Set(TableOf(options), "image", name, value);
}

void SetOption(LoadOptions& options, std::string_view name, std::string_view value) {
  Set(TableOf(options), "load", name, value);
}

void SetOption(ExecutorOptions& options, std::string_view name, std::string_view value) {
  Set(TableOf(options), "executor", name, value);
}

}  // namespace tensorrt
