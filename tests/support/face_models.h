#pragma once

#include <string>

namespace keen::test {

/// An ONNX file with YuNet's graph and random weights, which sees faces here and there. With an odd seed it
/// is laid out as the hub's: narrower, and for one size of picture. With an even one it works its shapes out,
/// as its makers' does.
/// A slim one has 16 channels throughout, so that most damage to it hits its graph.
std::string random_yunet(int seed, bool is_slim = false);

}  // namespace keen::test
