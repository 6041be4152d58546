#include "gpu/webgpu/native/native_connection.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <thread>
#include <utility>

#include "base/error.h"

namespace tensorrt::webgpu {
namespace {

using wgpu::Api;

// The device starts on a small first batch, and works while the host encodes the larger ones.
constexpr int kFirstBatch = 12;
constexpr int kLargestBatch = 96;
constexpr uint64_t kMaxWrittenBytes = 64 << 20;
constexpr uint64_t kMaxSpareStagingBytes = 32 << 20;
constexpr size_t kMaxSpareDownloads = 8;

struct Pipeline {
  Object group_layout;
  Object handle;
};

// wgpu reports an error during the call that causes it.
struct Refusal {
  uint32_t type;
  std::string message;
};
thread_local std::optional<Refusal> refusal;

}  // namespace

NativeConnection::NativeConnection(wgpu::Handle adapter, Abilities abilities,
                                   std::span<const wgpu::Feature> features,
                                   const wgpu::Limits* limits)
    : abilities_(std::move(abilities)),
      has_timestamps_(std::ranges::count(features, wgpu::kTimestampQuery) > 0),
      batch_(kFirstBatch) {
  const auto on_lost = [](const wgpu::Handle*, uint32_t, wgpu::StringView why, void* self, void*) {
    auto& connection = *static_cast<NativeConnection*>(self);
    const std::lock_guard lock(connection.loss_mutex_);
    if (connection.loss_.empty())
      connection.loss_ = why.Text().empty() ? "it was destroyed" : why.Text();
  };
  const auto on_error = [](const wgpu::Handle*, uint32_t type, wgpu::StringView message, void*,
                           void*) {
    if (!refusal) refusal = {type, std::string(message.Text())};
  };
  const auto on_device = [](uint32_t, wgpu::Handle device, wgpu::StringView message, void* result,
                            void*) {
    *static_cast<wgpu::Handle*>(result) = device;
    if (device == nullptr) refusal = {0, std::string(message.Text())};
  };
  const wgpu::DeviceDescriptor descriptor{.feature_count = features.size(),
                                          .features = features.data(),
                                          .limits = limits,
                                          .on_lost = {.function = on_lost, .first = this},
                                          .on_error = on_error};
  Api().AdapterRequestDevice(adapter, &descriptor, {.function = on_device, .first = &device_});
  Check("opening the device");
  queue_ = Api().DeviceGetQueue(device_);
}

void NativeConnection::Check(std::string_view what) {
  const std::optional<Refusal> error = std::exchange(refusal, {});
  if (const std::lock_guard lock(loss_mutex_); !loss_.empty()) {
    Fail(ErrorCode::kDevice, "the WebGPU device was lost: {}", loss_);
  }
  if (!error) return;
  Fail(error->type == wgpu::kOutOfMemory ? ErrorCode::kOutOfMemory : ErrorCode::kDevice,
       "WebGPU refused {}: {}", what, error->message);
}

Object NativeConnection::Own(wgpu::Handle handle, void (*release)(wgpu::Handle),
                             std::string_view what) {
  Object object = handle != nullptr ? Object(handle, release) : nullptr;
  Check(what);
  return object;
}

Object NativeConnection::NewBuffer(uint64_t bytes, uint64_t usage) {
  const wgpu::BufferDescriptor descriptor{.usage = usage, .size = bytes};
  return Own(Api().DeviceCreateBuffer(device_, &descriptor), Api().BufferRelease, "a buffer");
}

Object NativeConnection::CreateBuffer(uint64_t bytes) {
  const Object buffer = NewBuffer(bytes, wgpu::kStorage | wgpu::kCopySource | wgpu::kCopyTarget);
  return {buffer.get(), [this, buffer](wgpu::Handle handle) {
            const std::lock_guard lock(mutex_);
            try {
              Submit();  // Commands that name a destroyed buffer could not be.
              Api().BufferDestroy(handle);
            } catch (const Error& error) {
              const std::lock_guard loss_lock(loss_mutex_);
              if (loss_.empty()) loss_ = error.what();
            }
          }};
}

Object NativeConnection::CreateUniforms(std::span<const uint32_t> words) {
  Object buffer = NewBuffer(words.size_bytes(), wgpu::kUniform | wgpu::kCopyTarget);
  Api().QueueWriteBuffer(queue_, buffer.get(), 0, words.data(), words.size_bytes());
  Check("a kernel's arguments");
  return buffer;
}

Object NativeConnection::CreatePipeline(const std::string& name, const std::string& wgsl,
                                        const std::string& access) {
  using Entry = wgpu::LayoutEntry;
  const std::string what = "the kernel " + name;
  std::vector<Entry> entries = {{.binding = 0, .type = Entry::kUniformBuffer}};
  for (const char kind : access) {
    entries.push_back({.binding = static_cast<uint32_t>(entries.size()),
                       .type = kind == 'w' ? Entry::kWritable : Entry::kReadOnly});
  }
  const wgpu::LayoutDescriptor<Entry> of_group{.count = entries.size(), .entries = entries.data()};
  const Object group_layout = Own(Api().DeviceCreateBindGroupLayout(device_, &of_group),
                                  Api().BindGroupLayoutRelease, what);
  wgpu::Handle only_group = group_layout.get();
  const wgpu::LayoutDescriptor<wgpu::Handle> of_pipeline{.count = 1, .entries = &only_group};
  const Object layout = Own(Api().DeviceCreatePipelineLayout(device_, &of_pipeline),
                            Api().PipelineLayoutRelease, what);

  // The kernels keep within their arrays and end their loops, so they need no added checks.
  const wgpu::WgslSource source{.code = {wgsl}};
  const wgpu::ShaderModuleDescriptor of_module{&source, {name}};
  const Object module = Own(Api().DeviceCreateShaderModuleTrusted(device_, &of_module, 0),
                            Api().ShaderModuleRelease, what);
  const wgpu::PipelineDescriptor descriptor{
      .label = {name}, .layout = layout.get(), .module = module.get()};
  return std::make_shared<Pipeline>(
      Pipeline{group_layout, Own(Api().DeviceCreateComputePipeline(device_, &descriptor),
                                 Api().ComputePipelineRelease, what)});
}

Object NativeConnection::CreateBindGroup(void* pipeline, std::span<const Range> ranges) {
  std::vector<wgpu::BindGroupEntry> entries;
  for (const auto& [buffer, offset, bytes] : ranges) {
    entries.push_back({.binding = static_cast<uint32_t>(entries.size()),
                       .buffer = buffer,
                       .offset = offset,
                       .size = bytes});
  }
  const wgpu::BindGroupDescriptor descriptor{
      .layout = static_cast<Pipeline*>(pipeline)->group_layout.get(),
      .count = entries.size(),
      .entries = entries.data()};
  return Own(Api().DeviceCreateBindGroup(device_, &descriptor), Api().BindGroupRelease,
             "a kernel's operands");
}

// With no pass open.
wgpu::Handle NativeConnection::Encoder() {
  if (pass_) Api().ComputePassEncoderEnd(std::exchange(pass_, {}).get());
  if (!encoder_)
    encoder_ = Own(Api().DeviceCreateCommandEncoder(device_, nullptr), Api().CommandEncoderRelease,
                   "commands");
  return encoder_.get();
}

// wgpu-native ends the process if a submission or a wait fails, so neither follows an error.
void NativeConnection::Submit() {
  if (!encoder_) return;
  wgpu::Handle commands = Api().CommandEncoderFinish(Encoder(), nullptr);
  encoder_ = nullptr;
  dispatches_ = 0;
  const Object owner = Own(commands, Api().CommandBufferRelease, "commands");
  Api().QueueSubmit(queue_, 1, &commands);
}

void NativeConnection::Dispatch(void* pipeline, void* bind_group, std::array<uint32_t, 3> groups) {
  const std::lock_guard lock(mutex_);
  if (!pass_) {
    const wgpu::PassDescriptor descriptor{.timestamps = timestamps_ ? &*timestamps_ : nullptr};
    pass_ = Own(Api().CommandEncoderBeginComputePass(Encoder(), &descriptor),
                Api().ComputePassEncoderRelease, "commands");
    if (timestamps_) timestamps_->at_start = wgpu::TimestampWrites::kNone;
  }
  Api().ComputePassEncoderSetPipeline(pass_.get(), static_cast<Pipeline*>(pipeline)->handle.get());
  Api().ComputePassEncoderSetBindGroup(pass_.get(), 0, bind_group, 0, nullptr);
  Api().ComputePassEncoderDispatchWorkgroups(pass_.get(), groups[0], groups[1], groups[2]);
  if (++dispatches_ < batch_ || timestamps_) return;
  batch_ = std::min(2 * batch_, kLargestBatch);
  Submit();
}

void NativeConnection::Copy(const Range& from, const Range& to) {
  const std::lock_guard lock(mutex_);
  Api().CommandEncoderCopyBufferToBuffer(Encoder(), from.buffer, from.offset, to.buffer, to.offset,
                                         from.bytes);
}

void NativeConnection::Write(const void* from, const Range& to) {
  const auto* bytes = static_cast<const std::byte*>(from);
  const auto fills_source = [&](const Download& download) {
    return download.target.data() < bytes + to.bytes &&
           bytes < download.target.data() + download.target.size();
  };
  for (uint64_t done = 0; done < to.bytes;) {
    std::unique_lock lock(mutex_);
    if (written_bytes_ >= kMaxWrittenBytes || std::ranges::any_of(downloads_, fills_source)) {
      lock.unlock();
      Wait();
      continue;
    }
    Submit();  // A write overtakes the commands that are not submitted yet.
    const uint64_t part = std::min(to.bytes - done, kMaxWrittenBytes);
    Api().QueueWriteBuffer(queue_, to.buffer, to.offset + done, bytes + done, part);
    Check("an upload");
    Encoder();  // So that the next submission takes it along.
    written_bytes_ += part;
    done += part;
  }
}

void NativeConnection::Read(std::span<const Range> from, size_t skipped, std::span<std::byte> to,
                            bool waits) {
  for (const Range& range : from) {
    const std::lock_guard lock(mutex_);
    const uint64_t capacity =
        range.bytes <= kMaxSpareStagingBytes ? std::bit_ceil(range.bytes) : range.bytes;
    const auto spare = std::ranges::find(spare_downloads_, capacity, &Download::capacity);
    if (spare != spare_downloads_.end()) {
      downloads_.splice(downloads_.end(), spare_downloads_, spare);
    } else {
      Object staging = NewBuffer(capacity, wgpu::kMapRead | wgpu::kCopyTarget);
      downloads_.emplace_back().staging = std::move(staging);
    }
    Download& download = downloads_.back();
    download.capacity = capacity;
    download.skipped = std::exchange(skipped, 0);
    download.target = to.first(std::min<uint64_t>(to.size(), range.bytes - download.skipped));
    download.status = 0;
    to = to.subspan(download.target.size());
    try {
      Copy(range, {download.staging.get()});
    } catch (const Error&) {
      downloads_.pop_back();
      throw;
    }
  }
  if (waits) Wait();
}

void NativeConnection::Wait() {
  const std::lock_guard wait_lock(wait_mutex_);
  std::unique_lock lock(mutex_);
  std::list<Download> downloads = std::exchange(downloads_, {});
  Encoder();  // Making it tells whether the device is still there.
  Submit();
  written_bytes_ = 0;
  batch_ = kFirstBatch;
  lock.unlock();

  const auto on_mapped = [](uint32_t status, wgpu::StringView, void* download, void*) {
    static_cast<Download*>(download)->status = status;
  };
  for (Download& download : downloads) {
    Api().BufferMapAsync(download.staging.get(), wgpu::kMapRead, 0, download.capacity,
                         {.function = on_mapped, .first = &download});
  }
  Api().DevicePoll(device_, 1, nullptr);
  bool is_whole = true;
  for (Download& download : downloads) {
    while (download.status == 0) std::this_thread::yield();  // Another thread is making the call.
    is_whole &= download.status == wgpu::kSuccess;
    if (download.status != wgpu::kSuccess) continue;
    const auto* mapped = static_cast<const std::byte*>(
        Api().BufferGetConstMappedRange(download.staging.get(), 0, download.capacity));
    std::memcpy(download.target.data(), mapped + download.skipped, download.target.size());
    Api().BufferUnmap(download.staging.get());
  }
  Check("a download");
  if (!is_whole) Fail(ErrorCode::kDevice, "WebGPU could not complete a download");

  downloads.remove_if(
      [](const Download& download) { return download.capacity > kMaxSpareStagingBytes; });
  lock.lock();
  spare_downloads_.splice(spare_downloads_.begin(), downloads);
  while (spare_downloads_.size() > kMaxSpareDownloads) spare_downloads_.pop_back();
}

std::optional<double> NativeConnection::Time(FunctionRef<void()> commands) {
  if (!has_timestamps_) return std::nullopt;
  const std::lock_guard wait_lock(wait_mutex_);
  const std::lock_guard lock(mutex_);
  std::array<uint64_t, 2> ticks{};
  const wgpu::QuerySetDescriptor descriptor{.count = ticks.size()};
  const Object queries =
      Own(Api().DeviceCreateQuerySet(device_, &descriptor), Api().QuerySetRelease, "a timer");
  const Object results = NewBuffer(sizeof ticks, wgpu::kQueryResolve | wgpu::kCopySource);
  Encoder();
  timestamps_ = {.queries = queries.get(), .at_start = 0, .at_end = 1};
  try {
    commands();
  } catch (...) {
    timestamps_.reset();
    Submit();
    throw;
  }
  if (std::exchange(timestamps_, {})->at_start == 0) return 0;  // There was no pass.
  Api().CommandEncoderResolveQuerySet(Encoder(), queries.get(), 0, ticks.size(), results.get(), 0);
  const Range range{results.get(), 0, sizeof ticks};
  Read({&range, 1}, 0, std::as_writable_bytes(std::span(ticks)), true);
  return static_cast<double>(ticks[1] - ticks[0]) * Api().QueueGetTimestampPeriod(queue_) / 1000;
}

}  // namespace tensorrt::webgpu
