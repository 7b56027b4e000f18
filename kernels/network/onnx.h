// Reads a network of YuNet's family from an ONNX file.
#pragma once

#include <string_view>

#include "common/error.h"
#include "kernels/network/conv_net.h"

namespace keen {

/// Whether the build has libonnx.
bool has_onnx();
inline void require_onnx() {
  if (has_onnx()) return;
  throw Error(Fault::settings, "YuNet cannot be read: gst-keen was built without libonnx and protobuf");
}

/// Throws, and names the operator, at anything that does not fit a `ConvNet`. The size that the file declares
/// for its input is ignored, and so is the shape of its outputs.
ConvNet parse_onnx(std::string_view bytes);

}  // namespace keen
