#pragma once

#include <cstddef>
#include <filesystem>

namespace keen {

/// The machine's memory, or less where the process, its service or its container has a limit. It is read
/// once.
size_t host_memory_limit();

/// The tightest limit of the process's control groups, or SIZE_MAX. `root` stands for /.
size_t control_group_limit(const std::filesystem::path& root);

}  // namespace keen
