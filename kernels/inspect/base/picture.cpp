#include "kernels/inspect/base/picture.h"

#include <cassert>

#include "kernels/inspect/base/stages.h"
#include "kernels/luma/chroma.h"
#include "kernels/luma/depth.h"

namespace keen {
namespace {

Plane with_border(const Plane& plane) { return plane.crop(plane.bounds().grown(kLevelBorder)); }

void put_colour(const std::vector<Samples>& channels, int x, int y, const Plane& rgb) {
  for (int channel = 0;
       const int byte : rgb_of(channels[0].at(x, y), channels[1].at(x, y), channels[2].at(x, y)))
    rgb.set(x, y, channel++, byte);
}

}  // namespace

void Picture::shape(const Executor& executor, int width, int height, int channels) {
  channels_ = channels;
  for (int i = 0; i < channels; ++i)
    planes_[i] = level_plane(executor, memory_[i], width, height, WorkPlane::kBorder);
}

void Picture::read(const Executor& executor, const LumaSource& source, int depth, int channels) {
  shape(executor, source.plane.width, source.plane.height, channels);
  tones_ = source.limited_range ? Tones{depth, 16 * kLevelsPerGrey, 235 * kLevelsPerGrey}
                                : Tones{depth, 0, kWhite + 1 - quantum_of(depth)};
  tones_.estimated = stated_depth(source) == 0;
  range_.resize(executor, 1);
  if (source.plane.bits > 8) executor.zero(range_.data(), sizeof(SampleRange));
  if (source.mosaic.present) {
    demosaic(executor, source, depth);
  } else {
    dispatch<LumaKernel>(executor, LumaJob{source, depth, planes_[0], range_.data()});
    Sweep sweep(executor);
    for (int i = 1; i < channels; ++i)
      add_stage(sweep, ChromaJob{with_border(planes_[i]), source, planes_[0], depth, i - 1});
    sweep.finish();
  }
  even_out_columns(executor);
}

void Picture::even_out_columns(const Executor& executor) const {
  assert(!gains_.data || gains_.width == planes_[0].width);
  if (gains_.data) run_stage(executor, ColumnGainJob{planes_[0], gains_.row<int16_t>(0)});
}

void Picture::demosaic(const Executor& executor, const LumaSource& source, int depth) {
  const LumaSource whole = source.inset(-1);
  const Plane samples = level_plane(executor, mosaic_memory_, whole.plane.width, whole.plane.height);
  dispatch<LumaKernel>(executor, LumaJob{whole, depth, samples, range_.data()});
  const auto target = [&](int channel) {
    return channel < channels_ ? with_border(planes_[channel]) : Plane{};
  };
  run_stage(executor, DemosaicJob{target(0), target(1), target(2),
                                  samples.crop(samples.bounds().grown(-source.rim())), source.mosaic});
}

void Picture::load(const Executor& executor, const Still& still) {
  const Rect bounds = still.bounds();
  shape(executor, bounds.width, bounds.height, still.channel_count());
  tones_ = still.tones;
  for (int i = 0; i < channels_; ++i) {
    const Samples staged = executor.on_gpu()
                               ? Samples(bounds.width + 2 * kLevelBorder, bounds.height + 2 * kLevelBorder)
                               : Samples();
    const Plane whole = executor.on_gpu() ? staged.plane() : with_border(planes_[i]);
    for (int y = 0; y < whole.height; ++y) {
      const int16_t* from =
          still.channels[i].plane().row<int16_t>(replicate(y - kLevelBorder, bounds.height));
      int16_t* to = std::fill_n(whole.row<int16_t>(y), kLevelBorder, from[0]);
      std::fill_n(std::copy_n(from, bounds.width, to), kLevelBorder, from[bounds.width - 1]);
    }
    if (executor.on_gpu()) executor.upload(copy_between(whole, with_border(planes_[i])));
  }
  even_out_columns(executor);
}

SampleRange Picture::sample_range(const Executor& executor) const {
  SampleRange range{};
  executor.download({&range, range_.data(), sizeof range});
  return range;
}

Still Picture::download(const Executor& executor, std::shared_ptr<const Image> mask) const {
  Still still{{}, tones_, std::move(mask)};
  for (int i = 0; i < channels_; ++i) still.channels.emplace_back(executor, planes_[i]);
  return still;
}

std::shared_ptr<const Image> Picture::crop(const Executor& executor, const Rect& box,
                                           const Rect& bounds) const {
  constexpr int kMargin = 32, kLargest = 512;
  // The middle of a large defect may look good, so its crop starts at the rim.
  const Rect wanted = box.grown(kMargin);
  const Rect area = intersection(
      {wanted.x, wanted.y, std::min(wanted.width, kLargest), std::min(wanted.height, kLargest)}, bounds);
  std::vector<Samples> channels;
  channels.reserve(channels_);
  for (int i = 0; i < channels_; ++i) channels.emplace_back(executor, planes_[i].crop(area));
  auto crop = std::make_shared<Image>(area.width, area.height, channels_);
  for (int y = 0; y < area.height; ++y) {
    for (int x = 0; x < area.width; ++x) {
      channels_ == 1 ? crop->plane().set(x, y, 0, channels[0].at(x, y) / kLevelsPerGrey)
                     : put_colour(channels, x, y, crop->plane());
    }
  }
  return crop;
}

}  // namespace keen
