// WebGPU in a browser, through the methods of connection.ts.

#include <algorithm>
#include <cstring>

#include "api/c/handles.h"
#include "backend/backend.h"
#include "base/error.h"
#include "device/dltensor.h"
#include "device/ndarray_access.h"
#include "gpu/webgpu/backend.h"
#include "gpu/webgpu/device.h"

using tensorrt::webgpu::Range;

// A handle is a number that poses as a pointer.
extern "C" {
void* tensorrt_gpu_create_buffer(int gpu, double bytes);
void* tensorrt_gpu_create_uniforms(int gpu, const void* words, size_t bytes);
void* tensorrt_gpu_create_pipeline(int gpu, const char* name, const char* wgsl, const char* access);
void* tensorrt_gpu_create_bind_group(int gpu, void* pipeline, const Range* ranges, size_t count);
void tensorrt_gpu_release(int gpu, void* handle);
void tensorrt_gpu_dispatch(int gpu, void* pipeline, void* group, uint32_t x, uint32_t y,
                           uint32_t z);
void tensorrt_gpu_copy(int gpu, const Range* from, const Range* to);
void tensorrt_gpu_write(int gpu, const void* from, const Range* to);
void tensorrt_gpu_read(int gpu, const Range* from, size_t skipped, void* to, size_t bytes);
int tensorrt_gpu_wait(int gpu);
}

namespace tensorrt::webgpu {
namespace {

Object Own(int gpu, void* handle) {
  return {handle, [gpu](void* owned) { tensorrt_gpu_release(gpu, owned); }};
}

class BrowserConnection final : public Connection {
 public:
  BrowserConnection(int gpu, Abilities abilities) : gpu_(gpu), abilities_(std::move(abilities)) {}

  const Abilities& GetAbilities() const override { return abilities_; }

  Object CreateBuffer(uint64_t bytes) override {
    return Own(gpu_, tensorrt_gpu_create_buffer(gpu_, static_cast<double>(bytes)));
  }

  Object CreateUniforms(std::span<const uint32_t> words) override {
    return Own(gpu_, tensorrt_gpu_create_uniforms(gpu_, words.data(), words.size_bytes()));
  }

  Object CreatePipeline(const std::string& name, const std::string& wgsl,
                        const std::string& access) override {
    return Own(gpu_,
               tensorrt_gpu_create_pipeline(gpu_, name.c_str(), wgsl.c_str(), access.c_str()));
  }

  Object CreateBindGroup(void* pipeline, std::span<const Range> ranges) override {
    return Own(gpu_, tensorrt_gpu_create_bind_group(gpu_, pipeline, ranges.data(), ranges.size()));
  }

  void Dispatch(void* pipeline, void* bind_group, std::array<uint32_t, 3> groups) override {
    tensorrt_gpu_dispatch(gpu_, pipeline, bind_group, groups[0], groups[1], groups[2]);
  }

  void Copy(const Range& from, const Range& to) override { tensorrt_gpu_copy(gpu_, &from, &to); }
  void Write(const void* from, const Range& to) override { tensorrt_gpu_write(gpu_, from, &to); }

  // `to` may not outlast a suspension, so a read that waits lands here first.
  void Read(std::span<const Range> from, size_t skipped, std::span<std::byte> to,
            bool waits) override {
    if (!waits) return StartRead(from, skipped, to);
    if (landing_.empty()) {
      landing_.resize(to.size());
      StartRead(from, skipped, landing_);
    }
    Wait();
    std::ranges::copy(std::exchange(landing_, {}), to.begin());
  }

  void Wait() override {
    const int status = tensorrt_gpu_wait(gpu_);
    if (status < 0) throw Suspension();
    if (status == 0) return;
    landing_.clear();
    Fail(ErrorCode::kDevice, "the GPU failed");  // TypeScript knows why.
  }

  std::optional<double> Time(FunctionRef<void()>) override {
    Fail(ErrorCode::kUnsupported, "kernels cannot be timed or tuned in a browser");
  }

 private:
  void StartRead(std::span<const Range> from, size_t skipped, std::span<std::byte> to) const {
    for (const Range& range : from) {
      const auto bytes = static_cast<size_t>(std::min<uint64_t>(to.size(), range.bytes - skipped));
      tensorrt_gpu_read(gpu_, &range, std::exchange(skipped, 0), to.data(), bytes);
      to = to.subspan(bytes);
    }
  }

  int gpu_;
  Abilities abilities_;
  std::vector<std::byte> landing_;
};

}  // namespace

std::vector<Opener> FindAdapters() { Fail(ErrorCode::kDevice, "await runtime.openGpu() first"); }

}  // namespace tensorrt::webgpu

using namespace tensorrt;

extern "C" {

/// As gpu.ts lists them.
struct tensorrt_web_gpu_facts {
  double buffer_bytes, binding_bytes, storage_buffers, offset_alignment, local_memory_bytes;
  double invocations, group_width, subgroup_size, is_software, has_f16, has_packed_dots;
};

tensorrt_status tensorrt_web_add_gpu(const char* name, const char* vendor,
                                     const tensorrt_web_gpu_facts* facts, int* gpu) {
  const auto whole = [](double value) { return static_cast<int64_t>(value); };
  return c_api::Guard([&] {
    const std::string_view maker = vendor;
    const webgpu::Abilities abilities{
        .name = name,
        .vendor = vendor,
        .is_software = facts->is_software != 0,
        .is_integrated = maker != "nvidia" && maker != "amd",
        .binding_bytes = whole(std::min(facts->buffer_bytes, facts->binding_bytes)),
        .storage_buffers = whole(facts->storage_buffers),
        .offset_alignment = whole(facts->offset_alignment),
        .local_memory_bytes = whole(facts->local_memory_bytes),
        .group_size = whole(std::min(facts->invocations, facts->group_width)),
        .has_f16 = facts->has_f16 != 0,
        .has_packed_dots = facts->has_packed_dots != 0,
        .subgroup_size = whole(facts->subgroup_size),
        .enables_subgroups = true};
    *gpu = webgpu::DeviceCount();
    webgpu::Device::Add(std::make_unique<webgpu::BrowserConnection>(*gpu, abilities));
  });
}

void tensorrt_web_stop_pooling(int gpu) { webgpu::Device::Get(gpu).Pool().SetLimit(0); }

/// The first `bytes` of the page's buffer, as an array of bytes.
tensorrt_status tensorrt_web_wrap(int gpu, void* buffer, double bytes, tensorrt_array** array) {
  return c_api::Guard([&] {
    webgpu::Device& device = webgpu::Device::Get(gpu);
    const auto count = static_cast<int64_t>(bytes);
    const std::shared_ptr<void> data(device.Pool().Adopt(webgpu::Own(gpu, buffer), count),
                                     [&device](void* adopted) { device.Pool().Free(adopted); });
    *array =
        new tensorrt_array{NDArray::Wrap(ByteRange(data.get(), device.Name(), 0, count), data)};
  });
}

/// Where an array on a GPU lies.
tensorrt_status tensorrt_web_range(const tensorrt_array* handle, Range* range) {
  return c_api::Guard([&] {
    const NDArray& array = handle->array;
    NDArrayAccess::RequireWritable(array, "the tensor");
    const std::vector<Range> pages = webgpu::Device::Get(array.Device().device_id)
                                         .Pool()
                                         .Find(array->data, array->byte_offset, array.ByteSize())
                                         .Pages();
    if (pages.size() != 1 || pages[0].offset % 4 != 0)
      Fail(ErrorCode::kInvalidArgument,
           "the tensor must start at a multiple of 4 bytes, within one buffer");
    *range = pages[0];
  });
}

}  // extern "C"
