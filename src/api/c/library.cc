// The C API's errors, and its questions about the library.

#include <tensorrt/data_type.h>
#include <tensorrt/device_api.h>

#include <algorithm>
#include <new>
#include <stdexcept>

#include "api/c/handles.h"
#include "base/dtype.h"
#include "base/error.h"

namespace tensorrt::c_api {
namespace {

static_assert(TENSORRT_INVALID_ARGUMENT == static_cast<int>(ErrorCode::kInvalidArgument) &&
                  TENSORRT_INTERNAL_ERROR == static_cast<int>(ErrorCode::kInternal),
              "a status has the number of its ErrorCode");

// An array, so that reporting allocates nothing and works while a thread or the process exits.
thread_local char last_error[4096];

tensorrt_status Report(ErrorCode code, std::string_view message) {
  size_t size = std::min(message.size(), sizeof last_error - 1);
  while (size > 0 && size < message.size() && (message[size] & 0xC0) == 0x80) --size;
  last_error[message.copy(last_error, size)] = '\0';
  return static_cast<tensorrt_status>(code);
}

}  // namespace

tensorrt_status ReportError() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return Report(error.Code(), error.what());
  } catch (const std::bad_alloc&) {
    return Report(ErrorCode::kOutOfMemory, "out of host memory");
  } catch (const std::length_error&) {
    return Report(ErrorCode::kOutOfMemory, "out of host memory");
  } catch (const std::exception& error) {
    return Report(ErrorCode::kInternal, error.what());
  } catch (...) {
    return Report(ErrorCode::kInternal, "a callback threw an exception");
  }
}

void FailNull(const char* parameter) {
  Fail(ErrorCode::kInvalidArgument, "the argument '{}' is null", parameter);
}

std::vector<int64_t> ToShape(const int64_t* shape, int ndim) {
  if (ndim < 0) Fail(ErrorCode::kInvalidArgument, "the rank {} is negative", ndim);
  if (ndim == 0) return {};
  return {NotNull(shape, "shape"), shape + ndim};
}

}  // namespace tensorrt::c_api

using namespace tensorrt;
using namespace tensorrt::c_api;

const char* tensorrt_last_error() { return last_error; }

tensorrt_status tensorrt_list_devices(DLDevice* devices, size_t capacity, size_t* count) {
  return Guard([&] {
    NotNull(count, "count");
    if (capacity > 0) NotNull(devices, "devices");
    const std::vector<DLDevice> found = ListDevices();
    std::copy_n(found.begin(), std::min(capacity, found.size()), devices);
    *count = found.size();
  });
}

tensorrt_status tensorrt_dtype_name(DLDataType dtype, const char** name) {
  return Guard([&] { *NotNull(name, "name") = NameOf(ToDType(dtype)).data(); });
}

tensorrt_status tensorrt_dtype_parse(const char* name, DLDataType* dtype) {
  return Guard([&] { *NotNull(dtype, "dtype") = ParseDataType(NotNull(name, "name")); });
}
