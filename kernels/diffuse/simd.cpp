// A thread marches a tile whose planes stay in its L2 cache, with neighbouring voxels in lanes.
#include "kernels/support/simd_dispatch.h"

#include "kernels/diffuse/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/diffuse/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/simd_ops.h"

#include <hwy/contrib/math/math-inl.h>

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

#define KEEN_STAGE HWY_INLINE
#define KEEN_LAMBDA HWY_ATTR
#undef KEEN_UNROLL
#define KEEN_UNROLL _Pragma("GCC unroll 6")

/// The diffusion tensor is one long chain of dependent steps, so two vectors go through it side by side.
constexpr int kStep = 2 * kLanes<float>;
/// With the usual halo, a tile's planes then take about half a megabyte.
constexpr int kTileColumns = 160, kTileHeight = 24;

/// Vectors that mix with plain numbers.
struct Real {
  Vec<float> low, high;
  HWY_INLINE Real() : Real(0.0F) {}
  HWY_INLINE Real(Vec<float> first, Vec<float> second) : low(first), high(second) {}
  HWY_INLINE Real(float value) : low(splat<float>(value)), high(low) {}
};

/// Remembers its factors, so that a sum can be fused with it. The build forbids the compiler to do that.
struct Product : Real {
  Real a, b;
};

template <class Function, class... Reals>
HWY_INLINE Real both(Function function, const Reals&... values) {
  return {function(values.low...), function(values.high...)};
}
#define KEEN_LANES(function) [](auto... values) HWY_ATTR { return function(values...); }

HWY_INLINE Real operator+(const Real& a, const Real& b) { return both(KEEN_LANES(hn::Add), a, b); }
HWY_INLINE Real operator-(const Real& a, const Real& b) { return both(KEEN_LANES(hn::Sub), a, b); }
HWY_INLINE Product operator*(const Real& a, const Real& b) { return {both(KEEN_LANES(hn::Mul), a, b), a, b}; }
HWY_INLINE Real operator+(const Real& c, const Product& p) {
  return both(KEEN_LANES(hn::MulAdd), p.a, p.b, c);
}
HWY_INLINE Real operator+(const Product& p, const Real& c) { return c + p; }
HWY_INLINE Real operator+(const Product& c, const Product& p) { return static_cast<const Real&>(c) + p; }
HWY_INLINE Real operator-(const Real& c, const Product& p) {
  return both(KEEN_LANES(hn::NegMulAdd), p.a, p.b, c);
}
HWY_INLINE Real quotient(const Real& a, const Real& b) { return both(KEEN_LANES(hn::Div), a, b); }
HWY_INLINE Real minimum(const Real& a, const Real& b) { return both(KEEN_LANES(hn::Min), a, b); }
HWY_INLINE Real maximum(const Real& a, const Real& b) { return both(KEEN_LANES(hn::Max), a, b); }
HWY_INLINE Real root(const Real& a) { return both(KEEN_LANES(hn::Sqrt), a); }
HWY_INLINE Real exponential(const Real& a) {
  return both([](Vec<float> power) HWY_ATTR { return hn::Exp(Tag<float>(), power); }, maximum(a, -40.0F));
}
HWY_INLINE Real if_less(const Real& a, const Real& b, const Real& yes, const Real& no) {
  return {hn::IfThenElse(a.low < b.low, yes.low, no.low), hn::IfThenElse(a.high < b.high, yes.high, no.high)};
}
HWY_INLINE Real get(const float* from) { return {load(from), load(from + kLanes<float>)}; }
HWY_INLINE void set(float* to, const Real& value) {
  store(value.low, to);
  store(value.high, to + kLanes<float>);
}

#undef KEEN_LANES

#include "kernels/diffuse/tensor.inc.h"

#include "kernels/diffuse/march.inc.h"

/// Squared gradients fall below the normal floats in flat places, which would slow x86 a hundredfold.
class FlushToZero {
#if HWY_ARCH_X86
 public:
  FlushToZero() { _mm_setcsr(saved_ | 0x8040); }
  ~FlushToZero() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

/// The radii are those of the job, or -1 where they are known only at run time.
template <int kSigma, int kRho>
class Thread {
 public:
  struct Spot {
    int at, x, y;
  };

  Thread(const PassJob& job, const Tile& tile) : job_(job), tile_(tile), halo_(needs_of(job).halo()) {}

  HWY_INLINE int sigma() const { return kSigma >= 0 ? kSigma : job_.rule.sigma.radius; }
  HWY_INLINE int rho() const { return kRho >= 0 ? kRho : job_.rule.rho.radius; }
  HWY_INLINE static int pitch() { return kTileColumns; }
  /// With room for loads to either side of the first and last rows, and an odd number of cache lines.
  HWY_INLINE int plane_size() const { return kTileColumns * (kTileHeight + 2 * halo()) + kSpare; }

  /// Every stage keeps to the same aligned vectors, since an access across two cache lines takes several
  /// times as long. What it makes beyond its margin is never used.
  template <class Body>
  HWY_INLINE void each(int margin_x, int margin_y, Body body) const {
    const int first = (halo() - margin_x) / kStep * kStep - halo(), end = tile_.width + margin_x;
    for (int y = -margin_y, bottom = tile_.height + margin_y; y < bottom; ++y) {
      for (int x = first, at = index(x, y); x < end; x += kStep, at += kStep) body(Spot{at, x, y});
    }
  }

  template <int kCount>
  void fetch(float* planes, const float* field, int z, int margin) const {
    const VolumeSize& extent = job_.extent;
    const Mirrored slice(z, extent.depth);
    const int left = std::max(-margin, -tile_.x),
              right = std::min(tile_.width + margin, extent.width - tile_.x);
    for (int component = 0; component < kCount; ++component) {
      for (int y = -margin; y < tile_.height + margin; ++y) {
        const Mirrored row(tile_.y + y, extent.height);
        const float* HWY_RESTRICT in = field + offset(component, slice.index, row.index);
        float* HWY_RESTRICT out = planes + component * plane_size() + index(0, y);
        const float sign = component_sign(component, 1, row.sign, slice.sign);
        for (ptrdiff_t x = left; x < right; ++x) out[x] = sign * in[tile_.x + x];
        for (const auto& [begin, end] : {std::pair{-margin, left}, {right, tile_.width + margin}}) {
          for (int x = begin; x < end; ++x) {
            const Mirrored column(tile_.x + x, extent.width);
            out[x] = component_sign(component, column.sign, row.sign, slice.sign) * in[column.index];
          }
        }
      }
    }
  }

  HWY_INLINE void put(Spot spot, int component, int z, const Real& value) const {
    float* out = job_.out + offset(component, z, tile_.y + spot.y) + tile_.x;
    if (spot.x >= 0 && spot.x + kStep <= tile_.width) return set(out + spot.x, value);
    store_part(value.low, out, spot.x, tile_.width);
    store_part(value.high, out, spot.x + kLanes<float>, tile_.width);
  }

 private:
  static constexpr int kBefore = 32, kSpare = 2 * kBefore + 16;

  /// Stores the lanes that fall in the first `width` of a row.
  static HWY_INLINE void store_part(Vec<float> value, float* row, int x, int width) {
#if HWY_TARGET == HWY_AVX3
    const Vec<int32_t> places = hn::Iota(Tag<int32_t>(), x);
    const auto inside = hn::And(places > splat<int32_t>(-1), places < splat<int32_t>(width));
    hn::BlendedStore(value, hn::RebindMask(Tag<float>(), inside), Tag<float>(), row + x);
#else
    float lanes[kLanes<float>];
    store(value, lanes);
    for (int i = std::max(0, -x); i < std::min(kLanes<float>, width - x); ++i) row[x + i] = lanes[i];
#endif
  }

  HWY_INLINE int halo() const {
    return kSigma >= 0 ? PassNeeds{kSmoothing, kUpdate, kSigma, kRho}.halo() : halo_;
  }
  HWY_INLINE int index(int x, int y) const { return kBefore + (y + halo()) * pitch() + x + halo(); }
  HWY_INLINE size_t offset(int component, int z, int y) const {
    const VolumeSize& extent = job_.extent;
    return component * extent.voxels() + z * extent.area() + static_cast<size_t>(y) * extent.width;
  }

  // Copies, as the compiler cannot tell that vector stores leave the originals alone.
  PassJob job_;
  Tile tile_;
  int halo_;
};

template <DiffusionStage kFirst, DiffusionStage kLast, int kSigma = -1, int kRho = -1>
__attribute__((flatten)) void march_tile(const PassJob job, const Tile& tile, AlignedBytes& memory) {
  const Thread<kSigma, kRho> thread(job, tile);
  auto* planes = memory.reserve<float>(static_cast<size_t>(needs_of(job).planes()) * thread.plane_size());
  March<kFirst, kLast, Thread<kSigma, kRho>>(thread, job, planes).run(tile.z, tile.z + tile.depth);
}

}  // namespace

void run_pass(const PassJob& job, Workers& workers) {
  const PassNeeds needs = needs_of(job);
  // All but the last tile fill whole vectors.
  const int halos = 2 * needs.halo(), columns = ceil_div(job.extent.width, kTileColumns - halos);
  const VolumeTiling tiling(job.extent, round_up(ceil_div(job.extent.width, columns) + halos, kStep) - halos,
                            kTileHeight, needs.halo(), workers.count() > 1 ? 4 * workers.count() : 1);
  void (*march)(PassJob, const Tile&, AlignedBytes&) = nullptr;
  with_stages(job, [&]<DiffusionStage kFirst, DiffusionStage kLast>() { march = march_tile<kFirst, kLast>; });
  // The default radii have their loops unrolled.
  if (job.first == kSmoothing && job.last == kUpdate && needs.sigma == 2 && needs.rho == 1)
    march = march_tile<kSmoothing, kUpdate, 2, 1>;
  std::atomic<int> next{0};
  workers.split(std::min(tiling.count(), workers.count()), 1, [&](int, int) {
    [[maybe_unused]] const FlushToZero flushing;
    AlignedBytes memory;
    for (int i = next++; i < tiling.count() && !(job.stopped && *job.stopped); i = next++)
      march(job, tiling[i], memory);
  });
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace keen {

void PassKernel::simd(const Executor& executor, const PassJob& job) {
  KEEN_SIMD_PICK(executor.simd, run_pass)(job, *executor.workers);
}

}  // namespace keen
#endif
