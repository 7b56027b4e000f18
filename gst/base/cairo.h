// Owning pointers to cairo's things.
#pragma once

#include <cairo.h>

#include "gst/base/handles.h"

namespace keen {

using SurfacePtr = std::unique_ptr<cairo_surface_t, FreeWith<cairo_surface_destroy>>;
using PenPtr = std::unique_ptr<cairo_t, FreeWith<cairo_destroy>>;

}  // namespace keen
