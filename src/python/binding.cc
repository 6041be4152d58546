#include "python/binding.h"

#include <chrono>
#include <thread>

namespace tensorrt::python {
namespace {

// Before 3.14, Python ends a daemon thread that asks for the GIL during shutdown by unwinding it,
// which aborts the process at the first noexcept frame. Such a thread sleeps here instead.
[[gnu::noinline]] void TakeGilOrSleep(PyThreadState* state) {
  struct Sleeper {
    ~Sleeper() {
      while (unwinding) std::this_thread::sleep_for(std::chrono::hours(1));
    }
    bool unwinding = true;
  } sleeper;
  PyEval_RestoreThread(state);
  sleeper.unwinding = false;
}

nb::object Checked(PyObject* object) {
  if (object == nullptr) throw nb::python_error();
  return nb::steal(object);
}

void Translate(const std::exception_ptr& exception, void* make_error) {
  try {
    std::rethrow_exception(exception);
  } catch (CallbackFailure& failure) {
    failure.error.restore();
  } catch (const Error& error) {
    const nb::handle make(static_cast<PyObject*>(make_error));
    const nb::object raised = make(static_cast<int>(error.Code()), ToPython(error.what()));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

}  // namespace

ReleasedGil::~ReleasedGil() { TakeGilOrSleep(state_); }

nb::object ToPython(std::string_view text) {
  return Checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

std::string ToText(nb::handle text) {
  if (!nb::isinstance<nb::str>(text)) throw nb::type_error("a name must be a str");
  const nb::object bytes =
      Checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape"));
  return ToPath(nb::borrow<nb::bytes>(bytes));
}

std::map<std::string, NDArray> ToWeights(const nb::dict& weights) {
  std::map<std::string, NDArray> arrays;
  for (const auto [name, array] : weights) arrays[ToText(name)] = nb::cast<NDArray>(array);
  return arrays;
}

nb::dict ToPython(const std::map<std::string, NDArray>& arrays) {
  nb::dict dict;
  for (const auto& [name, array] : arrays)
    dict[ToPython(name)] = nb::cast(array, nb::rv_policy::copy);
  return dict;
}

nb::tuple ToPython(const std::vector<int64_t>& shape) { return nb::tuple(nb::cast(shape)); }

nb::list ToPython(const std::vector<TensorInfo>& infos) {
  nb::list list;
  for (const TensorInfo& info : infos) {
    nb::list dim_names;
    for (const std::string& name : info.dim_names) dim_names.append(ToPython(name));
    list.append(nb::make_tuple(ToPython(info.name), DataTypeName(info.dtype), ToPython(info.shape),
                               dim_names, info.is_typed, info.has_default));
  }
  return list;
}

HeldBuffer::HeldBuffer(nb::handle object) {
  if (PyObject_GetBuffer(object.ptr(), &view_, PyBUF_SIMPLE) != 0) throw nb::python_error();
}

HeldBuffer::~HeldBuffer() {
  if (const nb::gil_scoped_acquire gil; gil.is_valid()) PyBuffer_Release(&view_);
}

}  // namespace tensorrt::python

NB_MODULE(_native, module) {
  using namespace tensorrt;
  using namespace tensorrt::python;

  // Daemon threads and other libraries may rightly hold arrays at exit.
  nb::set_leak_warnings(false);
  nb::object make_error = nb::module_::import_("tensor_runtime._errors").attr("from_code");
  nb::register_exception_translator(Translate, make_error.release().ptr());

  module.def("devices", [] {
    nb::list names;
    for (const DLDevice device : WithoutGil(ListDevices)) names.append(DeviceName(device));
    return names;
  });
  module.def("build_info", [] {
    nb::dict info;
    for (const auto& [name, value] : GetLibraryInfo()) info[name.c_str()] = value;
    return info;
  });
  BindArrays(module);
  BindModels(module);
  BindExecutors(module);
  BindGenerators(module);
}
