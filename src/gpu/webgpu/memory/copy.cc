#include "gpu/webgpu/memory/copy.h"

#include <cstring>

#include "base/arithmetic.h"
#include "device/dltensor.h"
#include "gpu/webgpu/launch/shader_call.h"

namespace tensorrt::webgpu {
namespace {

constexpr uint64_t kWord = 4;

// What follows a region that ends its allocation is nobody's.
bool MayWidenToWords(const Region& region) {
  return region.offset % kWord == 0 &&
         (region.bytes % kWord == 0 || region.offset + region.bytes == region.allocation->bytes);
}

void CopyByKernel(Device& device, const Region& from, const Region& to) {
  constexpr int64_t kGroup = 64;
  const auto alignment = static_cast<uint64_t>(device.Info().offset_alignment);
  const auto bindable = [&](const Region& region) {
    const uint64_t lead = region.offset % alignment;
    return BoundOperand{{region.allocation, region.offset - lead, lead + region.bytes}};
  };
  const BoundOperand operands[] = {bindable(from), bindable(to)};
  std::vector<uint32_t> values;
  for (const uint64_t value : {from.offset % alignment, to.offset % alignment, from.bytes})
    values.push_back(static_cast<uint32_t>(value));
  const int64_t groups = CeilDiv(static_cast<int64_t>(operands[1].region.bytes), kGroup * kWord);
  std::atomic<int> built = 0;
  const gpu::Function function{gpu::Program("copy_bytes"), "copy_bytes"};
  ShaderCall(device, function, built, {.size = kGroup, .count = {groups, 1}}, values)
      .Bind(operands, {})
      .Enqueue(device);
}

}  // namespace

Temporary::Temporary(Device& device, uint64_t bytes)
    : array(NDArray::Empty({static_cast<int64_t>(bytes)}, {kDLUInt, 8, 1}, device.Name())),
      region(device.Pool().Find(array->data, 0, bytes)) {}

void Upload(Device& device, const DLTensor& from, const Region& to) {
  if (!MayWidenToWords(to)) {
    const Temporary whole(device, to.bytes);
    Upload(device, from, whole.region);
    return CopyOnDevice(device, whole.region, to);
  }
  std::vector<std::byte> gathered;
  if (!IsDense(from)) {
    device.Gpu().Wait();  // An earlier copy may yet fill the source.
    gathered.resize(to.bytes);
    GatherStrided(from, gathered.data());
  }
  const std::byte* next = gathered.empty() ? HostAddress(from) : gathered.data();
  for (const auto& [buffer, offset, bytes] : to.Pages()) {
    const uint64_t whole = bytes - bytes % kWord;
    if (whole > 0) device.Gpu().Write(next, {buffer, offset, whole});
    if (uint32_t last = 0; whole < bytes) {
      std::memcpy(&last, next + whole, bytes - whole);
      device.Gpu().Write(&last, {buffer, offset + whole, kWord});
    }
    next += bytes;
  }
}

void Download(Device& device, const Region& from, const DLTensor& to, bool waits) {
  std::vector<std::byte> dense(IsDense(to) ? 0 : from.bytes);
  device.Gpu().Read(
      from.Covering(kWord).Pages(), from.offset % kWord,
      {dense.empty() ? HostAddress(to) : dense.data(), static_cast<size_t>(from.bytes)},
      waits || !dense.empty());
  if (!dense.empty()) ScatterStrided(dense.data(), to);
}

void CopyOnDevice(Device& device, const Region& from, const Region& to) {
  if (from.SharesBufferWith(to)) {
    const Temporary middle(device, from.bytes);
    CopyOnDevice(device, from, middle.region);
    return CopyOnDevice(device, middle.region, to);
  }
  const bool has_words = from.offset % kWord == 0 && MayWidenToWords(to);
  // Piece by piece, each within one page on both sides.
  const uint64_t page = to.allocation->page_bytes;
  for (uint64_t done = 0; done < from.bytes;) {
    const uint64_t bytes = std::min(
        {from.bytes - done, page - (from.offset + done) % page, page - (to.offset + done) % page});
    const Region source{from.allocation, from.offset + done, bytes};
    const Region target{to.allocation, to.offset + done, bytes};
    if (has_words) {
      device.Gpu().Copy(source.Covering(kWord).Pages()[0], target.Covering(kWord).Pages()[0]);
    } else {
      CopyByKernel(device, source, target);
    }
    done += bytes;
  }
}

}  // namespace tensorrt::webgpu
