#include "kernels/inspect/train/plant.h"

#include "common/random.h"

namespace keen {
namespace {

/// In grey levels. The last makes a square black or white.
constexpr std::array kContrasts{3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 255};
/// So many squares are planted in a frame, and a fault is seen if this share of them is.
constexpr size_t kPlanted = 6;
constexpr double kSeenShare = 0.8;

/// Darker where the frame is bright, and brighter where it is dark.
void plant(const Picture& picture, const Rect& square, int contrast) {
  const Plane levels = picture[0].crop(square);
  int64_t sum = 0;
  for (int y = 0; y < levels.height; ++y) {
    for (int x = 0; x < levels.width; ++x) sum += level_at(levels, x, y);
  }
  const int change =
      (2 * sum > int64_t{kWhite} * levels.width * levels.height ? -contrast : contrast) * kLevelsPerGrey;
  for (int y = 0; y < levels.height; ++y) {
    for (int x = 0; x < levels.width; ++x)
      put(levels, x, y,
          clamped(level_at(levels, x, y) + change, picture.tones().black, picture.tones().white));
  }
}

}  // namespace

Planter::Planter(const TrainingSet& set, const Trained& first)
    : host_(set.host), part_(first.model->taught_part()) {
  std::ranges::copy_if(first.examples, std::back_inserter(examples_), [&](const Example& example) {
    return !example.is_odd && std::ranges::count(set.held_out, example.still) > 0;
  });
  is_estimate_ = examples_.empty();
  if (is_estimate_) examples_ = {*std::ranges::find(first.examples, false, &Example::is_odd)};
  picture_.set_column_gains(host_, first.camera.column_gains);
  Rect box = examples_[0].location.area;
  if (part_)
    box = part_->is_loose || part_->outline.busy.empty() ? part_->outline.box(box) : part_->outline.busy;
  gross_size_ =
      std::max(2, std::min(std::max(box.width, box.height) / 10, std::min(box.width, box.height) / 3));
}

/// They lie apart, on the part or the material, and clear of the mask. There may be fewer than are wanted.
std::vector<Rect> Planter::places(const Example& example, int size) {
  constexpr int kTries = 400, kRim = 4;
  const Rect area = example.location.area, bounds = example.still->bounds();
  const bool on_outline = part_ && part_->is_loose;
  const Rect box = !part_                                      ? area
                   : on_outline || part_->outline.busy.empty() ? part_->outline.box(area)
                                                               : part_->outline.busy;
  const AffineMap pose = example.location.alignment.value_or(Alignment{}).pose;
  const Plane ignored = example.still->luma().ignored;
  const auto is_judged = [&](int x, int y) {
    const int side = Outline::side_for(bounds);
    return area.contains(x, y) && (!ignored.data || ignored.row(y)[x] == 0) &&
           (!on_outline || part_->outline.squares.at(x / side, y / side) != 0);
  };
  Random random(trials_);
  std::vector<Rect> squares;
  for (int i = 0; i < kTries && squares.size() < kPlanted; ++i) {
    const int x = random.between(box.x, box.right() - 1), y = random.between(box.y, box.bottom() - 1),
              radius = size / 2 + kRim;
    const auto [left, top] =
        converted<int>(pose(Vec2{1.0 * x, 1.0 * y} - centre_of(bounds)) + centre_of(bounds));
    const Rect square{left - size / 2, top - size / 2, size, size};
    bool fits = intersection(square.grown(kRim), area) == square.grown(kRim) &&
                std::ranges::all_of(squares, [&](const Rect& other) {
                  return intersection(square.grown(gross_size_), other).empty();
                });
    for (int j = 0; j < 9; ++j) fits = fits && is_judged(x + (j % 3 - 1) * radius, y + (j / 3 - 1) * radius);
    if (fits) squares.push_back(square);
  }
  return squares;
}

void Planter::use(std::span<const Trained* const> all) {
  models_.clear();
  for (const Trained* trained : all)
    models_.push_back((trained->trial_model ? trained->trial_model : trained->model).get());
  scene_.reset();
}

/// The share that is seen; all, if there is no room for any.
double Planter::trial(int size, int contrast) {
  const Example& example = examples_[++trials_ % examples_.size()];
  const std::vector<Rect> squares = places(example, size);
  if (squares.empty()) return 1;
  const Scene scene{example.still->mask, example.still->channel_count(), example.location};
  if (!scene_ || !scene.shares_tables_with(*scene_)) scoring_.prepare(host_, models_, scene);
  scene_ = scene;
  picture_.load(host_, *example.still);
  for (const Rect& square : squares) plant(picture_, square, contrast);
  Measurements measured{};
  scoring_.align(host_, picture_, example.location, &measured);
  scoring_.score(host_, picture_, kDefaultMinContrast * kLevelsPerGrey, &measured);
  const Rect& area = example.location.area;
  const auto seen = std::ranges::count_if(squares, [&](const Rect& square) {
    return scoring_.highest_score(square.moved(-area.x, -area.y)) >= kScoreAtLimit * kScoreUnit;
  });
  return static_cast<double>(seen) / static_cast<double>(squares.size());
}

double Planter::share_seen(std::span<const Trained* const> all, int size, int contrast) {
  use(all);
  return trial(size, contrast);
}

Sensitivity Planter::measure(const Trained& trained, int min_size) {
  use(std::array{&trained});
  Sensitivity all;
  for (int size = 2; 2 * size <= gross_size_; size *= 4) all.push_back({size});
  all.push_back({gross_size_});
  // A larger square is seen at least as soon.
  auto seen = kContrasts.end();
  for (auto& [size, contrast] : all) {
    const auto is_missed = [&, own = size](int tried) { return trial(own, tried) < kSeenShare; };
    if (size >= min_size && seen != kContrasts.begin() && !is_missed(*(seen - 1)))
      seen = std::partition_point(kContrasts.begin(), seen - 1, is_missed);
    contrast = seen == kContrasts.end() ? 0 : *seen;
  }
  return all;
}

Sensitivity best_of(Sensitivity one, const Sensitivity& other) {
  for (size_t i = 0; i < one.size(); ++i) {
    if (other[i].contrast > 0 && (one[i].contrast == 0 || other[i].contrast < one[i].contrast))
      one[i] = other[i];
  }
  return one;
}

}  // namespace keen
