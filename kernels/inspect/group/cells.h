// What one cell adds to a defect. A defect lifts windows all around it, and casts ghosts where it is the
// source of a prediction; what a stronger finding explains in either way is dropped.
#pragma once

#include "kernels/inspect/group/components.h"

namespace keen {

KEEN_HD int key_of(const GroupJob& job, int column, int row) {
  int key = 0;
  for (int i = 0; i < job.layer_count; ++i) {
    const ScoreLayer& layer = job.layers[i];
    const int peak = level_at(layer.values, column >> layer.spread_x, row >> layer.spread_y);
    key = std::max(key, job.layers[i].scale.score(peak) << kLayerBits | i);
  }
  return key;
}

KEEN_HD bool has_judged_rows(const GroupJob& job, int row) {
  return (row + 1) * kCellSide > job.first_row && row * kCellSide < job.end_row;
}

/// A cell that scores under this adds nothing.
KEEN_HD int weak_score(const GroupJob& job) {
  return job.threshold * static_cast<int>(kWeakShare * 256) / 256;
}

KEEN_HD int min_sharp_of(const GroupJob& job, int channel) {
  int under = 0;
  for (int bit = 1 << 15; bit > 0; bit /= 2) {
    if (job.layers[channel].scale.score(under + bit) < job.threshold) under += bit;
  }
  return std::max(under + 1, job.min_contrast);
}

/// Whether a cell has a pixel over the threshold.
KEEN_HD bool is_sharp(const GroupJob& job, int column, int row) {
  bool sharp = false;
  for (int channel = 0; channel < job.residual.channels; ++channel)
    sharp |= level_at(job.layers[channel].values, column, row) >= job.summary->min_sharp[channel];
  return sharp;
}

/// A cell explains those near it that score under half as much, or under twice as much if it is sharp.
KEEN_HD int claim_of(const GroupJob& job, int column, int row) {
  const int score = score_in(job.keys[row * job.cells.columns() + column]);
  return 2 * score > weak_score(job) && is_sharp(job, column, row) ? 2 * score : (score + 1) / 2;
}

KEEN_HD HotCell hot_cell(const GroupJob& job, const Component* cells, int index, unsigned long long owner) {
  const int columns = job.cells.columns();
  return {owner, cells[index].pixels, index, job.keys[index],
          is_sharp(job, index % columns, index / columns)};
}

template <class Team>
class CellJudge {
 public:
  KEEN_HD CellJudge(const GroupJob& job, int index)
      : job_(job),
        cell_(job.cells.tile(index)),
        column_(cell_.x / kCellSide),
        row_(cell_.y / kCellSide),
        key_(job.keys[index]) {
    const int top = std::max(cell_.y, job.first_row);
    cell_ = {cell_.x, top, cell_.width, std::min(cell_.bottom(), job.end_row) - top};
  }

  /// Weak lines give a component with no peak.
  KEEN_HD Component gather() const {
    if (cell_.empty() || score_in(key_) < weak_score(job_)) return {};
    return is_sharp(job_, column_, row_) ? gather_pixels() : gather_windows();
  }

 private:
  KEEN_HD unsigned long long peak_of(int score, int weighted, int x, int y) const {
    const int weight = job_.residual.weights.data ? level_at(job_.residual.weights, x, y) : 0;
    const int contrast = weight > 0 ? saturated(weighted) * kQ15One / weight : weighted;
    const auto from_end = static_cast<unsigned>(kMaxPixels - 1 - (y * job_.cells.width + x));
    const auto strength =
        static_cast<unsigned long long>(score) << 15 | std::min(magnitude(contrast), 0x7FFF);
    return strength << 31 | from_end << 1 | static_cast<unsigned>(contrast > 0);
  }

  /// Moves bits that count from the first judged row to where they lie in the whole cell.
  KEEN_HD uint64_t in_cell(uint64_t pixels) const { return pixels << cell_.y % kCellSide * kCellSide; }
  KEEN_HD uint64_t judged_pixels() const {
    return (0xFFU >> (kCellSide - cell_.width)) *
           (uint64_t{0x0101010101010101} >> (kCellSide - cell_.height) * kCellSide);
  }

  KEEN_HD const TilePlan& plan() const { return job_.residual.sources.at(cell_.x, cell_.y); }

  /// One faulty neighbour does not move a median of four, but two move it by half their fault. So a pixel
  /// is a ghost if two of its neighbours stand out the other way, and together more than twice as far.
  /// The strongest pixel of a frame is never one.
  KEEN_HD static bool is_ghost(const Plane& residual, const TilePlan& plan, int x, int y, int own) {
    int first = 0, second = 0;
    const int sign = own < 0 ? 1 : -1;
    for (const Neighbour& n : plan.neighbours) {
      int opposed = 0;
      for (int i = 0; i < 4; ++i)
        opposed = std::max(opposed, sign * level_at(residual, x + n.dx + i % 2, y + n.dy + i / 2));
      second = std::max(second, std::min(first, opposed));
      first = std::max(first, opposed);
    }
    return first + second > 2 * magnitude(own) && 4 * second > 3 * magnitude(own);
  }

  /// Of this thread's pixels, a bit for each that is over the threshold.
  KEEN_HD uint64_t sharp_pixels(int channel) const {
    const Plane residual = job_.residual.pixels[channel];
    const int minimum = job_.summary->min_sharp[channel];
    uint64_t bits = 0;
    // A thread that is alone takes a row at a time, which compilers unroll.
    const int run = Team::step() == 1 ? kCellSide : 1;
    for (int i = Team::first(); i < cell_.height * kCellSide; i += run * Team::step()) {
      unsigned some = 0;
      for (int j = 0; j < run; ++j)
        some |= unsigned{magnitude(level_at(residual, cell_.x + i % kCellSide + j,
                                            cell_.y + i / kCellSide)) >= minimum}
                << j;
      bits |= uint64_t{some} << i;
    }
    return bits;
  }

  KEEN_HD Component gather_pixels() const {
    const TilePlan* const sources = job_.residual.sources.tiles ? &plan() : nullptr;
    Extent sharp;
    unsigned long long strongest = 0;
    uint64_t hot = 0;
    for (int channel = 0; channel < job_.residual.channels; ++channel) {
      const Plane& residual = job_.residual.pixels[channel];
      for (uint64_t bits = sharp_pixels(channel); bits != 0; bits &= bits - 1) {
        const int i = lowest_bit(bits), x = cell_.x + i % kCellSide, y = cell_.y + i / kCellSide;
        const int own = level_at(residual, x, y);
        if (sources && is_ghost(residual, *sources, x, y, own)) continue;
        strongest = std::max(strongest, peak_of(0, own, x, y));
        if ((hot >> i & 1) == 0) absorb(sharp, {x, y, x, y, 1});
        hot |= uint64_t{1} << i;
      }
    }
    strongest = team_max<Team>(strongest);
    if (strongest == 0) return {};
    return {joined<Team>(sharp),
            {},
            static_cast<unsigned long long>(score_in(key_)) << 46 | strongest,
            in_cell(Team::fold(hot, [](uint64_t a, uint64_t b) { return a | b; }))};
  }

  KEEN_HD bool is_outdone(const Rect& area) const {
    const int columns = job_.cells.columns();
    const int left = std::max(area.x, 0), right = std::min(area.right(), columns);
    const int top = std::max(area.y, 0), bottom = std::min(area.bottom(), job_.cells.rows());
#ifndef __CUDA_ARCH__
    if (job_.claims) return job_.claims->exceeds({left, top, right - left, bottom - top}, score_in(key_));
#endif
    bool outdone = false;
    for (int row = top; row < bottom && !outdone; ++row) {
      for (int column = left + Team::first(); column < right; column += Team::step())
        outdone |= claim_of(job_, column, row) > score_in(key_);
    }
    return Team::any(outdone);
  }

  /// A window's box ends at half its maximum. And even one faulty neighbour shifts a median a little, which
  /// windows add up.
  KEEN_HD bool is_explained(const ScoreLayer& layer) const {
    const int minimum = job_.residual.link_distance / kCellSide + 2;
    const int radius_x = std::max(layer.radius_x, minimum), radius_y = std::max(layer.radius_y, minimum);
    if (is_outdone({column_ - radius_x, row_ - radius_y, 2 * radius_x + 1, 2 * radius_y + 1})) return true;
    for (int i = 0; job_.residual.sources.tiles && i < kNeighbours; ++i) {
      const Neighbour& n = plan().neighbours[i];
      const int column = (cell_.x + n.dx + kCellSide / 2) >> kCellShift,
                row = (cell_.y + n.dy + kCellSide / 2) >> kCellShift;
      if (is_outdone({column - layer.radius_x, row - layer.radius_y, 2 * layer.radius_x + 1,
                      2 * layer.radius_y + 1}))
        return true;
    }
    return false;
  }

  /// In levels: the largest of the cell's signed samples.
  KEEN_HD int contrast(const ContrastMap& map) const {
    if (!map.samples.data) return 0;
    int largest = 0;
    for (int y = cell_.y >> map.shift_y; y <= (cell_.bottom() - 1) >> map.shift_y; ++y) {
      for (int x = cell_.x >> map.shift_x; x <= (cell_.right() - 1) >> map.shift_x; ++x) {
        if (const int value = level_at(map.samples, x, y); magnitude(value) > magnitude(largest))
          largest = value;
      }
    }
    return largest * 32768 / map.unit;
  }

  KEEN_HD Component gather_windows() const {
    const ScoreLayer& layer = job_.layer_of(key_);
    const bool weak = score_in(key_) < job_.threshold;
    const bool ignored =
        !layer.has_own_weights && job_.residual.weights.data &&
        level_at(job_.residual.weights, cell_.x + cell_.width / 2, cell_.y + cell_.height / 2) == 0;
    if (ignored || (weak && !layer.finds_lines) || is_explained(layer)) return {};
    return {{},
            {cell_.x, cell_.y, cell_.right() - 1, cell_.bottom() - 1, cell_.width * cell_.height},
            weak ? 0 : peak_of(score_in(key_), contrast(layer.contrast), cell_.x, cell_.y),
            in_cell(judged_pixels())};
  }

  const GroupJob& job_;
  Rect cell_;  ///< its judged part
  int column_, row_, key_;
};

}  // namespace keen
