// Generator. The Python class holds a lock around all but `cancel`.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>
#include <tensorrt/generator.h>

#include "python/binding.h"

namespace tensorrt::python {

void BindGenerators(nb::module_& module) {
  using Unlocked = nb::call_guard<ReleasedGil>;
  nb::class_<Sampling>(module, "Sampling")
      .def_rw("temperature", &Sampling::temperature)
      .def_rw("top_k", &Sampling::top_k)
      .def_rw("top_p", &Sampling::top_p)
      .def_rw("repetition_penalty", &Sampling::repetition_penalty)
      .def_rw("seed", &Sampling::seed)
      .def_rw("max_new_tokens", &Sampling::max_new_tokens)
      .def_rw("stop_tokens", &Sampling::stop_tokens);

  nb::class_<Generator>(module, "Generator")
      .def_static("open",
                  [](const nb::bytes& path, const LoadOptions& load,
                     const ExecutorOptions& executor, int64_t context, int64_t chunk) {
                    return WithoutGil([&, file = ToPath(path)] {
                      return Generator(file, {load, executor, context, chunk});
                    });
                  })
      .def_static(
          "create",
          [](const Model& model, const ExecutorOptions& executor, int64_t context, int64_t chunk) {
            return Generator(model, {{}, executor, context, chunk});
          },
          Unlocked())
      .def("default_sampling", &Generator::DefaultSampling, nb::rv_policy::copy)
      .def("context", &Generator::Context)
      .def("start", &Generator::Start, Unlocked())
      .def("next", &Generator::Next, Unlocked())
      .def("logits",
           [](const Generator& self) {
             return nb::bytes(self.Logits().data(), sizeof(float) * self.Logits().size());
           })
      .def("cancel", &Generator::Cancel)
      .def("reset", &Generator::Reset);
}

}  // namespace tensorrt::python
