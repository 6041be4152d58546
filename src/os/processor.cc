#include "os/processor.h"

#include <array>
#include <cstdio>
#include <cstring>
#include <memory>
#include <string_view>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(__linux__)
#include <sys/auxv.h>
#endif

namespace tensorrt::os {
namespace {

constexpr unsigned Bit(Feature feature, bool is_present) {
  return unsigned{is_present} << static_cast<int>(feature);
}

#if defined(__x86_64__) || defined(__i386__)

struct Leaf {
  explicit Leaf(unsigned leaf, unsigned subleaf = 0) { __cpuid_count(leaf, subleaf, a, b, c, d); }
  unsigned a, b, c, d;
};

constexpr bool HasAll(unsigned word, unsigned bits) { return (word & bits) == bits; }

// The registers that the system saves when it switches threads.
unsigned SavedState() {
  unsigned low = 0, high = 0;
  asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

unsigned DetectFeatures() {
  constexpr unsigned kYmmState = 0x06, kZmmState = 0xE6, kAvxVnniBit = 1 << 4;
  const Leaf basic(1);
  const unsigned sse = Bit(Feature::kSse42, HasAll(basic.c, bit_SSE4_2));
  // A processor with XSAVE has leaf 13, and so leaf 7 too.
  if (!HasAll(basic.c, bit_OSXSAVE | bit_FMA | bit_F16C)) return sse;
  const Leaf extended(7);
  const unsigned saved = SavedState();
  if (!HasAll(saved, kYmmState) || !HasAll(extended.b, bit_AVX2 | bit_BMI2)) return sse;
  const bool avx512 = HasAll(saved, kZmmState) &&
                      HasAll(extended.b, bit_AVX512F | bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW);
  return sse | Bit(Feature::kAvx2, true) | Bit(Feature::kAvx512, avx512) |
         Bit(Feature::kAvx512Vnni, avx512 && HasAll(extended.c, bit_AVX512VNNI)) |
         Bit(Feature::kAvxVnni, extended.a >= 1 && HasAll(Leaf(7, 1).a, kAvxVnniBit));
}

std::string Name() {
  const Leaf letters[] = {Leaf(0x80000002), Leaf(0x80000003), Leaf(0x80000004)};
  char text[sizeof letters + 1] = {};
  std::memcpy(text, letters, sizeof letters);
  std::string name = text + std::strspn(text, " ");
  name.resize(name.find_last_not_of(' ') + 1);
  return name;
}

std::string Vendor() {
  const Leaf first(0);
  const unsigned letters[] = {first.b, first.d, first.c};
  return {reinterpret_cast<const char*>(letters), sizeof letters};
}

#elif defined(__APPLE__)

template <typename T>
T Setting(const char* name) {
  T value{};
  size_t bytes = sizeof value;
  return sysctlbyname(name, &value, &bytes, nullptr, 0) == 0 ? value : T{};
}

unsigned DetectFeatures() {
  return Bit(Feature::kArmDotProduct, Setting<int>("hw.optional.arm.FEAT_DotProd") != 0) |
         Bit(Feature::kArmI8mm, Setting<int>("hw.optional.arm.FEAT_I8MM") != 0);
}

std::string Name() { return Setting<std::array<char, 128> >("machdep.cpu.brand_string").data(); }
std::string Vendor() { return "Apple"; }

#elif defined(__linux__)

unsigned DetectFeatures() {
#ifdef __aarch64__
  constexpr unsigned long kI8mm = 1 << 13;
  return Bit(Feature::kArmDotProduct, (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) |
         Bit(Feature::kArmI8mm, (getauxval(AT_HWCAP2) & kI8mm) != 0);
#else
  return 0;
#endif
}

std::string CpuInfoField(std::string_view key) {
  const auto close = [](FILE* file) { std::fclose(file); };
  const std::unique_ptr<FILE, decltype(close)> file(std::fopen("/proc/cpuinfo", "re"), close);
  for (char text[256]; file && std::fgets(text, sizeof text, file.get()) != nullptr;) {
    const std::string line(text, std::strcspn(text, "\n"));
    const size_t colon = line.find(": ");
    if (line.starts_with(key) && colon != std::string::npos) return line.substr(colon + 2);
  }
  return {};
}

std::string Name() { return CpuInfoField("model name"); }
std::string Vendor() { return CpuInfoField("vendor_id"); }

#else

unsigned DetectFeatures() { return 0; }
std::string Name() { return {}; }
std::string Vendor() { return {}; }

#endif

}  // namespace

bool Has(Feature feature) {
  static const unsigned features = DetectFeatures();  // Once, since a virtual machine traps cpuid.
  return (features & Bit(feature, true)) != 0;
}

std::string ProcessorName() { return Name(); }
std::string ProcessorVendor() { return Vendor(); }

}  // namespace tensorrt::os
