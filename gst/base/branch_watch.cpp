#include "gst/base/branch_watch.h"

#include <vector>

namespace keen {
namespace {

/// A branch that is only slow takes a frame sooner than this, as a rule. If not, its queue grows needlessly.
constexpr std::chrono::seconds kPatience{1};
/// A mixer looks a frame or two ahead.
constexpr int kSpareFrames = 4;
/// Ends the walk through a pipeline that has a loop.
constexpr int kMaxElements = 256;

using ElementPtr = ObjectPtr<GstElement>;
using PadPtr = ObjectPtr<GstPad>;

bool is_a(GstElement* element, std::string_view factory_name) {
  GstElementFactory* factory = gst_element_get_factory(element);
  return factory && factory_name == GST_OBJECT_NAME(factory);
}

std::vector<PadPtr> pads_of(GstElement* element, GstPadDirection direction) {
  std::vector<PadPtr> pads;
  (direction == GST_PAD_SRC ? gst_element_foreach_src_pad : gst_element_foreach_sink_pad)(
      element,
      [](GstElement*, GstPad* pad, gpointer list) -> gboolean {
        static_cast<std::vector<PadPtr>*>(list)->emplace_back(GST_PAD(gst_object_ref(pad)));
        return TRUE;
      },
      &pads);
  return pads;
}

/// The pad at the other end of a link, through the walls of bins.
PadPtr peer_of(GstPad* pad) {
  PadPtr peer(gst_pad_get_peer(pad));
  while (peer && GST_IS_PROXY_PAD(peer.get())) {
    const PadPtr inner(GST_PAD(gst_proxy_pad_get_internal(GST_PROXY_PAD(peer.get()))));
    peer.reset(inner ? gst_pad_get_peer(inner.get()) : nullptr);
  }
  return peer;
}

ElementPtr owner_of(const PadPtr& pad) {
  return ElementPtr(pad ? gst_pad_get_parent_element(pad.get()) : nullptr);
}

/// Whether a thread has brought something to this pad, and has not come back.
bool is_busy(GstPad* pad) {
  if (!GST_PAD_STREAM_TRYLOCK(pad)) return true;
  GST_PAD_STREAM_UNLOCK(pad);
  return false;
}

struct Branch {
  ElementPtr tee;
  PadPtr start;  ///< the first sink pad after it
};

/// The branches in which a tee upstream of the element is held up.
std::vector<Branch> blocked_branches(GstElement* element) {
  std::vector<Branch> blocked;
  std::vector<PadPtr> inputs = pads_of(element, GST_PAD_SINK);
  for (size_t i = 0; i < inputs.size() && i < kMaxElements; ++i) {
    const PadPtr own = peer_of(inputs[i].get());
    const ElementPtr before = owner_of(own);
    if (!before) continue;
    std::ranges::move(pads_of(before.get(), GST_PAD_SINK), std::back_inserter(inputs));
    if (!is_a(before.get(), "tee")) continue;
    for (const PadPtr& output : pads_of(before.get(), GST_PAD_SRC)) {
      if (PadPtr start = peer_of(output.get()); output != own && start && is_busy(start.get()))
        blocked.push_back({owner_of(own), std::move(start)});
    }
  }
  return blocked;
}

/// The first queue from this pad on, if the thread is held up there.
ElementPtr full_queue_after(PadPtr input) {
  for (int i = 0; i < kMaxElements && input && is_busy(input.get()); ++i) {
    ElementPtr element = owner_of(input);
    if (!element) break;
    if (is_a(element.get(), "queue") || is_a(element.get(), "queue2")) return element;
    const std::vector<PadPtr> outputs = pads_of(element.get(), GST_PAD_SRC);
    input = outputs.size() == 1 ? peer_of(outputs[0].get()) : nullptr;
  }
  return nullptr;
}

}  // namespace

void BranchWatch::expect(int missing, int needed) {
  const std::lock_guard lock(mutex_);
  missing_ = missing;
  needed_ = needed;
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
  changed_.notify_one();
}

void BranchWatch::rest() {
  const std::lock_guard lock(mutex_);
  missing_ = 0;
}

void BranchWatch::stop() { thread_ = {}; }

void BranchWatch::watch(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return missing_ > 0; }) && !stop.stop_requested()) {
    const int missing = missing_, needed = needed_;
    if (changed_.wait_for(lock, stop, kPatience, [&] { return missing_ != missing; }) ||
        stop.stop_requested())
      continue;
    lock.unlock();
    const bool goes_on = element_.guard(false, [&] { return free_branches(missing, needed); });
    lock.lock();
    // One warning is enough until the next frame.
    if (!goes_on && missing_ == missing) missing_ = 0;
  }
}

bool BranchWatch::free_branches(int missing, int needed) const {
  for (Branch& branch : blocked_branches(element_.gst())) {
    const std::string cause =
        text_of("it needs ", needed, " frames before it gives one, but the tee ",
                take_string(gst_element_get_name(branch.tee.get())), " is held up by another branch. ");
    const auto limits = [](unsigned frames) {
      return text_of("max-size-buffers=", frames, " max-size-bytes=0 max-size-time=0");
    };
    const ElementPtr queue = full_queue_after(std::move(branch.start));
    if (!queue) {
      element_.warn(text_of(cause, "Start that branch with: queue ", limits(needed + kSpareFrames)));
      return false;
    }
    unsigned frames = 0;
    g_object_get(queue.get(), "current-level-buffers", &frames, nullptr);
    frames = std::max<unsigned>(frames + missing, needed) + kSpareFrames;
    element_.warn(text_of(cause, "To go on, it enlarges the queue ",
                          take_string(gst_element_get_name(queue.get())), "; to avoid this wait, give that ",
                          limits(frames)));
    g_object_set(queue.get(), "max-size-buffers", frames, "max-size-bytes", 0U, "max-size-time", guint64{0},
                 nullptr);
  }
  return true;
}

}  // namespace keen
