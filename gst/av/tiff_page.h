#pragma once

#include "gst/av/reader.h"
#include "gst/av/tiff_file.h"

namespace keen::av {

/// The pixels of the current directory, with all their depth. docs/reference/sources.md says how samples
/// become levels.
Decoded read_page(TiffFile& file);

}  // namespace keen::av
