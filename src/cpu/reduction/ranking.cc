#include "cpu/reduction/ranking.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tensorrt::cpu {

// The standard library's stable sort allocates, and mispredicts a branch at every comparison.
void SortByKey(Entry* entries, int64_t count, Entry* spare) {
  constexpr int64_t kLongestCounting = 24;
  if (count <= kLongestCounting) {  // An entry's place is the number of those that precede it.
    std::copy_n(entries, count, spare);
    for (int64_t i = 0; i < count; ++i) {
      const uint64_t key = spare[i].key;
      int64_t place = 0;
      for (int64_t j = 0; j < i; ++j) place += spare[j].key <= key ? 1 : 0;
      for (int64_t j = i + 1; j < count; ++j) place += spare[j].key < key ? 1 : 0;
      entries[place] = spare[i];
    }
    return;
  }
  constexpr int64_t kLongestInsertion = 48;
  if (count <= kLongestInsertion) {
    for (int64_t i = 1; i < count; ++i) {
      const Entry entry = entries[i];
      int64_t place = i;
      for (; place > 0 && entry.key < entries[place - 1].key; --place) {
        entries[place] = entries[place - 1];
      }
      entries[place] = entry;
    }
    return;
  }
  uint64_t varying = 0;
  for (int64_t i = 1; i < count; ++i) varying |= entries[i].key ^ entries[0].key;
  Entry* from = entries;
  for (int shift = 0; shift < 64; shift += 8) {
    if ((varying >> shift & 255) == 0) continue;
    int64_t starts[256] = {};
    for (int64_t i = 0; i < count; ++i) ++starts[from[i].key >> shift & 255];
    std::exclusive_scan(starts, starts + 256, starts, int64_t{0});
    for (int64_t i = 0; i < count; ++i) spare[starts[from[i].key >> shift & 255]++] = from[i];
    std::swap(from, spare);
  }
  if (from != entries) std::copy_n(from, count, entries);
}

}  // namespace tensorrt::cpu
