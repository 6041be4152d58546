// The C API's models.

#include <cstring>

#include "api/c/handles.h"
#include "base/function_ref.h"

using namespace tensorrt;
using namespace tensorrt::c_api;

void InfoList::Give(const tensorrt_tensor_info** list, int* count) const {
  const tensorrt_tensor_info*& result = Result(list, "the list");
  *NotNull(count, "count") = static_cast<int>(infos.size());
  result = infos.data();
}

InfoList::InfoList(const std::vector<TensorInfo>& list) : infos(list.size()) {
  for (const TensorInfo& info : list) {
    for (const std::string& name : info.dim_names) dim_names.push_back(name.c_str());
  }
  const char* const* names = dim_names.data();
  for (size_t i = 0; i < list.size(); ++i) {
    const TensorInfo& info = list[i];
    infos[i] = {.name = info.name.c_str(),
                .dtype = info.dtype,
                .ndim = static_cast<int>(info.shape.size()),
                .shape = info.shape.data(),
                .dim_names = names,
                .has_default = info.has_default,
                .is_typed = info.is_typed};
    names += info.dim_names.size();
  }
}

namespace {

// Calls `load` with the caller's options or the default ones, and wraps its model in a handle.
void Load(const tensorrt_load_options* options, tensorrt_model** model,
          FunctionRef<Model(const LoadOptions&)> load) {
  tensorrt_model*& result = Result(model, "model");
  const LoadOptions defaults;
  result = new tensorrt_model{load(options != nullptr ? options->options : defaults)};
}

}  // namespace

tensorrt_status tensorrt_model_load(const char* path, const tensorrt_load_options* options,
                                    tensorrt_model** model) {
  return Guard([&] {
    Load(options, model, [&](const LoadOptions& chosen) {
      return Model::Load(std::string(NotNull(path, "path")), chosen);
    });
  });
}

tensorrt_status tensorrt_model_load_memory(const void* data, size_t bytes,
                                           tensorrt_release_callback release, void* context,
                                           const tensorrt_load_options* options,
                                           tensorrt_model** model) {
  return Guard([&] {
    std::shared_ptr<Loan> loan;
    Load(options, model, [&](const LoadOptions& chosen) {
      if (release != nullptr) loan = std::make_shared<Loan>();
      return Model::Load(data, bytes, chosen, loan);
    });
    if (loan != nullptr) loan->Begin(release, context);
  });
}

tensorrt_status tensorrt_model_load_descriptor(int descriptor, uint64_t offset, uint64_t bytes,
                                               const tensorrt_load_options* options,
                                               tensorrt_model** model) {
  return Guard([&] {
    Load(options, model, [&](const LoadOptions& chosen) {
      return Model::LoadFromDescriptor(descriptor, offset, bytes, chosen);
    });
  });
}

void tensorrt_model_release(tensorrt_model* model) { delete model; }

tensorrt_status tensorrt_model_save_plan(const tensorrt_model* model, const char* path,
                                         const tensorrt_executor_options* pack_for) {
  return Guard([&] {
    const Model& source = NotNull(model, "model")->model;
    const std::string target = NotNull(path, "path");
    pack_for != nullptr ? source.SavePlan(target, pack_for->options) : source.SavePlan(target);
  });
}

tensorrt_status tensorrt_model_metadata(const tensorrt_model* model, int index, const char** key,
                                        const char** value, size_t* value_bytes) {
  return Guard([&] {
    *NotNull(key, "key") = *NotNull(value, "value") = nullptr;
    *NotNull(value_bytes, "value_bytes") = 0;
    const auto& metadata = NotNull(model, "model")->model.Metadata();
    if (static_cast<size_t>(index) >= metadata.size()) return;
    const auto entry = std::next(metadata.begin(), index);
    *key = entry->first.c_str();
    *value = entry->second.c_str();
    *value_bytes = entry->second.size();
  });
}

tensorrt_status tensorrt_model_map_to_frame(const tensorrt_model* model, const char* input,
                                            int64_t width, int64_t height, float mapping[4]) {
  return Guard([&] {
    const FrameMapping found =
        NotNull(model, "model")->model.MapToFrame(NotNull(input, "input"), width, height);
    std::memcpy(NotNull(mapping, "mapping"), &found, sizeof found);
  });
}

tensorrt_status tensorrt_model_inputs(const tensorrt_model* model,
                                      const tensorrt_tensor_info** inputs, int* count) {
  return Guard([&] { NotNull(model, "model")->inputs.Give(inputs, count); });
}

tensorrt_status tensorrt_model_outputs(const tensorrt_model* model,
                                       const tensorrt_tensor_info** outputs, int* count) {
  return Guard([&] { NotNull(model, "model")->outputs.Give(outputs, count); });
}
