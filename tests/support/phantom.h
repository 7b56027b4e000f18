// Sheets, tubes and spheres of value 1 on a ground of 0, with edges a voxel wide.
#pragma once

#include "common/random.h"
#include "kernels/diffuse/diffuser.h"

namespace keen::test {

inline void add_slice(Volume& volume, const std::vector<float>& values) {
  volume.slices.emplace_back(std::make_shared<DeviceArray<float>>())->assign({}, values);
  for (const float value : values) volume.peak = std::max(volume.peak, std::abs(value));
}

inline Volume phantom(const VolumeSize& extent, double noise, uint64_t seed = 1) {
  Random random(seed);
  Volume volume{extent.width, extent.height};
  for (int k = 0; k < extent.depth; ++k) {
    std::vector<float> slice;
    for (size_t i = 0; i < extent.area(); ++i) {
      const size_t column = i % extent.width, row = i / extent.width;
      const double x = column % 64, y = row % 64, z = k % 64;
      const double outside = std::min(
          {std::abs(0.9 * x + 0.3 * y + 0.3 * z - 24) - 1.5,
           std::abs(y - 56 - 3 * std::sin(x / 9) + 0.05 * z) - 1.5,
           std::hypot(x - 40 - 0.2 * z, y - 12 - 0.1 * z) - 3, std::hypot(y - 42 + 0.1 * x, z - 50) - 2.5,
           std::hypot(x - 45, y - 34, z - 20) - 10, std::hypot(x - 30, y - 26, z - 42) - 5});
      slice.push_back(
          static_cast<float>(std::clamp(0.5 - outside, 0.0, 1.0) + noise * random.normal_pair().first));
    }
    add_slice(volume, slice);
  }
  return volume;
}

inline std::vector<float> voxels_of(const Volume& volume) {
  std::vector<float> voxels;
  for (const Slice& slice : volume.slices)
    voxels.insert(voxels.end(), slice->data(), slice->data() + slice->size());
  return voxels;
}

}  // namespace keen::test
