#include "cli/inputs.h"

#include <fmt/core.h>
#include <tensorrt/error.h>
#include <tensorrt/tensor_file.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <random>

#include "cli/text.h"

namespace tensorrt::cli {
namespace {

[[noreturn]] void Reject(const std::string& message) {
  throw Error(ErrorCode::kInvalidArgument, Printable(message));
}

// Names and paths may both contain '=', so the longest name that the model has decides.
size_t FindNamed(const std::vector<TensorInfo>& infos, const std::string& specification) {
  size_t found = infos.size();
  for (size_t i = 0; i < infos.size(); ++i) {
    const bool longer = found == infos.size() || infos[i].name.size() > infos[found].name.size();
    if (longer && specification.starts_with(infos[i].name + "=")) found = i;
  }
  return found;
}

void RejectIfNamed(const std::vector<TensorInfo>& infos, const std::string& specification) {
  const size_t equals = specification.find('=');
  std::error_code ignored;
  if (equals == std::string::npos || std::filesystem::exists(specification, ignored)) return;
  std::string names;
  for (const TensorInfo& info : infos) names += (names.empty() ? "'" : ", '") + info.name + "'";
  Reject(fmt::format("the model has no input '{}'; its inputs are {}",
                     specification.substr(0, equals), names.empty() ? "none" : names));
}

NDArray ReadAs(const TensorInfo& info, const std::string& path) {
  NDArray array = LoadTensor(path);
  if (!info.is_typed) return array;
  try {
    return ConvertTensor(array, info.dtype);
  } catch (const Error& error) {
    Reject(fmt::format("input '{}' from '{}': {}", info.name, path, error.what()));
  }
}

}  // namespace

GivenInputs ReadInputs(const std::vector<TensorInfo>& infos,
                       const std::vector<std::string>& specifications) {
  GivenInputs given{std::vector<NDArray>(infos.size())};
  auto& [inputs, files] = given;
  std::vector<std::string> unnamed;
  for (const std::string& specification : specifications) {
    const size_t index = FindNamed(infos, specification);
    if (index == infos.size()) {
      RejectIfNamed(infos, specification);
      unnamed.push_back(specification);
      continue;
    }
    const TensorInfo& info = infos[index];
    if (inputs[index].Defined()) Reject(fmt::format("input '{}' is given twice", info.name));
    inputs[index] = ReadAs(info, files.emplace_back(specification.substr(info.name.size() + 1)));
  }
  size_t index = 0;
  for (const std::string& path : unnamed) {
    while (index < inputs.size() && (inputs[index].Defined() || infos[index].has_default)) ++index;
    if (index == inputs.size()) Reject(fmt::format("the model has no input left for '{}'", path));
    inputs[index] = ReadAs(infos[index], files.emplace_back(path));
  }
  return given;
}

void SetInputs(Executor& executor, const std::vector<NDArray>& inputs) {
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (inputs[i].Defined()) executor.SetInput(i, inputs[i]);
  }
}

void InventMissingInputs(const std::vector<TensorInfo>& infos, std::vector<NDArray>& inputs) {
  std::map<std::string, int64_t> known;
  for (size_t i = 0; i < infos.size(); ++i) {
    if (!inputs[i].Defined() || inputs[i].Shape().size() != infos[i].shape.size()) continue;
    for (size_t axis = 0; axis < infos[i].shape.size(); ++axis) {
      known[infos[i].dim_names[axis]] = inputs[i].Shape()[axis];
    }
  }
  std::minstd_rand engine;
  std::uniform_real_distribution<float> random(-1, 1);
  for (size_t i = 0; i < infos.size(); ++i) {
    if (inputs[i].Defined() || infos[i].has_default) continue;
    std::vector<int64_t> shape = infos[i].shape;
    if (!infos[i].is_typed && shape.empty()) {
      Reject(
          fmt::format("the model does not state the type of input '{0}'; pass --input {0}=FILE, or "
                      "--shape {0}=1x2x3 if it is float32",
                      infos[i].name));
    }
    const DLDataType dtype = infos[i].is_typed ? infos[i].dtype : DLDataType{kDLFloat, 32, 1};
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] < 0)
        shape[axis] = known.try_emplace(infos[i].dim_names[axis], 1).first->second;
    }
    const bool is_real = dtype.code == kDLFloat || dtype.code == kDLBfloat;
    const NDArray values = NDArray::Empty(shape, {kDLFloat, 32, 1});
    std::generate_n(static_cast<float*>(values.GetNativePtr()), values.ByteSize() / sizeof(float),
                    [&] { return is_real ? random(engine) : 1.0f; });
    inputs[i] = ConvertTensor(values, dtype);
  }
}

}  // namespace tensorrt::cli
