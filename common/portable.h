// What host and device code share.
#pragma once

#include <bit>
#include <cstdint>

#ifdef __CUDACC__
#define KEEN_HD __host__ __device__ __forceinline__
#define KEEN_KEEP_LOOP
#define KEEN_UNROLL_ALWAYS KEEN_UNROLL
#define KEEN_OUT_OF_LINE __host__ __device__ __noinline__
#else
#define KEEN_HD inline
/// Before a short loop that should become one vector: GCC would unroll it first, and then not see that.
#define KEEN_KEEP_LOOP _Pragma("GCC unroll 1")
/// Before a loop inside one that should become vector code.
#define KEEN_UNROLL_ALWAYS _Pragma("GCC unroll 64")
/// For a long function with many callers.
#define KEEN_OUT_OF_LINE
#endif

/// Before a loop whose rounds touch none of each other's memory.
#ifdef __clang__
#define KEEN_INDEPENDENT
#else
#define KEEN_INDEPENDENT _Pragma("GCC ivdep")
#endif

/// Before a loop over an array that must stay in a GPU's registers.
#ifdef __CUDA_ARCH__
#define KEEN_UNROLL _Pragma("unroll")
#else
#define KEEN_UNROLL
#endif

namespace keen {

inline constexpr bool kHaveCuda = KEEN_HAVE_CUDA != 0;

template <class T>
KEEN_HD constexpr T ceil_div(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
KEEN_HD constexpr T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

template <class T>
KEEN_HD constexpr T magnitude(T value) {
  return value < 0 ? -value : value;
}

/// How many bits the value needs.
KEEN_HD int bits_in(unsigned value) {
#ifdef __CUDA_ARCH__
  return 32 - __clz(static_cast<int>(value));
#else
  return static_cast<int>(std::bit_width(value));
#endif
}

KEEN_HD int lowest_bit(uint64_t bits) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(bits)) - 1;
#else
  return std::countr_zero(bits);
#endif
}

/// A product that is rounded by itself. The GPU would otherwise fuse it with a sum, and differ from the host.
KEEN_HD float product(float a, float b) {
#ifdef __CUDA_ARCH__
  return __fmul_rn(a, b);
#else
  return a * b;
#endif
}

/// The index that a replicated border reads in place of `index`.
KEEN_HD constexpr int replicate(int index, int size) {
  return index < 0 ? 0 : index >= size ? size - 1 : index;
}

}  // namespace keen
