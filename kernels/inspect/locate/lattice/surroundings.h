// A cheap sketch of what lies beside the material. Material that spreads there shows no defect, but changes
// this.
#pragma once

#include "kernels/luma/luma.h"

namespace keen {

class Surroundings {
 public:
  Surroundings() = default;
  /// `source` lies where the executor works. Only a few of its rows are read, and none if the material fills
  /// it.
  Surroundings(const Executor& executor, const LumaSource& source, int depth, const Rect& material);

  bool differs_from(const Surroundings& earlier) const;

 private:
  struct Block {
    int mean = 0, roughness = 0;  ///< in levels
  };
  std::vector<Block> blocks_;
};

}  // namespace keen
