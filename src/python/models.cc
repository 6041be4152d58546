// Model, its load options, and custom kernels written in Python.

#include <nanobind/stl/array.h>

#include <memory>

#include "python/binding.h"

namespace tensorrt::python {
namespace {

// A tensor is only lent, so the Python side copies it before a user sees it.
nb::object ToArgument(const PackedValue& value) {
  if (value.Is<int64_t>()) return nb::cast(value.As<int64_t>());
  if (value.Is<double>()) return nb::cast(value.As<double>());
  if (value.Is<std::string>()) return ToPython(value.As<std::string>());
  if (value.Is<NDArray>()) return nb::cast(value.As<NDArray>(), nb::rv_policy::copy);
  if (value.Is<const DLTensor*>() && value.As<const DLTensor*>() != nullptr) {
    return nb::cast(NDArray::Wrap(value.AsTensor()));
  }
  return nb::none();
}

nb::list ToArguments(PackedArgs args) {
  nb::list list;
  for (size_t i = 0; i < args.size(); ++i) list.append(ToArgument(args[i]));
  return list;
}

// `kernel` is borrowed: the Python model and its executors keep it alive.
void AddKernel(LoadOptions& options, nb::handle name, nb::handle kernel,
               std::vector<std::string> attributes) {
  CustomKernel& custom = options.kernels[ToText(name)];
  custom.attributes = std::move(attributes);
  custom.cpu = PackedFunc([kernel](PackedArgs args) {
    InPython([&] { kernel.attr("_run")(ToArguments(args)); });
    return PackedValue();
  });
  custom.outputs = [kernel](const std::vector<TensorInfo>& inputs, PackedArgs values) {
    return InPython([&] {
      std::vector<TensorInfo> outputs;
      for (const nb::handle fields : kernel.attr("_infer")(ToPython(inputs), ToArguments(values))) {
        TensorInfo& output = outputs.emplace_back();
        output.dtype = ParseDataType(ToText(fields[0]));
        output.shape = nb::cast<std::vector<int64_t>>(fields[1]);
        for (const nb::handle dim_name : fields[2]) output.dim_names.push_back(ToText(dim_name));
      }
      return outputs;
    });
  };
}

void BindLoadOptions(nb::module_& module) {
  BindOptions<ImageInput>(module, "ImageInput")
      .def(nb::init<>())
      .def_rw("mean", &ImageInput::mean)
      .def_rw("scale", &ImageInput::scale);
  BindOptions<LoadOptions>(module, "LoadOptions")
      .def(nb::init<>())
      .def("set_shape",
           [](LoadOptions& self, nb::handle name, const std::vector<int64_t>& shape) {
             self.shapes[ToText(name)] = shape;
           })
      .def("set_image_input",
           [](LoadOptions& self, nb::handle name, const ImageInput& image) {
             self.image_inputs[ToText(name)] = image;
           })
      .def("set_weights",
           [](LoadOptions& self, const nb::dict& weights) { self.weights = ToWeights(weights); })
      .def("add_kernel", AddKernel);
}

nb::dict ReadWeights(const nb::bytes& path) {
  const std::string file = ToPath(path);
  return ToPython(WithoutGil([&] { return LoadWeights(file); }));
}

Model LoadBuffer(nb::handle data, const LoadOptions& options) {
  const auto buffer = std::make_shared<HeldBuffer>(data);
  // Only `bytes` cannot change under the model.
  const auto owner = nb::isinstance<nb::bytes>(data) ? buffer : nullptr;
  return WithoutGil([&] { return Model::Load(buffer->Data(), buffer->Size(), options, owner); });
}

}  // namespace

void BindModels(nb::module_& module) {
  BindLoadOptions(module);
  module.def("read_weights", ReadWeights);
  nb::class_<Model>(module, "Model")
      .def_static(
          "load_file",
          [](const nb::bytes& path, const LoadOptions& options) {
            return WithoutGil([&, file = ToPath(path)] { return Model::Load(file, options); });
          })
      .def_static("load_buffer", LoadBuffer)
      .def("inputs", [](const Model& self) { return ToPython(self.Inputs()); })
      .def("outputs", [](const Model& self) { return ToPython(self.Outputs()); })
      .def("metadata",
           [](const Model& self) {
             nb::dict metadata;
             for (const auto& [key, value] : self.Metadata())
               metadata[ToPython(key)] = ToPython(value);
             return metadata;
           })
      .def("map_to_frame",
           [](const Model& self, nb::handle input, int64_t width, int64_t height) {
             const FrameMapping found = self.MapToFrame(ToText(input), width, height);
             return nb::make_tuple(found.scale_x, found.scale_y, found.offset_x, found.offset_y);
           })
      .def("save_plan",
           [](const Model& self, const nb::bytes& path) {
             WithoutGil([&, file = ToPath(path)] { self.SavePlan(file); });
           })
      .def("save_packed_plan",
           [](const Model& self, const nb::bytes& path, const ExecutorOptions& pack_for) {
             WithoutGil([&, file = ToPath(path)] { self.SavePlan(file, pack_for); });
           });
}

}  // namespace tensorrt::python
