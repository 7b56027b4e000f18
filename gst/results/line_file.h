#pragma once

#include <sys/types.h>

#include <atomic>
#include <string>
#include <string_view>

namespace keen {

/// A file that holds only whole lines, whenever the process dies or the disk fills.
class LineFile {
 public:
  /// "-" is standard output.
  LineFile(std::string path, bool append);
  ~LineFile();
  LineFile(const LineFile&) = delete;
  LineFile& operator=(const LineFile&) = delete;

  const std::string& path() const { return path_; }
  /// Of what the file held when it was opened.
  const std::string& first_line() const { return first_line_; }
  /// Whether nothing comes before the next line. The file may have been emptied since it was opened.
  bool is_empty() const;
  /// False once the file has been removed or renamed, as by a log rotator.
  bool is_in_place() const;
  /// To a file it is one system call, so that a kill cannot fall inside it. False if a pipe's reader has
  /// stalled and `give_up` is set.
  bool write(std::string_view lines, const std::atomic<bool>& give_up);

 private:
  [[noreturn]] void fail(const char* doing, int code) const;

  std::string path_, whole_path_, first_line_;
  std::pair<dev_t, ino_t> identity_;
  int descriptor_ = -1;
  bool regular_ = false, written_ = false;
  bool mid_line_ = false;  ///< the file ended with no line break when it was opened
};

}  // namespace keen
