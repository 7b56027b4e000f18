// If nvcc compiles this, it gets on with the host's compiler and C library.
#include <cmath>
#include <span>

__global__ void trial() {}
