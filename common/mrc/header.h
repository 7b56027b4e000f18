// The 1,024 bytes that begin an MRC file (MRC2014; Cheng and others, 2015).
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace keen::mrc {

enum class Mode : int32_t { int8 = 0, int16 = 1, float32 = 2, uint16 = 6, float16 = 12 };

/// The file's own layout, in the host's byte order.
struct Header {
  std::array<int32_t, 3> size{};  ///< columns, rows and slices
  Mode mode = Mode::float32;
  std::array<int32_t, 3> start{};
  std::array<int32_t, 3> grid{};                   ///< voxels along the cell's sides
  std::array<float, 6> cell{0, 0, 0, 90, 90, 90};  ///< sides in angstroms, and angles
  std::array<int32_t, 3> axes{
      1, 2, 3};  ///< which of x, y and z are columns, rows and slices; -2 is y, top row first
  float minimum = 0, maximum = -1, mean = -2;  ///< in this order they mean "not known"
  int32_t space_group = 1;
  int32_t extended_bytes = 0;
  std::array<int32_t, 2> spare{};
  int32_t extended_type = 0;  ///< four letters, the first in the low byte
  int32_t version = 20140;
  std::array<int32_t, 4> more_spare{};
  std::array<int16_t, 2>
      record_layout{};  ///< of each slice's record in an extended header of type SERI or AGAR
  std::array<int32_t, 5> other_spare{};
  std::array<int32_t, 2> imod{};  ///< IMOD's stamp, and its flags
  std::array<int32_t, 9> yet_more_spare{};
  std::array<float, 3> origin{};
  std::array<char, 4> tag{'M', 'A', 'P', ' '};
  std::array<uint8_t, 4> stamp{0x44, 0x44, 0, 0};
  float deviation = -1;
  int32_t label_count = 0;
  std::array<char, 800> labels{};

  /// For mode 0, which the standard says is signed.
  bool has_unsigned_bytes() const;
  /// 1 in a stack of images, the depth of each in a stack of volumes, and else 0.
  int slices_of_stack_item() const;
  int sample_bytes() const { return mode == Mode::int8 ? 1 : mode == Mode::float32 ? 4 : 2; }
  size_t area() const { return static_cast<size_t>(size[0]) * size[1]; }
  uint64_t data_bytes() const { return uint64_t{area()} * size[2] * sample_bytes(); }
};
static_assert(sizeof(Header) == 1024);

/// What a file says besides its geometry and its values.
struct Notes {
  std::array<char, 800> labels{};  ///< ten lines of 80
  int32_t extended_type = 0;
  std::array<int16_t, 2> record_layout{};
  std::vector<uint8_t> extended;
};

/// `extended` is as the file has it. It gets the host's byte order, and a type if the header names none.
Notes notes_of(const Header& header, std::vector<uint8_t> extended, bool is_swapped);

/// Brings a header as it was read into the host's byte order, and says whether that took a swap. Throws, with
/// `name` in the message, unless its mode and size can be read.
bool decode_header(Header& header, const std::string& name);

/// Replaces what the standard forbids, as older programs write it, with the nearest that it allows. What says
/// where the volume lies and which way up it is keeps its meaning.
void make_standard(Header& header);

}  // namespace keen::mrc
