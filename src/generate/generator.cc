#include <fmt/core.h>
#include <tensorrt/error.h>
#include <tensorrt/generator.h>

#include <algorithm>
#include <atomic>

#include "generate/decoder.h"
#include "generate/sampler.h"

namespace tensorrt {
namespace {

constexpr int64_t kDefaultContext = 4096;

int64_t ContextOf(const generate::Config& config, const GeneratorOptions& options) {
  if (options.context < 0 || options.chunk < 1) {
    throw Error(ErrorCode::kInvalidArgument,
                "the context cannot be negative, and a chunk needs at least one token");
  }
  const int64_t wanted = options.context > 0 ? options.context : kDefaultContext;
  return config.context > 0 ? std::min(wanted, config.context) : wanted;
}

}  // namespace

class Generator::Impl {
 public:
  Impl(Model model, const generate::Config& config, const GeneratorOptions& options)
      : defaults(config.sampling),
        context(ContextOf(config, options)),
        chunk(options.chunk),
        decoder(std::move(model), config, options.executor, context) {}

  void ThrowIfCancelled() const {
    if (is_cancelled) throw Error(ErrorCode::kCancelled, "the text was cancelled");
  }

  void RequireRoom(int64_t tokens) const {
    if (tokens <= context) return;
    throw Error(ErrorCode::kLimitExceeded,
                fmt::format("the context is full: it holds {} tokens, and the text would have {}",
                            context, tokens));
  }

  const Sampling defaults;
  const int64_t context;
  const int64_t chunk;
  generate::Decoder decoder;  ///< It has read the start of `text`.
  generate::Sampler sampler;
  std::vector<int64_t> text;
  int64_t tokens_left = 0;
  std::vector<float> logits;
  std::atomic<bool> is_cancelled = false;
};

Generator::Generator(const std::string& path, const GeneratorOptions& options) {
  const generate::Config config = generate::ReadConfig(path);
  impl_ = std::make_unique<Impl>(Model::Load(config.model_path, options.load), config, options);
}

Generator::Generator(Model model, const GeneratorOptions& options)
    : impl_(std::make_unique<Impl>(
          std::move(model),
          generate::ParseConfig(
              {"genai_config.json", options.genai_config, !options.genai_config.empty()},
              {"generation_config.json", options.generation_config,
               !options.generation_config.empty()}),
          options)) {}

Generator::Generator(Generator&&) noexcept = default;
Generator& Generator::operator=(Generator&&) noexcept = default;
Generator::~Generator() = default;

Generator::Impl& Generator::Get() const {
  if (impl_ == nullptr)
    throw Error(ErrorCode::kInvalidArgument, "the generator has been moved from");
  return *impl_;
}

const Sampling& Generator::DefaultSampling() const { return Get().defaults; }
int64_t Generator::Context() const { return Get().context; }
const std::vector<float>& Generator::Logits() const { return Get().logits; }

void Generator::Start(const std::vector<int64_t>& prompt, const Sampling& sampling) {
  Impl& self = Get();
  if (prompt.empty()) throw Error(ErrorCode::kInvalidArgument, "a prompt needs at least one token");
  self.RequireRoom(std::ssize(prompt));
  const int64_t vocabulary = self.decoder.Vocabulary() > 0 ? self.decoder.Vocabulary() : INT32_MAX;
  for (const int64_t token : prompt) {
    if (token >= 0 && token < vocabulary) continue;
    throw Error(
        ErrorCode::kInvalidArgument,
        fmt::format("token {} is out of range: the model's are 0 to {}", token, vocabulary - 1));
  }
  self.sampler = generate::Sampler(sampling);
  self.tokens_left = 0;
  // The last token is read again in any case, for its logits.
  self.decoder.Rewind(
      std::mismatch(prompt.begin(), prompt.end() - 1, self.text.begin(), self.text.end()).first -
      prompt.begin());
  self.text = prompt;
  self.tokens_left = sampling.max_new_tokens;
  self.is_cancelled = false;
}

std::optional<int64_t> Generator::Next() {
  Impl& self = Get();
  if (self.text.empty()) throw Error(ErrorCode::kInvalidArgument, "no text has been started");
  self.ThrowIfCancelled();
  if (self.tokens_left == 0) return std::nullopt;
  self.RequireRoom(std::ssize(self.text) + 1);
  while (self.decoder.Length() < std::ssize(self.text)) {
    self.ThrowIfCancelled();
    const std::span<const int64_t> unread = std::span(self.text).subspan(self.decoder.Length());
    self.decoder.Read(unread.first(std::min<int64_t>(self.chunk, std::ssize(unread))));
  }
  self.decoder.FetchLogits(self.logits);
  const int64_t token = self.sampler.Choose(self.logits, self.text);
  if (std::ranges::count(self.sampler.Settings().stop_tokens, token) > 0) {
    self.tokens_left = 0;
    return std::nullopt;
  }
  self.text.push_back(token);
  --self.tokens_left;
  return token;
}

void Generator::Cancel() {
  if (impl_ == nullptr) return;
  impl_->is_cancelled = true;
  impl_->decoder.Cancel();
}

void Generator::Reset() {
  Get().decoder.Rewind(0);
  impl_->text.clear();
}

}  // namespace tensorrt
