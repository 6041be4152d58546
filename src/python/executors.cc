// Executor, its options and its reports. The Python class holds a lock around all but `cancel`.

#include "python/binding.h"

namespace tensorrt::python {
namespace {

// Calls `action`, without the GIL, with the index or the name that `key` holds.
template <typename Action>
auto WithKey(nb::handle key, Action action) {
  if (int index = 0; nb::try_cast(key, index)) return WithoutGil([&] { return action(index); });
  return WithoutGil([&, name = ToText(key)] { return action(name); });
}

// `progress` is borrowed: the Python executor keeps it alive.
bool Report(nb::handle progress, std::string_view stage, uint64_t done, uint64_t total) {
  // The slow stages listen for Ctrl-C. This one reports too often to wait for the GIL each time.
  if (progress.is_none() && stage == "preparing") return true;
  return InPython([&] {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    return progress.is_none() || progress(ToPython(stage), done, total).ptr() != Py_False;
  });
}

void InitOptions(ExecutorOptions* self, nb::handle progress) {
  const auto report = [progress](std::string_view stage, uint64_t done, uint64_t total) {
    return Report(progress, stage, done, total);
  };
  new (self) ExecutorOptions{.progress = report};
}

nb::list Describe(const std::vector<TensorPlacement>& tensors) {
  nb::list list;
  for (const TensorPlacement& tensor : tensors) {
    list.append(nb::make_tuple(ToPython(tensor.name), DataTypeName(tensor.dtype),
                               ToPython(tensor.shape), tensor.layout, tensor.scope,
                               tensor.is_constant, ToPython(tensor.note)));
  }
  return list;
}

nb::list Placement(const Executor& executor) {
  nb::list list;
  for (const NodePlacement& node : executor.Placement()) {
    list.append(nb::make_tuple(ToPython(node.name), ToPython(node.op), ToPython(node.kernel),
                               DeviceName(node.device), ToPython(node.fallback),
                               Describe(node.inputs), Describe(node.outputs)));
  }
  return list;
}

nb::list Notes(const Executor& executor) {
  nb::list list;
  for (const std::string& note : executor.Notes()) list.append(ToPython(note));
  return list;
}

nb::tuple Memory(const Executor& executor) {
  const MemoryReport report = executor.Memory();
  return nb::make_tuple(report.weight_bytes, report.activation_bytes, report.live_peak_bytes,
                        report.scratch_bytes, report.io_bytes);
}

nb::list Profile(Executor& executor) {
  nb::list list;
  for (const KernelTiming& timing : WithoutGil([&] { return executor.Profile(); })) {
    list.append(nb::make_tuple(ToPython(timing.node), ToPython(timing.kernel), timing.start_us,
                               timing.duration_us));
  }
  return list;
}

void LoadParams(Executor& executor, const nb::dict& weights) {
  const std::map<std::string, NDArray> arrays = ToWeights(weights);
  WithoutGil([&] { executor.LoadParams(arrays); });
}

// All in one call, since every return to Python may have to wait for the GIL.
std::vector<NDArray> Run(Executor& executor, const nb::list& inputs) {
  struct Input {
    int index = 0;
    std::string name;
    NDArray value;
  };
  std::vector<Input> given;
  for (const nb::handle pair : inputs) {
    Input& input = given.emplace_back(Input{.value = nb::cast<NDArray>(pair[1])});
    if (!nb::try_cast(pair[0], input.index)) input = {-1, ToText(pair[0]), input.value};
  }
  const ReleasedGil released;
  for (const Input& input : given) {
    input.name.empty() ? executor.SetInput(input.index, input.value)
                       : executor.SetInput(input.name, input.value);
  }
  executor.Run();
  std::vector<NDArray> outputs(executor.Outputs().size());
  for (int i = 0; i < std::ssize(outputs); ++i) outputs[i] = executor.GetOutput(i);
  return outputs;
}

}  // namespace

void BindExecutors(nb::module_& module) {
  using Unlocked = nb::call_guard<ReleasedGil>;
  BindOptions<ExecutorOptions>(module, "ExecutorOptions")
      .def("__init__", InitOptions, nb::arg("progress").none())
      .def("add_state",
           [](ExecutorOptions& self, nb::handle output, nb::handle input, int64_t capacity) {
             self.state.push_back({ToText(output), ToText(input), capacity});
           });
  nb::class_<Executor>(module, "Executor")
      .def_static(
          "create",
          [](Model& model, const ExecutorOptions& options, bool takes_model) {
            return takes_model ? Executor(std::move(model), options) : Executor(model, options);
          },
          Unlocked())
      .def("clone", &Executor::Clone, Unlocked())
      .def("device", [](const Executor& self) { return DeviceName(self.Device()); })
      .def(
          "kind",
          [](const Executor& self) { return self.Kind() == ExecutorKind::kGraph ? "graph" : "vm"; })
      .def("inputs", [](const Executor& self) { return ToPython(self.Inputs()); })
      .def("outputs", [](const Executor& self) { return ToPython(self.Outputs()); })
      .def("state_length", &Executor::StateLength)
      .def("reset_state", &Executor::ResetState)
      .def("truncate_state", &Executor::TruncateState, Unlocked())
      .def("save_state",
           [](const Executor& self) {
             return ToPython(WithoutGil([&] { return self.SaveState(); }));
           })
      .def("restore_state",
           [](Executor& self, const nb::dict& saved) {
             WithoutGil([&, arrays = ToWeights(saved)] { self.RestoreState(arrays); });
           })
      .def("set_input",
           [](Executor& self, nb::handle key, const NDArray& value) {
             WithKey(key, [&](const auto& input) { self.SetInput(input, value); });
           })
      .def("set_input_zero_copy",
           [](Executor& self, nb::handle key, const NDArray& array) {
             WithKey(key, [&](const auto& input) { self.SetInputZeroCopy(input, array); });
           })
      .def("set_output_zero_copy",
           [](Executor& self, nb::handle key, const NDArray& array) {
             WithKey(key, [&](const auto& output) { self.SetOutputZeroCopy(output, array); });
           })
      .def("get_output",
           [](const Executor& self, nb::handle key) {
             return WithKey(key, [&](const auto& output) { return self.GetOutput(output); });
           })
      .def("load_params", LoadParams)
      .def("share_params", &Executor::ShareParams, Unlocked())
      .def("run", Run)
      .def("cancel", &Executor::Cancel)
      .def("placement", Placement)
      .def("notes", Notes)
      .def("memory", Memory)
      .def("release_memory", &Executor::ReleaseMemory, Unlocked())
      .def("profile", Profile);
}

}  // namespace tensorrt::python
