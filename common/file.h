#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace keen {

/// Of the files in a folder that count as pictures, with a space on each side of each.
inline constexpr const char* kStillExtensions =
    " .png .jpg .jpeg .jpe .jfif .tif .tiff .bmp .dib .pgm .ppm .pbm .pnm .pam .pfm .webp .jp2 .j2k .jls "
    ".jxl .gif .tga .exr .dpx .qoi ";

/// A whole regular file. Errors call it by the `property` that named it.
std::string read_file(const std::string& path, const char* property, int max_mebibytes);

/// A free name beside a file, with the time of its last change in UTC: shift.20270101T063000Z.jsonl.
std::string backup_name(const std::string& path);

/// A new file that takes the place of `path` when it is committed, and otherwise leaves no trace.
class ReplacingFile {
 public:
  /// It has the permissions of the file that it replaces, or of the one that it is `like`.
  explicit ReplacingFile(const std::string& path, const std::string& like = "");
  ~ReplacingFile();
  ReplacingFile(const ReplacingFile&) = delete;
  ReplacingFile& operator=(const ReplacingFile&) = delete;

  void write(uint64_t offset, std::span<const std::byte> bytes);
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string path_, temporary_;
  int descriptor_ = -1;
  bool has_name_ = false;
};

}  // namespace keen
