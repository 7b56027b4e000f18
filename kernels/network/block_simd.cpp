// A task goes down a narrow strip. It keeps the last four rows of the 1 x 1 convolution in the first cache,
// and makes two rows of the output from them at a time.
#include "kernels/support/simd_dispatch.h"

#include "kernels/network/block.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/network/block_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/level_lanes.inc.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

using Sums = Vec<int32_t>;

/// The samples in a row of a strip, with its border: four such rows and the weights fill 32 KiB.
constexpr int kRowSamples = 48 * kMaxBlockChannels;
/// So many pixels' sums stay in registers.
constexpr int kTilePixels = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON ? 12 : 6;
constexpr int kStemRowSamples = 8 * kRowSamples / kMinChannels + 2 * kStemRowInputs;

/// Where a `Pointwise` finds a pixel's inputs: in `kRows` rows, with so many pairs in each.
template <int kPixelStep, int kRowPairs, int kRowCount = 1>
struct Layout {
  static constexpr int kStep = kPixelStep, kPairs = kRowPairs, kRows = kRowCount;
};
template <int kChannels>
using TensorLayout = Layout<kChannels, kChannels / 2>;
using StemLayout = Layout<8, 6, 3>;

template <bool kDot, class Inputs, int kVectors>
HWY_INLINE void multiply_tile(const Pointwise& layer, int first, const int16_t* const* rows, int x,
                              int16_t* target) {
  Sums sums[kTilePixels][kVectors];
  KEEN_UNROLL_ALWAYS
  for (int i = 0; i < kTilePixels * kVectors; ++i)
    sums[i / kVectors][i % kVectors] = load(layer.biases + first + i % kVectors * kLanes<int32_t>);
  const ptrdiff_t outputs = layer.outputs;
  for (int row = 0; row < Inputs::kRows; ++row) {
    const int16_t *weights = layer.weights + layer.place_of(first, row * kStemRowInputs),
                  *inputs = rows[row] + ptrdiff_t{x} * Inputs::kStep;
#pragma GCC unroll 2
    for (int pair = 0; pair < Inputs::kPairs; ++pair, weights += 2 * outputs, inputs += 2) {
      Levels own[kVectors];
      KEEN_UNROLL_ALWAYS
      for (int v = 0; v < kVectors; ++v) own[v] = in_register(load(weights + ptrdiff_t{v} * kStep));
      KEEN_UNROLL_ALWAYS
      for (int p = 0; p < kTilePixels; ++p) {
        int32_t both = 0;
        std::memcpy(&both, inputs + ptrdiff_t{p} * Inputs::kStep, sizeof both);
        KEEN_UNROLL_ALWAYS
        for (int v = 0; v < kVectors; ++v)
          sums[p][v] = add_pairs<kDot>(sums[p][v], as<int16_t>(splat<int32_t>(both)), own[v]);
      }
    }
  }
  // Two vectors in a row are neighbours in the target, whether of one pixel or of two.
  KEEN_UNROLL_ALWAYS
  for (int i = 0; i < kTilePixels * kVectors; i += 2) {
    const auto shifted = [&](int j)
                             HWY_ATTR { return shift_right(sums[j / kVectors][j % kVectors], layer.shift); };
    const Levels values = signed_words_of(shifted(i), shifted(i + 1));
    store(std::is_same_v<Inputs, StemLayout> ? hn::Max(values, all(0)) : values,
          target + (x + i / kVectors) * outputs + first);
  }
}

/// A strip's rows are too short for the processor to foresee, so those that come next are fetched meanwhile.
struct Ahead {
  const void* source;  ///< either may be null
  const int16_t* output;
};

template <bool kDot, class Inputs>
HWY_NOINLINE void multiply(const Pointwise layer, const int16_t* const* rows, int pixels, Ahead ahead,
                           int16_t* target) {
  const auto fetch = [](const void* row, int x, int pixel_bytes) {
    for (int i = x * pixel_bytes; row && i < (x + kTilePixels) * pixel_bytes; i += 64)
      __builtin_prefetch(static_cast<const char*>(row) + i, 0, 2);
  };
  for (int x = 0; x < pixels; x += kTilePixels) {
    fetch(ahead.source, x, Inputs::kStep * (std::is_same_v<Inputs, StemLayout> ? 1 : 2));
    fetch(ahead.output, x, 2 * layer.outputs);
    if (layer.outputs < kStep) {
      multiply_tile<kDot, Inputs, 1>(layer, 0, rows, x, target);
    } else {
      for (int first = 0; first < layer.outputs; first += kStep)
        multiply_tile<kDot, Inputs, 2>(layer, first, rows, x, target);
    }
  }
}

template <bool kDot>
class Strip {
 public:
  Strip(const BlockJob& job, const NetworkInput& input, int left, int columns)
      : job_(job), input_(input), left_(left), columns_(columns), channels_(job.pointwise.outputs) {}

  void run(int top, int bottom) {
    const int16_t* rows[4] = {nullptr, nullptr, middle_row(top - 1), middle_row(top)};
    for (int y = top; y < bottom; y += 2) {
      rows[0] = rows[2], rows[1] = rows[3];
      rows[2] = middle_row(y + 1), rows[3] = middle_row(y + 2);
      // The coarsest tensors may have an odd height.
      const auto target = [&](int row) {
        return job_.output.data && y + row < bottom ? job_.output.at(input_, left_, y + row) : own_[row];
      };
      (channels_ == 64   ? filter<64>
       : channels_ == 32 ? filter<32>
                         : filter<16>)(job_, rows, columns_, target(0), target(1));
      if (job_.pooled.data) pool(target(0), target(1), job_.pooled.at(input_, left_ / 2, y / 2));
    }
  }

 private:
  /// From the pixel before the strip to the one after it.
  const int16_t* middle_row(int y) {
    int16_t* target = ring_[(y + 1) % 4];
    const int pixels = columns_ + 2;
    if (y < 0 || y >= input_.height(job_.halvings)) return std::fill_n(target, pixels * channels_, 0), target;
    const int16_t* source = job_.stem.weights ? stem_row(y) : source_row(y);
    const int inputs = job_.pointwise.inputs;
    const Ahead ahead{job_.stem.weights ? picture_at(2 * y + 3)
                                        : job_.source.at(input_, left_ - 1,
                                                         std::min(y + 1, input_.height(job_.halvings) - 1)),
                      job_.output.data ? job_.output.at(input_, left_, y) : nullptr};
    (inputs == 64   ? multiply<kDot, TensorLayout<64>>
     : inputs == 32 ? multiply<kDot, TensorLayout<32>>
                    : multiply<kDot, TensorLayout<16>>)(job_.pointwise, &source, pixels, ahead, target);
    if (left_ == 0) std::fill_n(target, channels_, 0);
    if (left_ + columns_ == input_.width(job_.halvings))
      std::fill_n(target + ptrdiff_t{pixels - 1} * channels_, channels_, 0);
    return target;
  }

  const int16_t* source_row(int y) {
    const int16_t* fine = job_.source.at(input_, left_ - 1, y);
    const int channels = job_.source.channels;
    if (!job_.coarse.data) return fine;
    const hn::CappedTag<int16_t, kMinChannels> tag;
    for (int x = 0; x < columns_ + 2; ++x) {
      const int16_t* coarse = job_.coarse.at(input_, (left_ - 1 + x) >> 1, y / 2);
      for (int c = 0, i = x * channels; c < channels; c += kLanesOfPixel, i += kLanesOfPixel)
        hn::StoreU(hn::LoadU(tag, fine + i) + hn::LoadU(tag, coarse + c), tag, source_ + i);
    }
    return source_;
  }

  const void* picture_at(int y) const {
    return y < input_.picture.height
               ? input_.picture.row<uint32_t>(y) + std::min(2 * left_, input_.picture.width)
               : nullptr;
  }

  const int16_t* stem_row(int y) {
    const Plane& picture = input_.picture;
    // In samples.
    const int first = 4 * (2 * left_ - 3), end = first + 8 * (round_up(columns_ + 2, kTilePixels) + 1);
    const int16_t* rows[3];
    for (int i = 0; i < 3; ++i) {
      const int row = 2 * y - 1 + i;
      int16_t* target = widened_[(row + 1) % 3];
      rows[i] = target;
      if (row <= last_widened_) continue;
      const int from = std::max(first, 0),
                to = row >= 0 && row < picture.height ? std::min(end, picture.row_samples()) : 0;
      if (to - from < end - first) std::fill_n(target, end - first, 0);
      if (from < to) std::copy(picture.row(row) + from, picture.row(row) + to, target + from - first);
      last_widened_ = row;
    }
    multiply<kDot, StemLayout>(job_.stem, rows, columns_ + 2, {picture_at(2 * y + 2), nullptr}, source_);
    return source_;
  }

  template <int kChannels>
  HWY_NOINLINE static void filter(const BlockJob& job, const int16_t* const* rows, int columns,
                                  int16_t* upper, int16_t* lower) {
    const int samples = columns * kChannels;
    const Levels floor = all(job.floor);
    for (int first = 0; first < kChannels; first += kStep) {
      Levels weights[BlockJob::kTaps + 1];
      for (int tap = 0; tap <= BlockJob::kTaps; ++tap) {
        const int16_t* own = job.depthwise + ptrdiff_t{tap} * kChannels + first;
        if constexpr (kChannels < kStep) {
          const auto half = hn::LoadU(hn::Half<Tag<int16_t>>(), own);
          weights[tap] = hn::Combine(Tag<int16_t>(), half, half);
        } else {
          weights[tap] = load(own);
        }
      }
      const int16_t* const from[] = {rows[0], rows[1], rows[2], rows[3]};
      for (int i = first; i < samples; i += std::max(kStep, kChannels)) {
        Levels above = weights[BlockJob::kTaps], below = above;
        KEEN_UNROLL_ALWAYS
        for (int place = 0; place < BlockJob::kTaps + 3; ++place) {
          const Levels values = in_register(load(from[place / 3] + i + place % 3 * kChannels));
          if (place < BlockJob::kTaps) above = in_register(above + scaled(values, weights[place]));
          if (place >= 3) below = in_register(below + scaled(values, weights[place - 3]));
        }
        const int count = kChannels < kStep ? samples - i : kStep;
        store_up_to(hn::Max(above, floor), upper + i, count);
        store_up_to(hn::Max(below, floor), lower + i, count);
      }
    }
  }

  void pool(const int16_t* upper, const int16_t* lower, int16_t* target) const {
    const hn::CappedTag<int16_t, kMinChannels> tag;
    const int channels = channels_, samples = columns_ * channels;
    for (int i = 0; i < samples; i += channels) {
      for (const int end = i + channels; i < end; i += kLanesOfPixel, target += kLanesOfPixel) {
        const auto higher = [&](const int16_t* row) HWY_ATTR {
          return hn::Max(hn::LoadU(tag, row + i), hn::LoadU(tag, row + i + channels));
        };
        hn::StoreU(hn::Max(higher(upper), higher(lower)), tag, target);
      }
    }
  }

  static constexpr int kLanesOfPixel = std::min(kStep, kMinChannels);

  const BlockJob& job_;
  const NetworkInput& input_;
  const int left_, columns_, channels_;
  int last_widened_ = -2;
  /// The padding keeps the rows in different sets of the cache, and lets a vector overrun.
  alignas(64) int16_t ring_[4][kRowSamples + 160], own_[2][kRowSamples], source_[kRowSamples];
  alignas(64) int16_t widened_[3][kStemRowSamples];
};

template <bool kDot>
void run_strips(Workers& workers, const BlockJob& job) {
  // Each band works out two rows twice.
  constexpr int kBandRows = 64;
  struct Task {
    const NetworkInput* input;
    Rect area;
  };
  const int columns = kRowSamples / std::max(job.pointwise.inputs, job.pointwise.outputs) - 2;
  std::vector<Task> tasks;
  for (const NetworkInput& input : std::span(job.inputs, job.input_count)) {
    const Rect bounds{0, 0, input.width(job.halvings), input.height(job.halvings)};
    const int rows = workers.count() > 1 ? kBandRows / (job.halvings > 2 ? 2 : 1) : bounds.height;
    for (int y = 0; y < bounds.height; y += rows) {
      for (int x = 0; x < bounds.width; x += columns)
        tasks.push_back({&input, intersection({x, y, columns, rows}, bounds)});
    }
  }
  workers.split(static_cast<int>(tasks.size()), 1, [&](int begin, int end) {
    for (const auto& [input, area] : std::span(tasks).subspan(begin, end - begin))
      Strip<kDot>(job, *input, area.x, area.width).run(area.y, area.bottom());
  });
}

}  // namespace

void run_block(bool has_dots, Workers& workers, const BlockJob& job) {
  (has_dots ? run_strips<kMayDotPairs> : run_strips<false>)(workers, job);
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
void keen::BlockKernel::simd(const Executor& executor, const BlockJob& job) {
  KEEN_SIMD_PICK(executor.simd, run_block)(has_dot_products(executor.simd), *executor.workers, job);
}
#endif
