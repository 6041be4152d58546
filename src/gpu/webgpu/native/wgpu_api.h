#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

// The binary interface of wgpu-native 29, as far as the library uses it. Names follow webgpu.h.

namespace tensorrt::webgpu::wgpu {

using Handle = void*;

struct StringView {
  StringView() = default;
  StringView(std::string_view text) : data(text.data()), length(text.size()) {}

  std::string_view Text() const {
    return data == nullptr ? "" : length == SIZE_MAX ? data : std::string_view(data, length);
  }

  const char* data = nullptr;
  size_t length = 0;
};

struct Chain {
  void* next = nullptr;
  uint32_t type = 0;
};

enum Feature : uint32_t { kTimestampQuery = 9, kShaderF16 = 0xB, kSubgroup = 0x30021 };
enum AdapterType : uint32_t { kDiscrete = 1, kIntegrated, kCpu, kUnknown };
enum Usage : uint64_t {
  kMapRead = 1,
  kCopySource = 4,
  kCopyTarget = 8,
  kUniform = 0x40,
  kStorage = 0x80,
  kQueryResolve = 0x200,
};
inline constexpr uint32_t kSuccess = 1;
inline constexpr uint32_t kOutOfMemory = 3;

struct InstanceExtras {
  Chain chain{.type = 0x30004};
  uint64_t backends = 0b1101;  // Vulkan, Metal and Direct3D 12.
  uint64_t defaults[24] = {};
};

struct InstanceDescriptor {
  const InstanceExtras* extras;
  uint64_t defaults[3] = {};
};

struct AdapterInfo {
  void* next;
  StringView vendor, architecture, device, description;
  uint32_t backend;
  AdapterType type;
  uint32_t vendor_id, device_id, subgroup_min_size, subgroup_max_size;
};

struct Limits {
  void* next;
  uint32_t of_textures_and_groups[11];
  uint32_t storage_buffers, storage_textures, uniform_buffers;
  uint64_t uniform_binding_bytes, storage_binding_bytes;
  uint32_t uniform_alignment, storage_alignment, vertex_buffers;
  uint64_t buffer_bytes;
  uint32_t of_drawing[5];
  uint32_t workgroup_bytes, invocations, workgroup_size[3], workgroups, immediate_bytes;
};

template <typename... Arguments>
struct Callback {
  void* next = nullptr;
  uint32_t mode = 3;  // It may be called at any time.
  void (*function)(Arguments..., void* first, void* second);
  void* first = nullptr;
  void* second = nullptr;
};

struct DeviceDescriptor {
  void* next = nullptr;
  StringView label{};
  size_t feature_count;
  const Feature* features;
  const Limits* limits;
  void* queue_next = nullptr;
  StringView queue_label{};
  Callback<const Handle*, uint32_t, StringView> on_lost;
  void* error_next = nullptr;
  void (*on_error)(const Handle*, uint32_t type, StringView message, void*, void*);
  void* error_data[2] = {};
};

struct BufferDescriptor {
  void* next = nullptr;
  StringView label{};
  uint64_t usage;
  uint64_t size;
  uint32_t is_mapped = 0;
};

struct WgslSource {
  Chain chain{.type = 2};
  StringView code;
};

struct ShaderModuleDescriptor {
  const WgslSource* source;
  StringView label;
};

struct LayoutEntry {
  enum Type : uint32_t { kUniformBuffer = 2, kWritable, kReadOnly };

  struct Other {
    void* next;
    uint32_t unused[3];
  };

  void* next = nullptr;
  uint32_t binding;
  uint64_t visibility = 4;  // To compute shaders.
  uint32_t array_size = 0;
  void* buffer_next = nullptr;
  Type type;
  uint32_t has_dynamic_offset = 0;
  uint64_t least_bytes = 0;
  Chain sampler{};
  Other texture{}, storage_texture{};
};

/// Describes a bind group's layout, and with handles of those a pipeline's.
template <typename Entry>
struct LayoutDescriptor {
  void* next = nullptr;
  StringView label{};
  size_t count;
  const Entry* entries;
  uint32_t immediate_bytes = 0;
};

struct PipelineDescriptor {
  void* next = nullptr;
  StringView label;
  Handle layout;
  void* stage_next = nullptr;
  Handle module;
  StringView entry_point{"main"};
  size_t constant_count = 0;
  void* constants = nullptr;
};

struct BindGroupEntry {
  void* next = nullptr;
  uint32_t binding;
  Handle buffer;
  uint64_t offset, size;
  Handle sampler = nullptr, texture = nullptr;
};

struct BindGroupDescriptor {
  void* next = nullptr;
  StringView label{};
  Handle layout;
  size_t count;
  const BindGroupEntry* entries;
};

struct QuerySetDescriptor {
  void* next = nullptr;
  StringView label{};
  uint32_t type = 2;  // Timestamps.
  uint32_t count;
};

struct TimestampWrites {
  static constexpr uint32_t kNone = UINT32_MAX;

  void* next = nullptr;
  Handle queries;
  uint32_t at_start, at_end;
};

struct PassDescriptor {
  void* next = nullptr;
  StringView label{};
  const TimestampWrites* timestamps;
};

using OnDevice = Callback<uint32_t, Handle, StringView>;
using OnMapped = Callback<uint32_t, StringView>;

// clang-format off
#define TENSORRT_WGPU_FUNCTIONS(F) \
  F(uint32_t, GetVersion, ()) \
  F(Handle, CreateInstance, (const InstanceDescriptor*)) \
  F(size_t, InstanceEnumerateAdapters, (Handle, const void*, Handle*)) \
  F(uint32_t, AdapterGetInfo, (Handle, AdapterInfo*)) \
  F(uint32_t, AdapterGetLimits, (Handle, Limits*)) \
  F(uint32_t, AdapterHasFeature, (Handle, Feature)) \
  F(uint64_t, AdapterRequestDevice, (Handle, const DeviceDescriptor*, OnDevice)) \
  F(Handle, DeviceGetQueue, (Handle)) \
  F(uint32_t, DevicePoll, (Handle, uint32_t waits, const uint64_t*)) \
  F(void, DeviceDestroy, (Handle)) \
  F(Handle, DeviceCreateBuffer, (Handle, const BufferDescriptor*)) \
  F(Handle, DeviceCreateShaderModuleTrusted, (Handle, const ShaderModuleDescriptor*, uint64_t checks)) \
  F(Handle, DeviceCreateBindGroupLayout, (Handle, const LayoutDescriptor<LayoutEntry>*)) \
  F(Handle, DeviceCreatePipelineLayout, (Handle, const LayoutDescriptor<Handle>*)) \
  F(Handle, DeviceCreateComputePipeline, (Handle, const PipelineDescriptor*)) \
  F(Handle, DeviceCreateBindGroup, (Handle, const BindGroupDescriptor*)) \
  F(Handle, DeviceCreateQuerySet, (Handle, const QuerySetDescriptor*)) \
  F(Handle, DeviceCreateCommandEncoder, (Handle, const void*)) \
  F(Handle, CommandEncoderBeginComputePass, (Handle, const PassDescriptor*)) \
  F(void, CommandEncoderCopyBufferToBuffer, (Handle, Handle, uint64_t, Handle, uint64_t, uint64_t)) \
  F(void, CommandEncoderResolveQuerySet, (Handle, Handle, uint32_t, uint32_t, Handle, uint64_t)) \
  F(Handle, CommandEncoderFinish, (Handle, const void*)) \
  F(void, ComputePassEncoderSetPipeline, (Handle, Handle)) \
  F(void, ComputePassEncoderSetBindGroup, (Handle, uint32_t, Handle, size_t, const uint32_t*)) \
  F(void, ComputePassEncoderDispatchWorkgroups, (Handle, uint32_t, uint32_t, uint32_t)) \
  F(void, ComputePassEncoderEnd, (Handle)) \
  F(void, QueueSubmit, (Handle, size_t, const Handle*)) \
  F(void, QueueWriteBuffer, (Handle, Handle, uint64_t, const void*, size_t)) \
  F(float, QueueGetTimestampPeriod, (Handle)) \
  F(uint64_t, BufferMapAsync, (Handle, uint64_t mode, size_t, size_t, OnMapped)) \
  F(const void*, BufferGetConstMappedRange, (Handle, size_t, size_t)) \
  F(void, BufferUnmap, (Handle)) \
  F(void, BufferDestroy, (Handle)) \
  F(void, BufferRelease, (Handle)) \
  F(void, ShaderModuleRelease, (Handle)) \
  F(void, BindGroupLayoutRelease, (Handle)) \
  F(void, PipelineLayoutRelease, (Handle)) \
  F(void, ComputePipelineRelease, (Handle)) \
  F(void, BindGroupRelease, (Handle)) \
  F(void, QuerySetRelease, (Handle)) \
  F(void, CommandEncoderRelease, (Handle)) \
  F(void, ComputePassEncoderRelease, (Handle)) \
  F(void, CommandBufferRelease, (Handle))
// clang-format on

struct Functions {
// NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declaration.
#define TENSORRT_WGPU_MEMBER(Result, name, parameters) Result(*name) parameters;
  TENSORRT_WGPU_FUNCTIONS(TENSORRT_WGPU_MEMBER)
#undef TENSORRT_WGPU_MEMBER
};

/// Opens the library the first time. Throws, saying why, if it is missing or of another version.
const Functions& Api();

}  // namespace tensorrt::webgpu::wgpu
