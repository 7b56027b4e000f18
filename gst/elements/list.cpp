#include "gst/elements/list.h"

#include <algorithm>

#include "gst/results/metas.h"

namespace keen {

/// Instantiated in each element's own file.
template <class E>
bool register_element(GstPlugin* plugin);

/// Reports give the kinds of record in this order.
constexpr bool (*kElements[])(GstPlugin*) = {
    register_element<class InspectElement>,   register_element<class CascadeElement>,
    register_element<class TrackElement>,     register_element<class PanelSourceElement>,
    register_element<class BlurElement>,      register_element<class ConvolveElement>,
    register_element<class DiffuseElement>,   register_element<class MedianElement>,
    register_element<class MrcSinkElement>,   register_element<class MrcSourceElement>,
    register_element<class OverlayElement>,   register_element<class PitchElement>,
    register_element<class ReportElement>,    register_element<class FollowElement>,
    register_element<class StabilizeElement>, register_element<class ArchiveElement>,
    register_element<class FacesElement>,
};

bool register_elements(GstPlugin* plugin) {
  register_metas();
  return std::ranges::all_of(kElements, [&](auto add) { return add(plugin); });
}

}  // namespace keen
