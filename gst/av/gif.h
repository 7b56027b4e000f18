// FFmpeg ends a GIF where its bytes do, and says nothing if that is too soon.
#pragma once

#include "gst/av/av.h"

namespace keen::av {

/// Steps over the blocks from the start. It is false if `bytes` cannot seek.
bool gif_lacks_trailer(AVIOContext* bytes);

}  // namespace keen::av
