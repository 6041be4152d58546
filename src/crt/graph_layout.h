#ifndef TCRT_GRAPH_LAYOUT_H_
#define TCRT_GRAPH_LAYOUT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernel.h"

// The executor's private records. They are in a header so that the target's compiler can work out
// the size of an arena.

typedef struct {
  TcrtKernel kernel;  ///< NULL for inputs and reshapes.
  const char* name;   ///< A string in the JSON.
  // Each range ends where the next node's starts.
  uint32_t first_operand;
  uint32_t first_entry;
} TcrtNode;

typedef enum { TCRT_ROLE_COMPUTED, TCRT_ROLE_INPUT, TCRT_ROLE_CONSTANT } TcrtRole;

/// One output of one node.
typedef struct {
  TcrtTensor tensor;
  void* home;  ///< Where the data is when nothing is bound.
  size_t bytes;
  uint32_t root;  ///< The entry that this is a reshape of, or itself.
  uint8_t role;   ///< A TcrtRole.
  bool is_lost;   ///< Of an input or output: another tensor has since been written over its home.
} TcrtEntry;

/// An input or output of the graph.
typedef struct {
  void* bound;  ///< The caller's memory, or NULL.
  uint32_t node;
  uint32_t entry;
} TcrtPort;

/// What a node with `flatten_data` sees of an argument.
typedef struct {
  TcrtTensor tensor;
  int64_t extent;
} TcrtFlatTensor;

/// The start of the bookkeeping block, which also holds the arrays.
typedef struct TcrtGraph {
  TcrtCall call;
  TcrtNode* nodes;  ///< And one more, which ends the ranges.
  TcrtEntry* entries;
  uint32_t* operands;  ///< The entries that nodes read.
  TcrtPort* inputs;
  TcrtPort* outputs;  ///< They follow the inputs.
  TcrtValue* args;
  int32_t* codes;
  void* storage;  ///< A second block, with all tensors that are not constants.
  // A third block, for the rare graph that has `flatten_data`.
  TcrtFlatTensor* flat_args;
  bool* flattens;  ///< By node.
  uint32_t node_count;
  uint32_t entry_count;
  uint32_t input_count;
  uint32_t output_count;
  bool bindings_checked;
} TcrtGraph;

static inline bool tcrt_entry_is_lost(const TcrtEntry* entry) {
  return entry->is_lost && entry->tensor.data == entry->home;
}

static inline uint32_t tcrt_node_arg_count(const TcrtNode* node) {
  return node[1].first_operand - node->first_operand + node[1].first_entry - node->first_entry;
}

/// A node's inputs, and then its outputs.
static inline TcrtTensor* tcrt_node_arg(const TcrtGraph* graph, const TcrtNode* node,
                                        uint32_t index) {
  const uint32_t inputs = node[1].first_operand - node->first_operand;
  const uint32_t entry = index < inputs ? graph->operands[node->first_operand + index]
                                        : node->first_entry + index - inputs;
  return &graph->entries[entry].tensor;
}

#define TCRT_ARRAY_BYTES(type, count) (((size_t)(count) * sizeof(type) + 7) / 8 * 8)

/// The counts are explained at TCRT_GRAPH_ARENA_BYTES.
#define TCRT_GRAPH_BOOKKEEPING_BYTES(nodes, entries, dims, operands, max_args, inputs, outputs, \
                                     storages)                                                  \
  (TCRT_ARRAY_BYTES(TcrtGraph, 1) + TCRT_ARRAY_BYTES(TcrtNode, (nodes) + 1) +                   \
   TCRT_ARRAY_BYTES(TcrtEntry, entries) + TCRT_ARRAY_BYTES(int64_t, dims) +                     \
   TCRT_ARRAY_BYTES(uint32_t, operands) + TCRT_ARRAY_BYTES(TcrtValue, max_args) +               \
   TCRT_ARRAY_BYTES(int32_t, max_args) + TCRT_ARRAY_BYTES(TcrtPort, (inputs) + (outputs)) +     \
   TCRT_ARRAY_BYTES(size_t, storages))

#endif  // TCRT_GRAPH_LAYOUT_H_
