#include "kernels/follow/finder.h"

#include "kernels/follow/tuning.h"

namespace keen {

using namespace follow;

ObjectFinder::ObjectFinder(uint64_t seed)
    : random_(seed),
      tallies_(size_t{kFerns} * kFernLeaves),
      votes_(tallies_.size()),
      object_(kMaxExamples),
      background_(kMaxExamples) {
  for (BinaryPattern& pattern : job_.shapes.patterns) {
    pattern.half_width = random_.between(1, kLargestHalfPattern);
    pattern.half_height = random_.between(1, kLargestHalfPattern);
    pattern.x = random_.between(0, kFernWindow - 2 * pattern.half_width);
    pattern.y = random_.between(0, kFernWindow - 2 * pattern.half_height);
  }
}

void ObjectFinder::queue_ferns(const Executor& executor, const ImagePyramid& frame, const SubpixelBox& usual,
                               bool every_scale) {
  static_assert(kLargestScale - kSmallestScale < FernJob::kMaxViews);
  const SubpixelBox whole = SubpixelBox::of(frame.luma.levels().bounds());
  next_scale_ = (next_scale_ + 1) % kScaleCycle;
  scales_.clear();
  scale_views_.clear();
  int cells = 0;
  for (int scale = kSmallestScale; scale <= kLargestScale; ++scale) {
    const SubpixelBox window = usual.scaled(std::pow(kSearchStep, scale));
    if (!every_scale && scale != next_scale_ - 1) continue;
    if (scale < 0 && window.side() < kMinSearchedSide) continue;
    const Vec2 pixel = window.size * (1.0 / kFernWindow);
    // Windows may stick out of the frame a little.
    const Rect view{0, 0, static_cast<int>(whole.size.x / pixel.x) + 2,
                    static_cast<int>(whole.size.y / pixel.y) + 2};
    if (std::min(view.width, view.height) < kFernWindow) break;
    job_.first_cell[scales_.size()] = cells;
    cells += fern_cells({.count = view.width}) * fern_cells({.count = view.height});
    scales_.emplace_back(SubpixelBox{whole.centre, {pixel.x * view.width, pixel.y * view.height}}, view);
    scale_views_.add(frame, scales_.back().first, view.width, view.height);
  }
  if (scales_.empty()) return;
  job_.views = scale_views_.make(executor, frame);
  job_.votes = device_votes_.resize(executor, votes_.size());
  std::ranges::copy(votes_, device_votes_.on_host().begin());
  device_votes_.upload(executor);
  job_.min_spread = static_cast<int>(spread_ * kMinVarianceShare) + 1;
  job_.cells = cells_.resize(executor, cells);
  dispatch<FernKernel>(executor, job_);
  cells_.download(executor, cells);
}

std::vector<Candidate> ObjectFinder::best_windows() {
  if (scales_.empty()) return {};
  // A heap of the best so far, with the least of them on top.
  const size_t wanted = scales_.size() > 1 ? kCandidates : kCandidatesOfOneScale;
  std::vector<std::pair<uint32_t, int>> best(wanted);
  const std::span cells = cells_.on_host();
  for (int i = 0; i < std::ssize(cells); ++i) {
    if (cells[i] <= best[0].first) continue;
    std::ranges::pop_heap(best, std::greater());
    best.back() = {cells[i], i};
    std::ranges::push_heap(best, std::greater());
  }
  std::vector<Candidate> places;
  for (const auto& [key, index] : best) {
    if (key == 0) continue;
    const auto scale = std::ranges::upper_bound(job_.first_cell, job_.first_cell + scales_.size(), index) -
                       job_.first_cell - 1;
    const auto& [area, view] = scales_[scale];
    const auto [row, column] = std::div(index - job_.first_cell[scale], fern_cells({.count = view.width}));
    const int x = column * kFernCell + static_cast<int>(key % kFernCell),
              y = row * kFernCell + static_cast<int>(key / kFernCell % kFernCell);
    const Vec2 pixel{area.size.x / view.width, area.size.y / view.height};
    const Vec2 offset{pixel.x * (x + (kFernWindow - view.width) / 2.0),
                      pixel.y * (y + (kFernWindow - view.height) / 2.0)};
    places.push_back({{area.centre + offset, pixel * kFernWindow}});
  }
  return places;
}

std::vector<Candidate> ObjectFinder::search(const Executor& executor, const ImagePyramid& frame,
                                            const SubpixelBox& usual, bool every_scale) {
  queue_ferns(executor, frame, usual, every_scale);
  executor.wait();
  std::vector<Candidate> places = best_windows();
  if (places.empty()) return {};
  read_windows(executor, frame, places);
  rate(executor, places);
  std::ranges::stable_sort(places, std::greater(), &Candidate::likeness);
  std::vector<Candidate> apart;
  for (const Candidate& place : places) {
    if (std::ranges::none_of(
            apart, [&](const Candidate& better) { return iou(better.box, place.box) > kSameOverlap; }))
      apart.push_back(place);
  }
  return apart;
}

const uint16_t* ObjectFinder::read_windows(const Executor& executor, const ImagePyramid& frame,
                                           std::span<const Candidate> places) {
  window_views_.clear();
  for (const Candidate& place : places) window_views_.add(frame, place.box, kFernWindow, kFernWindow);
  const uint16_t* levels = window_views_.fetch(executor, frame);
  windows_.resize(places.size() * kFernPixels);
  for (size_t first = 0; first < windows_.size(); first += kFernPixels) {
    int64_t sum = 0, squares = 0;
    for (const int level : std::span(levels + first, kFernPixels))
      sum += level, squares += int64_t{level} * level;
    const float mean = static_cast<float>(sum) / kFernPixels;
    const float per_length =
        1 / std::sqrt(static_cast<float>(kFernPixels * squares - sum * sum) / kFernPixels + 1);
    for (size_t i = first; i < first + kFernPixels; ++i)
      windows_[i] = (static_cast<float>(levels[i]) - mean) * per_length;
  }
  return levels;
}

void ObjectFinder::rate(const Executor& executor, std::span<Candidate> places) const {
  const int count = static_cast<int>(places.size());
  const Floats object = object_.distances(executor, windows_, count),
               background = background_.distances(executor, windows_, count);
  for (size_t i = 0; i < places.size(); ++i)
    places[i].likeness = background[i] / (object[i] + background[i] + 1e-6);
}

void ObjectFinder::count(const FernReading& window, bool is_object) {
  for (const int leaf : window.leaves) {
    Tally& tally = tallies_[leaf];
    if (++(is_object ? tally.object : tally.background) == UINT8_MAX)
      tally.object /= 2, tally.background /= 2;
    votes_[leaf] = UINT8_MAX * tally.object / (tally.object + tally.background + kLeafPrior);
  }
}

void ObjectFinder::learn(const Executor& executor, const ImagePyramid& frame, const SubpixelBox& box,
                         std::span<const Candidate> others) {
  const bool first = object_.empty();
  const size_t copies = first ? kFirstCopies : kCopies;
  // The search's grid meets the object up to half a step off, in place and in scale.
  std::vector<Candidate> places{{box}};
  while (places.size() < copies) {
    const auto off = [&](double size) { return size * random_.uniform(-0.6, 0.6) / kFernWindow; };
    places.push_back({{box.centre + Vec2{off(box.size.x), off(box.size.y)},
                       box.size * std::pow(kSearchStep, random_.uniform(-0.5, 0.5))}});
  }
  const auto add_background = [&](const SubpixelBox& other) {
    if (iou(other, box) < kBackgroundOverlap) places.push_back({other});
  };
  for (const Candidate& other : others.first(std::min(others.size(), kCopies))) add_background(other.box);
  const Plane& whole = frame.luma.levels();
  for (size_t i = 0; i < copies; ++i)
    add_background({{random_.uniform(0, whole.width), random_.uniform(0, whole.height)}, box.size});

  const uint16_t* levels = read_windows(executor, frame, places);
  rate(executor, places);
  for (size_t i = 0; i < places.size(); ++i) {
    const FernReading window(job_.shapes, levels + i * kFernPixels, kFernWindow);
    if (i == 0) spread_ += (window.spread - spread_) * (first ? 1 : kVarianceLearningRate);
    count(window, i < copies);
    const std::span values(&windows_[i * kFernPixels], kFernPixels);
    if (i == 0 && (first || places[i].likeness < kSureLikeness)) object_.add(values, random_);
    if (i >= copies && places[i].likeness > kMinLikeness) background_.add(values, random_);
  }
}

}  // namespace keen
