#include "kernels/cascade/detector.h"

#include <utility>

#include "common/error.h"
#include "kernels/cascade/group.h"
#include "kernels/resample/resample.h"

namespace keen {
namespace {

/// So many hits are downloaded before their number is known. They fill a page, and most frames have fewer.
constexpr size_t kUsualHits = 340;

const Hits* download_hits(const Executor& executor, DeviceArray<>& hits, size_t count) {
  return reinterpret_cast<const Hits*>(
      hits.download(executor, offsetof(Hits, items) + count * sizeof(Hit)).data());
}

}  // namespace

void Detector::prepare(const Executor& executor, const Rect& frame, const DetectSettings& settings) {
  const Prepared wanted{true, executor.device(), frame, settings, settings};
  if (prepared_ == wanted) return;
  const Prepared before = std::exchange(prepared_, {});
  for (int i = 0; i < 2 && (!before.done || before.device != wanted.device); ++i)
    programs_[i] = program_memory_[i].compile(executor, cascade_, i + 1);
  searches_.clear();
  for (const double turn : settings.turns)
    plan(executor, settings, searches_.emplace_back(Search{{frame, settings, turn}}));
  prepared_ = wanted;
}

void Detector::plan(const Executor& executor, const ScaleSettings& settings, Search& search) const {
  const ScalePlan& plan = search.plan = plan_scales(cascade_, search.view.bounds, settings);
  const auto count = static_cast<int>(plan.scales.size());
  // Small images first: their windows pass the most stages, and should not be left to the end.
  std::vector<TileStart> tiles;
  for (int index = count; index-- > 0;) {
    const Scale& scale = plan.scales[index];
    const TileLayout& tile = programs_[scale.step - 1].tile;
    for (int row = 0; row < scale.rows; row += tile.rows) {
      for (int column = 0; column < (executor.on_gpu() ? scale.columns : 1); column += tile.columns)
        tiles.push_back({index, row, column});
    }
  }
  search.shrink = {.scales = search.scales.assign(executor, plan.scales),
                   .taps = search.taps.assign(executor, plan.taps),
                   .count = count,
                   .rows = plan.rows};
  search.classify = {.programs = {programs_[0], programs_[1]},
                     .scales = search.shrink.scales,
                     .scale_count = count,
                     .tiles = search.tiles.assign(executor, tiles),
                     .tile_count = static_cast<int>(tiles.size())};
}

void Detector::queue_searches(const Executor& executor, Context& context) const {
  // The turns share their memory.
  size_t bytes = 0;
  for (const Search& search : searches_) bytes = std::max(bytes, search.plan.bytes);
  for (Context::Found& found : context.found) {
    const Search& search = searches_[found.turn];
    ShrinkJob shrink = search.shrink;
    ClassifyJob classify = search.classify;
    shrink.levels = context.luma.levels();
    if (search.view.to_frame != AffineMap{}) {
      shrink.levels =
          level_plane(executor, context.turned, search.view.bounds.width, search.view.bounds.height);
      const Plane bordered = shrink.levels.crop(search.view.bounds.grown(kLevelBorder));
      dispatch<ResampleKernel>(executor,
                               ResampleJob(context.luma.levels(), bordered,
                                           search.view.to_frame.after({{-kLevelBorder, -kLevelBorder}})));
    }
    classify.pixels = shrink.pixels = context.pixels.resize(executor, bytes);
    classify.cascade = &cascade_;
    classify.rejected = executor.on_gpu() ? context.rejected.resize(executor, bytes) : nullptr;
    classify.hits = reinterpret_cast<Hits*>(found.hits.resize(executor, sizeof(Hits)));
    executor.zero(&classify.hits->count, sizeof(unsigned));
    if (shrink.count > 0) {
      dispatch<ShrinkKernel>(executor, shrink);
      dispatch<ClassifyKernel>(executor, classify);
    }
    found.on_host = download_hits(executor, found.hits, kUsualHits);
  }
}

void Detector::submit(const Executor& executor, const LumaSource& source, const DetectSettings& settings,
                      Context& context) {
  prepare(executor, source.plane.bounds(), settings);
  context.found.resize(settings.turns_per_frame());
  for (size_t i = 0; i < context.found.size(); ++i) context.found[i].turn = settings.turn_of(frames_, i);
  ++frames_;
  reader_.submit(executor, source, context.luma);
  queue_searches(executor, context);
}

std::vector<Rect> Detector::windows_of(const Executor& executor, Context::Found& found) const {
  const size_t count = found.on_host->count;
  if (count > kMaxHits) {
    throw Error(
        Fault::settings, "over ", kMaxHits,
        " windows of one frame match the profile; raise min-size-width or scale-factor, or set a region");
  }
  if (count > kUsualHits) {
    found.on_host = download_hits(executor, found.hits, count);
    executor.wait();
  }
  std::vector<Hit> hits(found.on_host->items, found.on_host->items + count);
  std::erase_if(hits, [](const Hit& hit) { return hit.scale < 0; });
  std::sort(hits.begin(), hits.end());
  std::vector<Rect> windows;
  for (const Hit& hit : hits) {
    const Scale& scale = searches_[found.turn].plan.scales[hit.scale];
    windows.push_back({scale.grown(hit.column * scale.step), scale.grown(hit.row * scale.step),
                       scale.grown(cascade_.width), scale.grown(cascade_.height)});
  }
  return windows;
}

std::vector<Detection> Detector::collect(const Executor& executor, const DetectSettings& settings,
                                         Context& context) {
  if (reader_.check(executor, context.luma)) queue_searches(executor, context);
  executor.wait();
  std::vector<Detection> detections;
  for (Context::Found& found : context.found) {
    const TurnedView& view = searches_[found.turn].view;
    for (const Detection& seen :
         group_windows(windows_of(executor, found), settings.min_neighbors, view.bounds)) {
      if (const Rect box = box_in_frame(view.frame, view.to_frame, centre_of(seen.box),
                                        {1.0 * seen.box.width, 1.0 * seen.box.height});
          !box.empty())
        detections.push_back({box, seen.neighbors, settings.turns[found.turn]});
    }
  }
  if (context.found.size() > 1 && settings.min_neighbors > 0) merge_turns(detections);
  return detections;
}

}  // namespace keen
