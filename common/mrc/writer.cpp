#include "common/mrc/writer.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace keen::mrc {

namespace {

/// The old ones that say anything, and then ours if there is room.
void put_labels(std::string_view old, Header& header) {
  constexpr size_t kLength = 80;
  constexpr std::string_view kOwn = "Written by gst-keen", kBlank{" \0", 2};
  std::vector<std::string_view> lines;
  for (; !old.empty(); old.remove_prefix(kLength)) {
    if (old.substr(0, kLength).find_first_not_of(kBlank) != std::string_view::npos)
      lines.push_back(old.substr(0, kLength));
  }
  if (lines.size() < header.labels.size() / kLength && (lines.empty() || !lines.back().starts_with(kOwn)))
    lines.push_back(kOwn);
  header.label_count = static_cast<int32_t>(lines.size());
  std::fill_n(header.labels.begin(), kLength * lines.size(), ' ');
  for (size_t i = 0; i < lines.size(); ++i) std::ranges::copy(lines[i], &header.labels[i * kLength]);
}

}  // namespace

void Writer::begin(const Header& header, const Notes& notes) {
  header_ = header;
  header_.size[2] = 0;
  put_labels({notes.labels.data(), notes.labels.size()}, header_);
  if (notes.extended.empty()) return;
  header_.extended_bytes = static_cast<int32_t>(notes.extended.size());
  header_.extended_type = notes.extended_type;
  header_.record_layout = notes.record_layout;
  file_.write(sizeof(Header), std::as_bytes(std::span(notes.extended)));
}

void Writer::add(std::span<const float> slice) {
  const uint64_t offset = sizeof(Header) + header_.extended_bytes + header_.data_bytes();
  if (header_.mode == Mode::uint16) {
    const std::vector<uint16_t> words(slice.begin(), slice.end());
    file_.write(offset, std::as_bytes(std::span(words)));
  } else {
    file_.write(offset, std::as_bytes(slice));
  }
  const double count = static_cast<double>(slice.size()),
               mean = std::accumulate(slice.begin(), slice.end(), 0.0) / count;
  double squares = 0;
  for (const float value : slice) {
    minimum_ = std::min(minimum_, value);
    maximum_ = std::max(maximum_, value);
    squares += (value - mean) * (value - mean);
  }
  const double before = header_.size[2]++, step = mean - mean_;
  mean_ += step / (before + 1);
  squares_ += squares + step * step * count * before / (before + 1);
}

void Writer::finish() {
  const auto voxels = static_cast<double>(header_.area()) * slices();
  if (const double deviation = std::sqrt(squares_ / voxels); std::isfinite(deviation)) {
    header_.minimum = minimum_;
    header_.maximum = maximum_;
    // Validators recompute these in floats. A value that their rounding would change is marked as unknown.
    header_.deviation =
        deviation > 1e-5 * std::abs(mean_) && deviation < 1e14 ? static_cast<float>(deviation) : -1;
    header_.mean =
        std::abs(mean_) >= 1e-4 * deviation ? static_cast<float>(mean_) : minimum_ - std::abs(minimum_) - 1;
  }
  if (header_.grid == std::array{0, 0, 0}) header_.grid = header_.size;
  make_standard(header_);
  file_.write(0, std::as_bytes(std::span(&header_, 1)));
  file_.commit();
}

}  // namespace keen::mrc
