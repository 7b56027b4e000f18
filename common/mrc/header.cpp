#include "common/mrc/header.h"

#include <bit>
#include <span>

#include "common/error.h"
#include "common/geometry.h"

namespace keen::mrc {
namespace {

static_assert(std::endian::native == std::endian::little);
constexpr int kMaxSlices = 1 << 24;
constexpr int32_t kStandardVersion = Header().version;
/// "IMOD", and "FEI" with any digit after it.
constexpr int32_t kImodStamp = 0x444F4D49, kFeiType = 0x494546, kThreeLetters = 0xFFFFFF;
enum ImodFlag : int32_t { kSignedBytes = 1, kStandardOrigin = 4, kTwoSamplesInAByte = 16 };

bool is_from_imod(const Header& header) { return header.imod[0] == kImodStamp; }
bool has_imod_flag(const Header& header, ImodFlag flag) {
  return is_from_imod(header) && (header.imod[1] & flag);
}
/// Older files may have anything there.
bool has_version(const Header& header) {
  return header.version >= kStandardVersion && header.version < 21000;
}
bool is_volume_stack(const Header& header) { return header.space_group >= 401 && header.space_group <= 630; }

Header swapped(Header header) {
  const int32_t letters = header.extended_type;
  auto* bytes = reinterpret_cast<uint8_t*>(&header);
  for (size_t i = 0; i < offsetof(Header, labels); i += 4) std::reverse(bytes + i, bytes + i + 4);
  header.extended_type = letters;
  std::swap(header.record_layout[0], header.record_layout[1]);
  return header;
}

/// Empty if there is none.
std::string fault_in(const Header& header) {
  const auto [width, height, depth] = header.size;
  const auto mode = static_cast<int32_t>(header.mode);
  if (mode != 0 && mode != 1 && mode != 2 && mode != 6 && mode != 12)
    return text_of("its mode is ", mode, "; modes 0, 1, 2, 6 and 12 are read");
  if (mode == 0 && has_imod_flag(header, kTwoSamplesInAByte))
    return "its samples have 4 bits, which are not read";
  if (std::min({width, height, depth}) < 1 || std::max(width, height) > kMaxSide ||
      int64_t{width} * height > kMaxPixels || depth > kMaxSlices) {
    return text_of("its size is ", width, "x", height, "x", depth, "; the limits are 1 to ", kMaxSide,
                   " a side, 2^30 voxels a slice and 2^24 slices");
  }
  return header.extended_bytes < 0 ? "its extended header has a negative length" : "";
}

}  // namespace

bool Header::has_unsigned_bytes() const {
  if (is_from_imod(*this)) return !has_imod_flag(*this, kSignedBytes);
  return minimum >= 0 && maximum > INT8_MAX;
}

int Header::slices_of_stack_item() const {
  // IMOD gives tomograms the space group of a stack too, but a grid as deep as they are.
  return (space_group == 0 && grid[2] == 1) || is_volume_stack(*this) ? std::max(grid[2], 0) : 0;
}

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

Notes notes_of(const Header& header, std::vector<uint8_t> extended, bool is_swapped) {
  const auto type = [](const char* letters) {
    return std::bit_cast<int32_t>(std::array{letters[0], letters[1], letters[2], letters[3]});
  };
  Notes notes{{}, has_version(header) ? header.extended_type : 0, header.record_layout, std::move(extended)};
  std::copy_n(header.labels.begin(), 80 * std::clamp(header.label_count, 0, 10), notes.labels.begin());
  if (notes.extended_type == 0) {
    const bool is_text =
        std::ranges::all_of(notes.extended, [](uint8_t byte) { return byte >= ' ' && byte <= '~'; });
    notes.extended_type = type(is_text                                            ? "CCP4"
                               : header.record_layout == std::array<int16_t, 2>{} ? "MRCO"
                               : is_from_imod(header)                             ? "SERI"
                                                                                  : "AGAR");
  }
  const size_t word = !is_swapped                           ? 0
                      : notes.extended_type == type("SERI") ? 2
                      : notes.extended_type == type("AGAR") ? 4
                                                            : 0;
  for (size_t i = 0; word > 0 && i + word <= notes.extended.size(); i += word)
    std::ranges::reverse(std::span(notes.extended).subspan(i, word));
  return notes;
}

void make_standard(Header& header) {
  constexpr std::array kAxes{1, 2, 3}, kTopRowFirst{1, -2, 3};
  if (header.axes != kTopRowFirst && !std::is_permutation(kAxes.begin(), kAxes.end(), header.axes.begin()))
    header.axes = kAxes;
  // A standard FEI file has its top row first, and says so only by the type of its extended header.
  if (!has_version(header) ||
      (header.extended_bytes == 0 && (header.extended_type & kThreeLetters) != kFeiType))
    header.extended_type = 0;
  if (is_from_imod(header) && !has_imod_flag(header, kStandardOrigin) && !has_version(header)) {
    for (float& value : header.origin) value = 0 - value;
    header.imod[1] |= kStandardOrigin;
  }
  header.imod =
      is_from_imod(header) ? std::array{kImodStamp, header.imod[1] & kStandardOrigin} : std::array{0, 0};
  header.version = kStandardVersion;
  for (int32_t& count : header.grid) count = std::max(count, 0);
  for (float& value : header.cell) value = std::isfinite(value) ? std::abs(value) : 0;
  for (float& value : header.origin) value = std::isfinite(value) ? value : 0;
  if (header.space_group < 0 ||
      (is_volume_stack(header) && (header.grid[2] == 0 || header.size[2] % header.grid[2] != 0)))
    header.space_group = 1;
}

}  // namespace keen::mrc
