#pragma once

#include "kernels/network/model_file.h"

namespace keen {

inline constexpr ModelName kYunet{"opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx"};

/// The hub's file, or else its makers' own export; empty if there is neither.
inline std::string find_yunet() {
  const std::string path = find_model(kYunet);
  return path.empty() ? find_model({kYunet.repository, "yunet_n_dynamic.onnx"}) : path;
}

}  // namespace keen
