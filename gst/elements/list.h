#pragma once

#include <gst/gst.h>

namespace keen {

/// Registers every element of the plugin `keen`. Programs that link the elements pass null.
bool register_elements(GstPlugin* plugin);

}  // namespace keen
