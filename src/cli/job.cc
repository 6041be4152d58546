#include "cli/job.h"

#include <filesystem>

#include "cli/commands.h"
#include "cli/text.h"
#include "cli/timed_run.h"
#include "os/path.h"

namespace tensorrt::cli {

std::unique_ptr<Job> StartJob(const Arguments& arguments) {
  if (!arguments.remote_host.empty()) return StartRemoteJob(arguments);
  auto job = std::make_unique<LocalJob>(arguments);
  job->Load(arguments.model, arguments.load);
  return job;
}

void Job::RequireNoInput(const std::string& path,
                         const std::vector<std::string>& input_files) const {
  for (const auto* files : {&files_, &input_files}) {
    for (const std::string& file : *files) {
      std::error_code missing;
      if (!std::filesystem::equivalent(os::ToPath(file), os::ToPath(path), missing)) continue;
      throw std::runtime_error(Printable(
          "writing '" + path + "' would replace an input of this command; choose another path"));
    }
  }
}

LocalJob::LocalJob(const Arguments& arguments) : arguments_(arguments) {
  context_ms_ = Milliseconds([this] {
    NDArray::Empty({1}, {kDLUInt, 8, 1}, arguments_.executor.device);
  });
}

void LocalJob::Load(const std::string& path, const LoadOptions& options) {
  load_ms_ = Milliseconds([&] { model_ = Model::Load(path, options); });
  inputs_ = model_->Inputs();
  files_ = model_->Files();
}

Executor LocalJob::Prepare() {
  if (!model_) throw std::runtime_error("no model is loaded");
  std::optional<Executor> executor;
  load_ms_ += Milliseconds([&] {
    executor.emplace(std::move(*model_), arguments_.executor);
    model_.reset();
  });
  return std::move(*executor);
}

#ifndef TENSORRT_USE_RPC
constexpr const char* kNoRpc = "the library was built with USE_RPC off";

std::unique_ptr<Job> StartRemoteJob(const Arguments&) { throw std::runtime_error(kNoRpc); }
void Serve(const Arguments&) { throw std::runtime_error(kNoRpc); }
#endif

}  // namespace tensorrt::cli
