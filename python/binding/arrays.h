// Other libraries' arrays as planes, with no copy.
#pragma once

#include "python/binding/python.h"

#include <optional>

#include "common/image.h"

namespace keen::python {

/// Through the buffer protocol.
class HostArray {
 public:
  HostArray(PyObject* array, bool is_written);
  HostArray(const HostArray&) = delete;
  HostArray& operator=(const HostArray&) = delete;
  ~HostArray() { PyBuffer_Release(&view_); }

  /// Nothing unless its rows run downwards, and each is a plain run of native samples. Throws if it is no
  /// picture.
  std::optional<Plane> plane() const;

 private:
  Py_buffer view_{};
};

/// Through DLPack. Its owner makes `stream` wait for the work that it has queued.
class GpuArray {
 public:
  GpuArray(PyObject* array, void* stream);

  /// As for a `HostArray`.
  std::optional<Plane> plane() const;

 private:
  Object capsule_;  ///< left unclaimed, so that it frees the tensor
};

}  // namespace keen::python
