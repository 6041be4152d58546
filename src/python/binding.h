#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <tensorrt/tensorrt.h>

#include <map>
#include <string>
#include <string_view>

// `tensor_runtime._native` is a thin layer over the public C++ API. What users see, with its
// conversions and its locking, is the Python code beside it.

namespace tensorrt::python {

namespace nb = nanobind;

void BindArrays(nb::module_& module);
void BindModels(nb::module_& module);
void BindExecutors(nb::module_& module);
void BindGenerators(nb::module_& module);

/// Lets other Python threads run while it lives.
class ReleasedGil {
 public:
  ReleasedGil() : state_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

 private:
  PyThreadState* state_;
};

template <typename Action>
auto WithoutGil(Action action) {
  const ReleasedGil released;
  return action();
}

/// Carries a callback's exception through the library, which would reword a `std::exception`.
struct CallbackFailure {
  nb::python_error error;
};

/// Runs a callback's `action` with the GIL.
template <typename Action>
auto InPython(Action action) {
  const nb::gil_scoped_acquire gil;
  if (!gil.is_valid()) throw Error(ErrorCode::kCancelled, "Python is shutting down");
  try {
    return action();
  } catch (nb::python_error& error) {
    throw CallbackFailure{std::move(error)};
  }
}

/// A model's names need not be valid UTF-8. These keep such bytes, as Python does in file names.
nb::object ToPython(std::string_view text);
std::string ToText(nb::handle text);

inline std::string ToPath(const nb::bytes& path) { return {path.c_str(), path.size()}; }

std::map<std::string, NDArray> ToWeights(const nb::dict& weights);
nb::dict ToPython(const std::map<std::string, NDArray>& arrays);

/// Gives a class of options `forms()`, the form of each by name, and `set(name, value)`.
template <typename Options>
nb::class_<Options> BindOptions(nb::module_& module, const char* name) {
  return nb::class_<Options>(module, name)
      .def("forms",
           [](const Options& self) {
             nb::dict forms;
             for (const OptionInfo& info : ListOptions(self)) forms[info.name.c_str()] = info.form;
             return forms;
           })
      .def("set", [](Options& self, nb::handle option, const nb::bytes& value) {
        SetOption(self, ToText(option), ToPath(value));
      });
}

nb::tuple ToPython(const std::vector<int64_t>& shape);

/// For each tensor: name, dtype, shape, dim names, is typed, has default.
nb::list ToPython(const std::vector<TensorInfo>& infos);

/// The contiguous bytes of a Python object, which stays alive. Any thread may destroy it.
class HeldBuffer {
 public:
  explicit HeldBuffer(nb::handle object);
  HeldBuffer(const HeldBuffer&) = delete;
  HeldBuffer& operator=(const HeldBuffer&) = delete;
  ~HeldBuffer();

  void* Data() const { return view_.buf; }
  size_t Size() const { return static_cast<size_t>(view_.len); }
  bool IsReadOnly() const { return view_.readonly != 0; }

 private:
  Py_buffer view_{};
};

}  // namespace tensorrt::python
