// Neighbouring windows lie in lanes, so a corner is one plain load. After each stage the survivors are
// gathered into new runs, each starting at a window that passed, and several runs share the reading of each
// feature.
#include "kernels/support/simd_dispatch.h"

#include "kernels/cascade/classify.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cascade/classify_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

constexpr int kStep = kLanes<uint32_t>;

template <class D, class Mask>
HWY_INLINE uint64_t bits_of(D tag, Mask mask) {
  uint8_t bytes[8] = {};
  hn::StoreMaskBits(tag, mask, bytes);
  return bytes[0] | bytes[1] << 8;
}

template <class D>
HWY_INLINE hn::Vec<D> rect_sum(D tag, const int32_t* window, const uint16_t* corners) {
  const auto at = [&](int i) HWY_ATTR { return hn::LoadU(tag, window + corners[i]); };
  return at(0) - at(1) + (at(3) - at(2));
}

#include "kernels/cascade/tile_integrals.inc.h"

/// The first of as many neighbouring windows as a vector has lanes.
struct Run {
  uint8_t column, row;
};

/// The votes of one stage for `kRuns` runs.
template <class D, int kRuns, bool kLbp>
class Ballot {
 public:
  const int32_t* windows[kRuns];
  const float* norms[kRuns];
  hn::Vec<D> votes[kRuns];

  HWY_INLINE Ballot() {
    for (auto& sum : votes) sum = hn::Zero(D());
  }

  HWY_INLINE void take(const Program& program, const PackedStage& stage) {
    add_stumps<2>(program, stage.stumps.begin, stage.first_triple);
    add_stumps<3>(program, stage.first_triple, stage.stumps.end);
    for (int tree = stage.trees.begin; tree < stage.trees.end; ++tree) add_tree(program, program.trees[tree]);
  }

 private:
  using Floats = hn::RebindToFloat<D>;

  template <int kRects>
  HWY_INLINE void add_stumps(const Program& program, int begin, int end) {
    for (int index = begin; index < end; ++index) {
      const auto vote = hn::Set(D(), program.nodes[index].votes[0]);
      for_each_run<kRects>(program, index, [&](int run, hn::Mask<D> first_side) HWY_ATTR {
        votes[run] += hn::IfThenElseZero(first_side, vote);
      });
    }
  }

  /// Every node is worked out, and counts in the lanes whose walk has come to it.
  HWY_INLINE void add_tree(const Program& program, NodeRange tree) {
    hn::Vec<D> at[kRuns];
    for (auto& node : at) node = hn::Set(D(), tree.begin);
    for (int index = tree.begin; index < tree.end; ++index) {
      const auto walk = [&](int run, hn::Mask<D> first_side) HWY_ATTR {
        const auto here = at[run] == hn::Set(D(), index);
        const auto choose = [&](const int32_t* sides) HWY_ATTR {
          return hn::IfThenElse(first_side, hn::Set(D(), sides[0]), hn::Set(D(), sides[1]));
        };
        votes[run] += hn::IfThenElseZero(here, choose(program.nodes[index].votes));
        at[run] = hn::IfThenElse(here, choose(program.extras[index].next), at[run]);
      };
      program.nodes[index].weights[2] != 0 ? for_each_run<3>(program, index, walk)
                                           : for_each_run<2>(program, index, walk);
    }
  }

  template <int kRects, class Body>
  HWY_INLINE void for_each_run(const Program& program, int index, Body body) const {
    const PackedNode& node = program.nodes[index];
    if constexpr (kLbp) {
      for (int run = 0; run < kRuns; ++run)
        body(run, is_in_subset(windows[run], node, program.extras[index].subset));
    } else {
      hn::Vec<Floats> margins[kRuns];
      for (int run = 0; run < kRuns; ++run) margins[run] = hn::Zero(Floats());
      for (int rect = 0; rect < kRects; ++rect) {
        const auto weight = hn::Set(Floats(), node.weights[rect]);
        for (int run = 0; run < kRuns; ++run) {
          const auto sum = hn::ConvertTo(Floats(), rect_sum(D(), windows[run], node.corners + 4 * rect));
          margins[run] = rect == 0 ? sum * weight : hn::MulAdd(sum, weight, margins[run]);
        }
      }
      const auto threshold = hn::Set(Floats(), node.threshold);
      for (int run = 0; run < kRuns; ++run)
        body(run, hn::RebindMask(D(), margins[run] < threshold * hn::LoadU(Floats(), norms[run])));
    }
  }

  /// Each comparison halves what is left of the subset, so the code itself is never formed.
  static HWY_INLINE hn::Mask<D> is_in_subset(const int32_t* window, const PackedNode& node,
                                             const uint32_t* subset) {
    hn::Vec<D> blocks[9], above[3];
    for (int y = 0; y < 4; ++y) {
      const auto at = [&](int x)
                          HWY_ATTR { return hn::LoadU(D(), window + node.corners[4 + y] + node.corners[x]); };
      for (int x = 0; x < 3; ++x) {
        const auto across = at(x + 1) - at(x);
        if (y > 0) blocks[3 * y - 3 + x] = across - above[x];
        above[x] = across;
      }
    }
    const auto choose = [&](int block, hn::Vec<D> if_darker, hn::Vec<D> otherwise) HWY_ATTR {
      return hn::IfThenElse(blocks[block] < blocks[4], if_darker, otherwise);
    };
    const auto pair = [&](int i) HWY_ATTR {
      return choose(2, hn::Set(D(), static_cast<int32_t>(subset[i])),
                    hn::Set(D(), static_cast<int32_t>(subset[i + 1])));
    };
    auto word = choose(0, choose(1, pair(0), pair(2)), choose(1, pair(4), pair(6)));
    word = choose(5, hn::ShiftLeft<16>(word), word);
    word = choose(8, hn::ShiftLeft<8>(word), word);
    word = choose(7, hn::ShiftLeft<4>(word), word);
    word = choose(6, hn::ShiftLeft<2>(word), word);
    return choose(3, hn::ShiftLeft<1>(word), word) < hn::Zero(D());
  }
};

/// Goes along a row of tiles.
template <bool kLbp>
class BandClassifier {
 public:
  void classify(const ClassifyJob& job, const TileStart& start) {
    const Scale& scale = job.scales[start.scale];
    program_ = &job.programs[scale.step - 1];
    const TileLayout& tile = program_->tile;
    rows_ = std::min(tile.rows, scale.rows - start.row);
    std::fill_n(skips_first_, rows_, false);
    for (int left = 0; left < scale.columns; left += tile.columns) {
      const int x = left * tile.step, y = start.row * tile.step;
      integrals_.build(*program_, job.pixels + scale.offset + static_cast<size_t>(y) * scale.stride + x,
                       scale.stride, std::min(tile.width - 1, scale.width - x),
                       std::min(tile.height - 1, scale.height - y));
      classify_tile(std::min(tile.columns, scale.columns - left));
      for (int row = 0; row < rows_; ++row) {
        for (uint64_t bits = live_[row]; bits != 0; bits &= bits - 1)
          job.add({start.scale, start.row + row, left + std::countr_zero(bits)});
      }
    }
  }

 private:
  using Narrow = hn::Full128<int32_t>;
  static constexpr int kMaxRuns = kHostTileSide * kHostTileSide / 4;

  void classify_tile(int columns) {
    uint64_t tried[kHostTileSide];
    for (int row = 0; row < rows_; ++row)
      tried[row] = live_[row] =
          (kLbp ? ~uint64_t{0} : measure_norms(row, columns)) & ~uint64_t{0} >> (64 - columns);
    run_stage(program_->stages[0]);
    for (int row = 0; row < rows_; ++row) live_[row] &= ~skipped(tried[row] & ~live_[row], skips_first_[row]);
    for (int stage = 1; stage < program_->stage_count && run_stage(program_->stages[stage]);) ++stage;
  }

  /// A rejected window makes the next be skipped, unless it was skipped itself: so a window is skipped if an
  /// odd number of rejected ones lie just before it. Adding a streak's first bit carries to the bit after it.
  static uint64_t skipped(uint64_t rejected, bool& skips_first) {
    constexpr uint64_t kEven = 0x5555555555555555;
    const uint64_t first = skips_first;
    rejected &= ~first;
    const uint64_t starts = rejected & ~(rejected << 1);
    const uint64_t from_even = rejected + (starts & kEven), from_odd = rejected + (starts & ~kEven);
    skips_first = from_odd < rejected;
    return first | (~rejected & ((from_even & ~kEven) | (from_odd & kEven)));
  }

  /// Returns the windows that are not flat.
  uint64_t measure_norms(int row, int columns) {
    const Tag<int32_t> whole;
    const Tag<float> real;
    const auto pixels = static_cast<float>(program_->norm_pixels);
    uint64_t varied = 0;
    for (int column = 0; column < columns; column += kStep) {
      const int window = program_->tile.window_at(column, row);
      const auto sum = rect_sum(whole, integrals_.sums() + window, program_->norm_corners);
      // Taken about a whole number near the mean, the variance loses nothing in floats.
      const auto mean = hn::NearestInt(hn::ConvertTo(real, sum) * splat<float>(1 / pixels));
      const auto rest = sum - mean * splat<int32_t>(program_->norm_pixels);
      const auto squares =
          rect_sum(whole, integrals_.squares() + window, program_->norm_corners) - mean * (sum + rest);
      const auto norm =
          hn::Sqrt(hn::ConvertTo(real, squares) * splat<float>(pixels) - hn::ConvertTo(real, rest * rest));
      store(norm, norms_ + row * kHostTileSide + column);
      varied |= bits_of(real, norm > splat<float>(kMinDeviation * pixels)) << column;
    }
    return varied;
  }

  /// False if no window was left for it.
  bool run_stage(const PackedStage& stage) {
    Run wide[kMaxRuns], narrow[kMaxRuns];
    int wides = 0, narrows = 0;
    for (int row = 0; row < rows_; ++row) {
      for (uint64_t bits = live_[row]; bits != 0;) {
        const int column = std::countr_zero(bits);
        const uint64_t lanes = bits >> column & ((1 << kStep) - 1);
        bits ^= lanes << column;
        wide[wides] = narrow[narrows] = {static_cast<uint8_t>(column), static_cast<uint8_t>(row)};
        wides += lanes >= 16;
        narrows += lanes < 16;
      }
    }
    if constexpr (kStep > 4) judge<Tag<int32_t>>(stage, wide, wides);
    judge<Narrow>(stage, narrow, narrows);
    return wides + narrows > 0;
  }

  template <class D, int kRuns = kLbp ? 1 : 4>
  HWY_NOINLINE void judge(const PackedStage& stage, const Run* runs, int count) {
    for (; count >= kRuns; count -= kRuns, runs += kRuns) {
      Ballot<D, kRuns, kLbp> ballot;
      for (int i = 0; i < kRuns; ++i) {
        ballot.windows[i] = integrals_.sums() + program_->tile.window_at(runs[i].column, runs[i].row);
        ballot.norms[i] = norms_ + runs[i].row * kHostTileSide + runs[i].column;
      }
      ballot.take(*program_, stage);
      for (int i = 0; i < kRuns; ++i)
        live_[runs[i].row] &=
            ~(bits_of(D(), ballot.votes[i] < hn::Set(D(), stage.threshold)) << runs[i].column);
    }
    if constexpr (kRuns > 1) judge<D, kRuns / 2>(stage, runs, count);
  }

  const Program* program_ = nullptr;
  TileIntegrals integrals_;
  int rows_ = 0;
  uint64_t live_[kHostTileSide] = {};
  bool skips_first_[kHostTileSide] = {};
  float norms_[kHostTileSide * kHostTileSide + kStep] = {};
};

template <bool kLbp>
void classify_bands_of(const ClassifyJob& job, std::atomic<int>& next) {
  BandClassifier<kLbp> classifier;
  for (int band = next++; band < job.tile_count; band = next++) classifier.classify(job, job.tiles[band]);
}

}  // namespace

void classify_bands(const ClassifyJob& job, std::atomic<int>& next) {
  (job.programs[0].lbp ? classify_bands_of<true> : classify_bands_of<false>)(job, next);
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace keen {

// Bands differ widely in cost, so each thread takes the next when it is free.
void ClassifyKernel::simd(const Executor& executor, const ClassifyJob& job) {
  const auto classify = KEEN_SIMD_PICK(executor.simd, classify_bands);
  std::atomic<int> next{0};
  executor.workers->split(std::min(job.tile_count, executor.workers->count()), 1,
                          [&](int, int) { classify(job, next); });
}

}  // namespace keen
#endif
