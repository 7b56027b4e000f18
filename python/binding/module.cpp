// The module keen._native.
#include "python/binding/python.h"

#include <cstring>

#include "common/file.h"

namespace keen::python {
namespace {

PyObject* error_type = nullptr;

template <Object (*kFunction)(PyObject*)>
PyObject* guarded(PyObject* /*module*/, PyObject* arguments) {
  try {
    return kFunction(arguments).release();
  } catch (const Raised&) {
    return nullptr;
  } catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
  } catch (const std::exception& error) {
    // It may name a file, whose name need not be UTF-8.
    const Object text(
        PyUnicode_DecodeUTF8(error.what(), static_cast<Py_ssize_t>(std::strlen(error.what())), "replace"));
    if (text) PyErr_SetObject(error_type, text.get());
    return nullptr;
  }
}

PyMethodDef functions[] = {{"median", guarded<median>, METH_VARARGS},
                           {"blur", guarded<blur>, METH_VARARGS},
                           {"convolve", guarded<convolve>, METH_VARARGS},
                           {"pitch", guarded<pitch>, METH_VARARGS},
                           {"run", guarded<run>, METH_VARARGS},
                           {"run_on_gpu", guarded<run_on_gpu>, METH_VARARGS},
                           {"describe_recipe", guarded<describe_recipe>, METH_VARARGS},
                           {"store_recipe", guarded<store_recipe>, METH_VARARGS},
                           {"check_weights", guarded<check_weights>, METH_VARARGS},
                           {}};
PyModuleDef definition{PyModuleDef_HEAD_INIT, "keen._native", nullptr, -1, functions};

}  // namespace
}  // namespace keen::python

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): Python chooses the name
PyMODINIT_FUNC PyInit__native() {
  using namespace keen::python;
  Object module(PyModule_Create(&definition));
  error_type = PyErr_NewExceptionWithDoc(
      "keen.Error", "A setting or a frame was refused, or the pipeline has failed.", nullptr, nullptr);
  const bool is_made =
      module && PyModule_AddObjectRef(module.get(), "Error", error_type) == 0 &&
      PyModule_AddStringConstant(module.get(), "VERSION", KEEN_VERSION) == 0 &&
      PyModule_AddStringConstant(module.get(), "STILL_EXTENSIONS", keen::kStillExtensions) == 0;
  return is_made ? module.release() : nullptr;
}
