// Which way up a stream's pictures are shown.
#pragma once

#include <gst/gst.h>

#include <optional>

#include "common/geometry.h"

namespace keen {

/// If the event has an orientation tag: the axes of the upright picture, in the frames that reach `sink`.
std::optional<AffineMap> upright_axes(GstEvent* event, GstPad* sink);

}  // namespace keen
