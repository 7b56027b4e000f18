// FFmpeg ends a GIF where its bytes do, and says nothing if that is too soon.
#pragma once

#include <optional>

#include "gst/av/av.h"

namespace keen::av {

/// If the GIF lacks its trailer, where its last whole picture ends. `bytes` must be able to seek, and is
/// left at its start.
std::optional<int64_t> cut_of_gif(AVIOContext* bytes);

}  // namespace keen::av
