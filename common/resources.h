// What the machine, the service or the container lets this process use. Each is read once.
#pragma once

#include <cstddef>
#include <filesystem>

namespace keen {

size_t host_memory_limit();
/// The CPU quota in whole cores, rounded up, or INT_MAX. Affinity is not counted.
int host_core_limit();

/// The tightest limits of the process's control groups, or SIZE_MAX and INT_MAX. `root` stands for /.
size_t control_group_memory(const std::filesystem::path& root);
int control_group_cores(const std::filesystem::path& root);

}  // namespace keen
