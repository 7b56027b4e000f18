#pragma once

#include <bit>
#include <cstdint>
#include <span>

namespace keen::av {

/// The size that a Matroska file's first bytes state for it; 0 if they state none, as in a live recording.
/// FFmpeg only logs that a file is shorter.
inline int64_t stated_matroska_size(std::span<const uint8_t> start) {
  constexpr size_t kIdBytes = 4, kLongestSize = 8;
  // The file is two elements, the header and the segment. Each is an id, a size and its content.
  uint64_t end = 0;
  for (int element = 0; element < 2; ++element) {
    if (end + kIdBytes + kLongestSize > start.size()) return 0;
    const std::span field = start.subspan(end + kIdBytes);
    const size_t length = std::countl_zero(field[0]) + 1;
    if (length > kLongestSize) return 0;
    uint64_t size = 0;
    for (const uint8_t byte : field.first(length)) size = size << 8 | byte;
    const uint64_t unknown = (uint64_t{1} << 7 * length) - 1;
    if ((size & unknown) == unknown) return 0;
    end += kIdBytes + length + (size & unknown);
  }
  return static_cast<int64_t>(end);
}

}  // namespace keen::av
