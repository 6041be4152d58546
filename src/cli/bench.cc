#include <fmt/core.h>
#include <tensorrt/tensorrt.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/job.h"
#include "cli/json.h"
#include "cli/text.h"
#include "cli/timed_run.h"
#include "os/path.h"

namespace tensorrt::cli {
namespace {

constexpr double kWarmUpMs = 100;
constexpr double kDefaultMs = 2000;

double Quantile(std::vector<double> values, double fraction) {
  std::sort(values.begin(), values.end());
  return values[static_cast<size_t>(fraction * static_cast<double>(values.size()))];
}

std::vector<double> Measure(TimedRun& run, int runs, const ProgressCallback& progress) {
  double typical_ms = 0;
  for (double spent = 0; spent < kWarmUpMs; spent += typical_ms) typical_ms = std::max(run(), 0.01);
  if (runs == 0) runs = static_cast<int>(std::clamp(kDefaultMs / typical_ms, 5.0, 10'000.0));
  std::vector<double> times;
  while (std::ssize(times) < runs) {
    times.push_back(run());
    if (progress) progress("timing", times.size(), runs);
  }
  return times;
}

// Each kernel's median over a few runs.
Json Profile(Executor& executor) {
  constexpr int kRuns = 7;
  std::vector<KernelTiming> timings;
  std::vector<std::vector<double>> durations;
  for (int run = 0; run < kRuns; ++run) {
    timings = executor.Profile();
    durations.resize(timings.size());
    for (size_t i = 0; i < timings.size(); ++i) durations[i].push_back(timings[i].duration_us);
  }
  Json profile = Json::array();
  for (size_t i = 0; i < timings.size(); ++i) {
    profile.push_back({{"node", timings[i].node},
                       {"kernel", timings[i].kernel},
                       {"us", Quantile(durations[i], 0.5)}});
  }
  return profile;
}

std::vector<KernelTiming> EndToEnd(const Json& profile) {
  std::vector<KernelTiming> timings;
  double now_us = 0;
  for (const Json& entry : profile) {
    timings.push_back({entry.at("node"), entry.at("kernel"), now_us, entry.at("us")});
    now_us += timings.back().duration_us;
  }
  return timings;
}

void WriteTrace(const std::string& path, const std::vector<KernelTiming>& timings) {
  Json events = Json::array();
  for (const KernelTiming& timing : timings) {
    events.push_back({{"name", timing.node},
                      {"cat", timing.kernel},
                      {"ph", "X"},
                      {"ts", timing.start_us},
                      {"dur", timing.duration_us},
                      {"pid", 1},
                      {"tid", 1}});
  }
  std::ofstream file(os::ToPath(path), std::ios::binary);
  file << JsonText({{"traceEvents", std::move(events)}}) << std::flush;
  if (!file) throw std::runtime_error(fmt::format("cannot write the trace '{}'", path));
}

void PrintProfile(const std::vector<KernelTiming>& timings) {
  if (timings.empty()) return;
  const double total_us = timings.back().start_us + timings.back().duration_us;
  const auto row = [total_us](double us, const std::string& kernel, const std::string& what) {
    return Table::value_type{fmt::format("{:10.1f}", us),
                             fmt::format("{:5.1f}%", 100 * us / total_us), kernel, what};
  };
  Table nodes{{"        us", " share", "kernel", "node"}};
  std::map<std::string, std::pair<double, int>> sums;
  for (const KernelTiming& timing : timings) {
    nodes.push_back(row(timing.duration_us, timing.kernel, timing.node));
    sums[timing.kernel].first += timing.duration_us;
    ++sums[timing.kernel].second;
  }
  std::multimap<double, Table::value_type, std::greater<>> slowest_first;
  for (const auto& [kernel, sum] : sums) {
    slowest_first.emplace(sum.first, row(sum.first, kernel, std::to_string(sum.second)));
  }
  Table kernels{{"        us", " share", "kernel", "launches"}};
  for (const auto& entry : slowest_first) kernels.push_back(entry.second);
  kernels.push_back(row(total_us, "all", std::to_string(timings.size())));
  fmt::print("\n");
  PrintTable(nodes);
  fmt::print("\n");
  PrintTable(kernels);
}

void PrintSummary(const Json& report) {
  const auto ms = [&report](const char* key) {
    return fmt::format("{:.3f} ms", report.at(key).get<double>());
  };
  Table rows{{"device", report.at("device")}, {"executor", report.at("executor")}};
  for (const auto& [name, type] : report.at("inputs").items()) {
    rows.push_back({"input", name + " " + type.get<std::string>()});
  }
  rows.insert(
      rows.end(),
      {{"median", fmt::format("{} over {} runs (fastest {}, 90th percentile {})", ms("median_ms"),
                              report.at("runs").get<size_t>(), ms("min_ms"), ms("p90_ms"))},
       {"opening the device", ms("context_ms")},
       {"load", ms("load_ms")},
       {"first run", ms("first_run_ms")},
       {"peak memory", BytesText(report.at("peak_bytes"))},
       {"programs compiled", report.at("programs_compiled").dump()}});
  PrintTable(rows);
}

}  // namespace

Json LocalJob::Bench(std::vector<NDArray> inputs) {
  Executor executor = Prepare();
  const DLDevice device = executor.Device();
  const std::vector<TensorInfo>& infos = executor.Inputs();
  std::optional<TimedRun> run;
  double first_run_ms = 0;
  RunWithMadeUpInputs(infos, inputs,
                      [&] { first_run_ms = run.emplace(executor, inputs, arguments_.transfer)(); });
  Json input_types = Json::object();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].Defined()) continue;
    input_types[infos[i].name] = TypeText(inputs[i].DType(), inputs[i].Shape());
  }

  const std::vector<double> times = Measure(*run, arguments_.runs, arguments_.executor.progress);
  Json report{{"device", DeviceText(device)},
              {"executor", KindName(executor.Kind())},
              {"inputs", std::move(input_types)},
              {"runs", times.size()},
              {"median_ms", Quantile(times, 0.5)},
              {"min_ms", Quantile(times, 0)},
              {"p90_ms", Quantile(times, 0.9)},
              {"context_ms", context_ms_},
              {"load_ms", load_ms_},
              {"first_run_ms", first_run_ms},
              {"peak_bytes", DeviceAPI::Get(device)->GetMemoryStats(device).peak_bytes},
              {"memory", ToJson(executor.Memory())},
              {"programs_compiled", executor.ProgramsCompiled()}};
  if (arguments_.profile || !arguments_.trace.empty()) report["profile"] = Profile(executor);
  return report;
}

void Bench(const Arguments& arguments) {
  const std::unique_ptr<Job> job = StartJob(arguments);
  auto [inputs, input_files] = ReadInputs(job->Inputs(), arguments.inputs);
  job->RequireNoInput(arguments.trace, input_files);
  Json report = job->Bench(std::move(inputs));
  const std::vector<KernelTiming> timings = EndToEnd(report["profile"]);
  if (!arguments.trace.empty()) WriteTrace(arguments.trace, timings);
  if (!arguments.profile) report.erase("profile");
  if (arguments.json) return fmt::print("{}", JsonText(report));
  PrintSummary(report);
  if (arguments.profile) PrintProfile(timings);
}

}  // namespace tensorrt::cli
