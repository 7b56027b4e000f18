// What the elements of a line tell each other, besides frames and records.
#pragma once

#include "gst/results/record.h"

namespace keen {

/// Downstream, in order with the frames: the source is well, though it has no frame. An inspector then sends
/// one of its own, with `ready` and `job-number`.
inline constexpr const char* kAliveEvent = "KeenAlive";
/// Upstream: the controller asks for the job with this `number`.
inline constexpr const char* kJobEvent = "KeenJob";
/// The type of a record of lost frames, with their `count`.
inline constexpr const char* kDroppedFrames = "dropped-frames";

inline GstEvent* new_event(GstEventType type, Record fields) {
  return gst_event_new_custom(type, std::move(fields).take().release());
}

}  // namespace keen
