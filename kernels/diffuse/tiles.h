// How a pass is cut into tiles, each of which is marched along z.
#pragma once

#include "kernels/diffuse/diffuse.h"

namespace keen {

/// What a run of stages needs around a tile, and how many planes of working memory.
struct PassNeeds {
  DiffusionStage first, last;
  int sigma, rho;  ///< radii

  KEEN_HD constexpr bool has(DiffusionStage stage) const { return first <= stage && stage <= last; }

  KEEN_HD constexpr int tensor_margin() const { return has(kUpdate) ? 1 : 0; }
  KEEN_HD constexpr int smooth_margin() const { return tensor_margin() + (has(kStructure) ? rho + 1 : 0); }
  KEEN_HD constexpr int input_margin() const { return smooth_margin() + (has(kSmoothing) ? sigma : 0); }
  KEEN_HD constexpr int halo() const { return std::max(input_margin(), 2 * tensor_margin()); }

  KEEN_HD constexpr int image_planes() const {
    return std::max(has(kSmoothing) ? 2 * sigma + 1 : 0, has(kUpdate) ? halo() + 1 : 0);
  }
  KEEN_HD constexpr int smooth_planes() const { return has(kStructure) ? 2 * rho + 3 : 0; }
  KEEN_HD constexpr int work_planes() const { return has(kStructure) ? 12 : last == kSmoothing ? 2 : 6; }
  KEEN_HD constexpr int planes() const {
    return image_planes() + smooth_planes() + work_planes() + 3 * tensor_margin();
  }
};

inline PassNeeds needs_of(const PassJob& job) {
  return {job.first, job.last, job.rule.sigma.radius, job.rule.rho.radius};
}

struct Tile {
  int x, y, z, width, height, depth;
};

struct VolumeTiling {
  VolumeSize volume, tile;
  int columns, rows, layers;

  /// Columns of tiles are cut along z until there are `wanted` tiles, while that costs little overlap.
  VolumeTiling(const VolumeSize& whole, int width, int height, int halo, int wanted)
      : volume(whole), columns(ceil_div(whole.width, width)), rows(ceil_div(whole.height, height)) {
    const int cuts =
        std::clamp(ceil_div(wanted, columns * rows), 1, std::max(1, whole.depth / (8 * halo + 8)));
    tile = {width, height, ceil_div(whole.depth, cuts)};
    layers = ceil_div(whole.depth, tile.depth);
  }

  KEEN_HD int count() const { return columns * rows * layers; }
  KEEN_HD Tile operator[](int index) const {
    const int x = index % columns * tile.width, y = index / columns % rows * tile.height;
    const int z = index / (columns * rows) * tile.depth;
    return {x,
            y,
            z,
            std::min(tile.width, volume.width - x),
            std::min(tile.height, volume.height - y),
            std::min(tile.depth, volume.depth - z)};
  }
};

/// The signs of a tensor's components in a mirror image.
KEEN_HD float component_sign(int component, float x, float y, float z) {
  return component < 3 ? 1 : component == 3 ? x * y : component == 4 ? x * z : y * z;
}

}  // namespace keen
