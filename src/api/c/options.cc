// The C API's load and executor options.

#include <tensorrt/device_api.h>
#include <tensorrt/tensor_file.h>

#include <algorithm>

#include "api/c/handles.h"
#include "base/error.h"

using namespace tensorrt;
using namespace tensorrt::c_api;

namespace {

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
  return Guard(
      [&] { SetOption(OptionsOf(options), NotNull(name, "name"), NotNull(value, "value")); });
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

tensorrt_status tensorrt_load_options_set_image_option(tensorrt_load_options* options,
                                                       const char* input, const char* name,
                                                       const char* value) {
  return Guard([&] {
    SetOption(OptionsOf(options).image_inputs[NotNull(input, "input")], NotNull(name, "name"),
              NotNull(value, "value"));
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
  return Guard(
      [&] { SetOption(OptionsOf(options), NotNull(name, "name"), NotNull(value, "value")); });
}

tensorrt_status tensorrt_executor_options_add_state(tensorrt_executor_options* options,
                                                    const char* output, const char* input,
                                                    int64_t capacity) {
  return Guard([&] {
    OptionsOf(options).state.push_back(
        {NotNull(output, "output"), NotNull(input, "input"), capacity});
  });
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
