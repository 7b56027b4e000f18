// Stands in for onnx.cpp in a build without libonnx.
#include "kernels/network/onnx.h"

namespace keen {

bool has_onnx() { return false; }

ConvNet parse_onnx(std::string_view) { return require_onnx(), ConvNet{}; }

}  // namespace keen
