#include "kernels/inspect/pass.h"

#include <cassert>

#include "kernels/inspect/base/stages.h"

namespace keen {

void InspectionPass::read(const Executor& executor, const LumaSource& source, const Reading& reading) {
  if (is_read_ && reading == reading_) return;
  clear(is_crowded_);
  if (reading.taught != reading_.taught || executor.device() != read_on_)
    picture_.set_column_gains(executor, reading.taught ? reading.taught->camera.column_gains : Samples{});
  reading_ = reading;
  read_on_ = executor.device();
  picture_.read(executor, source, reading.depth, reading.channels);
  is_read_ = true;
}

void InspectionPass::score(const Executor& executor, const ScoringSetup& setup) {
  assert(is_read_ && setup.scene.channels == reading_.channels);
  if (is_scored_ && setup == setup_) return;
  is_scored_ = false;
  const Location& location = setup.scene.location;
  const TileGrid cells{kCellSide, location.area.width, location.area.height};
  if (setup.recipe != setup_.recipe || !setup.scene.shares_tables_with(setup_.scene) ||
      executor.device() != scored_on_) {
    setup_ = {};
    std::vector<const Model*> models;
    for (const auto& model : setup.recipe->models) models.push_back(model.get());
    scoring_.prepare(executor, models, setup.scene);
    summary_.resize(executor, 1);
    keys_.resize(executor, cells.count());
    scored_on_ = executor.device();
  }
  setup_ = setup;
  as_graph(executor, is_crowded_ && setup.recipe->models.size() > 1 ? crowded_graph_ : graph_,
           [&](const Executor& noting) {
             FrameSummary* summary = summary_.data();
             run_stage(noting, ClearJob{{reinterpret_cast<uint8_t*>(summary), 0, sizeof *summary / 2, 1}});
             scoring_.align(noting, picture_, location, &summary->measured);
             scoring_.score(noting, picture_, setup.limits.min_contrast, &summary->measured, is_crowded_);
             group(noting);
           });
  is_awaited_ = executor.on_gpu();
  is_scored_ = true;
}

void InspectionPass::group(const Executor& executor) {
  const Rect& area = setup_.scene.location.area;
  const ScoreMap& map = scoring_.map();
  const GroupJob job{setup_.limits,
                     {kCellSide, area.width, area.height},
                     scoring_.layers(),
                     static_cast<int>(map.layers.size()),
                     map.residual,
                     summary_.data(),
                     nullptr,
                     keys_.data(),
                     map.residual.hollow_from == 0 || map.residual.channels == 0 ? picture_[0].crop(area)
                                                                                 : map.residual.pixels[0]};
  dispatch<GroupKernel>(executor, job, group_memory_, findings_);
}

const Findings& InspectionPass::findings_at(const Executor& executor, int threshold) {
  assert(is_scored_ && !is_awaited_);
  setup_.limits.threshold = threshold;
  static_assert(offsetof(FrameSummary, measured) == 0);
  executor.zero(&summary_.data()->top_score, sizeof(FrameSummary) - offsetof(FrameSummary, top_score));
  group(executor);
  is_awaited_ = executor.on_gpu();
  return findings(executor);
}

const Findings& InspectionPass::findings(const Executor& executor) {
  assert(is_scored_);
  if constexpr (kHaveCuda) {
    if (std::exchange(is_awaited_, false))
      GroupKernel::collect(executor, setup_.limits.max_components, group_memory_, findings_);
  }
  findings_.threshold = setup_.limits.threshold;
  return findings_;
}

std::vector<uint8_t> InspectionPass::download_heat(const Executor& executor, int threshold) const {
  std::vector<int> keys(keys_.size());
  executor.download({keys.data(), keys_.data(), keys.size() * sizeof(int)});
  std::vector<uint8_t> heat(keys.size());
  std::ranges::transform(keys, heat.begin(),
                         [&](int key) { return std::min(score_in(key) * 128 / threshold, 255); });
  return heat;
}

}  // namespace keen
