// A block marches a tile whose planes lie in shared memory, a row to a warp. The usual radii have kernels of
// their own, in which every offset is a constant.
#include "kernels/diffuse/tiles.h"
#include "kernels/support/launch.cuh"

namespace keen {

extern __shared__ float shared_planes[];

namespace {

#define KEEN_STAGE __device__ __forceinline__
#define KEEN_LAMBDA

using Real = float;

KEEN_STAGE Real quotient(Real a, Real b) { return __fdividef(a, b); }
KEEN_STAGE Real minimum(Real a, Real b) { return fminf(a, b); }
KEEN_STAGE Real maximum(Real a, Real b) { return fmaxf(a, b); }
KEEN_STAGE Real root(Real a) { return a * rsqrtf(a); }
KEEN_STAGE Real exponential(Real a) { return __expf(a); }
KEEN_STAGE Real if_less(Real a, Real b, Real yes, Real no) { return a < b ? yes : no; }
KEEN_STAGE Real get(const float* from) { return *from; }
KEEN_STAGE void set(float* to, Real value) { *to = value; }

#include "kernels/diffuse/tensor.inc.h"

#include "kernels/diffuse/march.inc.h"

constexpr int kWarps = 16;

/// Radii, and the size of a plane with its halo.
template <int kSigma, int kRho>
struct FixedShape {
  static constexpr bool kFixed = true;
  static constexpr int sigma = kSigma, rho = kRho, columns = kWarp, rows = 32;
};

struct AnyShape {
  static constexpr bool kFixed = false;
  int sigma, rho, columns, rows;
};

template <DiffusionStage kFirst, DiffusionStage kLast, class Shape>
class Block {
 public:
  struct Spot {
    int at, x, y;
  };

  KEEN_STAGE Block(const PassJob& job, const Shape& shape, const Tile& tile)
      : job_(job), shape_(shape), tile_(tile) {}

  KEEN_STAGE int sigma() const { return shape_.sigma; }
  KEEN_STAGE int rho() const { return shape_.rho; }
  KEEN_STAGE int pitch() const { return shape_.columns; }
  KEEN_STAGE int plane_size() const { return shape_.columns * shape_.rows; }

  template <class Body>
  KEEN_STAGE void each(int margin_x, int margin_y, Body body) const {
    const int halo = PassNeeds{kFirst, kLast, sigma(), rho()}.halo();
    for (int top = 0; top < shape_.rows; top += kWarps) {
      for (int left = 0; left < shape_.columns; left += kWarp) {
        const int row = top + static_cast<int>(threadIdx.y), column = left + static_cast<int>(threadIdx.x);
        const int x = column - halo, y = row - halo;
        if (x >= -margin_x && x < tile_.width + margin_x && y >= -margin_y && y < tile_.height + margin_y)
          body(Spot{row * pitch() + column, x, y});
      }
    }
    __syncthreads();
  }

  template <int kCount>
  KEEN_STAGE void fetch(float* planes, const float* field, int z, int margin) const {
    const VolumeSize& extent = job_.extent;
    const Mirrored slice(z, extent.depth);
    each(margin, margin, [&](Spot spot) {
      const Mirrored column(tile_.x + spot.x, extent.width), row(tile_.y + spot.y, extent.height);
      const float* in = field + slice.index * extent.area() + (row.index * extent.width + column.index);
      float values[kCount];
#pragma unroll
      for (int i = 0; i < kCount; ++i) values[i] = __ldg(in + i * extent.voxels());
#pragma unroll
      for (int i = 0; i < kCount; ++i)
        planes[i * plane_size() + spot.at] = values[i] * component_sign(i, column.sign, row.sign, slice.sign);
    });
  }

  KEEN_STAGE void put(Spot spot, int component, int z, Real value) const {
    const VolumeSize& extent = job_.extent;
    job_.out[component * extent.voxels() + z * extent.area() +
             ((tile_.y + spot.y) * extent.width + tile_.x + spot.x)] = value;
  }

 private:
  const PassJob& job_;
  Shape shape_;
  Tile tile_;
};

/// With `spare`, the planes lie there, a set for each block.
template <DiffusionStage kFirst, DiffusionStage kLast, class Shape>
__global__ void __launch_bounds__(kWarp* kWarps, 2)
    pass_kernel(const __grid_constant__ PassJob job, Shape shape, VolumeTiling tiling, float* spare) {
  float* planes = shared_planes;
  if (!Shape::kFixed && spare)
    planes = spare + size_t{blockIdx.x} * PassNeeds{kFirst, kLast, shape.sigma, shape.rho}.planes() *
                         shape.columns * shape.rows;
  for (auto i = static_cast<int>(blockIdx.x); i < tiling.count(); i += static_cast<int>(gridDim.x)) {
    const Tile tile = tiling[i];
    const Block<kFirst, kLast, Shape> block(job, shape, tile);
    March<kFirst, kLast, Block<kFirst, kLast, Shape>>(block, job, planes).run(tile.z, tile.z + tile.depth);
  }
}

template <DiffusionStage kFirst, DiffusionStage kLast>
void launch_pass(const Executor& executor, const PassJob& job) {
  const PassNeeds needs = needs_of(job);
  const int halo = needs.halo(), processors = attribute_of(executor, cudaDevAttrMultiProcessorCount);
  const int max_shared = attribute_of(executor, cudaDevAttrMaxSharedMemoryPerBlockOptin);
  const auto fits = [&](int columns, int rows) { return 4 * needs.planes() * columns * rows <= max_shared; };
  const auto start = [&]<class Shape>(Shape shape) {
    const VolumeTiling tiling(job.extent, shape.columns - 2 * halo, shape.rows - 2 * halo, halo,
                              16 * processors);
    const size_t floats = static_cast<size_t>(needs.planes()) * shape.columns * shape.rows;
    const bool shared = fits(shape.columns, shape.rows);
    const unsigned blocks = shared ? tiling.count() : std::min(tiling.count(), processors);
    launch(executor, {blocks, {kWarp, kWarps}, shared ? 4 * floats : 0, max_shared},
           pass_kernel<kFirst, kLast, Shape>, job, shape, tiling,
           shared ? nullptr : job.spare->resize(executor, blocks * floats));
  };
  // A radius that the pass does not use makes no new kernel.
  const auto try_fixed = [&]<int kSigma, int kRho>() {
    constexpr bool kSmooths = kFirst == kSmoothing, kAverages = kFirst <= kStructure && kLast >= kStructure;
    if ((kSmooths && needs.sigma != kSigma) || (kAverages && needs.rho != kRho) || !fits(kWarp, 32))
      return false;
    return start(FixedShape<(kSmooths ? kSigma : 0), (kAverages ? kRho : 0)>()), true;
  };
  if (try_fixed.template operator()<1, 1>() || try_fixed.template operator()<2, 1>()) return;
  AnyShape shape{needs.sigma, needs.rho, halo <= 8 ? kWarp : round_up(4 * halo, kWarp),
                 std::max(32, 4 * halo)};
  int rows = shape.rows;
  while (rows > 3 * halo + 1 && !fits(shape.columns, rows)) --rows;
  if (fits(shape.columns, rows)) shape.rows = rows;
  start(shape);
}

}  // namespace

void PassKernel::cuda(const Executor& executor, const PassJob& job) {
  with_stages(
      job, [&]<DiffusionStage kFirst, DiffusionStage kLast>() { launch_pass<kFirst, kLast>(executor, job); });
}

}  // namespace keen
