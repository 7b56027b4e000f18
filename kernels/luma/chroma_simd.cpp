#include "kernels/support/simd_dispatch.h"

#include "kernels/luma/rgbx.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/luma/chroma_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/luma/channels.inc.h"
#include "kernels/support/level_lanes.inc.h"
#include "kernels/support/rows.inc.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

/// Returns how many it has done.
template <int kChannels>
int chroma_of_rgb(const uint8_t* pixels, int channel, const int16_t* luma, int16_t* out, int width,
                  int weight) {
  int x = 0;
  for (; x + kStep <= width; x += kStep) {
    Vec<uint16_t> channels[4];
    load_channels<kChannels>(pixels + ptrdiff_t{x} * kChannels, channels);
    const Levels colour = as<int16_t>(hn::ShiftLeft<kLevelBits - 8>(channels[channel]));
    store(scaled(colour - load(luma + x), all(weight)), out + x);
  }
  return x;
}

/// With the step between samples a constant, compilers make vector code of this loop.
template <int kChannels, int kCopies>
void chroma_of_bytes(const uint8_t* __restrict samples, int16_t* __restrict out, int count) {
  for (int x = 0; x < count; ++x) {
    for (int i = 0; i < kCopies; ++i)
      out[kCopies * x + i] = static_cast<int16_t>((samples[x * kChannels] - 128) * kLevelsPerGrey);
  }
}

template <>
void stage_row(const ChromaJob& job, int row) {
  const LumaSource& source = job.source;
  const ChromaPlane& chroma = source.chroma[job.which];
  const int y = replicate(row - kLevelBorder, job.luma.height);
  int16_t* out = job.target.row<int16_t>(row) + kLevelBorder;
  int done = 0;
  if (source.rgb && source.plane.bits == 8) {
    const auto read = source.plane.channels == 3 ? chroma_of_rgb<3> : chroma_of_rgb<4>;
    done = read(source.plane.row(y), source.channel[job.which == 0 ? 2 : 0], job.luma.row<int16_t>(y), out,
                job.luma.width, job.which == 0 ? ChromaJob::kOfBlue : ChromaJob::kOfRed);
  } else if (!source.rgb && chroma.centred) {
    std::copy_n(chroma.plane.row<int16_t>(y), done = job.luma.width, out);
  } else if (!source.rgb && chroma.plane.bits == 8 && chroma.left == 0) {
    const int channels = chroma.plane.channels, count = job.luma.width >> chroma.halvings_x;
    const auto read = chroma.halvings_x == 0 ? chroma_of_bytes<1, 1>
                      : channels == 1        ? chroma_of_bytes<1, 2>
                      : channels == 2        ? chroma_of_bytes<2, 2>
                                             : chroma_of_bytes<4, 2>;
    read(chroma.plane.row((y + chroma.top) >> chroma.halvings_y) + chroma.channel, out, count);
    done = count << chroma.halvings_x;
  }
  for (int x = 0; x < kLevelBorder; ++x) job.at(x, row);
  for (int x = kLevelBorder + done; x < job.target.width; ++x) job.at(x, row);
}

template <>
void stage_row(const DemosaicJob& job, int row) {
  const int y = replicate(row - kLevelBorder, job.samples.height);
  const int16_t *upper = job.samples.row<int16_t>(y - 1), *middle = job.samples.row<int16_t>(y),
                *lower = job.samples.row<int16_t>(y + 1);
  const auto mean = [](Levels a, Levels b)
                        HWY_ATTR { return as<int16_t>(hn::AverageRound(as<uint16_t>(a), as<uint16_t>(b))); };
  const auto upright = [&](int x) HWY_ATTR { return mean(load(upper + x), load(lower + x)); };
  const auto red_column = hn::And(hn::Iota(Tag<int16_t>(), 0), all(1)) == all(job.mosaic.red_x);
  int x = 0;
  for (; x + kStep <= job.samples.width; x += kStep) {
    const auto put_all = [&](const Plane& plane, Levels levels)
                             HWY_ATTR { store(levels, plane.row<int16_t>(row) + kLevelBorder + x); };
    Levels own = load(middle + x), beside = mean(load(middle + x - 1), load(middle + x + 1));
    Levels above = upright(x), corners = mean(upright(x - 1), upright(x + 1));
    put_all(job.target, mean(mean(own, beside), mean(above, corners)));
    if (!job.blue.data) continue;
    const auto change = [&](ptrdiff_t step) HWY_ATTR {
      const auto at = [&](int steps) HWY_ATTR { return load(middle + x + steps * step); };
      return hn::ShiftRight<1>(hn::Abs(at(1) - at(-1))) + hn::Abs(own - mean(at(2), at(-2)));
    };
    const Levels across = change(1), down = change(lower - middle);
    if ((y & 1) != job.mosaic.red_y) std::swap(own, above), std::swap(beside, corners);
    const Levels r = hn::IfThenElse(red_column, own, beside), b = hn::IfThenElse(red_column, corners, above);
    const Levels by_red = hn::IfThenElse(red_column, beside, own),
                 by_blue = hn::IfThenElse(red_column, above, corners);
    const Levels for_red =
        hn::IfThenElse(hn::ShiftRight<1>(across) > down, by_blue,
                       hn::IfThenElse(hn::ShiftRight<1>(down) > across, by_red, mean(by_red, by_blue)));
    const Levels over_red = r - for_red, over_blue = b - (by_red + by_blue - for_red);
    const Levels grey =
        scaled(over_red, all(128 * kLumaWeights[0])) + scaled(over_blue, all(128 * kLumaWeights[2]));
    put_all(job.blue, scaled(over_blue - grey, all(ChromaJob::kOfBlue)));
    put_all(job.red, scaled(over_red - grey, all(ChromaJob::kOfRed)));
  }
  for (int column = 0; column < kLevelBorder; ++column) job.at(column, row);
  for (int column = kLevelBorder + x; column < job.target.width; ++column) job.at(column, row);
}

template <>
void stage_row(const RgbxJob& given, int y) {
  const RgbxJob job = given;
  const Levels gain = all(*job.gain);
  int x = 0;
  for (; x + kStep <= job.target.width; x += kStep) {
    const auto doubled = [&](const Plane& plane) HWY_ATTR {
      return plane.data ? hn::ShiftLeft<1>(load(plane.row<int16_t>(y) + x)) : all(0);
    };
    const Levels grey = load(job.luma.row<int16_t>(y) + x) - all(job.black), cb = doubled(job.blue),
                 cr = doubled(job.red);
    const auto byte = [&](Levels difference)
                          HWY_ATTR { return within(scaled(grey + difference, gain), 0, 255); };
    const Levels green = byte(scaled(cr, all(RgbxJob::kGreenOfRed)) + scaled(cb, all(RgbxJob::kGreenOfBlue)));
    hn::StoreInterleaved2(hn::Or(byte(scaled(cr, all(RgbxJob::kRedOfRed))), hn::ShiftLeft<8>(green)),
                          byte(scaled(cb, all(RgbxJob::kBlueOfBlue))), Tag<int16_t>(),
                          job.target.row<int16_t>(y) + ptrdiff_t{2} * x);
  }
  for (; x < job.target.width; ++x) job.at(x, y);
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
KEEN_SIMD_STAGE(ChromaJob);
KEEN_SIMD_STAGE(DemosaicJob);
KEEN_SIMD_STAGE(RgbxJob);
KEEN_SIMD_ROWS(ExposureJob);
#endif
