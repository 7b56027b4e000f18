#include "kernels/inspect/group/grow.h"

#include <numeric>

#include "common/numerics.h"
#include "kernels/inspect/group/components.h"

namespace keen {
namespace {

/// With more defects than this, one download of a whole plane is quicker than one for each.
constexpr size_t kMaxDownloads = 32;
/// The median of so many pixels is right to an eighth of their deviation.
constexpr int kMedianSamples = 100;

/// Gives parts of a plane on the host.
class PlaneReader {
 public:
  PlaneReader(const GrowJob& job, const Plane& plane, HostCopy& copy, bool at_once)
      : executor_(job.executor), plane_(plane), copy_(copy), at_once_(at_once) {
    if (job.findings.patched.data == plane.data) early_ = job.findings.patches;
  }

  Rect bounds() const { return plane_.bounds(); }
  /// It lasts until the next call.
  Plane read(const Rect& part) {
    for (const EarlyPatch& patch : early_) {
      if (intersection(patch.place, part) == part)
        return patch.plane().crop(part.moved(-patch.place.x, -patch.place.y));
    }
    if (!at_once_) return copy_.fetch(executor_, plane_.crop(part));
    if (!whole_.data) whole_ = copy_.fetch(executor_, plane_);
    return whole_.crop(part);
  }

 private:
  const Executor& executor_;
  Plane plane_, whole_;
  std::span<const EarlyPatch> early_;
  HostCopy& copy_;
  bool at_once_;
};

/// Connected pixels, in the coordinates of the inspected area.
struct Region {
  Rect patch;
  std::vector<uint8_t> inside;  ///< for each pixel of the patch
  Extent extent;                ///< of those that are judged
  bool leaks = false;           ///< it goes on beyond the patch

  bool has(int x, int y) const { return patch.contains(x, y) && inside[index_of(x, y)]; }
  size_t index_of(int x, int y) const { return static_cast<size_t>(y - patch.y) * patch.width + x - patch.x; }
};

void each_pixel(const Rect& area, int step, auto visit) {
  for (int y = area.y; y < area.bottom(); y += step) {
    for (int x = area.x; x < area.right(); x += step) visit(x, y);
  }
}

Samples smoothed(const Plane& levels, int radius) {
  const SummedArea sums(levels.width, levels.height, [&](int x, int y) { return level_at(levels, x, y); });
  Samples means(levels.width, levels.height);
  each_pixel(levels.bounds(), 1, [&](int x, int y) {
    const Rect window = intersection(Rect{x, y, 1, 1}.grown(radius), levels.bounds());
    means.at(x, y) = static_cast<int16_t>(sums.over(window) / (window.width * window.height));
  });
  return means;
}

struct Background {
  int level = 0;
  double sigma = 0;
};

/// Of the pixels round `hole` that are not ignored. The fault may cover two of the four sides.
std::optional<Background> background_of(const Plane& levels, const Plane& ignored, const Rect& hole) {
  // An odd step meets both kinds of row and column in a fine pattern.
  const int step = std::max(levels.width, levels.height) / 64 | 1;
  const Rect sides[] = {{0, 0, levels.width, hole.y},
                        {0, hole.bottom(), levels.width, levels.height - hole.bottom()},
                        {0, hole.y, hole.x, hole.height},
                        {hole.right(), hole.y, levels.width - hole.right(), hole.height}};
  std::vector<int16_t> some;
  some.reserve(kMedianSamples + 4);
  int64_t counts[4] = {}, sums[4] = {}, squares[4] = {};
  const int interval =
      (levels.width * levels.height - hole.width * hole.height) / (step * step * kMedianSamples) | 1;
  for (int side = 0, until_next = 0; side < 4; ++side) {
    each_pixel(sides[side], step, [&](int x, int y) {
      if (ignored.data && ignored.row(y)[x] != 0) return;
      const int16_t value = levels.row<int16_t>(y)[x];
      ++counts[side], sums[side] += value, squares[side] += value * value;
      if (--until_next <= 0) some.push_back(value), until_next = interval;
    });
  }
  if (std::reduce(counts, counts + 4) < kMinBackgroundPixels) return {};
  const auto middle = some.begin() + std::ssize(some) / 2;
  std::ranges::nth_element(some, middle);
  const int level = *middle;
  std::vector<double> variances;
  for (int side = 0; side < 4; ++side) {
    if (counts[side] > 0)
      variances.push_back(
          static_cast<double>(squares[side] - level * (2 * sums[side] - level * counts[side])) /
          static_cast<double>(counts[side]));
  }
  std::ranges::sort(variances);
  return Background{
      level, std::max(std::sqrt(variances[(variances.size() - 1) / 2]), kRoundingNoise * kLevelsPerGrey)};
}

class RegionGrower {
 public:
  RegionGrower(PlaneReader& reader, const Plane& ignored, const Rect& judged)
      : reader_(reader), ignored_(ignored), judged_(judged) {}

  /// Nothing if what lies in the box does not stand out clearly, or has no end.
  std::optional<Region> from(const Rect& box) {
    Rect around = box;
    for (int round = 0; round < kGrowthRounds; ++round) {
      const int margin = std::max(kGrowthMargin, std::min(around.width, around.height) / 4) << round;
      const Rect patch = intersection(around.grown(margin), reader_.bounds());
      if (int64_t{patch.width} * patch.height > kMaxGrownPixels) break;
      const Rect hole = intersection(around.grown(margin / 3), patch).moved(-patch.x, -patch.y);
      const Plane levels = reader_.read(patch);
      std::optional<Region> region = in_patch(levels, patch, hole, box, 0.5);
      for (int radius = 1; !region && radius <= kMaxSmoothingRadius; ++radius) {
        // Smoothing makes a slope of the fault's edge, so its own level lies high among its pixels.
        region = in_patch(smoothed(levels, radius).plane(), patch, hole, box, 0.8);
        // So small a region shows only the window.
        if (region && region->extent.area < 2 * (2 * radius + 1) * (2 * radius + 1)) return {};
      }
      if (!region || !region->leaks) return region;
      around = bounding(box, region->extent.box());
    }
    return {};
  }

 private:
  std::optional<Region> in_patch(const Plane& levels, const Rect& patch, const Rect& hole, const Rect& box,
                                 double rank) const {
    const std::optional<Background> background =
        background_of(levels, ignored_.data ? ignored_.crop(patch) : Plane{}, hole);
    if (!background) return {};
    const auto contrast = [&](int x, int y) {
      return ignored_.data && ignored_.row(y)[x] != 0
                 ? 0
                 : magnitude(level_at(levels, x - patch.x, y - patch.y) - background->level);
    };
    std::vector<Vector2<int>> pending;
    each_pixel(box, 1, [&](int x, int y) {
      if (contrast(x, y) > kSeedSigmas * background->sigma) pending.push_back({x, y});
    });
    if (pending.empty()) return {};
    const double own =
        quantile_of(pending, rank, [&](Vector2<int> seed) { return contrast(seed.x, seed.y); });
    if (own < kClearSigmas * background->sigma) return {};

    Region region{patch, std::vector<uint8_t>(static_cast<size_t>(patch.width) * patch.height)};
    while (!pending.empty()) {
      const auto [x, y] = pending.back();
      pending.pop_back();
      if (!patch.contains(x, y)) {
        region.leaks |= judged_.contains(x, y);
      } else if (!region.has(x, y) && 2 * contrast(x, y) > own) {
        region.inside[region.index_of(x, y)] = 1;
        if (judged_.contains(x, y)) absorb(region.extent, {x, y, x, y, 1});
        pending.insert(pending.end(), {{x - 1, y}, {x + 1, y}, {x, y - 1}, {x, y + 1}});
      }
    }
    return region.extent.area > 0 ? std::optional(std::move(region)) : std::nullopt;
  }

  PlaneReader& reader_;
  Plane ignored_;
  Rect judged_;
};

Footprint footprint_of(const Region& region, const Rect& area) {
  Footprint footprint;
  const Rect box = region.extent.box();
  each_pixel(box, kCellSide, [&](int left, int top) {
    uint64_t pixels = 0;
    each_pixel(intersection({left, top, kCellSide, kCellSide}, box), 1, [&](int x, int y) {
      pixels |= uint64_t{region.has(x, y)} << ((y - top) * kCellSide + x - left);
    });
    if (pixels != 0) footprint.add_block(area.x + left, area.y + top, pixels);
  });
  return footprint;
}

bool touches(const Region& region, const Rect& box) {
  bool any = false;
  each_pixel(intersection(box, region.extent.box()), 1, [&](int x, int y) { any |= region.has(x, y); });
  return any;
}

size_t few_enough_of(const std::vector<Defect>& defects, const Rect& area) {
  const size_t most = std::min<size_t>(defects.size(), kGrownOfTruncated);
  size_t count = 0;
  for (double room = kGrownShareOfTruncated * area.width * area.height; count < most && room > 0; ++count)
    room -= 1.0 * defects[count].box.width * defects[count].box.height;
  return count;
}

}  // namespace

void DefectGrower::grow(const GrowJob& job, bool is_truncated, std::vector<Defect>& defects) {
  const Rect& area = job.scene.location.area;
  const Residual& residual = job.residual;
  const size_t count = is_truncated ? few_enough_of(defects, area) : defects.size();
  std::vector<PlaneReader> pictures, residuals;
  for (int i = 0; i < job.picture.channels(); ++i)
    pictures.emplace_back(job, job.picture[i].crop(area), copies_[i], count > kMaxDownloads);
  for (int i = 0; i < residual.channels; ++i)
    residuals.emplace_back(job, residual.pixels[i], copies_[kMaxChannels + i], count > kMaxDownloads);

  std::vector<Region> widened;
  for (size_t index = 0; index < count; ++index) {
    Defect& defect = defects[index];
    const Component& component = job.findings.components[index];
    const Rect box = defect.box.moved(-area.x, -area.y);
    const bool in_cells = defect.area != component.sharp.area;
    const int blur = in_cells ? kWindowSpread + kCellSide : kPixelSpread;
    if (std::ranges::any_of(widened,
                            [&](const Region& region) { return touches(region, box.grown(blur)); })) {
      defect.area = 0;
      continue;
    }
    if (component.sharp.area == 0 && defect.area > kMaxGrownFaintArea) continue;
    // At twice the threshold, all pixels over half its contrast have been counted.
    const bool is_whole = !in_cells && component.contrast() >= 2 * job.findings.summary.min_sharp[0];
    if (is_whole && std::min(box.width, box.height) < std::max(residual.hollow_from, kPixelSpread))
      defect.max_area = defect.area;
    // Weaker pixels cannot lift a window further than this, so they are the tip of a fault that is wider.
    const bool is_tip =
        !in_cells && !is_whole && component.score() > 2 * job.findings.threshold * std::sqrt(defect.area);
    const Rect seeds = is_tip ? intersection(box.grown(kCellSide), job.judged) : box;
    if (is_tip) defect.max_area = seeds.width * seeds.height;

    // `may_shrink` says that the present measure can be too large.
    const auto grow_in = [&](std::span<PlaneReader> channels, bool may_shrink) {
      std::optional<Region> best;
      for (PlaneReader& reader : defect.in_colour ? channels : channels.first(1)) {
        std::optional<Region> region = RegionGrower(reader, job.scene.ignored(), job.judged).from(seeds);
        if (region && (!best || region->extent.area > best->extent.area)) best = std::move(region);
      }
      if (!best) return false;
      const Rect grown = best->extent.box();
      // A wide fault also spoils the prediction of what lies round it.
      const int slack = std::max({blur, in_cells ? job.blur : 0, std::min(grown.width, grown.height) / 3});
      const bool explains = intersection(grown.grown(slack), box) == box;
      if (best->extent.area <= defect.area && !(explains && may_shrink)) return false;
      defect.box = (explains ? grown : bounding(grown, box)).moved(area.x, area.y);
      defect.max_area = defect.area = best->extent.area;
      defect.footprint = footprint_of(*best, area);
      if (intersection(box.grown(kPixelSpread), grown) != grown) widened.push_back(std::move(*best));
      return true;
    };
    if (std::min(box.width, box.height) >= residual.hollow_from &&
        grow_in(pictures, in_cells || residual.hollow_from == 0))
      continue;
    if (!is_whole && !residuals.empty() && residual.hollow_from > 0) grow_in(residuals, in_cells);
  }
  std::erase_if(defects, [](const Defect& defect) { return defect.area == 0; });
}

}  // namespace keen
