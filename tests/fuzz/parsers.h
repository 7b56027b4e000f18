// Each parser, with the code that first trusts its output. Any input must give a result or an Error.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "common/error.h"

namespace keen::test {

struct Parser {
  std::string name;
  void (*use)(const std::string& input);
  std::vector<std::string> seeds;

  /// False if the input was refused.
  bool accepts(const std::string& input) const {
    try {
      return use(input), true;
    } catch (const Error&) {
      return false;
    }
  }
};

/// The path of a file in memory, which holds these bytes until the next call.
inline std::string file_with(const std::string& bytes) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes.data(), bytes.size(), 0) != std::ssize(bytes))
    std::abort();
  return text_of("/proc/self/fd/", file);
}

std::vector<Parser> kernel_parsers();
/// It needs GStreamer.
Parser job_parser();

}  // namespace keen::test
