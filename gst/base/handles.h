// Owning pointers to GStreamer and GLib things.
#pragma once

#include <gst/gst.h>

#include <memory>
#include <string>

namespace keen {

template <auto kFree>
struct FreeWith {
  template <class T>
  void operator()(T* pointer) const {
    kFree(pointer);
  }
};

struct UnrefMiniObject {
  void operator()(void* object) const { gst_mini_object_unref(static_cast<GstMiniObject*>(object)); }
};

template <class T>
using ObjectPtr = std::unique_ptr<T, FreeWith<gst_object_unref>>;
template <class T>
using MiniPtr = std::unique_ptr<T, UnrefMiniObject>;

using BufferPtr = MiniPtr<GstBuffer>;
using CapsPtr = MiniPtr<GstCaps>;
using FilePtr = std::unique_ptr<FILE, FreeWith<fclose>>;
using StructurePtr = std::unique_ptr<GstStructure, FreeWith<gst_structure_free>>;

/// Takes a string that GLib allocated, which may be null.
inline std::string take_string(gchar* text) {
  const std::unique_ptr<gchar, FreeWith<g_free>> owner(text);
  return text ? text : "";
}

inline std::string caps_text(const GstCaps* caps) { return take_string(gst_caps_to_string(caps)); }

}  // namespace keen
