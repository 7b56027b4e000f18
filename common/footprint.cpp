#include "common/footprint.h"

#include <numbers>
#include <utility>

namespace keen {
namespace {

/// The sums of x, and of its square, over the bits of a byte.
constexpr auto kRowSums = [] {
  std::array<std::array<uint8_t, 2>, 256> sums{};
  for (int bits = 0; bits < 256; ++bits) {
    for (int x = 0; x < 8; ++x) {
      if ((bits >> x & 1) != 0) sums[bits][0] += x, sums[bits][1] += x * x;
    }
  }
  return sums;
}();

}  // namespace

void Footprint::add_block(int left, int top, uint64_t pixels) {
  Footprint block;
  block.move(left, top);
  block.support_.fill(INT32_MIN);
  for (int64_t y = 0; pixels != 0; ++y, pixels >>= 8) {
    const auto row = static_cast<uint8_t>(pixels);
    if (row == 0) continue;
    const int count = std::popcount(row), first = std::countr_zero(row), last = 7 - std::countl_zero(row);
    block.count_ += count, block.y_ += count * y, block.yy_ += count * y * y;
    block.x_ += kRowSums[row][0], block.xy_ += kRowSums[row][0] * y, block.xx_ += kRowSums[row][1];
    for (int i = 0; i < kSides; ++i) {
      const int across = kNormals[i][0] * (kNormals[i][0] > 0 ? last : first);
      block.support_[i] = std::max(block.support_[i], across + kNormals[i][1] * y);
    }
  }
  add(block);
}

void Footprint::add(const Footprint& other) {
  if (other.empty()) return;
  if (empty()) return static_cast<void>(*this = other);
  // The origin is the first part's in reading order, whichever came first.
  if (std::pair(other.top_, other.left_) < std::pair(top_, left_)) return add(std::exchange(*this, other));
  const int64_t dx = other.left_ - left_, dy = other.top_ - top_, count = other.count_;
  xx_ += other.xx_ + 2 * dx * other.x_ + count * dx * dx;
  xy_ += other.xy_ + dx * other.y_ + dy * other.x_ + count * dx * dy;
  yy_ += other.yy_ + 2 * dy * other.y_ + count * dy * dy;
  x_ += other.x_ + count * dx, y_ += other.y_ + count * dy, count_ += count;
  for (int i = 0; i < kSides; ++i)
    support_[i] = std::max(support_[i], other.support_[i] + kNormals[i][0] * dx + kNormals[i][1] * dy);
}

Vec2 Footprint::centre() const {
  const auto at = [&](int64_t origin, int64_t sum) {
    return static_cast<double>(origin) + static_cast<double>(sum) / static_cast<double>(count_);
  };
  return {at(left_, x_), at(top_, y_)};
}

std::pair<int64_t, int64_t> Footprint::columns_in(int64_t row) const {
  double first = -HUGE_VAL, last = HUGE_VAL;
  for (int i = 0; i < kSides; ++i) {
    const auto room = static_cast<double>(support_[i] - kNormals[i][1] * (row - top_));
    if (kNormals[i][0] > 0) last = std::min(last, std::floor(room / kNormals[i][0]));
    if (kNormals[i][0] < 0) first = std::max(first, std::ceil(room / kNormals[i][0]));
    if (empty() || (kNormals[i][0] == 0 && room < 0)) return {0, -1};
  }
  return {left_ + static_cast<int64_t>(first), left_ + static_cast<int64_t>(last)};
}

/// The axes are those of the second moments. The length is measured on the polygon, since gaps in a scratch
/// would change its moments.
Axes Footprint::axes(Vec2 pixel) const {
  if (empty()) return {};
  const auto mean = [&](int64_t sum) { return static_cast<double>(sum) / static_cast<double>(count_); };
  constexpr double kOfAPixel = 1.0 / 12;
  const double xx = (mean(xx_) - mean(x_) * mean(x_) + kOfAPixel) * pixel.x * pixel.x,
               yy = (mean(yy_) - mean(y_) * mean(y_) + kOfAPixel) * pixel.y * pixel.y,
               xy = (mean(xy_) - mean(x_) * mean(y_)) * pixel.x * pixel.y;
  const double middle = (xx + yy) / 2, apart = std::hypot((xx - yy) / 2, xy);
  // Rounding must not turn the axis of what has none, or flip an upright one.
  const auto significant = [&](double value) { return magnitude(value) > 1e-9 * middle ? value : 0.0; };
  const double angle = std::atan2(2 * significant(xy), significant(xx - yy)) / 2;

  const auto size_along = [&](Vec2 way) {
    const Vec2 step{way.x * pixel.x, way.y * pixel.y};
    double minimum = INFINITY, maximum = -INFINITY;
    for (int i = 0; i < kSides; ++i) {
      const int next = (i + 1) % kSides;
      const Vec2 corner{
          static_cast<double>(support_[i] * kNormals[next][1] - support_[next] * kNormals[i][1]),
          static_cast<double>(support_[next] * kNormals[i][0] - support_[i] * kNormals[next][0])};
      minimum = std::min(minimum, dot(corner, step)), maximum = std::max(maximum, dot(corner, step));
    }
    return maximum - minimum + step.length();
  };
  const Vec2 axis{std::cos(angle), std::sin(angle)};
  const double length = size_along(axis);
  return {length,
          std::min(length * std::sqrt((middle - apart) / (middle + apart)), size_along(axis.perpendicular())),
          angle * 180 / std::numbers::pi};
}

}  // namespace keen
