#include "formats/checksum.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tensorrt {
namespace {

// Row k holds the remainder of each byte when k zero bytes follow it.
auto MakeCrcTable() {
  std::array<std::array<uint32_t, 256>, 8> table{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t remainder = byte;
    for (auto& row : table) {
      for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1) ^ (remainder & 1) * 0xEDB88320;
      row[byte] = remainder;
    }
  }
  return table;
}

const std::array<uint32_t, 64>& Md5Addends() {
  static const auto addends = [] {
    std::array<uint32_t, 64> table{};
    for (int i = 0; i < 64; ++i)
      table[i] = static_cast<uint32_t>(std::abs(std::sin(i + 1)) * 0x1p32);
    return table;
  }();
  return addends;
}

}  // namespace

uint32_t Crc32(std::span<const std::byte> bytes, uint32_t previous) {
  static const auto table = MakeCrcTable();
  uint32_t crc = ~previous;
  for (; bytes.size() >= 8; bytes = bytes.subspan(8)) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data(), sizeof word);
    word ^= crc;
    crc = 0;
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) crc ^= table[7 - i][(word >> (8 * i)) & 0xFF];
  }
  for (const std::byte byte : bytes) {
    crc = (crc >> 8) ^ table[0][(crc ^ static_cast<uint32_t>(byte)) & 0xFF];
  }
  return ~crc;
}

uint64_t HashOf(std::span<const std::byte> bytes) {
  return HashOfPieces([bytes](auto add) { add(bytes); });
}

uint64_t HashOfPieces(FunctionRef<void(FunctionRef<void(std::span<const std::byte>)>)> feed) {
  XXH3_state_t state;
  XXH3_64bits_reset(&state);
  feed([&state](std::span<const std::byte> piece) {
    XXH3_64bits_update(&state, piece.data(), piece.size());
  });
  return XXH3_64bits_digest(&state);
}

void Md5::Add(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const size_t filled = length_ % pending_.size();
    const size_t count = std::min(bytes.size(), pending_.size() - filled);
    const bool is_whole = count == pending_.size();
    if (!is_whole) std::memcpy(&pending_[filled], bytes.data(), count);
    if (filled + count == pending_.size()) Mix(is_whole ? bytes.data() : pending_.data());
    length_ += count;
    bytes = bytes.subspan(count);
  }
}

bool Md5::FinishesAs(std::string digits) {
  for (char& digit : digits) {
    if (digit >= 'A' && digit <= 'F') digit += 'a' - 'A';
  }
  return Finish() == digits;
}

std::string Md5::Finish() {
  static constexpr std::byte kPadding[64] = {std::byte{0x80}};
  const uint64_t bits = length_ * 8;
  Add({kPadding, static_cast<size_t>(64 - (length_ + 8) % 64)});
  Add(std::as_bytes(std::span(&bits, 1)));
  std::string text;
  for (const std::byte byte : std::as_bytes(std::span(state_))) {
    text += fmt::format("{:02x}", static_cast<int>(byte));
  }
  return text;
}

void Md5::Mix(const std::byte* block) {
  static constexpr int kRotations[4][4] = {
      {7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
  const std::array<uint32_t, 64>& addends = Md5Addends();
  uint32_t words[16];
  std::memcpy(words, block, sizeof words);
  auto [a, b, c, d] = state_;
#pragma GCC unroll 64
  for (int i = 0; i < 64; ++i) {
    const int round = i / 16;
    const uint32_t blends[] = {(b & c) | (~b & d), (d & b) | (~d & c), b ^ c ^ d, c ^ (b | ~d)};
    const int positions[] = {i, 5 * i + 1, 3 * i + 5, 7 * i};
    const uint32_t sum = a + blends[round] + addends[i] + words[positions[round] % 16];
    a = d;
    d = c;
    c = b;
    b += std::rotl(sum, kRotations[round][i % 4]);
  }
  state_ = {state_[0] + a, state_[1] + b, state_[2] + c, state_[3] + d};
}

}  // namespace tensorrt
