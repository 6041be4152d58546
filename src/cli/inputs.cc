#include "cli/inputs.h"

#include <fmt/core.h>
#include <tensorrt/error.h>
#include <tensorrt/tensor_file.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>
#include <random>

#include "cli/text.h"
#include "os/path.h"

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
  if (equals == std::string::npos || std::filesystem::exists(os::ToPath(specification), ignored))
    return;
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

// Images take the first size of a pair, and sequences the second. Speech models insist on theirs.
constexpr std::pair<int64_t, int64_t> kUsualSizes[] = {
    {640, 128}, {224, 512}, {256, 576}, {512, 16000}, {64, 256}, {32, 16}, {1, 1}};

bool Mentions(std::string name, std::string_view word) {
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return name.find(word) != std::string::npos;
}

int64_t UsualExtent(const TensorInfo& info, size_t axis, std::pair<int64_t, int64_t> sizes) {
  const std::string& name = info.dim_names[axis];
  const size_t rank = info.shape.size();
  const bool is_state = Mentions(info.name, "state") || info.name == "h" || info.name == "c";
  if (Mentions(name, "batch") || (axis == 0 && rank > 1) ||
      (is_state && axis == 1 && !Mentions(name, "len")))
    return 1;
  if (Mentions(info.name, "past")) {
    if (axis + 1 == rank) return 64;
    return Mentions(info.name, "encoder") ? sizes.second : 0;
  }
  if (rank == 1) return Mentions(info.name, "length") ? 1 : sizes.second;
  if (rank < 4) return sizes.second;
  return axis == 1 && info.shape[3] != 1 && info.shape[3] != 3 ? 3 : sizes.first;
}

// Returns the types of the inputs whose sizes it chose.
std::string MakeUpInputs(const std::vector<TensorInfo>& infos, std::pair<int64_t, int64_t> sizes,
                         std::vector<NDArray>& inputs) {
  std::map<std::string, int64_t> known;
  for (size_t i = 0; i < infos.size(); ++i) {
    if (!inputs[i].Defined() || inputs[i].Shape().size() != infos[i].shape.size()) continue;
    for (size_t axis = 0; axis < infos[i].shape.size(); ++axis) {
      known[infos[i].dim_names[axis]] = inputs[i].Shape()[axis];
    }
  }
  std::minstd_rand engine;
  std::uniform_real_distribution<float> random(-1, 1);
  std::string chosen;
  for (size_t i = 0; i < infos.size(); ++i) {
    const TensorInfo& info = infos[i];
    if (inputs[i].Defined() || info.has_default) continue;
    std::vector<int64_t> shape = info.shape;
    if (!info.is_typed && shape.empty()) {
      Reject(
          fmt::format("the model does not state the type of input '{0}'; pass --input {0}=FILE, or "
                      "--shape {0}=1x2x3 if it is float32",
                      info.name));
    }
    const DLDataType dtype = info.is_typed ? info.dtype : DLDataType{kDLFloat, 32, 1};
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] >= 0) continue;
      shape[axis] =
          known.try_emplace(info.dim_names[axis], UsualExtent(info, axis, sizes)).first->second;
    }
    if (shape != info.shape && chosen.size() < 200) {
      chosen +=
          fmt::format("{}{} {}", chosen.empty() ? "" : ", ", info.name, TypeText(dtype, shape));
    }
    const NDArray values = NDArray::Empty(shape, {kDLFloat, 32, 1});
    const size_t count = values.ByteSize() / sizeof(float);
    // A few reals are settings, such as a speed, which must be positive.
    const bool is_real = (dtype.code == kDLFloat || dtype.code == kDLBfloat) && count > 3;
    const bool is_rate = info.name == "sr" || Mentions(info.name, "sample_rate");
    const float number = is_rate ? 16000 : 1;
    std::generate_n(static_cast<float*>(values.GetNativePtr()), count,
                    [&] { return is_real ? random(engine) : number; });
    inputs[i] = ConvertTensor(values, dtype);
  }
  return chosen;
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

void RunWithMadeUpInputs(const std::vector<TensorInfo>& infos, std::vector<NDArray>& inputs,
                         const std::function<void()>& run) {
  const std::vector<NDArray> given = inputs;
  std::string first_failure;
  for (const auto& sizes : kUsualSizes) {
    inputs = given;
    const std::string chosen = MakeUpInputs(infos, sizes, inputs);
    try {
      return run();
    } catch (const Error& error) {
      if (chosen.empty() || error.Code() == ErrorCode::kCancelled) throw;
      if (first_failure.empty()) first_failure = fmt::format("With {}: {}", chosen, error.what());
    }
  }
  Reject(
      "the model takes none of the usual sizes; give them with --shape NAME=1x2x3, or give "
      "files with --input. " +
      first_failure);
}

}  // namespace tensorrt::cli
