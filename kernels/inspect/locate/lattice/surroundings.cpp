#include "kernels/inspect/locate/lattice/surroundings.h"

namespace keen {
namespace {

constexpr int kRows = 8, kBlockWidth = 32;

}  // namespace

Surroundings::Surroundings(const Executor& executor, const LumaSource& source, int depth,
                           const Rect& material) {
  const Plane& frame = source.plane;
  if (material.width == frame.width) return;
  Plane rows = frame;
  rows.height = std::min(kRows, frame.height);
  rows.stride *= frame.height / rows.height;
  const Image copy(rows.width, rows.height, rows.channels, rows.bits);
  executor.download(copy_between(rows, copy.plane()));
  LumaSource sample = source;
  sample.plane = copy.plane();
  for (const auto& [begin, end] : {std::pair{0, material.x}, {material.right(), frame.width}}) {
    for (int left = begin; left + kBlockWidth / 2 <= end; left += kBlockWidth) {
      const int right = std::min(left + kBlockWidth, end), pixels = (right - left) * rows.height;
      Block sums;
      uint32_t bits = 0;
      for (int y = 0; y < rows.height; ++y) {
        for (int x = left, last = level_of(sample, depth, x, y, bits); x < right; ++x) {
          const int level = level_of(sample, depth, x, y, bits);
          sums = {sums.mean + level, sums.roughness + magnitude(level - last)};
          last = level;
        }
      }
      blocks_.push_back({sums.mean / pixels, sums.roughness / pixels});
    }
  }
}

bool Surroundings::differs_from(const Surroundings& earlier) const {
  return !std::ranges::equal(blocks_, earlier.blocks_, [](const Block& a, const Block& b) {
    const auto [smoother, rougher] = std::minmax(a.roughness, b.roughness);
    return magnitude(a.mean - b.mean) <= 12 * kLevelsPerGrey + smoother &&
           rougher <= 2 * smoother + 2 * kLevelsPerGrey;
  });
}

}  // namespace keen
