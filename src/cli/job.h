#pragma once

#include <tensorrt/executor.h>
#include <tensorrt/model.h>

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.h"

namespace tensorrt::cli {

struct RunResult {
  std::string device;
  std::vector<std::string> names{};
  std::vector<NDArray> outputs{};
};

/// The part of `inspect`, `run` and `bench` that happens where the device is: in this process, or
/// on a server. Reading inputs and showing results is the same for both.
class Job {
 public:
  virtual ~Job() = default;

  const std::vector<TensorInfo>& Inputs() const { return inputs_; }

  /// Throws if writing `path` would replace one of the model's files, or one of `input_files`.
  void RequireNoInput(const std::string& path, const std::vector<std::string>& input_files) const;

  /// Returns the text to print.
  virtual std::string Inspect() = 0;

  /// Inputs go by index, and are undefined where none was given.
  virtual RunResult Run(const std::vector<NDArray>& inputs) = 0;
  virtual nlohmann::ordered_json Bench(std::vector<NDArray> inputs) = 0;

 protected:
  std::vector<TensorInfo> inputs_;
  std::vector<std::string> files_;
};

/// Loads the model, on the server if --remote names one.
std::unique_ptr<Job> StartJob(const Arguments& arguments);
std::unique_ptr<Job> StartRemoteJob(const Arguments& arguments);

/// Each of the three commands defines its method in its own file.
class LocalJob final : public Job {
 public:
  /// Opens the device.
  explicit LocalJob(const Arguments& arguments);

  /// Must succeed before the job is put to work.
  void Load(const std::string& path, const LoadOptions& options);

  std::string Inspect() override;
  RunResult Run(const std::vector<NDArray>& inputs) override;
  nlohmann::ordered_json Bench(std::vector<NDArray> inputs) override;

 private:
  /// Lets go of the model, as an app would.
  Executor Prepare();

  Arguments arguments_;
  std::optional<Model> model_;
  double context_ms_ = 0;
  double load_ms_ = 0;
};

}  // namespace tensorrt::cli
