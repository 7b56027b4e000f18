#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>

namespace keen::gpu {

/// What an integrated GPU, such as a Jetson's, can still allocate. It shares the host's memory, and CUDA
/// reports only the unused part of that, though Linux gives up its page cache on demand. Swap is not counted,
/// since a line must not wait for it.
inline size_t free_shared_bytes(size_t reported, const std::filesystem::path& meminfo = "/proc/meminfo") {
  std::ifstream words(meminfo);
  for (std::string word; words >> word;) {
    if (size_t kibibytes = 0; word == "MemAvailable:" && words >> kibibytes)
      return std::max(reported, kibibytes * 1024);
  }
  return reported;
}

}  // namespace keen::gpu
