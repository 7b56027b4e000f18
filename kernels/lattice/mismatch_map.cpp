#include "kernels/lattice/mismatch_map.h"

#include <kiss_fftr.h>

#include <array>
#include <memory>
#include <numbers>
#include <numeric>

namespace keen {
namespace {

constexpr int kMaxRadius = 512;

template <class State>
auto owned(State* plan) {
  if (!plan) throw std::bad_alloc();
  return std::unique_ptr<State, void (*)(void*)>(plan, std::free);
}

/// Rows 0 to `radius_y` of the circular autocorrelation of a plane padded with zeros. Going row by row and
/// column by column skips the rows that are all padding on the way in, and those not wanted on the way out.
std::vector<float> autocorrelation(const Plane& sample, float mean, int padded_width, int radius_y) {
  const int padded_height = kiss_fft_next_fast_size(sample.height + radius_y);
  const size_t columns = padded_width / 2 + 1;
  std::vector<kiss_fft_cpx> spectrum(columns * sample.height);
  std::vector<float> row(padded_width);
  const auto rows_forward = owned(kiss_fftr_alloc(padded_width, 0, nullptr, nullptr));
  for (int y = 0; y < sample.height; ++y) {
    for (int x = 0; x < sample.width; ++x) row[x] = static_cast<float>(sample.row<uint16_t>(y)[x]) - mean;
    kiss_fftr(rows_forward.get(), row.data(), &spectrum[y * columns]);
  }

  const auto forward = owned(kiss_fft_alloc(padded_height, 0, nullptr, nullptr));
  const auto backward = owned(kiss_fft_alloc(padded_height, 1, nullptr, nullptr));
  // The powers of two columns are real, so one transform takes both back: as its real and imaginary parts.
  std::vector<kiss_fft_cpx> column(padded_height), waves(padded_height), powers(padded_height);
  const float scale = 0.5F / (static_cast<float>(padded_width) * static_cast<float>(padded_height));
  for (size_t x = 0; x < columns; x += 2) {
    const size_t next = std::min(x + 1, columns - 1);
    for (const auto& [from, part] : {std::pair{x, &kiss_fft_cpx::r}, {next, &kiss_fft_cpx::i}}) {
      for (int y = 0; y < sample.height; ++y) column[y] = spectrum[y * columns + from];
      kiss_fft(forward.get(), column.data(), waves.data());
      for (int y = 0; y < padded_height; ++y)
        powers[y].*part = (waves[y].r * waves[y].r + waves[y].i * waves[y].i) * scale;
    }
    kiss_fft(backward.get(), powers.data(), waves.data());
    for (int y = 0; y <= radius_y; ++y) {
      const kiss_fft_cpx own = waves[y], mirrored = waves[y > 0 ? padded_height - y : 0];
      spectrum[y * columns + x] = {own.r + mirrored.r, own.i - mirrored.i};
      spectrum[y * columns + next] = {own.i + mirrored.i, mirrored.r - own.r};
    }
  }

  std::vector<float> result(static_cast<size_t>(padded_width) * (radius_y + 1));
  const auto rows_backward = owned(kiss_fftr_alloc(padded_width, 1, nullptr, nullptr));
  for (size_t y = 0; y <= static_cast<size_t>(radius_y); ++y) {
    kiss_fftri(rows_backward.get(), &spectrum[y * columns], &result[y * padded_width]);
  }
  return result;
}

}  // namespace

MismatchMap::MismatchMap(const Plane& sample)
    : width_(sample.width),
      height_(sample.height),
      radius_x_(std::min(kMaxRadius, width_ * 2 / 3)),
      radius_y_(std::min(kMaxRadius, height_ * 2 / 3)),
      values_(index(radius_x_, radius_y_) + 1) {
  // Each column's sums over the rows that overlap, in the upper part and in the lower.
  struct Sums {
    int64_t levels = 0, squares = 0;
  };
  std::vector<Sums> upper(width_);
  const auto add_row = [&](std::vector<Sums>& columns, int y, int sign, int mean) {
    const uint16_t* row = sample.row<uint16_t>(y);
    for (int x = 0; x < width_; ++x) {
      const int64_t level = row[x] - mean;
      columns[x].levels += sign * level, columns[x].squares += sign * level * level;
    }
  };
  int64_t total = 0;
  for (int y = 0; y < height_; ++y)
    total += std::accumulate(sample.row<uint16_t>(y), sample.row<uint16_t>(y) + width_, 0);
  const auto mean = static_cast<int>(total / width_ / height_);
  for (int y = 0; y < height_; ++y) add_row(upper, y, 1, mean);
  std::vector<Sums> lower = upper;

  const int padded_width = kiss_fftr_next_fast_size_real(width_ + radius_x_ + 2);
  const std::vector<float> products =
      autocorrelation(sample, static_cast<float>(mean), padded_width, radius_y_);
  for (int dy = 0; dy <= radius_y_; ++dy) {
    // The first part starts at the left if dx is positive, and the second if it is negative.
    for (const int sign : {-1, 1}) {
      int64_t step = 0, squares = 0;
      for (int columns = 1; columns <= width_; ++columns) {
        const int left = columns - 1, right = width_ - columns, dx = sign * right;
        const Sums &from = upper[sign > 0 ? left : right], &to = lower[sign > 0 ? right : left];
        step += from.levels - to.levels, squares += from.squares + to.squares;
        if (right > radius_x_) continue;
        const double share = 1.0 / (columns * (height_ - dy)), mean_step = static_cast<double>(step) * share;
        const double product =
            products[static_cast<size_t>(dy) * padded_width + (dx < 0 ? dx + padded_width : dx)];
        values_[index(dx, dy)] = static_cast<float>(
            std::max(0.0, (static_cast<double>(squares) - 2 * product) * share - mean_step * mean_step));
      }
    }
    add_row(upper, height_ - 1 - dy, -1, mean), add_row(lower, dy, -1, mean);
  }
}

double MismatchMap::smooth(Vec2 shift) const {
  // From tap to tap one sine only changes its sign, and the other turns by a sixth of a circle.
  const auto weights = [](double position) {
    static_assert(kLobes == 3);
    const double part = position - std::floor(position),
                 angle = std::numbers::pi * (part + kLobes - 1) / kLobes;
    std::array<double, size_t{2} * kLobes> taps{};
    if (part < 1e-9 || part > 1 - 1e-9) return taps[part < 0.5 ? kLobes - 1 : kLobes] = 1, taps;
    Vec2 phasor{std::cos(angle), std::sin(angle)};
    double sum = 0;
    for (int i = 0; i < 2 * kLobes; ++i) {
      const double distance = part + (kLobes - 1 - i);
      sum += taps[i] = (i % 2 == 0 ? phasor.y : -phasor.y) / (distance * distance);
      phasor = phasor * 0.5 - phasor.perpendicular() * (std::numbers::sqrt3 / 2);
    }
    for (double& tap : taps) tap *= 1 / sum;
    return taps;
  };
  const auto across = weights(shift.x);
  const auto down = weights(shift.y);
  const int left = static_cast<int>(std::floor(shift.x)) + 1 - kLobes;
  const int top = static_cast<int>(std::floor(shift.y)) + 1 - kLobes;
  double value = 0;
  for (int j = 0; j < 2 * kLobes; ++j) {
    for (int i = 0; i < 2 * kLobes; ++i) value += down[j] * across[i] * at(left + i, top + j);
  }
  return std::max(0.0, value);
}

}  // namespace keen
