#include "cli/arguments.h"

#include <fmt/core.h>
#include <tensorrt/device_api.h>
#include <tensorrt/error.h>
#include <tensorrt/library_info.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <map>

#include "cli/commands.h"

namespace tensorrt::cli {
namespace {

std::string VersionText() {
  std::map<std::string, std::string> info = GetLibraryInfo();
  std::string text = "tensorrt " + info.extract("VERSION").mapped();
  for (const auto& [option, state] : info) text += fmt::format("\n{}={}", option, state);
  return text;
}

// A tensor's name may itself contain '='.
void ParseShape(const std::string& text, LoadOptions& options) {
  const size_t equals = text.rfind('=');
  const auto reject = [&text] {
    throw UsageError(fmt::format("--shape takes NAME=1x3x224x224, not '{}'", text));
  };
  if (equals == std::string::npos) reject();
  std::vector<int64_t> shape;
  const char* end = text.data() + text.size();
  for (const char* separator = text.data() + equals; separator != end;) {
    const auto [next, error] = std::from_chars(separator + 1, end, shape.emplace_back());
    if (error != std::errc() || shape.back() < 0 || (next != end && *next != 'x')) reject();
    separator = next;
  }
  options.shapes[text.substr(0, equals)] = std::move(shape);
}

// An IPv6 address goes in brackets.
void ParseRemote(const std::string& text, Arguments& arguments) {
  const size_t colon = text.rfind(':');
  std::string host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const char* end = text.data() + text.size();
  uint16_t port = 0;
  if (colon == std::string::npos || host.empty() ||
      std::from_chars(text.data() + colon + 1, end, port).ptr != end || port == 0) {
    throw UsageError(fmt::format("--remote takes HOST:PORT, not '{}'", text));
  }
  arguments.remote_host = std::move(host);
  arguments.port = port;
}

template <typename T>
void AddChoice(CLI::App& app, const std::string& flag, T& target,
               const std::vector<std::pair<std::string, T>>& choices, const std::string& help) {
  std::string names;
  for (const auto& choice : choices) names += (names.empty() ? "" : "|") + choice.first;
  const auto choose = [&target, choices, flag, names](const std::string& text) {
    for (const auto& [name, value] : choices) {
      if (name != text) continue;
      target = value;
      return;
    }
    throw UsageError(fmt::format("{} takes {}, not '{}'", flag, names, text));
  };
  app.add_option_function<std::string>(flag, choose, help)->type_name(names);
}

CLI::App& AddCommand(CLI::App& app, Arguments& arguments, const std::string& name,
                     void (*command)(const Arguments&), const std::string& help) {
  CLI::App& subcommand = *app.add_subcommand(name, help);
  subcommand.callback([&arguments, command] { arguments.command = command; });
  subcommand.add_flag("--json", arguments.json, "Print one JSON object");
  return subcommand;
}

// A flag for each of the library's options.
template <typename Options>
void AddOptionFlags(CLI::App& app, Options& options) {
  for (const OptionInfo& info : ListOptions(options)) {
    const auto set = [&options, info](const std::string& value) {
      try {
        SetOption(options, info.name, value);
      } catch (const Error& error) {
        throw UsageError(fmt::format("{}: {}", info.flag, error.what()));
      }
    };
    if (info.form == "false|true") {
      app.add_flag_callback(
          info.flag, [set] { set("true"); }, info.help);
    } else {
      const std::string help =
          info.value.empty() ? info.help : fmt::format("{} (default: {})", info.help, info.value);
      app.add_option_function<std::string>(info.flag, set, help)->type_name(info.form);
    }
  }
}

void AddLoadFlags(CLI::App& app, Arguments& arguments) {
  app.add_option("--weights", arguments.weights,
                 "Attach a .params file, a safetensors file or a tensor cache by name")
      ->type_name("PATH");
  AddOptionFlags(app, arguments.load);
  app.add_option_function<std::vector<std::string>>(
         "--shape",
         [&arguments](const std::vector<std::string>& texts) {
           for (const std::string& text : texts) ParseShape(text, arguments.load);
         },
         "Fix an input's shape; may be repeated")
      ->type_name("NAME=1x128")
      ->allow_extra_args(false);
}

void AddModelFlags(CLI::App& app, Arguments& arguments) {
  app.add_option("MODEL", arguments.model, "An ONNX file, a plan, or a graph or library from TVM")
      ->required();
  AddLoadFlags(app, arguments);
  AddOptionFlags(app, arguments.executor);
  app.get_option("--device")->each([&arguments](const std::string&) {
    arguments.names_device = true;
  });
}

void AddInputFlag(CLI::App& app, Arguments& arguments) {
  app.add_option("--input", arguments.inputs, "A .npy or ONNX .pb tensor; may be repeated")
      ->type_name("NAME=FILE");
}

// Other users of a machine can read a command line, but not the environment.
CLI::Option* AddKeyFlag(CLI::App& app, Arguments& arguments) {
  return app.add_option("--key", arguments.key, "The secret that server and client share")
      ->envname("TENSORRT_RPC_KEY");
}

void AddRemoteFlags(CLI::App& app, Arguments& arguments) {
  app.add_option_function<std::string>(
         "--remote", [&arguments](const std::string& text) { ParseRemote(text, arguments); },
         "Upload the model to 'tensorrt serve', and do the work there")
      ->type_name("HOST:PORT")
      ->needs(AddKeyFlag(app, arguments));
}

void AddServeFlags(CLI::App& app, Arguments& arguments) {
  rpc::ServerOptions& options = arguments.server;
  AddKeyFlag(app, arguments)->required();
  app.add_option("--port", arguments.port, "0 takes a free one (default: 9090)")
      ->check(CLI::Range(0, 65535));
  app.add_option("--host", options.host, "The address to listen on (default: 127.0.0.1)");
  app.add_flag("--allow-native-code", arguments.load.allow_native_code,
               "Let whoever has the key run any code here");
  app.add_option("--work-dir", options.work_dir, "Holds uploads (default: the temporary folder)")
      ->type_name("DIR");
  app.add_option("--cache-dir", arguments.executor.cache_dir,
                 "Serves clients that pass --cache-dir themselves")
      ->type_name("DIR");
  const auto add_size = [&app](const char* flag, uint64_t& bytes, const char* help) {
    app.add_option_function<int>(
           flag, [&bytes](int mebibytes) { bytes = static_cast<uint64_t>(mebibytes) << 20; }, help)
        ->check(CLI::Range(1, INT32_MAX));
  };
  add_size("--max-upload-mib", options.max_upload_bytes, "Of one client's files (default: 4096)");
  add_size("--max-tensor-mib", options.max_tensor_bytes,
           "Of one client's arrays (default: the memory)");
  const auto add_time = [&app](const char* flag, double& seconds, const char* help) {
    app.add_option(flag, seconds, help)->type_name("SECONDS")->check(CLI::Range(0.0, 1e6));
  };
  add_time("--timeout", options.timeout_seconds, "For each 64 KiB of a packet (default: 10)");
  add_time("--idle-timeout", options.idle_seconds, "Between requests; 0 for none (default: 600)");
}

void AddGenerateFlags(CLI::App& app, Arguments& arguments) {
  Sampling& sampling = arguments.sampling;
  AddModelFlags(app, arguments);
  app.add_option("--tokens", arguments.tokens, "The prompt")
      ->type_name("1,2,3")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->required();
  app.add_option("--max-new", sampling.max_new_tokens, "The most tokens to add (default: 64)")
      ->check(CLI::Range(1, INT32_MAX));
  app.add_option("--temperature", sampling.temperature, "0 takes the likeliest token (default: 0)");
  app.add_option("--top-k", sampling.top_k, "Draw from so many of the likeliest tokens");
  app.add_option("--top-p", sampling.top_p,
                 "Draw from the likeliest that together have this probability");
  app.add_option("--repetition-penalty", sampling.repetition_penalty,
                 "Above 1, tokens so far are less likely");
  app.add_option("--seed", sampling.seed, "Of the draws (default: 0)");
  app.add_flag("--ignore-stop", arguments.ignores_stop, "Go on past the model's stop tokens");
}

void AddCommands(CLI::App& app, Arguments& arguments) {
  AddCommand(app, arguments, "devices", Devices, "List devices and their limits");

  CLI::App& inspect = AddCommand(app, arguments, "inspect", Inspect,
                                 "Show inputs, outputs, memory, and each node's kernel and scope");
  AddModelFlags(inspect, arguments);
  AddRemoteFlags(inspect, arguments);
  inspect.add_flag("--dot", arguments.dot, "Print the graph for Graphviz")->excludes("--json");

  CLI::App& run = AddCommand(app, arguments, "run", Run, "Run a model on tensor files");
  AddModelFlags(run, arguments);
  AddRemoteFlags(run, arguments);
  AddInputFlag(run, arguments);
  run.add_option("--output-dir", arguments.output_dir, "Receives output_0.npy, ... (default: .)")
      ->type_name("DIR");

  CLI::App& bench = AddCommand(app, arguments, "bench", Bench, "Measure host-to-host latency");
  AddModelFlags(bench, arguments);
  AddRemoteFlags(bench, arguments);
  AddInputFlag(bench, arguments);
  bench.add_option("--runs", arguments.runs, "Timed runs (default: two seconds' worth)")
      ->check(CLI::Range(1, 100'000'000));
  AddChoice(
      bench, "--transfer", arguments.transfer,
      {{"zero-copy", Transfer::kZeroCopy}, {"copy", Transfer::kCopy}, {"none", Transfer::kNone}},
      "How inputs and outputs travel in each run (default: zero-copy)");
  bench.add_flag("--profile", arguments.profile, "Also time each kernel");
  bench.add_option("--trace", arguments.trace, "Write the kernels' times as a Chrome trace")
      ->type_name("FILE");

  AddGenerateFlags(
      AddCommand(app, arguments, "generate", Generate, "Continue token ids with a language model"),
      arguments);

  CLI::App& compile = AddCommand(app, arguments, "compile", Compile,
                                 "Write a plan; with --device, also pack its weights for that");
  AddModelFlags(compile, arguments);
  compile.add_option("-o,--output", arguments.plan, "The plan to write")
      ->type_name("FILE.tplan")
      ->required();

  CLI::App& bundle = AddCommand(app, arguments, "bundle", Bundle,
                                "Write a model as C99 source that needs no heap");
  bundle.add_option("MODEL", arguments.model, "An ONNX file or a plan")->required();
  AddLoadFlags(bundle, arguments);
  bundle.add_option("-o,--output", arguments.output_dir, "The folder to write")
      ->type_name("DIR")
      ->required();
  bundle.add_option("--name", arguments.bundle_name, "Starts the C identifiers (default: model)");

  AddServeFlags(AddCommand(app, arguments, "serve", Serve,
                           "Run models for --remote and for TVM's RPC clients"),
                arguments);

  CLI::App& compare = AddCommand(app, arguments, "compare", Compare,
                                 "Find the first node at which a device departs from the CPU");
  AddModelFlags(compare, arguments);
  AddInputFlag(compare, arguments);
  compare
      .add_option_function<double>(
          "--tolerance", [&arguments](double value) { arguments.tolerance = value; },
          "Relative L2 error (default: 1e-4 in fp32, 1e-2 in fp16)")
      ->check(CLI::Range(0.0, 1e6));
}

}  // namespace

std::optional<Arguments> ParseArguments(const std::vector<std::string>& words) {
  Arguments arguments;
  CLI::App app("Runs ONNX models on the CPU, OpenCL and WebGPU.", "tensorrt");
  app.set_version_flag("--version", VersionText(), "Show the version and the build options");
  app.allow_windows_style_options(false);  // A path may start with a slash.
  app.require_subcommand(0, 1);
  AddCommands(app, arguments);
  try {
    // CLI11 takes them last first, without the program's name.
    app.parse(std::vector<std::string>(words.rbegin(), words.rend() - (words.empty() ? 0 : 1)));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const std::runtime_error& error) {
    throw UsageError(error.what());
  }
  if (arguments.command == nullptr) {
    throw UsageError(
        "name a command: devices, inspect, run, bench, generate, compare, compile, bundle or "
        "serve");
  }
  return arguments;
}

}  // namespace tensorrt::cli
