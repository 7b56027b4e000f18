#pragma once

#include "kernels/follow/fourier.h"
#include "kernels/follow/frame.h"

namespace keen {

/// Adds the view whose cells cover an area.
void add_cells_view(ViewList& views, const ImagePyramid& frame, const SubpixelBox& area, int cells);

/// Histograms of oriented gradients (Dalal and Triggs, 2005), relative to the contrast around each cell, and
/// the grey level. Each feature's mean over the patch is 0.
void describe_cells(const Executor& executor, const uint16_t* levels, int cells, float* features);

}  // namespace keen
