// A thread takes eight columns of the source, and makes four rows of the target from them.
#include "kernels/inspect/base/pooled.cuh"

namespace keen {
namespace {

constexpr int kColumns = 8, kRows = 4;

struct MapJobs {
  MapJob of[MapKernel::kMaxJobs];
};

/// As `MapJob::pooled`, and biased.
template <Derivation kDerivation>
__device__ inline Pair pooled_pair(Pair pair, int pooling) {
  if constexpr (kDerivation == Derivation::halved) return biased(pair);
  // The product with twice the fraction has the rounded result in its high half.
  const auto product = [&](int level) {
    return (kDerivation == Derivation::sizes ? magnitude(level) : level) * (2 * pooling) + 0x8000;
  };
  const Pair both =
      __vmins2(__byte_perm(product(low_of(pair)), product(high_of(pair)), 0x7632), kMaxPooled * kBoth);
  return kDerivation == Derivation::sizes ? both + kBias * kBoth
                                          : biased(__vmaxs2(both, (0x10000 - kMaxPooled) * kBoth));
}

__device__ inline Pair binomial(Pair a, Pair b, Pair c, Pair d) {
  return (a + d + 4 * kBoth + 3 * (b + c)) >> 3 & (2 * kBias - 1) * kBoth;
}

template <Derivation kDerivation, bool kAlongX, bool kAlongY>
__device__ inline void halve(const MapJob& job, int left, int top) {
  const auto read = [&](int y) {
    PairRun<6> run = wide_run_at(job.source.row<int16_t>(y) + left);
#pragma unroll
    for (Pair& pair : run.pairs) pair = pooled_pair<kDerivation>(pair, job.pooling);
    return run;
  };
  PairRun<6> a{}, b{};
  if constexpr (kAlongY) a = read(2 * top - 1), b = read(2 * top);
  PairRun<kAlongX ? 2 : 4> out[kRows];
#pragma unroll
  for (int y = 0; y < kRows; ++y) {
    PairRun<6> row = read(kAlongY ? 2 * (top + y) + 1 : top + y);
    if constexpr (kAlongY) {
      const PairRun<6> c = row, d = read(2 * (top + y) + 2);
#pragma unroll
      for (int i = 0; i < 6; ++i) row.pairs[i] = binomial(a.pairs[i], b.pairs[i], c.pairs[i], d.pairs[i]);
      a = c, b = d;
    }
#pragma unroll
    for (int i = 0; i < (kAlongX ? 2 : 4); ++i) {
      if constexpr (kAlongX) {
        const auto evens = [&](int word) {
          return __byte_perm(row.pairs[word], row.pairs[word + 1], 0x5410);
        };
        const auto odds = [&](int word) { return __byte_perm(row.pairs[word], row.pairs[word + 1], 0x7632); };
        out[y].pairs[i] =
            unbiased(binomial(odds(2 * i), evens(2 * i + 1), odds(2 * i + 1), evens(2 * i + 2)));
      } else {
        out[y].pairs[i] = unbiased(row.pairs[i + 1]);
      }
    }
  }
#pragma unroll
  for (int y = 0; y < kRows; ++y) put_run(job.target, kAlongX ? left / 2 : left, top + y, out[y]);
}

template <bool kAlongX>
__device__ inline void look_aside(const MapJob& job, int left, int top) {
  static_assert(kRidgeRadius == 2);
  const Plane& source = job.source;
  const auto read = [&](int y) { return wide_run_at(source.row<int16_t>(y) + left); };
  PairRun<4> out[kRows];
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    const int y = top + row;
    const PairRun<6> middle = read(y), above = read(y - kRidgeRadius), below = read(y + kRidgeRadius);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Pair own = biased(middle.pairs[i + 1]),
                 before = biased(kAlongX ? middle.pairs[i] : above.pairs[i + 1]),
                 after = biased(kAlongX ? middle.pairs[i + 2] : below.pairs[i + 1]);
      const Pair value =
          job.derivation == Derivation::crest
              ? own + kBias * kBoth - __vmaxu2(before, after)
              : (2 * own + (4 * kBias + 2) * kBoth - before - after) >> 2 & (2 * kBias - 1) * kBoth;
      const int x = left + 2 * i;
      const Pair inside = kAlongX ? x == 0 ? 0 : bits_before(x, source.width - kRidgeRadius)
                          : y >= kRidgeRadius && y + kRidgeRadius < source.height ? ~0U
                                                                                  : 0;
      out[row].pairs[i] = unbiased(value) & inside;
    }
  }
#pragma unroll
  for (int y = 0; y < kRows; ++y) put_run(job.target, left, top + y, out[y]);
}

__global__ void __launch_bounds__(kBlockColumns* kBlockRows, 6)
    map_kernel(const __grid_constant__ MapJobs jobs,
               const __grid_constant__ BlockShares<MapKernel::kMaxJobs> shares) {
  using enum Derivation;
  int column = 0, band = 0;
  const MapJob& job = jobs.of[shares.find(column, band)];
  const int left = kColumns * column, top = kRows * band;
  if (left >= job.source.width || top >= job.target.height) return;
  if (job.derivation == pooled) return halve<pooled, true, true>(job, left, top);
  if (job.derivation == sizes) return halve<sizes, true, true>(job, left, top);
  if (job.derivation != halved)
    return job.along_x ? look_aside<true>(job, left, top) : look_aside<false>(job, left, top);
  if (job.along_x && job.along_y) return halve<halved, true, true>(job, left, top);
  job.along_x ? halve<halved, true, false>(job, left, top) : halve<halved, false, true>(job, left, top);
}

}  // namespace

void MapKernel::cuda(const Executor& executor, std::span<const MapJob> jobs) {
  MapJobs table;
  BlockShares<kMaxJobs> shares;
  std::copy(jobs.begin(), jobs.end(), table.of);
  for (const MapJob& job : jobs)
    shares.add(ceil_div(job.source.width, kColumns), ceil_div(job.target.height, kRows));
  if (!jobs.empty()) launch(executor, shares.grid(), map_kernel, table, shares);
}

}  // namespace keen
