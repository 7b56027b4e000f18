// Reads a network of YuNet's family from an ONNX file.
#pragma once

#include <string_view>

#include "kernels/network/conv_net.h"

namespace keen {

/// Throws, and names the operator, at anything that does not fit a `ConvNet`. The size that the file declares
/// for its input is ignored, and so is the shape of its outputs.
ConvNet parse_onnx(std::string_view bytes);

}  // namespace keen
