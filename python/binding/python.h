// What the binding needs of Python's stable interface, so that one build serves 3.11 and all later ones.
#pragma once

#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <memory>

namespace keen::python {

/// Thrown where Python's own exception is already set.
struct Raised {};

struct Release {
  void operator()(PyObject* object) const { Py_DecRef(object); }
};
using Object = std::unique_ptr<PyObject, Release>;

/// Of a call that gives a new reference.
inline Object checked(PyObject* object) {
  if (!object) throw Raised();
  return Object(object);
}

inline Object boolean(bool value) { return Object(PyBool_FromLong(value)); }

template <class... Targets>
void parse(PyObject* arguments, const char* format, Targets*... targets) {
  if (!PyArg_ParseTuple(arguments, format, targets...)) throw Raised();
}

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { PyEval_RestoreThread(state_); }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

// The module's functions. keen/_native.pyi gives their arguments.
Object median(PyObject* arguments);
Object blur(PyObject* arguments);
Object convolve(PyObject* arguments);
Object pitch(PyObject* arguments);
Object run(PyObject* arguments);
Object run_on_gpu(PyObject* arguments);
Object describe_recipe(PyObject* arguments);
Object store_recipe(PyObject* arguments);
Object check_weights(PyObject* arguments);

}  // namespace keen::python
