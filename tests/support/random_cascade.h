#pragma once

#include "common/random.h"
#include "kernels/cascade/model.h"

namespace keen::test {

/// Haar or LBP, with stumps or trees, whose stages each pass about half of all windows.
inline Cascade random_cascade(Random& random, int width, int height, bool lbp, bool tilted) {
  Cascade cascade{width, height, lbp, tilted};
  const auto feature = [&] {
    CascadeFeature made{.tilted = tilted && random.one_in(2)};
    const int side = std::min(width, height), parts = lbp ? 3 : 1;
    const int w = random.between(1, made.tilted ? side / 2 : width / parts);
    const int h = random.between(1, made.tilted ? side / 2 : height / parts);
    made.weights = random.one_in(3) ? std::array<float, 3>{-2, 1, 1} : std::array<float, 3>{1, -1, 0};
    for (Rect& rect : made.rects) {
      rect = made.tilted
                 ? Rect{random.between(h, width - w), random.between(0, height - w - h), w, h}
                 : Rect{random.between(0, width - parts * w), random.between(0, height - parts * h), w, h};
    }
    return made;
  };
  const int max_nodes = random.one_in(2) ? 1 : 4;
  cascade.stages.resize(random.between(1, 8));
  for (Stage& stage : cascade.stages) {
    stage.threshold = -1.0F / 128;
    stage.trees.resize(random.between(1, 40));
    for (std::vector<TreeNode>& tree : stage.trees) {
      const int nodes = random.between(1, max_nodes);
      for (int i = 0; i < nodes; ++i) {
        const auto vote = static_cast<float>(random.between(-64, 64)) / 64;
        TreeNode node{feature(), static_cast<float>(random.uniform(-0.01, 0.01)), {}, {}, {vote, -vote}};
        for (uint32_t& word : node.subset) word = static_cast<uint32_t>(random.next());
        for (int& next : node.next)
          next = i + 1 < nodes && !random.one_in(3) ? random.between(i + 1, nodes - 1) : 0;
        tree.push_back(node);
      }
    }
  }
  return cascade;
}

}  // namespace keen::test
