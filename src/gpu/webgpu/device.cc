#include "gpu/webgpu/device.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "device/dltensor.h"
#include "device/memory_scope.h"
#include "gpu/webgpu/memory/copy.h"

namespace tensorrt::webgpu {
namespace {

constexpr int64_t kMaxPages = 16;
constexpr uint64_t kLargestPage = uint64_t{1} << 31;

gpu::DeviceInfo InfoOf(const Abilities& abilities) {
  // WebGPU does not tell a device's size, so these are each maker's middling ones.
  constexpr struct {
    std::string_view name;
    gpu::Vendor vendor;
    int discrete_units, integrated_units;
  } kMakers[] = {
      {"amd", gpu::Vendor::kAmd, 48, 12},       {"arm", gpu::Vendor::kMali, 10, 10},
      {"img-tec", gpu::Vendor::kPowerVr, 4, 4}, {"intel", gpu::Vendor::kIntel, 384, 96},
      {"nvidia", gpu::Vendor::kNvidia, 96, 8},  {"qualcomm", gpu::Vendor::kAdreno, 4, 4}};
  const auto group = static_cast<size_t>(abilities.group_size);
  const auto page = static_cast<int64_t>(
      std::bit_floor(std::min<uint64_t>(abilities.binding_bytes, kLargestPage)));
  // A software device is not `is_cpu`: it fills its vectors with work-items, as a GPU does.
  gpu::DeviceInfo info{
      .name = abilities.name,
      .is_gpu = !abilities.is_software,
      .compute_units = abilities.is_software ? 1 : 8,
      .max_work_group_size = group,
      .max_work_item_sizes = {group, 1, 1},
      .local_memory_bytes = abilities.local_memory_bytes,
      .max_allocation_bytes = kMaxPages * page,
      .offset_alignment = std::max<int64_t>(abilities.offset_alignment, kCellBytes),
      .max_bindings = abilities.storage_buffers,
      .max_binding_bytes = page};
  for (const auto& maker : kMakers) {
    if (maker.name != abilities.vendor) continue;
    info.vendor = maker.vendor;
    info.compute_units = abilities.is_integrated ? maker.integrated_units : maker.discrete_units;
  }
  return info;
}

}  // namespace

Device::Device(DLDevice name, std::unique_ptr<Connection> connection)
    : name_(name),
      connection_(std::move(connection)),
      info_(InfoOf(connection_->GetAbilities())),
      pool_(*connection_, info_.max_binding_bytes) {}

const Pipeline& Device::PipelineFor(const ShaderRequest& request, std::atomic<int>& built) {
  std::string key = request.Key();
  if (const std::lock_guard lock(mutex_); pipelines_.contains(key)) return pipelines_.at(key);
  Shader shader = WriteShader(request, connection_->GetAbilities(), info_);
  Object handle =
      connection_->CreatePipeline(fmt::format("{}.{}", request.program.Name(), request.function),
                                  std::exchange(shader.text, {}), shader.access);
  ++built;
  const std::lock_guard lock(mutex_);
  return pipelines_.emplace(std::move(key), Pipeline{std::move(shader), std::move(handle)})
      .first->second;
}

DeviceAttributes Device::GetAttributes(DLDevice) {
  const Abilities& abilities = connection_->GetAbilities();
  return {.name = info_.name,
          .vendor = abilities.vendor,
          .driver_version = abilities.driver,
          .is_gpu = info_.is_gpu,
          .unified_memory = abilities.is_software || abilities.is_integrated,
          .compute_units = info_.compute_units,
          .max_work_group_size = info_.max_work_group_size,
          .max_allocation_bytes = static_cast<uint64_t>(info_.max_allocation_bytes)};
}

void* Device::Allocate(uint64_t bytes) {
  if (std::cmp_greater(bytes, info_.max_allocation_bytes)) {
    Fail(ErrorCode::kLimitExceeded, "{} bytes exceed the {} that one allocation on {} may have",
         bytes, info_.max_allocation_bytes, DeviceName(name_));
  }
  return pool_.Allocate(bytes);
}

void* Device::AllocDataSpace(DLDevice, size_t bytes, size_t, DLDataType) { return Allocate(bytes); }

// Unlike the default, this is not bound by the host's address space.
void* Device::AllocDataSpace(DLDevice device, int ndim, const int64_t* shape, DLDataType dtype,
                             std::string_view scope) {
  if (IsTexture(ParseMemoryScope(scope)))
    return DeviceAPI::AllocDataSpace(device, ndim, shape, dtype, scope);
  return Allocate(ByteSizeOf({.ndim = ndim, .dtype = dtype, .shape = const_cast<int64_t*>(shape)}));
}

void Device::CopyDataFromTo(const DLTensor* from, DLTensor* to, StreamHandle stream) {
  const int64_t bytes = CheckCopy(from, to);
  CheckStream(stream);
  if (bytes == 0) return;
  const auto region = [&](const DLTensor* tensor) {
    return pool_.Find(tensor->data, tensor->byte_offset, bytes);
  };
  if (IsHost(from->device) && IsHost(to->device)) {
    connection_->Wait();
    CopyTensor(*from, *to);
  } else if (IsHost(from->device)) {
    Upload(*this, *from, region(to));
  } else if (IsHost(to->device)) {
    Download(*this, region(from), *to, /*waits=*/stream == nullptr);
  } else {
    CopyOnDevice(*this, region(from), region(to));
  }
}

void Device::StreamSync(DLDevice, StreamHandle stream) {
  CheckStream(stream);
  connection_->Wait();
}

MemoryOrigin Device::Locate(DLDevice, void* data) {
  return {pool_.Find(data, 0, 0).allocation->buffers[0].get()};
}

void Device::CheckStream(StreamHandle stream) {
  if (stream == nullptr || stream == Stream()) return;
  Fail(ErrorCode::kInvalidArgument, "the stream was not created on {}", DeviceName(name_));
}

}  // namespace tensorrt::webgpu
