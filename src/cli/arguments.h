#pragma once

#include <tensorrt/options.h>
#include <tensorrt/rpc.h>

#include <tensorrt/generator.h>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace tensorrt::cli {

enum ExitStatus { kSuccess = 0, kFailure = 1, kWrongUsage = 2 };

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// How `bench` moves inputs and outputs in each run.
enum class Transfer {
  kZeroCopy,  ///< Bound arrays that the host reads and writes through their native pointers.
  kCopy,      ///< `SetInput`, and a copy of each output.
  kNone,      ///< Bound arrays that stay on the device.
};

struct Arguments {
  void (*command)(const Arguments&) = nullptr;
  std::string model;
  std::string weights;
  LoadOptions load;
  ExecutorOptions executor;
  bool json = false;
  std::vector<std::string> inputs;  ///< Each is NAME=FILE, or FILE for the next input.

  std::string output_dir = ".";
  std::string plan;
  std::string bundle_name = "model";
  bool names_device = false;
  bool dot = false;
  int runs = 0;  ///< 0: as many as fit into a couple of seconds.
  Transfer transfer = Transfer::kZeroCopy;
  bool profile = false;
  std::string trace;
  std::optional<double> tolerance;

  std::vector<int64_t> tokens;
  Sampling sampling{.max_new_tokens = 64};
  bool ignores_stop = false;

  std::string remote_host;  ///< Empty for work in this process.
  int port = 9090;
  std::string key;
  rpc::ServerOptions server;
};

/// Returns nothing once it has answered --help or --version. Throws `UsageError`.
std::optional<Arguments> ParseArguments(const std::vector<std::string>& words);

}  // namespace tensorrt::cli
