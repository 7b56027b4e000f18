#include "kernels/cascade/program.h"

#include <utility>

namespace keen {
namespace {

/// The largest tile whose offsets fit in 16 bits, or on a GPU whose tables fit in 63 KiB.
TileLayout choose_tile(const Cascade& cascade, int step, bool on_gpu) {
  TileLayout tile{step};
  for (tile.columns = tile.rows = on_gpu ? kGpuTileSide : kHostTileSide;;) {
    tile.width = (tile.columns - 1) * step + cascade.width + 1;
    tile.height = (tile.rows - 1) * step + cascade.height + 1;
    // The host writes whole vectors; a GPU wants the entries of a column in different banks.
    tile.stride = on_gpu ? tile.width | 1 : round_up(tile.width, 16 * step);
    tile.odd = ceil_div(tile.stride, 2);
    tile.tilted = cascade.tilted ? tile.height * tile.stride : 0;
    if (on_gpu ? tile.entries() + kGpuWordsPerWindow * tile.columns * tile.rows <= 63 * 256
               : tile.entries() <= 1 << 16) {
      return tile;
    }
    (on_gpu && tile.columns > tile.rows ? tile.columns : tile.rows) /= 2;
  }
}

void set_corners(uint16_t* corners, const TileLayout& tile, const Rect& r, bool tilted) {
  const auto at = [&](int x, int y) {
    return static_cast<uint16_t>(tile.at(x, y) + (tilted ? tile.tilted : 0));
  };
  corners[0] = at(r.x, r.y);
  corners[1] = at(r.right(), tilted ? r.y + r.width : r.y);
  corners[2] = at(tilted ? r.x - r.height : r.x, r.bottom());
  corners[3] = tilted ? at(r.right() - r.height, r.bottom() + r.width) : at(r.right(), r.bottom());
}

/// The power of two that brings the stage's largest sum near 2^29.
double vote_scale(const Stage& stage) {
  double maximum = 1e-20;
  for (const auto& tree : stage.trees) {
    float largest = 0;
    for (const TreeNode& node : tree)
      largest = std::max({largest, std::abs(node.vote[0]), std::abs(node.vote[1])});
    maximum += largest;
  }
  return std::ldexp(1, 28 - std::ilogb(maximum));
}

struct Packer {
  TileLayout tile;
  bool lbp;
  std::vector<PackedStage> stages;
  std::vector<NodeRange> trees;
  std::vector<PackedNode> nodes;
  std::vector<NodeExtras> extras;

  int size() const { return static_cast<int>(nodes.size()); }

  void add_tree(const std::vector<TreeNode>& tree, double scale) {
    const int root = size();
    for (const TreeNode& node : tree) {
      PackedNode packed{.threshold = node.threshold};
      NodeExtras extra{};
      const CascadeFeature& feature = node.feature;
      for (int i = 0; !lbp && i < 3; ++i) {
        set_corners(packed.corners + 4 * i, tile, feature.rects[i], feature.tilted);
        packed.weights[i] = feature.weights[i];
      }
      for (int i = 0; lbp && i < 4; ++i) {
        packed.corners[i] = tile.at(feature.rects[0].x + i * feature.rects[0].width, 0);
        packed.corners[4 + i] = tile.at(0, feature.rects[0].y + i * feature.rects[0].height);
      }
      std::copy(node.subset.begin(), node.subset.end(), extra.subset);
      for (const int side : {0, 1}) {
        packed.votes[side] =
            node.next[side] == 0 ? static_cast<int32_t>(std::lround(node.vote[side] * scale)) : 0;
        extra.next[side] = node.next[side] == 0 ? 0 : root + node.next[side];
      }
      nodes.push_back(packed);
      extras.push_back(extra);
    }
  }

  void add_stage(const Stage& stage) {
    const double scale = vote_scale(stage);
    auto threshold = static_cast<int32_t>(std::lround(std::clamp(stage.threshold * scale, -0x1p30, 0x1p30)));
    const auto add_stumps = [&](bool triples) {
      for (const auto& tree : stage.trees) {
        if (tree.size() > 1 || (tree[0].feature.weights[2] != 0) != triples) continue;
        add_tree(tree, scale);
        int32_t(&votes)[2] = nodes.back().votes;
        threshold -= votes[1];
        votes[0] -= std::exchange(votes[1], 0);
      }
      return size();
    };
    const int first = size(), first_triple = add_stumps(false), end = add_stumps(true);
    const auto first_tree = static_cast<int>(trees.size());
    for (const auto& tree : stage.trees) {
      if (tree.size() == 1) continue;
      trees.push_back({size(), size() + static_cast<int>(tree.size())});
      add_tree(tree, scale);
    }
    stages.push_back({{first, end}, first_triple, {first_tree, static_cast<int>(trees.size())}, threshold});
  }
};

}  // namespace

Program ProgramMemory::compile(const Executor& executor, const Cascade& cascade, int step) {
  Packer packer{choose_tile(cascade, step, executor.on_gpu()), cascade.lbp};
  for (const Stage& stage : cascade.stages) packer.add_stage(stage);
  const Rect norm = cascade.norm_area();
  Program program{.tile = packer.tile,
                  .lbp = cascade.lbp,
                  .norm_pixels = norm.width * norm.height,
                  .stage_count = static_cast<int>(cascade.stages.size()),
                  .stages = stages_.assign(executor, packer.stages),
                  .trees = trees_.assign(executor, packer.trees),
                  .nodes = nodes_.assign(executor, packer.nodes),
                  .extras = extras_.assign(executor, packer.extras)};
  set_corners(program.norm_corners, packer.tile, norm, false);
  return program;
}

}  // namespace keen
