// Checks a bundle's use of its arena, and prints the figures. Link it with --wrap=tcrt_vmalloc and
// --wrap=tcrt_vrealloc.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bundle.h"

#define CHECK(condition) ((condition) ? (void)0 : (puts("failed: " #condition), exit(1)))

enum { kGuardBytes = 128, kGuard = 0xA5 };

static unsigned char memory[MODEL_ARENA_BYTES + 2 * kGuardBytes];
static unsigned char input[MODEL_INPUT0_BYTES];
static int allocations;

TcrtStatus __real_tcrt_vmalloc(TcrtArena* arena, size_t bytes, void** block);
TcrtStatus __wrap_tcrt_vmalloc(TcrtArena* arena, size_t bytes, void** block) {
  ++allocations;
  return __real_tcrt_vmalloc(arena, bytes, block);
}

TcrtStatus __real_tcrt_vrealloc(TcrtArena* arena, size_t bytes, void** block);
TcrtStatus __wrap_tcrt_vrealloc(TcrtArena* arena, size_t bytes, void** block) {
  ++allocations;
  return __real_tcrt_vrealloc(arena, bytes, block);
}

// Also goes past the bundle's own check of the size, to see that the runtime needs it all.
static void CheckOneByteLess(unsigned char* start) {
  TcrtGraph* graph;
  TcrtError error;
  CHECK(model_create(start, MODEL_ARENA_BYTES - 1, &graph, &error) == TCRT_OUT_OF_MEMORY);
  CHECK(graph == NULL && strstr(error.message, "too small") != NULL);
  TcrtArena* arena;
  CHECK(tcrt_arena_create(start, MODEL_ARENA_BYTES - 1, MODEL_PAGE_BYTES, &arena) == TCRT_OK);
  CHECK(tcrt_graph_create(arena, &model_description, &graph, NULL) == TCRT_OUT_OF_MEMORY);
  CHECK(tcrt_arena_release(arena) == TCRT_OK);
}

static void CheckRun(unsigned char* start) {
  memset(memory, kGuard, sizeof memory);
  TcrtGraph* graph;
  allocations = 0;
  CHECK(model_create(start, MODEL_ARENA_BYTES, &graph, NULL) == TCRT_OK);
  CHECK(allocations > 0);
  allocations = 0;
  CHECK(model_set_input(graph, MODEL_INPUT_COUNT, input, sizeof input) == TCRT_INVALID_ARGUMENT);
  CHECK(model_set_input(graph, 0, input, sizeof input) == TCRT_OK);
  CHECK(model_run(graph, NULL) == TCRT_OK);
  CHECK(model_run(graph, NULL) == TCRT_OVERWRITTEN);
  CHECK(allocations == 0);
  CHECK(model_destroy(graph) == TCRT_OK);
  for (const unsigned char* byte = memory; byte != memory + sizeof memory; ++byte) {
    CHECK((byte >= start && byte < start + MODEL_ARENA_BYTES) || *byte == kGuard);
  }
}

int main(void) {
  for (int offset = 0; offset < 64; ++offset) {
    TcrtGraph* graph;
    CheckOneByteLess(memory + offset);
    CHECK(model_create(memory + offset, MODEL_ARENA_BYTES, &graph, NULL) == TCRT_OK);
    CHECK(model_destroy(graph) == TCRT_OK);
  }
  CheckRun(memory + kGuardBytes + 1);
  printf("%zu %d %d %d\n", (size_t)MODEL_ARENA_BYTES, MODEL_TENSOR_BYTES, MODEL_LIVE_PEAK_BYTES,
         MODEL_PAGE_BYTES);
  return 0;
}
