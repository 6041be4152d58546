#include <tensorrt/tensor_file.h>

#include <cstdio>
#include <exception>

#include "cli/arguments.h"
#include "cli/progress.h"
#include "os/command.h"

int main(int argc, char** argv) {
  using namespace tensorrt::cli;
  try {
    const std::vector<std::string> words = tensorrt::os::StartCommand(argc, argv);
    if (std::optional<Arguments> arguments = ParseArguments(words)) {
      arguments->executor.progress = ShowProgress;
      if (!arguments->weights.empty()) {
        arguments->load.weights =
            tensorrt::LoadWeights(arguments->weights, {.progress = ShowProgress});
      }
      arguments->command(*arguments);
    }
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write to the standard output");
    return kSuccess;
  } catch (const UsageError& error) {
    std::fprintf(stderr, "tensorrt: %s\nSee 'tensorrt --help'.\n", error.what());
    return kWrongUsage;
  } catch (const std::exception& error) {
    ClearProgress();
    std::fprintf(stderr, "tensorrt: %s\n", error.what());
    return kFailure;
  }
}
