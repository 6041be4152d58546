#include <fmt/ranges.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/json.h"
#include "cli/text.h"
#include "cli/timed_run.h"

namespace tensorrt::cli {

#ifdef TENSORRT_USE_GENERATOR
void Generate(const Arguments& arguments) {
  constexpr int64_t kWarmUpTokens = 4;
  Sampling sampling = arguments.sampling;
  const int64_t context = std::ssize(arguments.tokens) + sampling.max_new_tokens;
  std::optional<Generator> generator;
  const double load_ms = Milliseconds([&] {
    generator.emplace(arguments.model,
                      GeneratorOptions{arguments.load, arguments.executor, context});
  });

  // The first runs of each shape build programs and size the memory.
  generator->Start(arguments.tokens,
                   {.max_new_tokens = std::min(kWarmUpTokens, sampling.max_new_tokens)});
  while (generator->Next()) {
  }
  generator->Reset();

  if (!arguments.ignores_stop) sampling.stop_tokens = generator->DefaultSampling().stop_tokens;
  generator->Start(arguments.tokens, sampling);
  std::vector<int64_t> tokens;
  std::vector<double> times;
  for (std::optional<int64_t> token = 0; token && std::ssize(tokens) < sampling.max_new_tokens;) {
    times.push_back(Milliseconds([&] { token = generator->Next(); }));
    if (token) tokens.push_back(*token);
  }
  std::sort(times.begin() + 1, times.end());
  const Json decode_ms = times.size() > 1 ? Json(times[(times.size() + 1) / 2]) : Json();

  if (arguments.json) {
    fmt::print("{}", JsonText({{"device", DeviceText(arguments.executor.device)},
                               {"tokens", tokens},
                               {"load_ms", load_ms},
                               {"prefill_ms", times[0]},
                               {"decode_ms", decode_ms}}));
    return;
  }
  Table rows{
      {"tokens", fmt::format("{}", fmt::join(tokens, ","))},
      {"prefill", fmt::format("{:.3g} ms for {} tokens", times[0], arguments.tokens.size())}};
  if (!decode_ms.is_null())
    rows.push_back({"decode", fmt::format("{:.3g} ms a token", decode_ms.get<double>())});
  PrintTable(rows);
}
#else
void Generate(const Arguments&) {
  throw std::runtime_error("the library was built with USE_GENERATOR off");
}
#endif

}  // namespace tensorrt::cli
