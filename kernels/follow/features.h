#pragma once

#include "kernels/follow/fourier.h"
#include "kernels/follow/frame.h"

namespace keen {

/// Adds the view whose cells cover an area.
void add_cells_view(ViewList& views, const ImagePyramid& frame, const SubpixelBox& area, int cells);

/// What the features of a patch are relative to.
struct CellNorms {
  float floor = 0, per_grey = 0;
  std::array<float, kCellFeatures> means{};
};

/// Histograms of oriented gradients (Dalal and Triggs, 2005), relative to the contrast around each cell, and
/// the grey level. Each feature's mean over the patch is 0, unless the norms of a larger patch are given.
CellNorms describe_cells(const Executor& executor, const uint16_t* levels, int cells, float* features,
                         const CellNorms* given = nullptr);

}  // namespace keen
