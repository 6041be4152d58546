#include "graph.h"

#include <string.h>

#include "json.h"

static TcrtEntry* entry_of(const TcrtGraph* graph, const TcrtPort* port) {
  return &graph->entries[port->entry];
}

static TcrtPort* input_port(const TcrtGraph* graph, size_t index) {
  return index < graph->input_count ? &graph->inputs[index] : NULL;
}

static TcrtPort* output_port(const TcrtGraph* graph, size_t index) {
  return index < graph->output_count ? &graph->outputs[index] : NULL;
}

static bool fits(const TcrtGraph* graph, const TcrtPort* port, const void* data, size_t bytes) {
  return port && entry_of(graph, port)->bytes == bytes && (data || bytes == 0);
}

static bool is_constant(const TcrtGraph* graph, const TcrtPort* port) {
  return entry_of(graph, port)->role == TCRT_ROLE_CONSTANT;
}

// A binding moves a tensor and all its reshapes. An output that cannot be moved, since it is an
// input, a constant or another bound output, is copied at the end of a run.
static void apply_bindings(TcrtGraph* graph) {
  TcrtEntry* entries = graph->entries;
  for (uint32_t i = 0; i < graph->entry_count; ++i) entries[i].tensor.data = entries[i].home;
  for (uint32_t i = 0; i < graph->input_count + graph->output_count; ++i) {
    const TcrtPort* port = &graph->inputs[i];
    TcrtEntry* root = &entries[entries[port->entry].root];
    if (port->bound && (i < graph->input_count || root->role == TCRT_ROLE_COMPUTED)) {
      root->tensor.data = port->bound;
    }
  }
  for (uint32_t i = 0; i < graph->entry_count; ++i) {
    entries[i].tensor.data = entries[entries[i].root].tensor.data;
  }
  graph->bindings_checked = false;
}

static TcrtStatus bind_port(TcrtGraph* graph, TcrtPort* port, const void* data, size_t bytes) {
  if (!port) return TCRT_INVALID_ARGUMENT;
  const TcrtDataType dtype = entry_of(graph, port)->tensor.dtype;
  if (data && (!fits(graph, port, data, bytes) || !tcrt_is_aligned((uintptr_t)data, dtype))) {
    return TCRT_INVALID_ARGUMENT;
  }
  if (port->bound == data) return TCRT_OK;
  port->bound = (void*)(uintptr_t)data;
  apply_bindings(graph);
  return TCRT_OK;
}

static bool overlap(const void* a, size_t a_bytes, const void* b, size_t b_bytes) {
  const uintptr_t distance = (uintptr_t)b - (uintptr_t)a;
  return a_bytes > 0 && b_bytes > 0 && (distance < a_bytes || 0 - distance < b_bytes);
}

static bool bindings_overlap(const TcrtGraph* graph, const TcrtPort* a, const TcrtPort* b) {
  return a->bound && b->bound &&
         overlap(a->bound, entry_of(graph, a)->bytes, b->bound, entry_of(graph, b)->bytes);
}

void tcrt_graph_note_write(const TcrtGraph* graph, const TcrtEntry* written, const void* data) {
  for (uint32_t i = 0; i < graph->input_count + graph->output_count; ++i) {
    TcrtEntry* entry = entry_of(graph, &graph->inputs[i]);
    if (overlap(entry->home, entry->bytes, data, written->bytes)) {
      entry->is_lost = entry->root != written->root;
    }
  }
}

// Not done when binding, where swapping two buffers makes them overlap for a moment.
static TcrtStatus check_bindings(TcrtGraph* graph, TcrtError* error) {
  for (uint32_t i = 0; i < graph->output_count; ++i) {
    const TcrtPort* output = &graph->outputs[i];
    for (const TcrtPort* other = graph->inputs; output->bound && other < output; ++other) {
      if (!bindings_overlap(graph, output, other)) continue;
      tcrt_fail(error, TCRT_INVALID_ARGUMENT, "another binding overlaps that of output ");
      tcrt_error_add_number(error, i);
      return TCRT_INVALID_ARGUMENT;
    }
  }
  graph->bindings_checked = true;
  return TCRT_OK;
}

static TcrtTensor* flatten(const TcrtTensor* tensor, TcrtFlatTensor* flat) {
  flat->tensor = *tensor;
  flat->tensor.ndim = 1;
  flat->tensor.shape = &flat->extent;
  flat->extent = 1;
  for (int32_t axis = 0; axis < tensor->ndim; ++axis) flat->extent *= tensor->shape[axis];
  return &flat->tensor;
}

static TcrtStatus run_node(TcrtGraph* graph, uint32_t index) {
  const TcrtNode* node = &graph->nodes[index];
  const uint32_t count = tcrt_node_arg_count(node);
  const bool flattens = graph->flattens && graph->flattens[index];
  for (uint32_t i = 0; i < count; ++i) {
    TcrtTensor* tensor = tcrt_node_arg(graph, node, i);
    graph->args[i].v_handle = flattens ? flatten(tensor, &graph->flat_args[i]) : tensor;
    graph->codes[i] = TCRT_CODE_TENSOR;
  }
  TcrtValue result;
  int32_t result_code;
  return tcrt_call(&graph->call, node->kernel, graph->args, graph->codes, (int32_t)count, &result,
                   &result_code);
}

size_t tcrt_graph_input_count(const TcrtGraph* graph) { return graph->input_count; }
size_t tcrt_graph_output_count(const TcrtGraph* graph) { return graph->output_count; }

TcrtStatus tcrt_graph_find_input(const TcrtGraph* graph, const char* name, size_t length,
                                 size_t* index) {
  for (size_t i = 0; i < graph->input_count; ++i) {
    if (!tcrt_json_equals(graph->nodes[graph->inputs[i].node].name, name, length)) continue;
    *index = i;
    return TCRT_OK;
  }
  return TCRT_NOT_FOUND;
}

const TcrtTensor* tcrt_graph_input(const TcrtGraph* graph, size_t index) {
  const TcrtPort* port = input_port(graph, index);
  return port ? &entry_of(graph, port)->tensor : NULL;
}

const TcrtTensor* tcrt_graph_output(const TcrtGraph* graph, size_t index) {
  const TcrtPort* port = output_port(graph, index);
  return port ? &entry_of(graph, port)->tensor : NULL;
}

TcrtStatus tcrt_graph_set_input(TcrtGraph* graph, size_t index, const void* data, size_t bytes) {
  TcrtPort* port = input_port(graph, index);
  if (!fits(graph, port, data, bytes) || is_constant(graph, port)) return TCRT_INVALID_ARGUMENT;
  const TcrtEntry* entry = entry_of(graph, port);
  if (bytes > 0) memmove(entry->home, data, bytes);
  tcrt_graph_note_write(graph, entry, entry->home);
  return bind_port(graph, port, NULL, 0);
}

TcrtStatus tcrt_graph_get_output(const TcrtGraph* graph, size_t index, void* data, size_t bytes) {
  const TcrtPort* port = output_port(graph, index);
  if (!fits(graph, port, data, bytes)) return TCRT_INVALID_ARGUMENT;
  if (tcrt_entry_is_lost(entry_of(graph, port))) return TCRT_OVERWRITTEN;
  if (bytes > 0) memmove(data, entry_of(graph, port)->tensor.data, bytes);
  return TCRT_OK;
}

TcrtStatus tcrt_graph_bind_input(TcrtGraph* graph, size_t index, const void* data, size_t bytes) {
  return bind_port(graph, input_port(graph, index), data, bytes);
}

TcrtStatus tcrt_graph_bind_output(TcrtGraph* graph, size_t index, void* data, size_t bytes) {
  return bind_port(graph, output_port(graph, index), data, bytes);
}

TcrtStatus tcrt_graph_run(TcrtGraph* graph, TcrtError* error) {
  if (!graph->bindings_checked && check_bindings(graph, error) != TCRT_OK) {
    return TCRT_INVALID_ARGUMENT;
  }
  for (const TcrtPort* input = graph->inputs; input < graph->outputs; ++input) {
    if (!tcrt_entry_is_lost(entry_of(graph, input))) continue;
    tcrt_fail(error, TCRT_OVERWRITTEN, "a run has overwritten this input, so set it again: ");
    tcrt_error_add_json(error, graph->nodes[input->node].name);
    return TCRT_OVERWRITTEN;
  }
  for (uint32_t i = 0; i < graph->entry_count; ++i) {
    const TcrtEntry* entry = &graph->entries[i];
    if (entry->role == TCRT_ROLE_COMPUTED) tcrt_graph_note_write(graph, entry, entry->tensor.data);
  }
  for (uint32_t i = 0; i < graph->node_count; ++i) {
    const TcrtStatus status = graph->nodes[i].kernel ? run_node(graph, i) : TCRT_OK;
    if (status == TCRT_OK) continue;
    tcrt_fail(error, status, graph->call.failure);
    tcrt_error_add(error, ", in node ");
    tcrt_error_add_json(error, graph->nodes[i].name);
    return status;
  }
  for (uint32_t i = 0; i < graph->output_count; ++i) {
    void* bound = graph->outputs[i].bound;
    const TcrtEntry* entry = entry_of(graph, &graph->outputs[i]);
    if (bound && bound != entry->tensor.data) memmove(bound, entry->tensor.data, entry->bytes);
  }
  return TCRT_OK;
}
