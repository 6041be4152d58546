#include "formats/plan_encoding.h"

#include <cstring>

#include "base/error.h"
#include "graph/dim/polynomial.h"

namespace tensorrt::plan {
namespace {

// Beyond anything that the size limit of a Dim lets through.
constexpr int kMaxDimDepth = 1280;

}  // namespace

void Encoder::PutInteger(int64_t value) {
  uint64_t bits = (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
  for (; bits >= 0x80; bits >>= 7) content_ += static_cast<char>(bits | 0x80);
  content_ += static_cast<char>(bits);
}

void Encoder::Put(double value) {
  content_.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void Encoder::Put(const std::string& text) {
  Put(text.size());
  content_ += text;
}

void Encoder::Put(const Dim& dim) {
  const std::vector<Monomial> terms = TermsOf(dim);
  Put(terms.size());
  for (const Monomial& term : terms) {
    Put(term.coefficient);
    Put(term.factors.size());
    for (const auto& atom : term.factors) {
      Put(atom->kind);
      atom->kind == AtomKind::kSymbol ? Put(atom->symbol) : Put(atom->args);
    }
  }
}

void Decoder::Finish() const {
  if (!rest_.empty()) Fail(ErrorCode::kInvalidModel, "{} bytes are left over", rest_.size());
}

Bytes Decoder::Take(size_t count) {
  if (count > rest_.size()) Fail(ErrorCode::kInvalidModel, "the section ends too soon");
  return std::exchange(rest_, rest_.subspan(count)).first(count);
}

int64_t Decoder::Integer(int64_t low, int64_t high) {
  uint64_t bits = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<uint64_t>(Take(1)[0]);
    if (shift == 63 && byte > 1) Fail(ErrorCode::kInvalidModel, "a number has over 64 bits");
    bits |= (byte & 0x7F) << shift;
    if (byte < 0x80) break;
  }
  const auto value = static_cast<int64_t>((bits >> 1) ^ -(bits & 1));
  if (value < low || value > high) {
    Fail(ErrorCode::kInvalidModel, "the number {} is not from {} to {}", value, low, high);
  }
  return value;
}

int64_t Decoder::Known(int64_t last, const char* what) {
  const int64_t value = Integer(0);
  if (value > last) {
    Fail(ErrorCode::kUnsupported, "it uses {} (number {}) that needs a newer library", what, value);
  }
  return value;
}

void Decoder::Get(double& value) { std::memcpy(&value, Take(sizeof value).data(), sizeof value); }

void Decoder::Get(float& value) {
  double wide = 0;
  Get(wide);
  value = static_cast<float>(wide);
}

void Decoder::Get(std::string& text) {
  const Bytes bytes = Take(Count());
  text.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

// Dimensions are computed again, so neither their form nor their bounds come from the file.
Dim Decoder::ReadDim(int depth) {
  if (depth > kMaxDimDepth) Fail(ErrorCode::kLimitExceeded, "a dimension nests too deeply");
  Dim sum = 0;
  for (size_t terms = Count(); terms > 0; --terms) {
    Dim product = Integer();
    for (size_t factors = Count(); factors > 0; --factors) product = product * ReadAtom(depth);
    sum = sum + product;
  }
  return sum;
}

Dim Decoder::ReadAtom(int depth) {
  const auto kind = static_cast<AtomKind>(
      Known(static_cast<int64_t>(AtomKind::kBroadcast), "an operation on dimensions"));
  if (kind == AtomKind::kSymbol) {
    Symbol symbol;
    Get(symbol);
    return Dim(symbol);
  }
  const int64_t arity = kind == AtomKind::kSelect ? 3 : 2;
  const int64_t count = Integer(arity, kind == AtomKind::kBroadcast ? INT32_MAX : arity);
  Dim result = ReadDim(depth + 1);
  if (kind == AtomKind::kSelect) {
    const Dim if_true = ReadDim(depth + 1);
    return Select(result, if_true, ReadDim(depth + 1));
  }
  // In the order of AtomKind.
  static constexpr Dim (*kOperations[])(const Dim&, const Dim&) = {
      nullptr, FloorDiv, Min, Max, IsLess, IsEqual, nullptr, Broadcast};
  for (int64_t i = 1; i < count; ++i) {
    result = kOperations[static_cast<int>(kind)](result, ReadDim(depth + 1));
  }
  return result;
}

}  // namespace tensorrt::plan
