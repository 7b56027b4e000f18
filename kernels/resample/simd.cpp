// The sources of a few neighbouring pixels lie within 16 bytes of a few rows. So each row takes one load and
// one shuffle, where a gather would load every sample by itself.
#include "kernels/support/simd_dispatch.h"

#include "kernels/resample/resample.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/resample/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

constexpr int kFractionBits = SourceAxis::kFractionBits, kBlockBytes = 16;

template <class T, int kChannels>
class GroupResampler {
 public:
  /// Each block of 128 bits makes four samples, from a load of its own or from one that two blocks share.
  static constexpr int kSamples = kLanes<int32_t>, kPerLoad = std::min<int>(kSamples, 8 / sizeof(T));
  static constexpr int kLoadPixels = kPerLoad / kChannels, kLoads = kChannels == 3 ? 1 : kSamples / kPerLoad;
  static constexpr int kPixels = kLoads * kLoadPixels, kPixelBytes = kChannels * sizeof(T);

  explicit GroupResampler(const ResampleJob& job)
      : source_(job.source), x_step_(job.x_axis.across), y_step_(job.y_axis.across) {
    int32_t across[kSamples], down[kSamples], bytes[kSamples];
    for (int i = 0; i < kSamples; ++i) {
      const int pixel = std::min(i / kChannels, kPixels - 1), own = i % kChannels * sizeof(T),
                next = own + kPixelBytes;
      across[i] = pixel * x_step_, down[i] = pixel * y_step_;
      bytes[i] = static_cast<int32_t>(sizeof(T) == 1 ? 0x80008000U + own + (next << 16)
                                                     : 0x01000100U + 0x101 * own + 0x1010000 * next);
    }
    across_ = load(across), down_ = load(down), bytes_ = load(bytes);
  }

  /// Whether the pixels of one load lie close enough together.
  bool suits() const {
    return ((std::abs(x_step_) * (kLoadPixels - 1) >> kFractionBits) + 2 + (kLoadPixels > 1)) * kPixelBytes <=
           kBlockBytes;
  }

  /// Whether the group that starts there can be loaded.
  HWY_INLINE bool is_inside(int64_t x, int64_t y) const {
    const int64_t last_x = x + int64_t{kPixels - 1} * x_step_, last_y = y + int64_t{kPixels - 1} * y_step_;
    return std::min({x, y, last_x, last_y}) >= 0 &&
           (std::max(x, last_x) >> kFractionBits) * kPixelBytes + kBlockBytes <= source_.row_bytes() &&
           (std::max(y, last_y) >> kFractionBits) + 1 < source_.height;
  }

  HWY_INLINE void make(int64_t x, int64_t y, T* out) const {
    const int64_t top = std::min(y, y + int64_t{kPixels - 1} * y_step_) >> kFractionBits;
    const auto more_rows =
        static_cast<int>((std::max(y, y + int64_t{kPixels - 1} * y_step_) >> kFractionBits) - top);
    int32_t lefts[kLoads];
    for (int i = 0; i < kLoads; ++i)
      lefts[i] = static_cast<int32_t>(
          (x + int64_t{x_step_} * (i * kLoadPixels + (x_step_ < 0) * (kLoadPixels - 1))) >> kFractionBits);
    const auto places = [](int64_t first, int64_t base, Vec<int32_t> steps) HWY_ATTR {
      return hn::ShiftRight<kFractionBits - 8>(splat<int32_t>(first - base * (1 << kFractionBits)) + steps);
    };
    const auto xs = places(x, lefts[0], across_), ys = places(y, top, down_);
    auto pixels = hn::ShiftRight<8>(xs);
    for (int i = 1; i < kLoads; ++i)
      pixels -= hn::IfThenZeroElse(hn::FirstN(Tag<int32_t>(), i * kPerLoad),
                                   splat<int32_t>(lefts[i] - lefts[i - 1]));
    const auto shuffle =
        as<uint8_t>(pixels * splat<int32_t>(kPixelBytes * (sizeof(T) == 1 ? 0x10001 : 0x1010101)) + bytes_);
    const auto beyond = hn::And(xs, splat<int32_t>(255));
    const auto weights = as<int16_t>(hn::ShiftLeft<16>(beyond) + splat<int32_t>(256) - beyond);
    // Deep samples are multiplied with a sign, so they lose half of their range until the end.
    const auto blended = [&](int row) HWY_ATTR {
      const auto samples = as<int16_t>(hn::TableLookupBytesOr0(
          load_blocks<0, kLoads>(Tag<uint8_t>(), source_.row(static_cast<int>(top) + row), lefts), shuffle));
      return as<uint32_t>(
          multiply_pairs(sizeof(T) == 1 ? samples : hn::Xor(samples, splat<int16_t>(INT16_MIN)), weights));
    };
    // Each further row takes over from the one before as far as a lane lies past that.
    auto above = blended(0),
         sums = hn::ShiftLeft<8>(above) + splat<uint32_t>(sizeof(T) == 1 ? 0x8000 : 0x80008000);
    for (int row = 0; row <= more_rows; ++row) {
      const auto below = blended(row + 1);
      sums +=
          (below - above) * as<uint32_t>(hn::Min(hn::Max(ys - splat<int32_t>(256 * row), splat<int32_t>(0)),
                                                 splat<int32_t>(256)));
      above = below;
    }
    const hn::Rebind<T, Tag<int32_t>> narrow;
    hn::StoreU(hn::DemoteTo(narrow, as<int32_t>(hn::ShiftRight<16>(sums))), narrow, out);
  }

 private:
  template <int kFirst, int kCount, class D>
  static HWY_INLINE hn::Vec<D> load_blocks(D tag, const uint8_t* row, const int32_t* lefts) {
    if constexpr (kCount == 1) {
      return hn::LoadDup128(tag, row + ptrdiff_t{lefts[kFirst]} * kPixelBytes);
    } else {
      const hn::Half<D> half;
      return hn::Combine(tag, load_blocks<kFirst + kCount / 2, kCount / 2>(half, row, lefts),
                         load_blocks<kFirst, kCount / 2>(half, row, lefts));
    }
  }

  Plane source_;
  int x_step_, y_step_;
  Vec<int32_t> across_, down_, bytes_;
};

template <class T, int kChannels>
void resample_rows_of(const ResampleJob job, int begin, int end) {
  using Group = GroupResampler<T, kChannels>;
  const Group group(job);
  // A whole vector is stored, even where pixels of three samples do not fill it.
  const int last_group = group.suits() ? job.target.width - ceil_div(Group::kSamples, kChannels) : -1;
  for (int row = begin; row < end; ++row) {
    T* out = job.target.row<T>(row);
    int64_t x = job.x_axis.at(0, row), y = job.y_axis.at(0, row);
    for (int column = 0; column < job.target.width;) {
      const bool whole = column <= last_group && group.is_inside(x, y);
      if (whole) group.make(x, y, out);
      for (int channel = 0; !whole && channel < kChannels; ++channel)
        out[channel] = job.sample<T>(x, y, channel, kChannels);
      const int64_t made = whole ? Group::kPixels : 1;
      column += static_cast<int>(made), out += made * kChannels, x += made * job.x_axis.across,
          y += made * job.y_axis.across;
    }
  }
}

}  // namespace

void resample_rows(const ResampleJob& job, int begin, int end) {
  with_pixel_type(job.target,
                  [&]<class T, int kChannels>() { resample_rows_of<T, kChannels>(job, begin, end); });
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
void keen::ResampleKernel::simd(const Executor& executor, const ResampleJob& job) {
  const auto rows = KEEN_SIMD_PICK(executor.simd, resample_rows);
  executor.workers->split(job.target.height, rows_worth_a_thread(4 * job.target.row_bytes()),
                          [&](int begin, int end) { rows(job, begin, end); });
}
#endif
