#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "base/function_ref.h"

// These detect damage, not forgery.

namespace tensorrt {

/// The CRC-32 of zlib and PNG. `previous` is that of the bytes before these.
uint32_t Crc32(std::span<const std::byte> bytes, uint32_t previous = 0);

/// XXH3 of 64 bits, which runs at the speed of memory.
uint64_t HashOf(std::span<const std::byte> bytes);

/// The same for the bytes that `feed` passes to the function that it is given.
uint64_t HashOfPieces(FunctionRef<void(FunctionRef<void(std::span<const std::byte>)>)> feed);

/// RFC 1321, as tensor caches use it.
class Md5 {
 public:
  void Add(std::span<const std::byte> bytes);

  /// In lower-case hexadecimal. Nothing can be added afterwards.
  std::string Finish();

  /// Whether `Finish` gives these digits, in either case.
  bool FinishesAs(std::string digits);

 private:
  void Mix(const std::byte* block);

  std::array<uint32_t, 4> state_{0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476};
  std::array<std::byte, 64> pending_{};
  uint64_t length_ = 0;
};

}  // namespace tensorrt
