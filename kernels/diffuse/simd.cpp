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

constexpr int kStep = kLanes<float>;
constexpr int kTileWidth = 96, kTileHeight = 24;

/// A vector that mixes with plain numbers.
struct Real {
  Vec<float> lanes;
  HWY_INLINE Real() : Real(0.0F) {}
  HWY_INLINE Real(Vec<float> values) : lanes(values) {}
  HWY_INLINE Real(float value) : lanes(splat<float>(value)) {}
};

HWY_INLINE Real operator+(Real a, Real b) { return a.lanes + b.lanes; }
HWY_INLINE Real operator-(Real a, Real b) { return a.lanes - b.lanes; }
HWY_INLINE Real operator*(Real a, Real b) { return a.lanes * b.lanes; }
HWY_INLINE Real quotient(Real a, Real b) { return a.lanes / b.lanes; }
HWY_INLINE Real least(Real a, Real b) { return hn::Min(a.lanes, b.lanes); }
HWY_INLINE Real most(Real a, Real b) { return hn::Max(a.lanes, b.lanes); }
HWY_INLINE Real root(Real a) { return hn::Sqrt(a.lanes); }
HWY_INLINE Real exponential(Real a) { return hn::Exp(Tag<float>(), most(a, -40.0F).lanes); }
HWY_INLINE Real if_less(Real a, Real b, Real yes, Real no) {
  return hn::IfThenElse(a.lanes < b.lanes, yes.lanes, no.lanes);
}
HWY_INLINE Real get(const float* from) { return load(from); }
HWY_INLINE void set(float* to, Real value) { store(value.lanes, to); }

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

class Thread {
 public:
  struct Spot {
    int at, x, y;
  };

  Thread(const PassJob& job, const Tile& tile) : job_(job), tile_(tile), halo_(needs_of(job).halo()) {}

  HWY_INLINE int sigma() const { return job_.rule.sigma.radius; }
  HWY_INLINE int rho() const { return job_.rule.rho.radius; }
  /// A row has room for its last vector to overrun.
  HWY_INLINE int pitch() const { return round_up(kTileWidth + 2 * halo_, kStep) + kStep; }
  HWY_INLINE int plane_size() const { return pitch() * (kTileHeight + 2 * halo_) + 16; }

  template <class Body>
  HWY_INLINE void each(int margin_x, int margin_y, Body body) const {
    for (int y = -margin_y; y < tile_.height + margin_y; ++y) {
      for (int x = -margin_x, at = index(x, y); x < tile_.width + margin_x; x += kStep, at += kStep)
        body(Spot{at, x, y});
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

  HWY_INLINE void put(Spot spot, int component, int z, Real value) const {
    store_up_to(value.lanes, job_.out + offset(component, z, tile_.y + spot.y) + tile_.x + spot.x,
                tile_.width - spot.x);
  }

 private:
  HWY_INLINE int index(int x, int y) const { return (y + halo_) * pitch() + x + halo_; }
  HWY_INLINE size_t offset(int component, int z, int y) const {
    const VolumeSize& extent = job_.extent;
    return component * extent.voxels() + z * extent.area() + static_cast<size_t>(y) * extent.width;
  }

  // Copies, as the compiler cannot tell that vector stores leave the originals alone.
  PassJob job_;
  Tile tile_;
  int halo_;
};

template <DiffusionStage kFirst, DiffusionStage kLast>
__attribute__((flatten)) void march_tile(const PassJob job, const Tile& tile, AlignedBytes& memory) {
  const Thread thread(job, tile);
  auto* planes = memory.reserve<float>(static_cast<size_t>(needs_of(job).planes()) * thread.plane_size());
  March<kFirst, kLast, Thread>(thread, job, planes).run(tile.z, tile.z + tile.depth);
}

}  // namespace

void run_pass(const PassJob& job, Workers& workers) {
  const VolumeTiling tiling(job.extent, kTileWidth, kTileHeight, needs_of(job).halo(),
                            workers.count() > 1 ? 4 * workers.count() : 1);
  void (*march)(PassJob, const Tile&, AlignedBytes&) = nullptr;
  with_stages(job, [&]<DiffusionStage kFirst, DiffusionStage kLast>() { march = march_tile<kFirst, kLast>; });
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
