// YuNet (Wu, Peng and Yu, 2023): its file, and what its outputs mean.
#pragma once

#include "kernels/network/conv_net.h"

namespace keen {

/// In the pixels of the picture that the network saw.
struct FaceCandidate {
  Vec2 centre, size;
  double confidence = 0;
};

class FaceModel {
 public:
  /// Throws unless the network has YuNet's outputs.
  explicit FaceModel(ConvNet network);
  /// An empty path is the installed model. Throws, with how to get that, if it is missing.
  static FaceModel read(const std::string& path);

  const ConvNet& network() const { return network_; }
  /// Each place of one input that reaches the threshold. The tensors must lie on the host.
  std::vector<FaceCandidate> candidates(const PlacedConvNet::Results& results, size_t input,
                                        double threshold) const;

 private:
  /// The outputs at one stride.
  struct Head {
    ConvNet::Output face, object, box;
  };

  ConvNet network_;
  std::vector<Head> heads_;
};

}  // namespace keen
