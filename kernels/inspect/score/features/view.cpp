#include "kernels/inspect/score/features/view.h"

#include "kernels/support/side_by_side.h"

namespace keen {
namespace {

/// A small picture is enlarged up to twice, and further only to have so many patches each way.
constexpr double kMinStep = 0.5, kMinPatchesAcross = 8;
/// An area that differs from the taught one by up to this factor is stretched to its grid.
constexpr double kMaxStretch = 1.15;
/// Of its size, the belt that is seen round a part that stays in place.
constexpr double kBeltShare = 0.05;

ViewShape with_step(Vec2 size, Vec2 step) {
  const auto count = [](double length, double own, int maximum) {
    return std::clamp<int>(static_cast<int>(std::round(length / own / kPatchSide)), 1, maximum);
  };
  const int rows = count(size.y, step.y, kUsualPatches),
            columns = count(size.x, step.x, std::min(kUsualPatches, kMaxPatches / rows));
  return {columns, rows, {size.x / (columns * kPatchSide), size.y / (rows * kPatchSide)}};
}

/// The box round the squares of an outline, with its longer side along their principal axis.
ViewShape round_outline(const Outline& outline, const Rect& bounds) {
  const int side = Outline::side_for(bounds);
  std::vector<Vec2> places;
  Vec2 mean, doubled_axis;
  for (int y = 0; y < outline.squares.height; ++y) {
    for (int x = 0; x < outline.squares.width; ++x) {
      if (outline.squares.at(x, y) != 0)
        mean = mean + places.emplace_back(Vec2{x + 0.5, y + 0.5} * side -
                                          Vec2{0.5 * bounds.width, 0.5 * bounds.height});
    }
  }
  mean = mean * (1 / static_cast<double>(places.size()));
  for (const Vec2 place : places) doubled_axis = doubled_axis + (place - mean).rotated_by(place - mean);
  const auto along = [&](Vec2 axis) {
    const auto [first, last] = std::ranges::minmax(places, {}, [&](Vec2 place) { return dot(place, axis); });
    return std::pair(dot(last - first, axis) + side, dot(first + last, axis) / 2);
  };
  const auto area = [&](Vec2 axis) { return along(axis).first * along(axis.perpendicular()).first; };
  const Vec2 halved = doubled_axis + Vec2{doubled_axis.length(), 0};
  const Vec2 axis = halved.length() > 0 && area(halved.unit()) < area({1, 0}) ? halved.unit() : Vec2{1, 0};
  const auto [length, middle] = along(axis);
  const auto [breadth, aside] = along(axis.perpendicular());
  ViewShape shape = ViewShape::of_size({length, breadth});
  shape.centre = Vec2{middle, aside}.rotated_by(axis);
  shape.axis = axis;
  return shape;
}

}  // namespace

ViewShape ViewShape::of_size(Vec2 size) {
  const double side = std::sqrt(size.x * size.y) / kPatchSide;
  const double step = std::max(side / std::sqrt(kUsualPatches), std::min(kMinStep, side / kMinPatchesAcross));
  return with_step(size, {step, step});
}

ViewShape ViewShape::of_part(const TaughtPart& part) {
  const Rect bounds = part.weights.plane().bounds(),
             busy = part.outline.busy.empty() ? bounds : part.outline.busy;
  const Rect box =
      intersection(busy.grown(static_cast<int>(kBeltShare * std::max(busy.width, busy.height))), bounds);
  ViewShape shape =
      part.is_loose ? round_outline(part.outline, bounds) : of_size({1.0 * box.width, 1.0 * box.height});
  if (!part.is_loose) shape.centre = centre_of(box) - centre_of(bounds);
  shape.follows_part = true;
  // As a recipe will hold it.
  Archive written;
  shape.fields(written);
  Archive read(written.written, "");
  shape.fields(read);
  return shape;
}

ViewShape ViewShape::fitted(const Rect& area) const {
  if (follows_part) return *this;
  const Vec2 size{1.0 * area.width, 1.0 * area.height},
      own{size.x / bounds().width, size.y / bounds().height};
  const auto is_near = [](double one, double other) {
    return std::max(one / other, other / one) < kMaxStretch;
  };
  if (is_near(own.x, step.x) && is_near(own.y, step.y)) return {columns, rows, own};
  const double patches = size.x * size.y / (step.x * step.y * kPatchSide * kPatchSide);
  return with_step(size, step * std::max(1.0, std::sqrt(patches / kMaxPatches)));
}

Vector2<int> ViewShape::taught_pixel(double x, double y, const Rect& area) const {
  const Vec2 place =
      to_taught()(Vec2{x, y} - centre_of(bounds())) + centre_of({0, 0, area.width, area.height});
  return converted<int>(place.rounded());
}

void ViewShape::fields(Archive& archive) {
  for (int* count : {&columns, &rows}) archive.whole(*count, 1, kUsualPatches);
  for (double* figure : {&step.x, &step.y}) archive.real(*figure, 1.0 / 64, kMaxSide);
  archive.whole(follows_part, 0, 1);
  for (double* figure : {&centre.x, &centre.y}) archive.real(*figure, -kMaxSide, kMaxSide);
  for (double* figure : {&axis.x, &axis.y}) archive.real(*figure, -1, 1);
  archive.require(patches() <= kMaxPatches && std::abs(axis.length() - 1) < 1e-3 &&
                  (!follows_part || step.x * bounds().width + step.y * bounds().height < 4 * kMaxSide));
}

void Viewer::prepare(const Executor& executor, const ViewShape& shape, const Scene& scene,
                     const std::vector<Samples>& background, const Samples& judged) {
  shape_ = shape;
  area_ = scene.location.area;
  channels_ = scene.channels;
  const Rect bounds = shape.bounds();
  // A part's view is warped from a frame that has been shrunk as far, and has room for the warp's taps.
  const double step = std::max({shape.step.x, shape.step.y, 1.0});
  shrink_step_ = shape.follows_part ? Vec2{step, step} : shape.step;
  shrunk_ = shape.follows_part ? shrunk_bounds(area_, step).grown(2).moved(2, 2) : bounds;
  for (int i = 0; i < channels_; ++i) {
    views_[i] = shrinkers_[i].prepare(executor, area_, shrunk_, shrink_step_);
    if (shape.follows_part) views_[i] = warped_[i].shape(executor, bounds.width, bounds.height);
  }
  judged_.assign(executor, (judged.empty() ? Samples(shape.columns, shape.rows, 1) : judged).plane());
  counted_.shape(executor, shape.columns, shape.rows);
  maps_.resize(executor, 1);
  layout_ = {nullptr, ViewLayout::kSamplesAcross * shape.columns, ViewLayout::kSamplesAcross * shape.rows};
  layout_.samples = layout_memory_.resize(executor, layout_.size());

  kept_ = {};
  const Plane ignored = scene.ignored();
  for (int i = 0; i < channels_; ++i) {
    backgrounds_[i] = {};
    // A loose part's belt would not match the mean, and leave a seam.
    if (!ignored.data && (!shape.follows_part || background.empty() || !judged.empty())) continue;
    Samples own(bounds.width, bounds.height);
    for (int y = 0; !background.empty() && y < own.height; ++y) {
      for (int x = 0; x < own.width; ++x)
        own.at(x, y) =
            background[i].at(x * background[i].width / own.width, y * background[i].height / own.height);
    }
    backgrounds_[i].assign(executor, own.plane());
  }
  if (!ignored.data) return;
  // Shrinking spreads a pixel this far.
  const int radius = static_cast<int>(std::ceil(2 * step));
  const TileGrid squares{radius, area_.width, area_.height};
  std::vector<bool> is_ignored(squares.count());
  for (int y = 0; y < area_.height; ++y) {
    for (int x = 0; x < area_.width; ++x) {
      if (ignored.row(y)[x] != 0) is_ignored[squares.index_at(x, y)] = true;
    }
  }
  Samples kept(bounds.width, bounds.height, 1);
  for (int y = 0; y < bounds.height; ++y) {
    for (int x = 0; x < bounds.width; ++x) {
      const Vector2<int> place = shape.taught_pixel(x, y, area_);
      for (int i = 0; i < 9; ++i) {
        if (is_ignored[squares.index_at(replicate(place.x + (i % 3 - 1) * radius, area_.width),
                                        replicate(place.y + (i / 3 - 1) * radius, area_.height))])
          kept.at(x, y) = 0;
      }
    }
  }
  kept_ = kept_memory_.assign(executor, kept.plane());
}

void Viewer::run(const Executor& executor, const Picture& picture, const PartFit* fit,
                 uint8_t* patches) const {
  run_rows(executor, MapViewJob{1, shape_.follows_part ? &fit->alignment : nullptr, shape_.to_taught(),
                                shape_.bounds(), shrunk_, area_, shrink_step_, maps_.data()});
  PatchJob job{.count = shape_.patches(),
               .channels = channels_,
               .kept = kept_,
               .judged = judged_.plane(),
               .counted = counted_.plane(),
               .source = shrunk_.grown(shape_.follows_part ? -2 : 0),
               .maps = maps_.data(),
               .patches = patches,
               .layout = layout_};
  side_by_side(executor, channels_, [&](int i) {
    const Plane& shrunk = shrinkers_[i].run(executor, picture[i].crop(area_));
    if (shape_.follows_part)
      run_stage(
          executor,
          WarpJob{
              .target = views_[i], .source = shrunk, .map = &maps_.data()->to_source, .replicates = true});
    job.views[i] = views_[i];
    job.backgrounds[i] = backgrounds_[i].plane();
  });
  run_rows(executor, job);
}

void Viewer::finish_layout(const Executor& executor) const { run_rows(executor, LayoutMeansJob{1, layout_}); }

}  // namespace keen
