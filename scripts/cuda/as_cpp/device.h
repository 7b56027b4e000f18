// What nvcc knows without being told, declared so that clang-tidy can read kernels as plain C++.
#pragma once
#pragma GCC system_header

#include <cuda_runtime.h>
#include <device_launch_parameters.h>

#undef __shared__
#define __shared__ thread_local
#undef __launch_bounds__
#define __launch_bounds__(...)

void __syncthreads();
int __syncthreads_count(int);
void __syncwarp(unsigned = ~0U);
unsigned __ballot_sync(unsigned, int);
int __all_sync(unsigned, int);
int __popc(unsigned);
int min(int, int);
int max(int, int);
size_t __cvta_generic_to_shared(const void*);
float __uint_as_float(unsigned);
float __fdividef(float, float);
float rsqrtf(float);
#define __expf expf
unsigned __float_as_uint(float);
template <class T>
T __ldg(const T*);
template <class T>
T __ldcg(const T*);
template <class T>
T __shfl_xor_sync(unsigned, T, int);
template <class T>
T __shfl_up_sync(unsigned, T, int);
template <class T>
T __shfl_sync(unsigned, T, int, int = 32);
template <class T, class U>
T atomicAdd(T*, U);
template <class T, class U>
T atomicOr(T*, U);
template <class T>
T atomicMin(T*, T);
template <class T>
T atomicMax(T*, T);
template <class T>
T atomicCAS(T*, T, T);
int __clz(int);
int __ffsll(long long);
unsigned __byte_perm(unsigned, unsigned, unsigned);
unsigned __funnelshift_r(unsigned, unsigned, unsigned);
unsigned __funnelshift_lc(unsigned, unsigned, unsigned);
unsigned __dp2a_lo(unsigned, unsigned, unsigned);
unsigned __dp2a_hi(unsigned, unsigned, unsigned);
unsigned __sad(int, int, unsigned);
unsigned __vabsdiffu4(unsigned, unsigned);
unsigned __vadd2(unsigned, unsigned);
unsigned __vsub2(unsigned, unsigned);
unsigned __vmins2(unsigned, unsigned);
unsigned __vmaxs2(unsigned, unsigned);
unsigned __vminu2(unsigned, unsigned);
unsigned __vmaxu2(unsigned, unsigned);
#undef __grid_constant__
#define __grid_constant__
template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* kernel, cudaFuncAttribute attribute, int value) {
  return cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel), attribute, value);
}
