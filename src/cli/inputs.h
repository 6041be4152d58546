#pragma once

#include <tensorrt/executor.h>
#include <tensorrt/model.h>
#include <tensorrt/ndarray.h>

#include <functional>
#include <string>
#include <vector>

namespace tensorrt::cli {

struct GivenInputs {
  /// What --input names, by input index, in the model's dtypes. The others are undefined.
  std::vector<NDArray> arrays;
  std::vector<std::string> files{};
};

GivenInputs ReadInputs(const std::vector<TensorInfo>& infos,
                       const std::vector<std::string>& specifications);

/// Makes up the inputs that are undefined, and gives all to `run`: seeded random reals, and ones
/// for integers, which suit masks and indices alike. A dynamic extent follows the given inputs, or
/// else takes the usual sizes in turn, until `run` does not throw.
void RunWithMadeUpInputs(const std::vector<TensorInfo>& infos, std::vector<NDArray>& inputs,
                         const std::function<void()>& run);

/// Leaves out the undefined ones.
void SetInputs(Executor& executor, const std::vector<NDArray>& inputs);

}  // namespace tensorrt::cli
