#include "common/memory.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace keen {

size_t control_group_limit(const std::filesystem::path& root) {
  size_t limit = SIZE_MAX;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is "number:controllers:path"; the second version names no controllers.
  for (std::string number, controllers, group; std::getline(groups, number, ':') &&
                                               std::getline(groups, controllers, ':') &&
                                               std::getline(groups, group);) {
    if (!controllers.empty() && controllers != "memory") continue;
    const char* file = controllers.empty() ? "memory.max" : "memory.limit_in_bytes";
    // A group above may have the limit, and a container may see its own group as the top.
    for (auto level = std::filesystem::path(group).relative_path();; level = level.parent_path()) {
      if (size_t bytes = 0; std::ifstream(root / "sys/fs/cgroup" / controllers / level / file) >> bytes)
        limit = std::min(limit, bytes);
      if (level.empty()) break;
    }
  }
  return limit;
}

size_t host_memory_limit() {
  static const size_t limit = [] {
    rlimit space{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &space);
    return std::min<size_t>({static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE),
                             control_group_limit("/"), space.rlim_cur});
  }();
  return limit;
}

}  // namespace keen
