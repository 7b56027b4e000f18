#include "gst/results/metas.h"

namespace keen {

class CameraElement;
class GateElement;

/// Instantiated in each element's own file.
template <class E>
bool register_element(GstPlugin* plugin);

namespace {

gboolean init(GstPlugin* plugin) {
  register_metas();
  bool all = true;
#ifdef KEEN_HAVE_ARAVIS
  all &= register_element<CameraElement>(plugin);
#endif
#ifdef KEEN_HAVE_MODBUS
  all &= register_element<GateElement>(plugin);
#endif
  return all;
}

}  // namespace
}  // namespace keen

#define PACKAGE "gst-keen"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, keenline, "A camera and a reject gate for gst-keen",
                  keen::init, KEEN_VERSION, "LGPL", PACKAGE, PACKAGE)
