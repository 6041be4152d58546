// The C API's generators.

#include <tensorrt/generator.h>

#include "api/c/handles.h"

using namespace tensorrt;
using namespace tensorrt::c_api;

namespace {

template <typename Handle>
auto& GeneratorOf(Handle* generator) {
  return NotNull(generator, "generator")->generator;
}

std::vector<int64_t> ToTokens(const int64_t* tokens, size_t count) {
  if (count == 0) return {};
  return {NotNull(tokens, "tokens"), tokens + count};
}

}  // namespace

tensorrt_status tensorrt_generator_create(const char* path, const tensorrt_load_options* load,
                                          const tensorrt_executor_options* executor,
                                          int64_t context, tensorrt_generator** generator) {
  return Guard([&] {
    tensorrt_generator*& result = Result(generator, "generator");
    GeneratorOptions options{.context = context};
    if (load != nullptr) options.load = load->options;
    if (executor != nullptr) options.executor = executor->options;
    result = new tensorrt_generator{Generator(NotNull(path, "path"), options)};
  });
}

void tensorrt_generator_release(tensorrt_generator* generator) { delete generator; }

tensorrt_status tensorrt_generator_default_sampling(const tensorrt_generator* generator,
                                                    tensorrt_sampling* sampling) {
  return Guard([&] {
    const Sampling& s = GeneratorOf(generator).DefaultSampling();
    *NotNull(sampling, "sampling") = {s.temperature,
                                      s.top_k,
                                      s.top_p,
                                      s.repetition_penalty,
                                      s.seed,
                                      s.max_new_tokens,
                                      s.stop_tokens.data(),
                                      s.stop_tokens.size()};
  });
}

tensorrt_status tensorrt_generator_start(tensorrt_generator* generator, const int64_t* prompt,
                                         size_t count, const tensorrt_sampling* s) {
  return Guard([&] {
    GeneratorOf(generator).Start(
        ToTokens(prompt, count),
        s == nullptr ? GeneratorOf(generator).DefaultSampling()
                     : Sampling{s->temperature, s->top_k, s->top_p, s->repetition_penalty, s->seed,
                                s->max_new_tokens, ToTokens(s->stop_tokens, s->stop_token_count)});
  });
}

tensorrt_status tensorrt_generator_next(tensorrt_generator* generator, int64_t* token) {
  return Guard([&] {
    *NotNull(token, "token") = -1;
    *token = GeneratorOf(generator).Next().value_or(-1);
  });
}

tensorrt_status tensorrt_generator_cancel(tensorrt_generator* generator) {
  return Guard([&] { GeneratorOf(generator).Cancel(); });
}
