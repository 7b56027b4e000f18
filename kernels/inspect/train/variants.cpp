// At a place where variants differ, the frames' levels fall into two sets with a wide gap between. An edge
// that wanders gives gaps too, but divides the frames differently at each place, while variants divide them
// alike wherever they differ.
#include "kernels/inspect/train/variants.h"

#include <map>
#include <numeric>

#include "common/numerics.h"
#include "kernels/inspect/base/shrink.h"

namespace keen {
namespace {

/// The samples along the longer side: of a part, of a product that stays roughly in place, and of one that
/// moves.
constexpr double kPartSamples = 400, kRoughSamples = 12, kMovingSamples = 1;
/// A gap is this many times the deviation within the two sets, and this many grey levels or more.
constexpr double kGapDeviations = 6, kMinGap = 8;
/// A division counts if it holds at this share of the places that have a gap, and at this share of those that
/// vary at all. On real parts, chance gives a quarter of the second.
constexpr double kShareOfGaps = 0.08, kShareOfVarying = 0.001;
/// With fewer frames, gaps come by chance.
constexpr size_t kMinFrames = 6;

struct Thumbnails {
  std::vector<std::vector<int16_t>> of_frames;  ///< the samples of all channels
  int width;
};

Thumbnails thumbnails(const Executor& host, std::span<const Example> examples, bool moves) {
  const bool is_part = examples[0].location.alignment.has_value();
  const Rect first = examples[0].location.area;
  const double samples = is_part ? kPartSamples : moves ? kMovingSamples : kRoughSamples;
  const double step = std::max(2.0, std::max(first.width, first.height) / samples);
  const Rect size = shrunk_bounds(first, step);
  std::vector<std::vector<int16_t>> all;
  Picture picture;
  Shrinker shrinker;
  Samples aligned(size.width, size.height);
  for (const Example& example : examples) {
    const Rect& area = example.location.area;
    shrinker.prepare(
        host, area, size,
        is_part ? Vec2{step, step} : Vec2{1.0 * area.width / size.width, 1.0 * area.height / size.height});
    picture.load(host, *example.still);
    std::vector<int16_t>& own = all.emplace_back();
    for (int c = 0; c < picture.channels(); ++c) {
      const Plane& shrunk = shrinker.run(host, picture[c].crop(area));
      if (is_part) {
        AffineMap pose = example.location.alignment->pose;
        pose.origin = pose.origin * (1 / step);
        const WarpMap map = warp_map(pose, size, size);
        run_stage(host,
                  WarpJob{.target = aligned.plane(), .source = shrunk, .map = &map, .replicates = true});
      } else {
        aligned = {host, shrunk};
      }
      const Plane ignored = example.still->luma().ignored;
      for (int y = 0; is_part && ignored.data && y < size.height; ++y) {
        for (int x = 0; x < size.width; ++x) {
          if (ignored.row(y * area.height / size.height)[x * area.width / size.width] != 0)
            aligned.at(x, y) = 0;
        }
      }
      own.insert(own.end(), aligned.values.begin(), aligned.values.end());
    }
  }
  return {all, size.width};
}

/// A bit for each frame that is not in the first one's set; 0 if there is no gap.
uint64_t division_of(const std::vector<int>& levels, size_t min_count) {
  std::vector<int> sorted = levels;
  std::ranges::sort(sorted);
  size_t split = min_count;
  for (size_t i = min_count; i + min_count <= sorted.size(); ++i) {
    if (sorted[i] - sorted[i - 1] > sorted[split] - sorted[split - 1]) split = i;
  }
  // By quartiles, since a set may hold further variants.
  const auto deviation = [](std::span<const int> set) {
    return (quantile_of_sorted(set, 0.75) - quantile_of_sorted(set, 0.25)) / 1.349;
  };
  const double within =
      (deviation(std::span(sorted).first(split)) + deviation(std::span(sorted).subspan(split))) / 2;
  if (sorted[split] - sorted[split - 1] < std::max(kGapDeviations * within, kMinGap * kLevelsPerGrey))
    return 0;
  uint64_t bits = 0;
  for (size_t i = 0; i < levels.size(); ++i)
    bits |= uint64_t{(levels[i] >= sorted[split]) != (levels[0] >= sorted[split])} << i;
  return bits;
}

}  // namespace

std::vector<Variant> find_variants(const Executor& host, std::span<const Example> examples, bool moves) {
  static_assert(kMaxTaughtFrames <= 64);
  if (examples.size() < kMinFrames) return {};
  const auto [all, width] = thumbnails(host, examples, moves);
  const size_t min_count = fair_share_of(examples.size());
  std::map<uint64_t, double> divisions;
  double gaps = 0, varying = 0;
  std::vector<int> levels(all.size());
  std::vector<uint64_t> at_places(all[0].size());
  // An edge that wanders makes only a thin band, but may divide the frames alike all along it.
  const auto is_thick = [&, row = static_cast<size_t>(width)](size_t place) {
    return !examples[0].location.alignment ||
           (place > row &&
            std::ranges::all_of(std::array{place - 1, place - row, place - row - 1},
                                [&](size_t other) { return at_places[other] == at_places[place]; }));
  };
  for (size_t place = 0; place < all[0].size(); ++place) {
    std::ranges::transform(all, levels.begin(), [&](const auto& own) { return own[place]; });
    if (const auto [low, high] = std::ranges::minmax(levels); high - low < kMinGap * kLevelsPerGrey) continue;
    ++varying;
    const uint64_t division = at_places[place] = division_of(levels, min_count);
    if (division != 0 && is_thick(place)) ++divisions[division], ++gaps;
  }
  // One place alone may be chance, unless it is all that there is.
  const double min_places =
      std::max({kShareOfGaps * gaps, kShareOfVarying * varying, all[0].size() > kMaxChannels ? 2.0 : 1.0});
  std::map<std::vector<bool>, Variant> groups;
  for (size_t i = 0; i < examples.size(); ++i) {
    std::vector<bool> sides;
    for (const auto& [division, places] : divisions) {
      if (places >= min_places) sides.push_back((division >> i & 1) != 0);
    }
    groups[sides].push_back(examples[i].still);
  }
  std::vector<Variant> variants;
  for (const auto& [sides, group] : groups) {
    if (group.size() >= min_count) variants.push_back(group);
  }
  std::ranges::stable_sort(variants, std::greater(), &Variant::size);
  return variants.size() > 1 ? variants : std::vector<Variant>{};
}

}  // namespace keen
