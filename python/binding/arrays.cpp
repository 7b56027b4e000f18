#include "python/binding/arrays.h"

#include <dlpack/dlpack.h>

#include <span>
#include <string_view>

#include "common/error.h"

namespace keen::python {
namespace {

/// `bytes` is 0 unless the samples are unsigned and of one or two bytes. Strides count bytes.
std::optional<Plane> plane_of(void* data, int bytes, std::span<const int64_t> shape, const int64_t* strides) {
  const int64_t channels = shape.size() == 3 ? shape[2] : 1;
  if (bytes == 0) throw Error(Fault::format, "a picture is an array of uint8 or uint16");
  if (shape.size() < 2 || shape.size() > 3 || channels < 1 || channels > 4)
    throw Error(Fault::format, "a picture's shape is height x width, or height x width x 1 to 4 channels");
  const int64_t height = shape[0], width = shape[1];
  if (std::min(width, height) < 1 || std::max(width, height) > kMaxSide || width * height > kMaxPixels)
    throw Error(Fault::format, "a picture has from 1 to ", kMaxSide, " pixels each way, and at most ",
                kMaxPixels, " in all, and this is ", width, "x", height);
  Plane plane{static_cast<uint8_t*>(data), 0,        static_cast<int>(width), static_cast<int>(height),
              static_cast<int>(channels),  8 * bytes};
  plane.stride = strides && height > 1 ? strides[0] : plane.row_bytes();
  const bool is_packed = !strides || ((width == 1 || strides[1] == plane.pixel_bytes()) &&
                                      (channels == 1 || strides[2] == bytes));
  if (!is_packed || plane.stride < plane.row_bytes() || !plane.aligned_to(bytes)) return {};
  return plane;
}

}  // namespace

HostArray::HostArray(PyObject* array, bool is_written) {
  if (PyObject_GetBuffer(array, &view_, is_written ? PyBUF_RECORDS : PyBUF_RECORDS_RO) != 0) throw Raised();
}

std::optional<Plane> HostArray::plane() const {
  const std::string_view format = view_.format;
  const int bytes = format.ends_with('B') ? 1 : format.ends_with('H') ? 2 : 0;
  const std::optional<Plane> plane =
      plane_of(view_.buf, bytes, {view_.shape, static_cast<size_t>(view_.ndim)}, view_.strides);
  return format.starts_with('>') ? std::nullopt : plane;
}

GpuArray::GpuArray(PyObject* array, void* stream) {
  const Object method = checked(PyObject_GetAttrString(array, "__dlpack__")), none = checked(PyTuple_New(0)),
               named = checked(Py_BuildValue("{s:N}", "stream", PyLong_FromVoidPtr(stream)));
  capsule_ = checked(PyObject_Call(method.get(), none.get(), named.get()));
}

std::optional<Plane> GpuArray::plane() const {
  const auto* managed = static_cast<const DLManagedTensor*>(PyCapsule_GetPointer(capsule_.get(), "dltensor"));
  if (!managed) throw Raised();
  const DLTensor& tensor = managed->dl_tensor;
  const auto [code, bits, lanes] = tensor.dtype;
  const int bytes = code == kDLUInt && lanes == 1 && (bits == 8 || bits == 16) ? bits / 8 : 0;
  int64_t strides[3] = {};
  for (int i = 0; tensor.strides && i < std::min(tensor.ndim, 3); ++i) strides[i] = tensor.strides[i] * bytes;
  return plane_of(static_cast<uint8_t*>(tensor.data) + tensor.byte_offset, bytes,
                  {tensor.shape, static_cast<size_t>(tensor.ndim)}, tensor.strides ? strides : nullptr);
}

}  // namespace keen::python
