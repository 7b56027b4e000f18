#include "common/mrc/header.h"

#include "common/error.h"
#include "common/geometry.h"

namespace keen::mrc {
namespace {

static_assert(std::endian::native == std::endian::little);
constexpr int kMaxSlices = 1 << 24;

Header swapped(Header header) {
  auto* bytes = reinterpret_cast<uint8_t*>(&header);
  for (size_t i = 0; i < offsetof(Header, labels); i += 4) std::reverse(bytes + i, bytes + i + 4);
  return header;
}

/// Empty if there is none.
std::string fault_in(const Header& header) {
  const auto [width, height, depth] = header.size;
  const auto mode = static_cast<int32_t>(header.mode);
  if (mode != 0 && mode != 1 && mode != 2 && mode != 6 && mode != 12)
    return text_of("its mode is ", mode, "; modes 0, 1, 2, 6 and 12 are read");
  if (std::min({width, height, depth}) < 1 || std::max(width, height) > kMaxSide ||
      int64_t{width} * height > kMaxPixels || depth > kMaxSlices) {
    return text_of("its size is ", width, "x", height, "x", depth, "; the limits are 1 to ", kMaxSide,
                   " a side, 2^30 voxels a slice and 2^24 slices");
  }
  return header.extended_bytes < 0 ? "its extended header has a negative length" : "";
}

}  // namespace

bool decode_header(Header& header, const std::string& name) {
  // Many programs leave the machine stamp out, or write the wrong one.
  const bool stamped_big = header.stamp[0] == 0x11;
  for (const bool swap : {stamped_big, !stamped_big}) {
    if (const Header candidate = swap ? swapped(header) : header; fault_in(candidate).empty()) {
      header = candidate;
      return swap;
    }
  }
  throw Error(Fault::decode, "\"", name,
              "\" cannot be read as MRC: ", fault_in(stamped_big ? swapped(header) : header));
}

void make_standard(Header& header) {
  constexpr std::array kAxes{1, 2, 3};
  if (!std::is_permutation(kAxes.begin(), kAxes.end(), header.axes.begin())) header.axes = kAxes;
  for (int32_t& count : header.grid) count = std::max(count, 0);
  for (float& value : header.cell) value = std::isfinite(value) ? std::abs(value) : 0;
  for (float& value : header.origin) value = std::isfinite(value) ? value : 0;
  const bool stack = header.space_group >= 401 && header.space_group <= 630;
  if (header.space_group < 0 || (stack && (header.grid[2] == 0 || header.size[2] % header.grid[2] != 0)))
    header.space_group = 1;
}

}  // namespace keen::mrc
