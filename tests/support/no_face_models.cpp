// Stands in for face_models.cpp in a build without libonnx, whose tests ask `has_onnx` first.
#include "tests/support/face_models.h"

namespace keen::test {

std::string random_yunet(int, bool) { return ""; }

}  // namespace keen::test
