#ifndef TCRT_GRAPH_H_
#define TCRT_GRAPH_H_

#include <stddef.h>

#include "arena.h"
#include "graph_layout.h"
#include "kernel.h"

// Runs a graph in TVM's JSON format. The format has one extension: `attrs.storage_offset`, a
// `list_int` that places each entry at a byte offset within its storage.
//
// Any number of graphs can share an arena, or have one each.

#ifdef __cplusplus
extern "C" {
#endif

/// Weights that are read where they are.
typedef struct {
  const void* data;  ///< Aligned for the element type. NULL if the storage is not a constant.
  size_t bytes;
} TcrtConstant;

/// Nothing is copied: the JSON and the constants' data must outlive the graph.
typedef struct {
  const char* json;
  size_t json_bytes;
  TcrtRegistry registry;
  const TcrtConstant* constants;  ///< By storage id. Later ids are not constants.
  size_t constant_count;
} TcrtModel;

/// The smallest arena for one graph whose kernels take no workspace, as a constant expression.
///
///   nodes, entries   the lengths of `nodes` and of `attrs.shape`
///   dims             the sum of the entries' ranks
///   operands         the sum of the lengths of the nodes' `inputs`
///   max_args         the most inputs and outputs, together, of one `tvm_op` node
///   inputs, outputs  the lengths of `arg_nodes` and of `heads`
///   storages         the highest storage id plus one
///   storage_bytes    the sum of the storages that are not constants, each rounded up to 64 bytes
#define TCRT_GRAPH_ARENA_BYTES(page_bytes, nodes, entries, dims, operands, max_args, inputs,      \
                               outputs, storages, storage_bytes)                                  \
  TCRT_ARENA_BYTES(page_bytes, TCRT_PAGES(page_bytes, TCRT_GRAPH_BOOKKEEPING_BYTES(               \
                                                          nodes, entries, dims, operands,         \
                                                          max_args, inputs, outputs, storages)) + \
                                   TCRT_PAGES(page_bytes, storage_bytes))

/// Checks the graph, finds its kernels and allocates all its tensors. A failure leaves nothing
/// allocated.
TcrtStatus tcrt_graph_create(TcrtArena* arena, const TcrtModel* model, TcrtGraph** graph,
                             TcrtError* error);

/// Frees all that the graph holds. Returns TCRT_LEAK if a kernel ever returned without freeing a
/// workspace. Accepts NULL.
TcrtStatus tcrt_graph_release(TcrtGraph* graph);

/// Copies the tensors of a `.params` file into the inputs of the same names, and skips the others.
/// A failure changes no input.
TcrtStatus tcrt_graph_load_params(TcrtGraph* graph, const void* params, size_t bytes,
                                  TcrtError* error);

/// As in TVM, weights count as inputs.
size_t tcrt_graph_input_count(const TcrtGraph* graph);
size_t tcrt_graph_output_count(const TcrtGraph* graph);

/// `name` has `length` bytes of UTF-8.
TcrtStatus tcrt_graph_find_input(const TcrtGraph* graph, const char* name, size_t length,
                                 size_t* index);

/// The tensor that kernels see, or NULL if there is no such index. It lasts as long as the graph.
const TcrtTensor* tcrt_graph_input(const TcrtGraph* graph, size_t index);
const TcrtTensor* tcrt_graph_output(const TcrtGraph* graph, size_t index);

/// These copy. `bytes` is the tensor's size. Setting an input ends its binding. An output whose
/// memory has since gone to an input gives TCRT_OVERWRITTEN.
TcrtStatus tcrt_graph_set_input(TcrtGraph* graph, size_t index, const void* data, size_t bytes);
TcrtStatus tcrt_graph_get_output(const TcrtGraph* graph, size_t index, void* data, size_t bytes);

/// For code that fills the memory at `data` with the tensor `written` by other means.
void tcrt_graph_note_write(const TcrtGraph* graph, const TcrtEntry* written, const void* data);

/// Makes runs read or write the caller's memory, until the next binding; NULL ends it. `data` is
/// aligned for the element type, and `bytes` is the tensor's size.
TcrtStatus tcrt_graph_bind_input(TcrtGraph* graph, size_t index, const void* data, size_t bytes);
TcrtStatus tcrt_graph_bind_output(TcrtGraph* graph, size_t index, void* data, size_t bytes);

/// Allocates nothing but the workspaces that kernels ask for. Refuses to run if a bound output
/// overlaps another binding, or if an earlier run has overwritten an input that is not bound.
TcrtStatus tcrt_graph_run(TcrtGraph* graph, TcrtError* error);

#ifdef __cplusplus
}
#endif

#endif  // TCRT_GRAPH_H_
