#include "gst/elements/list.h"

#define PACKAGE "gst-keen"

namespace {
gboolean init(GstPlugin* plugin) { return keen::register_elements(plugin); }
}  // namespace

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, keen, "Inspection and filtering on SIMD and CUDA",
                  init, KEEN_VERSION, "LGPL", PACKAGE, PACKAGE)
