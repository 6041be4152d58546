#include <fmt/core.h>
#include <tensorrt/tensorrt.h>

#include <filesystem>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/job.h"
#include "cli/json.h"
#include "cli/text.h"
#include "os/path.h"

namespace tensorrt::cli {

RunResult LocalJob::Run(const std::vector<NDArray>& inputs) {
  Executor executor = Prepare();
  SetInputs(executor, inputs);
  executor.Run();
  RunResult result{.device = DeviceText(executor.Device())};
  for (int i = 0; i < std::ssize(executor.Outputs()); ++i) {
    result.names.push_back(executor.Outputs()[i].name);
    result.outputs.push_back(executor.GetOutput(i));
  }
  return result;
}

void Run(const Arguments& arguments) {
  const std::unique_ptr<Job> job = StartJob(arguments);
  const auto [inputs, input_files] = ReadInputs(job->Inputs(), arguments.inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].Defined() || job->Inputs()[i].has_default) continue;
    throw std::runtime_error(fmt::format("input '{0}' is missing; pass --input {0}=FILE",
                                         Printable(job->Inputs()[i].name)));
  }
  const RunResult result = job->Run(inputs);

  const std::filesystem::path folder = os::ToPath(arguments.output_dir);
  const auto path_of = [&](size_t output) {
    return os::ToText(folder / fmt::format("output_{}.npy", output));
  };
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    throw std::runtime_error(
        fmt::format("cannot create the folder '{}': {}", arguments.output_dir, error.message()));
  }
  for (size_t i = 0; i < result.outputs.size(); ++i) job->RequireNoInput(path_of(i), input_files);

  Table rows;
  Json outputs = Json::array();
  for (size_t i = 0; i < result.outputs.size(); ++i) {
    const std::string& name = result.names[i];
    const std::string path = path_of(i);
    const NDArray& output = result.outputs[i];
    SaveTensor(path, output);
    rows.push_back({path, name, TypeText(output.DType(), output.Shape())});
    outputs.push_back({{"name", name},
                       {"file", path},
                       {"dtype", DataTypeName(output.DType())},
                       {"shape", output.Shape()}});
  }
  if (arguments.json) {
    fmt::print("{}", JsonText({{"device", result.device}, {"outputs", outputs}}));
  } else {
    PrintTable(rows);
  }
}

}  // namespace tensorrt::cli
