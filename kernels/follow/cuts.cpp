#include "kernels/follow/cuts.h"

#include <numeric>
#include <utility>

#include "kernels/follow/tuning.h"

namespace keen {

using namespace follow;

namespace {

constexpr ptrdiff_t kSide = kThumbnailSide;
/// Levelled detail lies within this, so that a whole thumbnail's products fit in 32 bits.
constexpr float kLargestDetail = 512;

/// The lines inside any plain bars, as a half-open range. The bars' edges would match across a cut.
std::pair<int, int> within_bars(const int16_t* levels, ptrdiff_t between_lines, ptrdiff_t along) {
  const auto is_plain = [&](int index) {
    const int16_t* line = levels + index * between_lines;
    for (int i = 1; i < kSide; ++i) {
      if (std::abs(line[i * along] - line[0]) > kLevelsPerGrey) return false;
    }
    return true;
  };
  int begin = 0, end = kSide;
  while (begin < end && is_plain(begin)) ++begin;
  while (begin < end && is_plain(end - 1)) --end;
  return {begin > 0 ? begin + kBarBlur : 0, end < kSide ? end - kBarBlur : kSide};
}

}  // namespace

const uint16_t* queue_thumbnail(const Executor& executor, const ImagePyramid& frame, ViewList& views) {
  views.clear();
  views.add(frame, SubpixelBox::of(frame.luma.levels().bounds()), kThumbnailSide, kThumbnailSide);
  return views.queue(executor, frame);
}

CutDetector::Thumbnail::Thumbnail(const Pixels& pixels) : levels(pixels) {
  const auto [top, bottom] = within_bars(levels.data(), kSide, 1);
  const auto [left, right] = within_bars(levels.data(), 1, kSide);
  if (top >= bottom || left >= right) return;
  constexpr int kWindow = 2 * kDetailRadius + 1;
  int total = 0;
  for (int y = top; y < bottom; ++y) {
    int padded[kSide + kWindow - 1] = {}, *columns = padded + kDetailRadius;
    for (int i = y - kDetailRadius; i <= y + kDetailRadius; ++i) {
      const int16_t* row = &levels[std::clamp(i, top, bottom - 1) * kSide];
      for (int x = 0; x < kSide; ++x) columns[x] += row[x];
    }
    std::fill_n(columns + left - kDetailRadius, kDetailRadius, columns[left]);
    std::fill_n(columns + right, kDetailRadius, columns[right - 1]);
    for (int x = left; x < right; ++x) {
      const int mean = std::accumulate(padded + x, padded + x + kWindow, 0) / (kWindow * kWindow);
      total += std::abs(detail[y * kSide + x] = static_cast<int16_t>(levels[y * kSide + x] - mean));
    }
  }
  contrast = 1.0 * total / ((bottom - top) * (right - left) * kLevelsPerGrey);
  const auto knee = static_cast<float>((kDetailKnee * contrast + kFaintDetail) * kLevelsPerGrey);
  for (int16_t& value : detail) {
    const float plain = value;
    value = static_cast<int16_t>(kLargestDetail * plain / (std::abs(plain) + knee));
  }
}

CutDetector::Thumbnail CutDetector::Thumbnail::lit_as(const Thumbnail& other) const {
  Pixels own = levels, wanted = other.levels, lit = levels;
  std::ranges::sort(own), std::ranges::sort(wanted);
  for (int16_t& level : lit) {
    const auto [first, end] = std::equal_range(own.begin(), own.end(), level);
    level = wanted[first - own.begin() + (end - first) / 2];
  }
  return Thumbnail(lit);
}

double CutDetector::Thumbnail::correlation(const Thumbnail& other, int reach) const {
  const auto products = [](const Pixels& a, const Pixels& b, const Rect& area, ptrdiff_t offset) {
    int sum = 0;
    for (int y = area.y; y < area.bottom(); ++y) {
      for (ptrdiff_t i = y * kSide + area.x; i < y * kSide + area.right(); ++i) sum += a[i] * b[i + offset];
    }
    return sum;
  };
  // The best shift is chosen by the plain sum, since a small overlap correlates well by chance.
  constexpr Rect kWhole{0, 0, kSide, kSide};
  Rect here, there;
  int best = 0;
  for (int dy = -reach; dy <= reach; ++dy) {
    for (int dx = -reach; dx <= reach; ++dx) {
      const Rect area = intersection(kWhole, kWhole.moved(-dx, -dy));
      if (const int sum = products(detail, other.detail, area, dy * kSide + dx); sum > best)
        best = sum, here = area, there = area.moved(dx, dy);
    }
  }
  return best /
         std::sqrt(1.0 * products(detail, detail, here, 0) * products(other.detail, other.detail, there, 0) +
                   1);
}

bool CutDetector::is_cut(const uint16_t* thumbnail) {
  Pixels pixels;
  std::copy_n(thumbnail, pixels.size(), pixels.begin());
  const Thumbnail now(pixels);
  if (now.contrast < kBlankContrast) return false;
  const std::optional before = std::exchange(before_, now);
  if (!before) return false;
  const double clarity = std::min(1.0, std::min(now.contrast, before->contrast) / kClearContrast);
  const double limit = kCutShare * std::max(usual_, kClearCorrelation * clarity);
  double best = now.correlation(*before, 0);
  if (best < kCutShare) best = now.correlation(*before, kLongestPan);
  if (best < limit) best = std::max(best, now.lit_as(*before).correlation(*before, kLongestPan));
  if (best < limit) best = std::max(best, now.correlation(before->lit_as(now), kLongestPan));
  usual_ += (best - usual_) * kCorrelationLearningRate;
  return best < limit;
}

}  // namespace keen
