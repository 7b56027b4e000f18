// The GPU's dense convolution for all but 3 x 3 kernels.
#pragma once

#include "kernels/convolve/convolve.h"

namespace keen {

/// What `DenseJob::bands` points to, from a job whose weights are on the host.
std::vector<uint32_t> band_matrices(const DenseJob& job);
void convolve_by_bands(const Executor& executor, const DenseJob& job);

}  // namespace keen
