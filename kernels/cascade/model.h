// A boosted cascade, as its file describes it.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "common/geometry.h"

namespace keen {

// A window and its integral images must fit in any GPU's shared memory.
inline constexpr int kMaxCascadeSide = 128;
inline constexpr int kMaxCascadeArea = 10000;  ///< half of it with tilted features
inline constexpr int kMaxTreeNodes = 64;
inline constexpr int kMaxStages = 1024;
inline constexpr int kMaxCascadeNodes = 1 << 17;
inline constexpr int kMaxCascadeMebibytes = 32;

/// Haar: up to three weighted rectangles. LBP: the first of 3 x 3 equal rectangles.
struct CascadeFeature {
  std::array<Rect, 3> rects;
  std::array<float, 3> weights{};
  bool tilted = false;  ///< turned 45 degrees clockwise about its top left corner
};

/// Side 0 is taken if a Haar feature is under the threshold, or an LBP code is in the subset.
struct TreeNode {
  CascadeFeature feature;
  float threshold = 0;
  std::array<uint32_t, 8> subset{};
  std::array<int, 2> next{};  ///< a later node of the tree, or 0 at a leaf
  std::array<float, 2> vote{};
};

struct Stage {
  std::vector<std::vector<TreeNode>> trees;
  float threshold = 0;  ///< the least sum of votes that passes
};

struct Cascade {
  int width = 0, height = 0;
  bool lbp = false, tilted = false;
  std::vector<Stage> stages;

  /// Haar features are measured against the contrast of this part of the window.
  Rect norm_area() const { return {1, 1, width - 2, height - 2}; }
};

/// Reads OpenCV's XML, in the present format or the old. Errors begin with `name`.
Cascade parse_cascade(std::string_view xml, const std::string& name);
Cascade read_cascade(const std::string& path);
/// OpenCV's cascade in the first of those data folders that has it. The name may lack `haarcascade_` or
/// `lbpcascade_`, and `.xml`. Throws if there is none.
std::string find_cascade(const std::vector<std::string>& data_folders, const std::string& name);

}  // namespace keen
