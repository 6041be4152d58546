// Both ends of a job that runs on a server. Settings and reports travel as JSON.

#include "cli/remote/remote_job.h"

#include <fmt/core.h>
#include <tensorrt/rpc.h>
#include <tensorrt/tensorrt.h>

#include <algorithm>
#include <fstream>

#include "cli/job.h"
#include "cli/json.h"
#include "os/file.h"
#include "os/path.h"

namespace tensorrt::cli {
namespace {

constexpr std::string_view kFunctionPrefix = "tensorrt.job.";

// The client never chooses a path on the server.
constexpr const char* kModelUpload = "job.model";
constexpr const char* kLibraryUpload = "job.library";
constexpr const char* kWeightsUpload = "job.weights";

// The arguments that mean the same on the server.
template <typename Settings, typename Visit>
void ForEachSetting(Settings& arguments, Visit visit) {
  visit("shapes", arguments.load.shapes);

  visit("json", arguments.json);
  visit("dot", arguments.dot);
  visit("runs", arguments.runs);
  visit("transfer", arguments.transfer);
  visit("profile", arguments.profile);
}

// All but the paths, which are the client's own.
Json OptionsJson(const auto& options) {
  Json values = Json::object();
  for (const OptionInfo& info : ListOptions(options)) {
    if (info.form != "PATH") values[info.name] = info.value;
  }
  return values;
}

void ParseOptions(const Json& values, auto& options) {
  for (const OptionInfo& info : ListOptions(options)) {
    if (info.form != "PATH") SetOption(options, info.name, values.value(info.name, info.value));
  }
}

std::string SettingsText(const Arguments& arguments) {
  Json settings{{"load", OptionsJson(arguments.load)},
                {"options", OptionsJson(arguments.executor)},
                {"uses_cache", !arguments.executor.cache_dir.empty()}};
  ForEachSetting(arguments, [&](const char* key, const auto& value) { settings[key] = value; });
  if (!arguments.trace.empty()) settings["profile"] = true;
  return JsonText(settings);
}

Arguments ParseSettings(const std::string& text, const Arguments& serve) {
  const auto refuse = [](const char* flag) {
    throw Error(ErrorCode::kUnsupported, fmt::format("'serve' was started without {}", flag));
  };
  constexpr size_t kMaxBytes = 1 << 20;
  if (text.size() > kMaxBytes) throw Error(ErrorCode::kLimitExceeded, "the settings are too long");
  const Json settings = Json::parse(text);
  Arguments arguments;
  ForEachSetting(arguments,
                 [&](const char* key, auto& value) { value = settings.value(key, value); });
  arguments.runs = std::max(arguments.runs, 0);
  ParseOptions(settings.at("load"), arguments.load);
  ParseOptions(settings.at("options"), arguments.executor);
  // A client may lower the server's limits, but not raise them.
  const auto lower = [&](auto... limits) {
    ((arguments.load.limits.*limits =
          std::min(arguments.load.limits.*limits, serve.load.limits.*limits)),
     ...);
  };
  lower(&Limits::max_rank, &Limits::max_nesting, &Limits::max_nodes, &Limits::max_folded_bytes,
        &Limits::max_memory_bytes);
  if (arguments.load.allow_native_code && !serve.load.allow_native_code) {
    refuse("--allow-native-code");
  }
  if (settings.at("uses_cache").get<bool>()) {
    if (serve.executor.cache_dir.empty()) refuse("--cache-dir");
    arguments.executor.cache_dir = serve.executor.cache_dir;
  }
  return arguments;
}

// All that the client needs to read its inputs.
Json SignatureJson(const std::vector<TensorInfo>& infos) {
  Json list = Json::array();
  for (const TensorInfo& info : infos) {
    list.push_back({{"name", info.name},
                    {"dtype", info.is_typed ? DataTypeName(info.dtype) : ""},
                    {"has_default", info.has_default}});
  }
  return list;
}

std::vector<TensorInfo> ParseSignature(const Json& list) {
  std::vector<TensorInfo> infos;
  for (const Json& entry : list) {
    TensorInfo& info = infos.emplace_back();
    entry.at("name").get_to(info.name);
    entry.at("has_default").get_to(info.has_default);
    const auto dtype = entry.at("dtype").get<std::string>();
    info.is_typed = !dtype.empty();
    if (info.is_typed) info.dtype = ParseDataType(dtype);
  }
  return infos;
}

class ServedJob {
 public:
  ServedJob(const Arguments& serve, const std::string& folder)
      : serve_(serve), folder_(folder + "/") {}

  PackedValue Call(std::string_view step, PackedArgs args) {
    if (step == "open") {
      const Arguments arguments = ParseSettings(args[0], serve_);
      load_ = arguments.load;
      job_.emplace(arguments);
      return {};
    }
    if (!job_) throw Error(ErrorCode::kInvalidArgument, "no job is open");
    if (step == "load") return Load(args[0], args[1]);
    if (step == "inspect") return job_->Inspect();
    if (step == "bench") return JsonText(job_->Bench(InputsOf(args)));
    if (step == "run") {
      result_ = job_->Run(InputsOf(args));
      return JsonText({{"device", result_.device}, {"names", result_.names}});
    }
    if (step == "get_output") return result_.outputs.at(args[0]);
    throw Error(ErrorCode::kUnsupported, "the client needs a newer server");
  }

 private:
  std::string Load(bool has_library, bool has_weights) {
    LoadOptions options = load_;
    if (has_library) options.library = folder_ + kLibraryUpload;
    if (has_weights) options.weights = LoadWeights(folder_ + kWeightsUpload);
    job_->Load(folder_ + kModelUpload, options);
    return JsonText(SignatureJson(job_->Inputs()));
  }

  std::vector<NDArray> InputsOf(PackedArgs args) const {
    std::vector<NDArray> inputs(job_->Inputs().size());
    for (size_t i = 0; i < args.size(); i += 2) inputs.at(args[i]) = args[i + 1].As<NDArray>();
    return inputs;
  }

  const Arguments& serve_;
  std::string folder_;
  LoadOptions load_;
  std::optional<LocalJob> job_;
  RunResult result_;
};

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(os::MakePrivateFolder(os::TemporaryPlace() + "/tensorrt-")) {
    if (path_.empty())
      throw std::runtime_error("cannot create a folder in " + os::TemporaryPlace());
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { os::RemoveFolder(path_); }

  std::string PathOf(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

bool IsSharedLibrary(const std::string& path) {
  char magic[4] = {};
  std::ifstream(os::ToPath(path), std::ios::binary).read(magic, sizeof magic);
  return std::string_view(magic, sizeof magic) == "\177ELF";
}

class RemoteJob final : public Job {
 public:
  explicit RemoteJob(const Arguments& arguments)
      : arguments_(arguments),
        client_(rpc::Client::Connect(arguments.remote_host, arguments.port, arguments.key)) {
    Step("open")(SettingsText(arguments));
    files_ = FilesOf(arguments.load.weights);
    files_.insert(files_.end(), {arguments.model, arguments.load.library});
    inputs_ = ParseSignature(Json::parse(Load()));
  }

  std::string Inspect() override {
    // The text goes straight to the terminal.
    std::string text = Step("inspect")();
    const auto is_control = [](unsigned char c) { return c < 0x20 && c != '\n' && c != '\t'; };
    std::replace_if(text.begin(), text.end(), is_control, '?');
    return text;
  }

  RunResult Run(const std::vector<NDArray>& inputs) override {
    const Json report = Json::parse(CallWithInputs("run", inputs));
    RunResult result{.device = report.at("device"), .names = report.at("names")};
    const PackedFunc get_output = Step("get_output");
    for (size_t i = 0; i < result.names.size(); ++i) {
      result.outputs.push_back(get_output(i).As<NDArray>());
    }
    return result;
  }

  Json Bench(std::vector<NDArray> inputs) override {
    return Json::parse(CallWithInputs("bench", inputs));
  }

 private:
  PackedFunc Step(std::string_view name) const {
    return client_.GetFunction(fmt::format("{}{}", kFunctionPrefix, name));
  }

  void Upload(const std::string& path, const char* name) const {
    client_.Upload(path, name, arguments_.executor.progress);
  }

  // The file goes as it is, so that the server measures the load that an app would. If it cannot be
  // loaded there, as for want of its external data, a plan that is compiled here goes instead.
  std::string Load() {
    const LoadOptions& options = arguments_.load;
    Upload(arguments_.model, kModelUpload);
    if (!options.library.empty()) Upload(options.library, kLibraryUpload);
    if (!options.weights.empty()) {
      const TemporaryFolder folder;
      SaveWeights(folder.PathOf(kWeightsUpload), options.weights, WeightFormat::kParams);
      Upload(folder.PathOf(kWeightsUpload), kWeightsUpload);
    }
    try {
      return Step("load")(!options.library.empty(), !options.weights.empty());
    } catch (const Error&) {
      // Machine code is for the server alone to run.
      if (!options.library.empty() || IsSharedLibrary(arguments_.model)) throw;
    }
    const Model model = Model::Load(arguments_.model, options);
    files_ = model.Files();
    const TemporaryFolder folder;
    model.SavePlan(folder.PathOf(kModelUpload));
    Upload(folder.PathOf(kModelUpload), kModelUpload);
    return Step("load")(false, false);
  }

  // The arguments are pairs of an index and an array.
  std::string CallWithInputs(std::string_view step, const std::vector<NDArray>& inputs) const {
    std::vector<PackedValue> args;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].Defined()) args.insert(args.end(), {i, inputs[i].CopyTo(client_.Device())});
    }
    return Step(step).Call({args.data(), args.size()});
  }

  const Arguments& arguments_;
  rpc::Client client_;
};

}  // namespace

std::unique_ptr<Job> StartRemoteJob(const Arguments& arguments) {
  return std::make_unique<RemoteJob>(arguments);
}

Module JobFunctions(const Arguments& serve, const std::string& folder) {
  const auto job = std::make_shared<ServedJob>(serve, folder);
  return Module([job](std::string_view name) {
    if (!name.starts_with(kFunctionPrefix)) return PackedFunc();
    return PackedFunc([job, step = std::string(name.substr(kFunctionPrefix.size()))](
                          PackedArgs args) { return job->Call(step, args); });
  });
}

}  // namespace tensorrt::cli
