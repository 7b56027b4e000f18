// Reads the slices of an MRC file, plain or compressed with gzip.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "common/mrc/header.h"

struct gzFile_s;

namespace keen::mrc {

class Reader {
 public:
  /// Throws if the header is invalid, or promises more than a file of this size can hold.
  explicit Reader(std::string path);

  const Header& header() const { return header_; }

  /// Only unpacking all of a compressed file shows that it is whole. Throws if not; false if it was stopped.
  bool verify(const std::atomic<bool>& stopped);
  /// Throws if the extended header is over 256 MiB.
  Notes notes();
  void read(int slice, std::span<float> values);
  /// The least and the greatest finite value; nothing if it was stopped.
  std::optional<std::pair<float, float>> range(const std::atomic<bool>& stopped);

 private:
  size_t read_bytes(void* to, size_t count);
  void seek(uint64_t offset);
  uint64_t data_start() const { return sizeof(Header) + header_.extended_bytes; }
  [[noreturn]] void refuse_as_short(const std::string& holds) const;

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  Header header_;
  bool swapped_ = false, verified_ = false;
  std::vector<uint8_t> bytes_;
};

}  // namespace keen::mrc
