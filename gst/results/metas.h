// The metas that carry results and file names. docs/results.md gives their layout.
#pragma once

#include <optional>
#include <string>

#include "gst/results/labelled_box.h"
#include "gst/results/record.h"

namespace keen {

/// Any plugin may be the first to call it.
void register_metas();

struct NamedRecord {
  const char* element;
  const GstStructure* record;
};

/// The buffer must be writable; its pixels need not be.
void attach_record(GstBuffer* buffer, const std::string& element, StructurePtr record);
void remove_record(GstBuffer* buffer, const std::string& element);
/// Of a record that was attached with a size: the size that its picture has since been scaled to, or else its
/// own. Empty if the picture may have been changed in another way, such as by a flip.
Rect size_now(GstBuffer* buffer, const char* element);
/// So that a frame whose boxes were taken off is never taken to have had none.
void note_dropped_label(GstBuffer* buffer, const std::string& label);
bool has_dropped_label(GstBuffer* buffer, const std::string& label);
void attach_source_name(GstBuffer* buffer, const std::string& name);

/// In the order in which they were attached.
std::vector<NamedRecord> records_of(GstBuffer* buffer);
const char* source_name_of(GstBuffer* buffer);
/// Ours, and those of any other element.
std::vector<GstVideoRegionOfInterestMeta*> regions_of(GstBuffer* buffer);

/// For a record that belongs to no frame, such as the end of a web. It travels in order with the frames.
GstEvent* new_results_event(const std::string& element, const GstStructure* record);
/// Nothing if it is some other event.
std::optional<NamedRecord> record_in(GstEvent* event);

}  // namespace keen
