// A kind of record says, once, how it is reported, drawn and turned into region metas. An element declares
// its kind with a static `record_kind()`.
#pragma once

#include <any>

#include "gst/results/marker.h"
#include "gst/results/metas.h"

namespace keen {

/// A field of the items in a list that is GBytes.
struct PackedField {
  const char* name;
  GType type;  ///< G_TYPE_FLOAT, G_TYPE_UINT or G_TYPE_UINT64
  size_t offset;
};

/// How a record's verdict ranks. Where several elements give one kind, the worst stands for all.
enum class Severity { passed, pending, not_judged, failed };

/// One record on one frame.
struct Drawing {
  Marker& marker;
  const GstStructure* record;
  bool fits;  ///< if not, the picture has been scaled or moved, and the record's positions must not be drawn
  std::any& memory;  ///< kept from frame to frame, for each element
};

struct RecordKind {
  const char* type;       ///< the name of the record's structure
  const char* json_key;   ///< for the record's fields, other than its list
  const char* list = "";  ///< the field that lists its findings, and their key in JSON
  const char* item = "";  ///< what one finding is called, as in the CSV column `kind`
  /// Whether findings are boxes that become region metas. Their label is the record's `label`, or else
  /// `item`.
  bool has_regions = false;

  /// The fields of findings that get a column.
  std::vector<const char*> csv_columns;
  /// Fields that are structures, and get a row of their own.
  std::vector<const char*> csv_parts;
  /// A record that is worse than pending gets a row even with no findings. These fields fill these columns.
  std::vector<std::pair<const char*, const char*>> csv_without_findings;
  /// Fields of the record that get a column. If one is true or is text, the record gets a row even with no
  /// findings.
  std::vector<const char*> csv_flags;
  /// Fields of the record that get a column, in whatever rows it has.
  std::vector<const char*> csv_labels;
  /// Fields that are too large for a report.
  std::vector<const char*> unreported;

  /// If the list is GBytes, the size and layout of an item.
  size_t packed_size = 0;
  std::vector<PackedField> packed_fields;

  const char* totals_type = "";  ///< of the record that sums up the stream
  Severity (*severity)(const GstStructure* record) = [](const GstStructure*) { return Severity::passed; };
  void (*draw)(const Drawing& drawing) = nullptr;
};

/// Only while the plugin loads.
void register_record_kind(RecordKind kind);
/// In the order of gst/elements/list.cpp.
const std::vector<RecordKind>& record_kinds();
/// Null for a record that no element declares, such as an application's.
const RecordKind* kind_of(const GstStructure* record);

/// What a record's boxes are called; empty if it has none.
const char* label_of(const GstStructure* record);

/// For `draw`: a box and a label for each finding.
void draw_labelled_boxes(const Drawing& drawing);

/// Adds a region meta for each box of the record that touches the frame. A detection that a follower passes
/// on has one already, which gets the follower's fields too. The buffer must be writable.
void attach_regions(GstBuffer* buffer, const GstStructure* record);

}  // namespace keen
