#ifndef $NAME_BUNDLE_H_
#define $NAME_BUNDLE_H_

#include <stddef.h>

#include "crt/graph.h"

// One model, as C99 that needs no heap and no operating system.
//
//   static unsigned char arena[$NAME_ARENA_BYTES];
//   TcrtGraph* graph;
//   $name_create(arena, sizeof arena, &graph, NULL);
//   $name_set_input(graph, 0, input, $NAME_INPUT0_BYTES);
//   $name_run(graph, NULL);
//   $name_get_output(graph, 0, output, $NAME_OUTPUT0_BYTES);
//   $name_destroy(graph);
//
// Calls return TCRT_OK or why they failed; `error` may be NULL. Tensors are row-major. A graph
// serves one thread at a time, and graphs in different arenas share only constants.

#ifdef __cplusplus
extern "C" {
#endif

#define $NAME_INPUT_COUNT $input_count
#define $NAME_OUTPUT_COUNT $output_count
$ports;

#define $NAME_LIVE_PEAK_BYTES $live_peak_bytes  ///< Of the tensors that are needed at one time.
#define $NAME_TENSOR_BYTES $tensor_bytes        ///< What the plan takes to hold them.
#define $NAME_PAGE_BYTES $page_bytes

/// Exact for the target that it is compiled for, at any address: one byte less is too little.
#define $NAME_ARENA_BYTES TCRT_GRAPH_ARENA_BYTES($NAME_PAGE_BYTES, $counts, $NAME_TENSOR_BYTES)

/// All that the graph ever needs comes from `arena`, which must outlive it.
TcrtStatus $name_create(void* arena, size_t bytes, TcrtGraph** graph, TcrtError* error);

/// Returns TCRT_LEAK unless the whole arena is free again. Accepts NULL.
TcrtStatus $name_destroy(TcrtGraph* graph);

/// 0 if there is no such index.
size_t $name_input_bytes(size_t index);
size_t $name_output_bytes(size_t index);

/// These copy, and `bytes` is the tensor's size. Inputs and outputs share memory with the other
/// tensors: set every input before every run, and get the outputs before setting the next inputs.
/// A call that would use overwritten data returns TCRT_OVERWRITTEN.
TcrtStatus $name_set_input(TcrtGraph* graph, size_t index, const void* data, size_t bytes);
TcrtStatus $name_get_output(const TcrtGraph* graph, size_t index, void* data, size_t bytes);

/// Instead of copying, every later run reads or writes `data`, which is aligned for its element
/// type. A bound input is never written to. NULL ends a binding.
TcrtStatus $name_bind_input(TcrtGraph* graph, size_t index, const void* data, size_t bytes);
TcrtStatus $name_bind_output(TcrtGraph* graph, size_t index, void* data, size_t bytes);

/// Allocates nothing.
TcrtStatus $name_run(TcrtGraph* graph, TcrtError* error);

/// The graph, its kernels and its weights: for `tcrt_graph_create` in an arena that is shared, and
/// for the RPC server.
extern const TcrtModel $name_description;

#ifdef __cplusplus
}
#endif

#endif  // $NAME_BUNDLE_H_
