// An MRC file's labels and extended header travel with each of its slices, in the custom meta KeenMrcNotes.
#pragma once

#include "common/mrc/header.h"
#include "gst/results/record.h"

namespace keen {

inline constexpr const char* kMrcNotes = "KeenMrcNotes";

inline StructurePtr record_of(const mrc::Notes& notes) {
  return Record(kMrcNotes)
      .set_bytes("labels", std::vector(notes.labels.begin(), notes.labels.end()))
      .set("extended-type", notes.extended_type)
      .set_bytes("record-layout", std::vector(notes.record_layout.begin(), notes.record_layout.end()))
      .set_bytes("extended", notes.extended)
      .take();
}

/// The bytes are shared, and not copied.
inline void attach_notes(GstBuffer* slice, const GstStructure* record) {
  static const gchar* untagged[] = {nullptr};
  [[maybe_unused]] static const GstMetaInfo* const registered =
      gst_meta_register_custom(kMrcNotes, untagged, nullptr, nullptr, nullptr);
  gst_structure_set(gst_custom_meta_get_structure(gst_buffer_add_custom_meta(slice, kMrcNotes)), "notes",
                    GST_TYPE_STRUCTURE, record, nullptr);
}

inline mrc::Notes notes_on(GstBuffer* slice) {
  GstCustomMeta* meta = gst_buffer_get_custom_meta(slice, kMrcNotes);
  const GstStructure* record = meta ? part_in(gst_custom_meta_get_structure(meta), "notes") : nullptr;
  if (!record) return {};
  mrc::Notes notes{.extended_type = static_cast<int32_t>(number_in(record, "extended-type")),
                   .extended = items_in<uint8_t>(record, "extended")};
  const auto fill = [&]<class T, size_t kCount>(std::array<T, kCount>& to, const char* field) {
    const std::vector<T> items = items_in<T>(record, field);
    std::copy_n(items.begin(), std::min(kCount, items.size()), to.begin());
  };
  fill(notes.labels, "labels"), fill(notes.record_layout, "record-layout");
  return notes;
}

}  // namespace keen
