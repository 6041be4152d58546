#include "generate/decoder.h"

#include <fmt/core.h>
#include <tensorrt/error.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace tensorrt::generate {
namespace {

[[noreturn]] void Refuse(const std::string& why) {
  throw Error(ErrorCode::kUnsupported, "the model is no decoder that a generator can run: " + why);
}

const TensorInfo* Find(const std::vector<TensorInfo>& infos, const std::string& name) {
  const auto found = std::ranges::find(infos, name, &TensorInfo::name);
  return found == infos.end() ? nullptr : &*found;
}

// The name of the output that feeds a cache; empty for another input.
std::string PresentOf(const std::string& input, const Config& config) {
  for (const auto& [past, present] : config.cache_patterns) {
    const size_t before = past.find("%d"), hole = present.find("%d");
    if (before == std::string::npos || hole == std::string::npos || input.size() + 2 <= past.size())
      continue;
    if (!input.starts_with(past.substr(0, before)) || !input.ends_with(past.substr(before + 2)))
      continue;
    return std::string(present).replace(hole, 2,
                                        input.substr(before, input.size() + 2 - past.size()));
  }
  for (const std::string_view prefix : {"past_key_values", "past"}) {
    if (input.starts_with(prefix)) return "present" + input.substr(prefix.size());
  }
  return {};
}

// Integers of any width are the low bytes of an int64.
NDArray Store(std::vector<std::byte>& bytes, DLDataType dtype, std::vector<int64_t> shape,
              auto value_at) {
  const size_t count = shape.empty() ? 1 : shape.back(), size = dtype.bits / 8;
  bytes.resize(count * size);
  for (size_t i = 0; i < count; ++i) {
    const int64_t value = value_at(static_cast<int64_t>(i));
    std::memcpy(&bytes[i * size], &value, size);
  }
  return NDArray::Wrap(
      {bytes.data(), {kDLCPU, 0}, static_cast<int>(shape.size()), dtype, shape.data(), nullptr, 0},
      nullptr);
}

float Widen(uint16_t bits, bool is_bfloat) {
  if (is_bfloat) return std::bit_cast<float>(uint32_t{bits} << 16);
  const uint32_t magnitude = (bits & 0x7fffU) << 13;
  const float value = (bits & 0x7c00) == 0x7c00 ? std::bit_cast<float>(magnitude | 0x7f800000)
                                                : std::bit_cast<float>(magnitude) * 0x1p112f;
  return (bits & 0x8000) != 0 ? -value : value;
}

}  // namespace

Decoder::Decoder(Model model, const Config& config, ExecutorOptions options, int64_t context)
    : executor_(Prepare(std::move(model), config, std::move(options), context)),
      logits_(config.logits) {
  vocabulary_ = std::max<int64_t>(0, Find(executor_.Outputs(), logits_)->shape.back());
  for (const TensorInfo& input : executor_.Inputs()) {
    const Feed::Role role = input.name == config.tokens      ? Feed::kTokens
                            : input.name == config.mask      ? Feed::kMask
                            : input.name == config.positions ? Feed::kPositions
                                                             : Feed::kHasPast;
    Feed& feed = feeds_.emplace_back(Feed{role, input.dtype, input.shape.size()});
    if (role == Feed::kMask)
      feed.ones = Store(feed.bytes, feed.dtype, {context}, [](int64_t) {
                    return 1;
                  }).CopyTo(executor_.Device());
  }
}

Executor Decoder::Prepare(Model model, const Config& config, ExecutorOptions options,
                          int64_t context) {
  const TensorInfo* logits = Find(model.Outputs(), config.logits);
  if (Find(model.Inputs(), config.tokens) == nullptr)
    Refuse(fmt::format("it has no input '{}'", config.tokens));
  if (logits == nullptr || logits->shape.size() != 3 ||
      (logits->dtype.code != kDLFloat && logits->dtype.code != kDLBfloat) ||
      logits->dtype.bits > 32) {
    Refuse(
        fmt::format("it has no output '{}' of floats [batch, tokens, vocabulary]", config.logits));
  }
  bool has_cache = false;
  for (const TensorInfo& input : model.Inputs()) {
    if (input.name == config.tokens || input.name == config.mask ||
        input.name == config.positions) {
      if (input.shape.size() == 2 && input.dtype.code != kDLFloat && input.dtype.code != kDLBfloat)
        continue;
      Refuse(fmt::format("its input '{}' is not integers [batch, tokens]", input.name));
    }
    if (input.name == "use_cache_branch") continue;
    const std::string present = PresentOf(input.name, config);
    if (Find(model.Outputs(), present) == nullptr)
      Refuse(fmt::format("nothing feeds its input '{}'", input.name));
    // A layer with a convolution or a recurrence keeps a state of fixed size.
    const bool grows = input.shape.size() >= 3 && input.shape.end()[-2] < 0;
    options.state.push_back({present, input.name, grows ? context : 0});
    has_cache |= grows;
    can_be_cut_ &= grows;
  }
  if (!has_cache) Refuse("it takes no KV cache; export it with its past");
  options.last_position_outputs.push_back(config.logits);
  return Executor(std::move(model), options);
}

void Decoder::Rewind(int64_t length) {
  if (length >= length_) return;
  // A sliding window may have dropped the start.
  if (!can_be_cut_ || executor_.StateLength() != length_) length = 0;
  executor_.TruncateState(length);
  length_ = length;
}

void Decoder::Read(std::span<const int64_t> tokens) {
  const int64_t count = std::ssize(tokens);
  for (int input = 0; input < std::ssize(feeds_); ++input) {
    Feed& feed = feeds_[input];
    if (feed.role == Feed::kMask) {
      executor_.SetInputZeroCopy(input, feed.ones.CreateView({1, length_ + count}, feed.dtype));
    } else if (feed.role == Feed::kHasPast) {
      executor_.SetInput(input, Store(feed.bytes, feed.dtype, std::vector<int64_t>(feed.rank, 1),
                                      [&](int64_t) { return length_ > 0; }));
    } else {
      executor_.SetInput(input, Store(feed.bytes, feed.dtype, {1, count}, [&](int64_t i) {
                           return feed.role == Feed::kTokens ? tokens[i] : length_ + i;
                         }));
    }
  }
  executor_.Run();
  length_ += count;
}

void Decoder::FetchLogits(std::vector<float>& logits) const {
  const NDArray array = executor_.GetOutput(logits_);
  const DLDataType dtype = array.DType();
  logits.resize(array.ByteSize() * 8 / dtype.bits);
  if (logits.empty()) Refuse("its logits are empty");
  if (dtype.bits == 32) return array.CopyToBytes(logits.data(), array.ByteSize());
  std::vector<uint16_t> narrow(logits.size());
  array.CopyToBytes(narrow.data(), array.ByteSize());
  std::ranges::transform(narrow, logits.begin(),
                         [&](uint16_t bits) { return Widen(bits, dtype.code == kDLBfloat); });
}

}  // namespace tensorrt::generate
