// The C API's load and executor options.

#include <tensorrt/device_api.h>
#include <tensorrt/tensor_file.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "api/c/handles.h"
#include "base/decimal.h"
#include "base/error.h"

using namespace tensorrt;
using namespace tensorrt::c_api;

namespace {

// An option's name and value, as the caller wrote them.
class Setting {
 public:
  Setting(const char* name, const char* value)
      : name_(NotNull(name, "name")), value_(NotNull(value, "value")) {}

  bool Is(const char* name) const { return name_ == name; }
  std::string_view Text() const { return value_; }

  /// The position of the value among `choices`, which are separated by '|'.
  int Choice(std::string_view choices) const {
    int index = 0;
    for (size_t begin = 0; begin < choices.size(); ++index) {
      const std::string_view choice = choices.substr(begin, choices.find('|', begin) - begin);
      if (choice == value_) return index;
      begin += choice.size() + 1;
    }
    Reject(choices);
  }

  bool Flag() const { return Choice("false|true") == 1; }

  template <typename T>
  T Whole() const {
    return static_cast<T>(WholeUpTo(std::numeric_limits<T>::max()));
  }

  double Real() const {
    const std::optional<double> real = ParseDecimal(value_);
    if (!real) Reject("a number");
    return *real;
  }

  [[noreturn]] void RejectName(const char* owner) const {
    Fail(ErrorCode::kInvalidArgument, "there is no {} option {}", owner, Quoted(name_));
  }

 private:
  uint64_t WholeUpTo(uint64_t largest) const {
    uint64_t number = 0;
    const char* end = value_.data() + value_.size();
    const auto [stop, error] = std::from_chars(value_.data(), end, number);
    if (error != std::errc() || stop != end || number > largest) Reject("a whole number in range");
    return number;
  }

  [[noreturn]] void Reject(std::string_view wanted) const {
    Fail(ErrorCode::kInvalidArgument, "the option {} takes {}, not {}", name_, wanted,
         Quoted(value_));
  }

  std::string_view name_;
  std::string_view value_;
};

void Apply(const Setting& setting, LoadOptions& options) {
  if (setting.Is("library")) {
    options.library = setting.Text();
  } else if (setting.Is("allow_native_code")) {
    options.allow_native_code = setting.Flag();
  } else if (setting.Is("verify_weights")) {
    options.verify_weights = setting.Flag();
  } else if (setting.Is("map_file")) {
    options.map_file = setting.Flag();
  } else if (setting.Is("max_rank")) {
    options.limits.max_rank = setting.Whole<int>();
  } else if (setting.Is("max_nesting")) {
    options.limits.max_nesting = setting.Whole<int>();
  } else if (setting.Is("max_nodes")) {
    options.limits.max_nodes = setting.Whole<int64_t>();
  } else if (setting.Is("max_folded_bytes")) {
    options.limits.max_folded_bytes = setting.Whole<uint64_t>();
  } else if (setting.Is("max_memory_bytes")) {
    options.limits.max_memory_bytes = setting.Whole<uint64_t>();
  } else {
    setting.RejectName("load");
  }
}

// The choices are in the order of their enumerations.
void Apply(const Setting& setting, ExecutorOptions& options) {
  if (setting.Is("device")) {
    options.device = ParseDevice(setting.Text());
  } else if (setting.Is("threads")) {
    options.threads = setting.Whole<int>();
  } else if (setting.Is("precision")) {
    options.precision = static_cast<Precision>(setting.Choice("fp32|fp16"));
  } else if (setting.Is("storage")) {
    options.storage = static_cast<Storage>(setting.Choice("auto|buffer|texture"));
  } else if (setting.Is("kind")) {
    options.kind = static_cast<ExecutorKind>(setting.Choice("auto|graph|vm"));
  } else if (setting.Is("strict")) {
    options.strict = setting.Flag();
  } else if (setting.Is("cache_dir")) {
    options.cache_dir = setting.Text();
  } else if (setting.Is("tune_seconds")) {
    options.tune_seconds = setting.Real();
  } else {
    setting.RejectName("executor");
  }
}

template <typename Handle>
auto& OptionsOf(Handle* options) {
  return NotNull(options, "options")->options;
}

}  // namespace

tensorrt_status tensorrt_load_options_create(tensorrt_load_options** options) {
  return Guard([&] {
    tensorrt_load_options*& result = Result(options, "options");
    result = new tensorrt_load_options;
  });
}

void tensorrt_load_options_release(tensorrt_load_options* options) { delete options; }

tensorrt_status tensorrt_load_options_set(tensorrt_load_options* options, const char* name,
                                          const char* value) {
  return Guard([&] { Apply({name, value}, OptionsOf(options)); });
}

tensorrt_status tensorrt_load_options_set_shape(tensorrt_load_options* options, const char* input,
                                                const int64_t* shape, int ndim) {
  return Guard([&] { OptionsOf(options).shapes[NotNull(input, "input")] = ToShape(shape, ndim); });
}

tensorrt_status tensorrt_load_options_set_image_input(tensorrt_load_options* options,
                                                      const char* input, int channels,
                                                      int64_t row_stride, const float mean[3],
                                                      const float scale[3]) {
  return Guard([&] {
    ImageInput image{channels, row_stride};
    std::copy_n(NotNull(mean, "mean"), 3, image.mean.begin());
    std::copy_n(NotNull(scale, "scale"), 3, image.scale.begin());
    OptionsOf(options).image_inputs[NotNull(input, "input")] = image;
  });
}

tensorrt_status tensorrt_load_options_set_weight(tensorrt_load_options* options, const char* name,
                                                 const tensorrt_array* array) {
  return Guard([&] { OptionsOf(options).weights[NotNull(name, "name")] = ArrayOf(array); });
}

tensorrt_status tensorrt_load_options_read_weights(tensorrt_load_options* options,
                                                   const char* path) {
  return Guard([&] {
    std::map<std::string, NDArray>& weights = OptionsOf(options).weights;
    for (const auto& [name, array] : LoadWeights(NotNull(path, "path"))) weights[name] = array;
  });
}

tensorrt_status tensorrt_executor_options_create(tensorrt_executor_options** options) {
  return Guard([&] {
    tensorrt_executor_options*& result = Result(options, "options");
    result = new tensorrt_executor_options;
  });
}

void tensorrt_executor_options_release(tensorrt_executor_options* options) { delete options; }

tensorrt_status tensorrt_executor_options_set(tensorrt_executor_options* options, const char* name,
                                              const char* value) {
  return Guard([&] { Apply({name, value}, OptionsOf(options)); });
}

tensorrt_status tensorrt_executor_options_set_progress(tensorrt_executor_options* options,
                                                       tensorrt_progress_callback progress,
                                                       void* context) {
  return Guard([&] {
    NotNull(progress, "progress");
    OptionsOf(options).progress = [=](std::string_view stage, uint64_t done, uint64_t total) {
      return progress(context, std::string(stage).c_str(), done, total) != 0;
    };
  });
}
