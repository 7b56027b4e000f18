#include "common/mrc/reader.h"

#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <filesystem>

#include "common/error.h"
#include "common/half.h"

namespace keen::mrc {
namespace {

constexpr size_t kChunk = 1 << 20;
/// The most that deflate can pack into a byte.
constexpr uint64_t kMaxPacked = 1032;

template <class T, class Convert>
void decode(const uint8_t* bytes, bool swapped, std::span<float> values, Convert convert) {
  for (float& value : values) {
    std::array<uint8_t, sizeof(T)> sample;
    std::memcpy(sample.data(), bytes, sizeof(T));
    if (swapped) std::reverse(sample.begin(), sample.end());
    value = convert(std::bit_cast<T>(sample));
    bytes += sizeof(T);
  }
}

}  // namespace

Reader::Reader(std::string path) : path_(std::move(path)), file_(nullptr, gzclose) {
  std::error_code error;
  const bool regular = std::filesystem::is_regular_file(path_, error);
  if (error || !regular)
    throw Error(Fault::not_found, "cannot read \"", path_,
                "\": ", error ? error.message() : "it is not a regular file");
  file_.reset(gzopen(path_.c_str(), "rbe"));
  if (!file_) throw Error(Fault::read, "cannot read \"", path_, "\": ", std::strerror(errno));
  gzbuffer(file_.get(), 1 << 17);
  if (read_bytes(&header_, sizeof header_) < sizeof header_)
    throw Error(Fault::decode, "\"", path_, "\" is too short to be an MRC file");
  swapped_ = decode_header(header_, path_);
  const uint64_t size = std::filesystem::file_size(path_), promised = data_start() + header_.data_bytes();
  verified_ = gzdirect(file_.get()) != 0;
  if (verified_ && size < promised) refuse_as_short(text_of(size));
  if (size * kMaxPacked < promised) refuse_as_short(text_of("at most ", size * kMaxPacked));
}

void Reader::refuse_as_short(const std::string& holds) const {
  throw Error(Fault::decode, "\"", path_, "\" is cut short: its header promises ",
              data_start() + header_.data_bytes(), " bytes, and it holds ", holds);
}

size_t Reader::read_bytes(void* to, size_t count) {
  const size_t got = gzfread(to, 1, count, file_.get());
  int status = Z_OK;
  const char* message = gzerror(file_.get(), &status);
  if (status != Z_OK) throw Error(Fault::decode, "cannot read ", message);  // it begins with the path
  return got;
}

void Reader::seek(uint64_t offset) {
  if (gzseek(file_.get(), static_cast<z_off_t>(offset), SEEK_SET) < 0)
    throw Error(Fault::read, "cannot seek in \"", path_, "\"");
}

bool Reader::verify(const std::atomic<bool>& stopped) {
  if (verified_) return true;
  seek(0);
  bytes_.resize(kChunk);
  uint64_t total = 0;
  for (size_t got = kChunk; got == kChunk; total += got) {
    if (stopped) return false;
    got = read_bytes(bytes_.data(), kChunk);
  }
  if (total < data_start() + header_.data_bytes()) refuse_as_short(text_of(total));
  return verified_ = true;
}

Notes Reader::notes() {
  // It is held in memory. A microscope writes about a kilobyte for each slice.
  constexpr int kMaxExtendedBytes = 256 << 20;
  if (header_.extended_bytes > kMaxExtendedBytes)
    throw Error(Fault::decode, "\"", path_, "\" has an extended header of over 256 MiB");
  std::vector<uint8_t> extended(header_.extended_bytes);
  seek(sizeof(Header));
  if (read_bytes(extended.data(), extended.size()) < extended.size()) refuse_as_short("fewer");
  return notes_of(header_, std::move(extended), swapped_);
}

void Reader::read(int slice, std::span<float> values) {
  const size_t width = header_.sample_bytes();
  seek(data_start() + slice * header_.area() * width);
  bytes_.resize(kChunk);
  while (!values.empty()) {
    const std::span part = values.first(std::min(values.size(), kChunk / width));
    if (read_bytes(bytes_.data(), part.size() * width) < part.size() * width) refuse_as_short("fewer");
    const auto as_is = [](auto sample) { return static_cast<float>(sample); };
    if (header_.mode == Mode::int8) {
      header_.has_unsigned_bytes() ? decode<uint8_t>(bytes_.data(), swapped_, part, as_is)
                                   : decode<int8_t>(bytes_.data(), swapped_, part, as_is);
    }
    if (header_.mode == Mode::int16) decode<int16_t>(bytes_.data(), swapped_, part, as_is);
    if (header_.mode == Mode::uint16) decode<uint16_t>(bytes_.data(), swapped_, part, as_is);
    if (header_.mode == Mode::float32) decode<float>(bytes_.data(), swapped_, part, as_is);
    if (header_.mode == Mode::float16) decode<uint16_t>(bytes_.data(), swapped_, part, from_half);
    values = values.subspan(part.size());
  }
}

std::optional<std::pair<float, float>> Reader::range(const std::atomic<bool>& stopped) {
  float minimum = INFINITY, maximum = -INFINITY;
  std::vector<float> values(header_.area());
  for (int slice = 0; slice < header_.size[2]; ++slice) {
    if (stopped) return {};
    read(slice, values);
    for (const float value : values) {
      if (std::isfinite(value)) minimum = std::min(minimum, value), maximum = std::max(maximum, value);
    }
  }
  return std::pair{minimum, maximum};
}

}  // namespace keen::mrc
