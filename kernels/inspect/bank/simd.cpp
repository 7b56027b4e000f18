// Halving filters a row's columns into a buffer, and then pairs of those. Detectors keep the peaks of a row
// of cells in a buffer, which is narrowed to cells once.
#include "kernels/support/simd_dispatch.h"

#include "kernels/inspect/bank/bank.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/inspect/bank/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/inspect/lanes.inc.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

template <Derivation kDerivation>
void halve_rows(const MapJob& job, int begin, int end) {
  const Levels pooling = all(job.pooling);
  const auto read = [&](const int16_t* at) HWY_ATTR {
    if constexpr (kDerivation == Derivation::halved) return load(at);
    if constexpr (kDerivation == Derivation::sizes)
      return hn::Min(scaled(hn::Abs(load(at)), pooling), all(kMostPooled));
    return within(scaled(load(at), pooling), -kMostPooled, kMostPooled);
  };
  const ptrdiff_t stride = job.source.stride / 2;
  const int width = job.source.width;
  std::vector<int16_t> buffer(job.along_x ? width + 4 * kStep : 0);
  const Levels rising = as<int16_t>(splat<int32_t>(3 << 16 | 1)),
               falling = as<int16_t>(splat<int32_t>(1 << 16 | 3));
  for (int y = begin; y < end; ++y) {
    const int16_t* in = job.source.row<int16_t>(job.along_y ? 2 * y : y);
    int16_t* out = job.target.row<int16_t>(y);
    if (job.along_y) {
      int16_t* columns = job.along_x ? buffer.data() + kStep : out;
      fill_row(columns, width, [&](int x) HWY_ATTR {
        const Levels inner = read(in + x) + read(in + x + stride);
        return hn::ShiftRight<3>(read(in + x - stride) + read(in + x + 2 * stride) + all(4) + inner + inner +
                                 inner);
      });
      in = columns;
    }
    for (int x = 0; job.along_x && x < job.target.width; x += kStep / 2) {
      const auto sums =
          multiply_pairs(load(in + 2 * x - 1), rising) + multiply_pairs(load(in + 2 * x + 1), falling);
      store_up_to(
          hn::DemoteTo(hn::Rebind<int16_t, Tag<int32_t>>(), hn::ShiftRight<3>(sums + splat<int32_t>(4))),
          out + x, job.target.width - x);
    }
  }
}

void ridge_rows(const MapJob& job, int begin, int end) {
  const int dx = job.along_x ? kRidgeReach : 0, dy = job.along_y ? kRidgeReach : 0;
  const ptrdiff_t aside = dy * job.source.stride / 2 + dx;
  const int width = job.target.width;
  const bool crest = job.derivation == Derivation::crest;
  for (int y = std::max(begin, dy); y < std::min(end, job.target.height - dy); ++y) {
    const int16_t* in = job.source.row<int16_t>(y);
    int16_t* out = job.target.row<int16_t>(y);
    fill_row(out, width, [&](int x) HWY_ATTR {
      const Levels own = load(in + x), before = load(in + x - aside), after = load(in + x + aside);
      return crest ? own - hn::Max(before, after) : hn::ShiftRight<2>(own + own - before - after + all(2));
    });
    for (int x = 0; x < std::min(dx, width); ++x) out[x] = out[width - 1 - x] = 0;
  }
}

/// Raises `peaks` to one detector's responses in some rows.
template <Shape kShape>
void detect(const Scan& scan, const ScaledDetector& detector, int min_contrast, int top, int bottom,
            int16_t* peaks) {
  const ptrdiff_t stride = scan.map.stride / 2;
  ptrdiff_t offsets[kLineReach];
  for (int along = 1; along <= kLineReach; ++along) {
    const int aside = line_aside(along, detector.slope);
    offsets[along - 1] = scan.runs_down ? along * stride + aside : aside * stride + along;
  }
  const Levels least = all(least_response(detector, min_contrast)), gain = all(detector.gain);
  const auto across = [](const int16_t* at) HWY_ATTR {
    const Levels middle = load(at);
    return load(at - 1) + load(at + 1) + middle + middle;
  };
  for (int x = 0; x < scan.map.width; x += kStep) {
    const int16_t* at = scan.map.row<int16_t>(top) + x;
    Levels high = all(0), low = high, above = high, middle = high;
    if constexpr (kShape == Shape::spot) above = across(at - stride), middle = across(at);
    for (int y = top; y < bottom; ++y, at += stride) {
      Levels response;
      if constexpr (kShape == Shape::spot) {
        const Levels below = across(at + stride);
        response = above + below + middle + middle;
        above = middle, middle = below;
      } else {
        response = load(at);
        if constexpr (kShape == Shape::line) {
          for (const ptrdiff_t offset : offsets) response += load(at + offset) + load(at - offset);
        }
      }
      high = hn::Max(high, response), low = hn::Min(low, response);
    }
    const Levels size = scan.one_sided ? high : hn::Max(high, hn::Neg(low));
    store(hn::Max(load(peaks + x), hn::IfThenZeroElse(size < least, scaled(size, gain))), peaks + x);
  }
}

/// The larger of each pair, in place.
void narrow(int16_t* peaks, int count) {
  for (int x = 0; x < count; x += kStep) {
    const auto pairs = as<int32_t>(load(peaks + x));
    const auto larger = hn::Max(hn::ShiftRight<16>(pairs), hn::And(pairs, splat<int32_t>(0xFFFF)));
    const hn::Rebind<int16_t, Tag<int32_t>> half;
    hn::StoreU(hn::DemoteTo(half, larger), half, peaks + x / 2);
  }
}

}  // namespace

void map_rows(const MapJob& job, int begin, int end) {
  if (job.derivation == Derivation::halved) return halve_rows<Derivation::halved>(job, begin, end);
  if (job.derivation == Derivation::pooled) return halve_rows<Derivation::pooled>(job, begin, end);
  if (job.derivation == Derivation::sizes) return halve_rows<Derivation::sizes>(job, begin, end);
  ridge_rows(job, begin, end);
}

void peak_rows(const Scan& scan, int min_contrast, int begin, int end) {
  std::vector<int16_t> peaks(scan.map.width + 2 * kStep);
  for (int row = begin; row < end; ++row) {
    const int top = row << scan.group_y(), bottom = std::min((row + 1) << scan.group_y(), scan.map.height);
    std::fill(peaks.begin(), peaks.end(), 0);
    for (const ScaledDetector& detector : std::span(scan.detectors, scan.count)) {
      const auto run = detector.shape == Shape::point  ? detect<Shape::point>
                       : detector.shape == Shape::spot ? detect<Shape::spot>
                                                       : detect<Shape::line>;
      run(scan, detector, min_contrast, top, bottom, peaks.data());
    }
    std::fill(peaks.begin() + scan.map.width, peaks.end(), 0);
    for (int i = scan.group_x(); i > 0; --i) narrow(peaks.data(), scan.peaks.width << i);
    std::copy_n(peaks.data(), scan.peaks.width, scan.peaks.row<int16_t>(row));
  }
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace keen {
namespace {

/// Each thread takes the same band of every plane, so that it is woken once, and finds its own rows cached.
template <class Item, class Rows>
void in_bands(const Executor& executor, std::span<const Item> items, Plane Item::*written, Plane Item::*read,
              Rows rows) {
  constexpr int kBands = 256;
  size_t bytes = 0;
  for (const Item& item : items) bytes += (item.*read).span_bytes();
  executor.workers->split(
      kBands, rows_worth_a_thread(static_cast<int>(bytes / kBands)), [&](int begin, int end) {
        for (const Item& item : items)
          rows(item, (item.*written).height * begin / kBands, (item.*written).height * end / kBands);
      });
}

}  // namespace

void MapKernel::simd(const Executor& executor, std::span<const MapJob> jobs) {
  in_bands(executor, jobs, &MapJob::target, &MapJob::source, KEEN_SIMD_PICK(executor.simd, map_rows));
}

void DetectKernel::simd(const Executor& executor, const DetectJob& job) {
  const auto rows = KEEN_SIMD_PICK(executor.simd, peak_rows);
  in_bands(executor, job.on_host, &Scan::peaks, &Scan::map,
           [&](const Scan& scan, int begin, int end) { rows(scan, job.min_contrast, begin, end); });
}

}  // namespace keen
#endif
