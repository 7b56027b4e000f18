// The kernel that finds the windows, at all scales, that pass every stage of a cascade.
#pragma once

#include <atomic>
#include <tuple>

#include "kernels/cascade/program.h"
#include "kernels/cascade/scales.h"

namespace keen {

/// A Haar cascade leaves out windows with no more deviation than this, in grey levels.
inline constexpr int kMinDeviation = 10;
inline constexpr int kMaxHits = 1 << 18;

struct Hit {
  int scale;  ///< a GPU makes this negative to cancel a hit
  int row, column;
  bool operator<(const Hit& other) const {
    return std::tie(scale, row, column) < std::tie(other.scale, other.row, other.column);
  }
};

struct Hits {
  unsigned count;  ///< it may exceed kMaxHits, and is then not exact
  Hit items[kMaxHits];
};

/// A piece of work: on a GPU a tile, and on the host a row of tiles. It starts at that window.
using TileStart = Hit;

struct ClassifyJob {
  const Cascade* cascade = nullptr;  ///< for the reference
  Program programs[2];               ///< for the others, by step
  const Scale* scales = nullptr;
  int scale_count = 0;
  const TileStart* tiles = nullptr;
  int tile_count = 0;
  uint8_t* pixels = nullptr;
  uint8_t* rejected = nullptr;  ///< for a GPU, laid out as the pixels: whether a window fails the first stage
  Hits* hits = nullptr;         ///< starts empty

  /// From any thread of the host.
  void add(const Hit& hit) const {
    const std::atomic_ref count(hits->count);
    if (count > kMaxHits) return;
    if (const unsigned slot = count++; slot < kMaxHits) hits->items[slot] = hit;
  }
};

struct ClassifyKernel {
  static void reference(const ClassifyJob& job);
  static void simd(const Executor& executor, const ClassifyJob& job);
  static void cuda(const Executor& executor, const ClassifyJob& job);
};

}  // namespace keen
