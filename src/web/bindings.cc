// What the TypeScript API needs beyond the C API. tensorrt.d.ts declares both for it.

#include <tensorrt/c_api.h>

#include <cerrno>
#include <cstddef>
#include <memory>
#include <tuple>

#include "api/c/handles.h"
#include "device/host_array.h"
#include "formats/checksum.h"
#include "formats/weight_json.h"
#include "formats/weight_records.h"
#include "web/helper_threads.h"

using namespace tensorrt;

#ifdef __wasm32__
// TypeScript reads these at fixed offsets.
static_assert(offsetof(DLTensor, ndim) == 12 && offsetof(DLTensor, dtype) == 16 &&
              offsetof(DLTensor, shape) == 20 && offsetof(DLTensor, byte_offset) == 32);
static_assert(offsetof(tensorrt_sampling, stop_tokens) == 48 && sizeof(tensorrt_sampling) == 56);
static_assert(offsetof(tensorrt_tensor_info, dtype) == 4 &&
              offsetof(tensorrt_tensor_info, ndim) == 8 &&
              offsetof(tensorrt_tensor_info, shape) == 12 &&
              offsetof(tensorrt_tensor_info, dim_names) == 16);
#endif

namespace {

// The file of external data that the last load lacked.
std::string missing_file;

NDArray NoteMissing(const std::string& location) {
  missing_file = location;
  return {};
}

}  // namespace

extern "C" {

#ifdef __EMSCRIPTEN__
// Built without a file system, Emscripten would report that every file opens.
int __syscall_openat(int, intptr_t, int, ...) { return -ENOENT; }
#endif

size_t tensorrt_web_tensor_info_bytes() { return sizeof(tensorrt_tensor_info); }

/// A plan keeps `file` alive and uses its weights where they lie.
tensorrt_status tensorrt_web_model_load(const tensorrt_array* file, tensorrt_load_options* options,
                                        tensorrt_model** model) try {
  auto owner = std::make_unique<NDArray>(file->array);
  const auto release = [](void* array) { delete static_cast<NDArray*>(array); };
  missing_file.clear();
  if (!options->options.external_data) options->options.external_data = NoteMissing;
  const tensorrt_status status = tensorrt_model_load_memory(
      owner->GetNativePtr(), owner->ByteSize(), release, owner.get(), options, model);
  if (status == TENSORRT_OK) std::ignore = owner.release();
  return status;
} catch (...) {
  return c_api::ReportError();
}

tensorrt_status tensorrt_web_add_external_data(tensorrt_load_options* options, const char* name,
                                               const tensorrt_array* file) {
  return c_api::Guard([&] {
    ExternalDataSource& source = options->options.external_data;
    source = [others = source ? source : NoteMissing, own = std::string(name),
              bytes = file->array](const std::string& location) {
      return location == own ? bytes : others(location);
    };
  });
}

const char* tensorrt_web_missing_file() { return missing_file.c_str(); }

tensorrt_status tensorrt_web_copy(const tensorrt_array* from, const tensorrt_array* to) {
  return c_api::Guard([&] { from->array.CopyTo(to->array); });
}

/// The function that a new helper thread must call, and its argument.
tensorrt_status tensorrt_web_add_helper(void (**entry)(void*), void** stack) {
  constexpr size_t kStackBytes = 1 << 19;
  return c_api::Guard([&] {
    *entry = web::EnterHelper;
    *stack = new (std::align_val_t{16}) std::byte[kStackBytes] + kStackBytes;
  });
}

void tensorrt_web_use_helpers(tensorrt_executor_options* handle, int threads) {
  ExecutorOptions& options = handle->options;
  options.threads = options.threads == 0 ? threads : std::min(options.threads, threads);
  if (threads > 1) options.parallel_for = web::ShareWork;
}

tensorrt_status tensorrt_web_generator_create(const tensorrt_model* model,
                                              const tensorrt_executor_options* options,
                                              int64_t context, int64_t chunk, const char* genai,
                                              const char* generation,
                                              tensorrt_generator** generator) {
  return c_api::Guard([&] {
    *generator = new tensorrt_generator{
        Generator(model->model, {{}, options->options, context, chunk, genai, generation})};
  });
}

/// Checks a tensor cache's index as `LoadWeights` does.
tensorrt_status tensorrt_web_check_index(const char* text, size_t bytes) {
  return c_api::Guard([&] {
    const std::vector<weights::Shard> shards = weights::ParseCacheIndex({text, bytes});
    for (const weights::Shard& shard : shards) weights::CheckShardPath(shard.path);
    weights::CheckRecords(shards);
  });
}

/// Decodes the stored bytes at the end of `chunk`, which are all of it or half.
tensorrt_status tensorrt_web_decode(const tensorrt_array* chunk, size_t stored_bytes) {
  return c_api::Guard([&] {
    const std::span<std::byte> bytes = Elements<std::byte>(chunk->array);
    weights::DecodeInPlace(bytes, ToDType(chunk->array.DType()), stored_bytes < bytes.size());
  });
}

tensorrt_status tensorrt_web_md5_create(Md5** md5) {
  return c_api::Guard([&] { *md5 = std::make_unique<Md5>().release(); });
}

void tensorrt_web_md5_add(Md5* md5, const std::byte* data, size_t bytes) {
  md5->Add({data, bytes});
}

tensorrt_status tensorrt_web_md5_matches(Md5* md5, const char* expected, int* matches) {
  return c_api::Guard([&] { *matches = md5->FinishesAs(expected) ? 1 : 0; });
}

void tensorrt_web_md5_release(Md5* md5) { delete md5; }

}  // extern "C"
