#include "kernels/inspect/chain.h"

namespace keen {

const Plane& InspectionChain::read_levels(const Executor& executor, const LumaSource& source, int depth) {
  levels_ = level_plane(executor, level_memory_, source.plane.width, source.plane.height);
  summary_ = summary_memory_.resize(executor, 1);
  if (source.plane.bits > 8) executor.zero(&summary_->samples, sizeof summary_->samples);
  dispatch<LumaKernel>(executor, LumaJob{source, depth, levels_, &summary_->samples});
  return levels_;
}

uint32_t InspectionChain::sample_bits(const Executor& executor) const {
  FrameSummary summary{};
  executor.download({&summary, summary_, sizeof summary});
  return summary.samples.bits;
}

void InspectionChain::install(const Executor& executor, const Plan& plan) {
  const TileGrid cells = plan.grid.cells();
  const Rect quads{kQuadBorder, kQuadBorder, cells.columns() * kQuadsPerCell, cells.rows() * kQuadsPerCell};
  const Rect all = quads.grown(kQuadBorder);
  const Plane bordered = quad_memory_.plane_like(executor, {nullptr, 0, all.width, all.height, 2, 16});
  executor.zero(bordered.data, bordered.span_bytes());
  compare_ = {.grid = plan.grid,
              .plans = plan_memory_.assign(executor, plan.tiles),
              .scales = plan.scales,
              .tile_masks = tile_mask_memory_.assign(executor, plan.tile_masks),
              .excess = excess_memory_.resize(executor, plan.grid.slot(plan.grid.count())),
              .cell_excess = cell_memory_.resize(executor, cells.count()),
              .quads = bordered.crop(quads),
              .sums = sum_memory_.resize(executor, plan.tiles.size())};
  executor.zero(compare_.excess,
                plan.grid.slot(plan.grid.count()) * sizeof(int16_t));  // for pixels past the edge
  peaks_ = peak_memory_.resize(executor, cells.count());
  heat_ = heat_memory_.resize(executor, cells.count());
  group_memory_.clear_tally = nullptr;
  installed_on_ = executor.device();
}

const Findings& InspectionChain::judge(const Executor& executor, const Plan& plan, GroupJob job,
                                       bool with_heat) {
  if (!compare_.plans || executor.device() != installed_on_) install(executor, plan);
  compare_.levels = levels_;
  dispatch<CompareKernel>(executor, compare_);
  dispatch<PoolKernel>(executor, PoolJob{compare_.quads, plan.grid.cells(), peaks_});
  job.compared = compare_;
  job.peaks = peaks_;
  job.link_distance = plan.link_distance;
  job.summary = summary_;
  job.heat = with_heat ? heat_ : nullptr;
  dispatch<GroupKernel>(executor, job, group_memory_, findings_);
  return findings_;
}

Image InspectionChain::download_levels(const Executor& executor, const Rect& area) const {
  Image image(area.width, area.height, 1, kLevelBits);
  executor.download(copy_between(levels_.crop(area), image.plane()));
  return image;
}

std::shared_ptr<const Image> InspectionChain::download_crop(const Executor& executor, const Rect& box) const {
  constexpr int kMargin = 32, kLargest = 512;
  // The middle of a large defect may look good, so its crop starts at the rim.
  const Rect wanted = box.grown(kMargin);
  const Rect area =
      intersection({wanted.x, wanted.y, std::min(wanted.width, kLargest), std::min(wanted.height, kLargest)},
                   levels_.bounds());
  const Image levels = download_levels(executor, area);
  auto crop = std::make_shared<Image>(area.width, area.height);
  for (int y = 0; y < area.height; ++y) {
    for (int x = 0; x < area.width; ++x)
      crop->plane().set(x, y, 0, levels.plane().sample(x, y) / kLevelsPerGrey);
  }
  return crop;
}

std::vector<uint8_t> InspectionChain::download_heat(const Executor& executor) const {
  std::vector<uint8_t> heat(compare_.grid.cells().count());
  executor.download({heat.data(), heat_, heat.size()});
  return heat;
}

}  // namespace keen
