#include "common/resources.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <fstream>
#include <vector>

namespace keen {
namespace {

namespace fs = std::filesystem;

/// The folders of the process's group for a controller, and of those above it. Any may have the limit, and a
/// container may see its own group as the top.
std::vector<fs::path> control_groups(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is "number:controllers:path"; the second version names no controllers.
  for (std::string number, controllers, group; std::getline(groups, number, ':') &&
                                               std::getline(groups, controllers, ':') &&
                                               std::getline(groups, group);) {
    if (!controllers.empty() && ("," + controllers + ",").find("," + controller + ",") == std::string::npos)
      continue;
    for (auto level = fs::path(group).relative_path();; level = level.parent_path()) {
      folders.push_back(root / "sys/fs/cgroup" / (controllers.empty() ? "" : controller) / level);
      if (level.empty()) break;
    }
  }
  return folders;
}

}  // namespace

size_t control_group_memory(const fs::path& root) {
  size_t limit = SIZE_MAX;
  for (const fs::path& group : control_groups(root, "memory")) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      if (size_t bytes = 0; std::ifstream(group / file) >> bytes) limit = std::min(limit, bytes);
    }
  }
  return limit;
}

int control_group_cores(const fs::path& root) {
  double limit = INT_MAX;
  for (const fs::path& group : control_groups(root, "cpu")) {
    double quota = 0, period = 0;
    if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
      std::ifstream(group / "cpu.cfs_quota_us") >> quota;
      std::ifstream(group / "cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) limit = std::min(limit, std::ceil(quota / period));
  }
  return static_cast<int>(limit);
}

size_t host_memory_limit() {
  static const size_t limit = [] {
    rlimit space{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &space);
    return std::min<size_t>({static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE),
                             control_group_memory("/"), space.rlim_cur});
  }();
  return limit;
}

int host_core_limit() {
  static const int limit = control_group_cores("/");
  return limit;
}

}  // namespace keen
