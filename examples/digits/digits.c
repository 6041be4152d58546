/* Classifies a drawn digit on every device through the C API, writing it straight into device
 * memory.
 *
 *   digits_c MODEL.onnx
 */

#include <stdio.h>
#include <tensorrt/c_api.h>

enum { kSide = 8, kClasses = 10 };

/* clang-format off */
static const char* const kDrawing[kSide] = {
    " ###### ",
    "     ## ",
    "     #  ",
    "  ##### ",
    "    #   ",
    "   ##   ",
    "   #    ",
    "  ##    ",
};
/* clang-format on */

/* Handles start as null, so one exit can release them all. */
#define TRY(call)                                   \
  do {                                              \
    if ((status = (call)) != TENSORRT_OK) goto end; \
  } while (0)

static tensorrt_status Classify(const tensorrt_model* model, DLDevice device) {
  const int64_t shape[] = {1, 1, kSide, kSide};
  const DLDataType float32 = {kDLFloat, 32, 1};
  tensorrt_status status = TENSORRT_OK;
  tensorrt_executor_options* options = NULL;
  tensorrt_executor* executor = NULL;
  tensorrt_array* frame = NULL;
  tensorrt_array* output = NULL;
  void* memory = NULL;
  float scores[kClasses];
  char name[32] = "cpu";
  int best = 0;

  if (device.device_type == kDLOpenCL) snprintf(name, sizeof name, "opencl:%d", device.device_id);
  TRY(tensorrt_executor_options_create(&options));
  TRY(tensorrt_executor_options_set(options, "device", name));
  TRY(tensorrt_executor_create(model, options, &executor));

  /* Bound once: whatever is then written through the pointer is the next run's input. */
  TRY(tensorrt_array_empty(shape, 4, float32, device, NULL, &frame));
  TRY(tensorrt_array_native_pointer(frame, &memory));
  TRY(tensorrt_executor_set_input_zero_copy(executor, 0, frame));

  for (int i = 0; i < kSide * kSide; ++i) {
    ((float*)memory)[i] = kDrawing[i / kSide][i % kSide] == '#';
  }
  TRY(tensorrt_executor_run(executor));
  TRY(tensorrt_executor_get_output(executor, 0, &output));
  TRY(tensorrt_array_copy_to_bytes(output, scores, sizeof scores));

  for (int i = 1; i < kClasses; ++i) best = scores[i] > scores[best] ? i : best;
  printf("%s: %d\n", name, best);

end:
  tensorrt_array_release(output);
  tensorrt_array_release(frame);
  tensorrt_executor_release(executor);
  tensorrt_executor_options_release(options);
  return status;
}

int main(int argc, char** argv) {
  enum { kMostDevices = 8 };
  tensorrt_status status = TENSORRT_OK;
  tensorrt_model* model = NULL;
  DLDevice devices[kMostDevices];
  size_t count = 0;

  if (argc != 2) {
    fprintf(stderr, "usage: digits_c MODEL.onnx\n");
    return 2;
  }
  TRY(tensorrt_model_load(argv[1], NULL, &model));
  TRY(tensorrt_list_devices(devices, kMostDevices, &count));
  for (size_t i = 0; i < count && i < kMostDevices; ++i) {
    /* The host has no pointer into WebGPU's memory. */
    if (devices[i].device_type != kDLWebGPU) TRY(Classify(model, devices[i]));
  }

end:
  tensorrt_model_release(model);
  if (status != TENSORRT_OK) fprintf(stderr, "digits_c: %s\n", tensorrt_last_error());
  return status == TENSORRT_OK ? 0 : 1;
}
