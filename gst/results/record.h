// Results as GstStructures: building them, and reading those that anyone may have made.
#pragma once

#include <span>
#include <vector>

#include "common/results.h"
#include "gst/base/handles.h"

namespace keen {

/// A value that owns the structure.
GValue value_of(StructurePtr structure);

/// Builds a GstStructure, with only types that every language binding reads.
class Record {
 public:
  explicit Record(const char* type) : structure_(gst_structure_new_empty(type)) {}
  explicit Record(StructurePtr structure) : structure_(std::move(structure)) {}

  // Each returns the record itself, ready to be moved at the end of a chain of calls.
  Record&& set(const char* field, int value) { return put(field, G_TYPE_INT, value); }
  Record&& set(const char* field, uint64_t value) { return put(field, G_TYPE_UINT64, value); }
  Record&& set(const char* field, double value) { return put(field, G_TYPE_DOUBLE, value); }
  Record&& set(const char* field, bool value) { return put(field, G_TYPE_BOOLEAN, gboolean{value}); }
  Record&& set(const char* field, const char* value) { return put(field, G_TYPE_STRING, value); }
  Record&& set(const char* field, Record part);
  Record&& set(const char* field, std::vector<Record> list);
  Record&& set(const char* field, const std::vector<Vec2>& vectors);
  Record&& set_box(const Rect& box);
  /// As GBytes.
  template <class Item>
  Record&& set_bytes(const char* field, const std::vector<Item>& items) {
    const std::unique_ptr<GBytes, FreeWith<g_bytes_unref>> bytes(
        g_bytes_new(items.data(), items.size() * sizeof(Item)));
    return put(field, G_TYPE_BYTES, bytes.get());
  }

  const GstStructure* get() const { return structure_.get(); }
  StructurePtr take() && { return std::move(structure_); }

 private:
  template <class Value>
  Record&& put(const char* field, GType type, Value value) {
    gst_structure_set(structure_.get(), field, type, value, nullptr);
    return std::move(*this);
  }

  StructurePtr structure_;
};

/// Null, empty or false if there is no such field.
const char* text_in(const GstStructure* record, const char* field, const char* otherwise = "");
/// Of any type of number.
double number_in(const GstStructure* record, const char* field, double otherwise = 0);
bool flag_in(const GstStructure* record, const char* field);
std::vector<Vec2> vectors_in(const GstStructure* record, const char* field);
const GstStructure* part_in(const GstStructure* record, const char* field);
std::span<const uint8_t> bytes_in(const GstStructure* record, const char* field);
/// What `Record::set_bytes` stored.
template <class Item>
std::vector<Item> items_in(const GstStructure* record, const char* field) {
  const std::span bytes = bytes_in(record, field);
  std::vector<Item> items(bytes.size() / sizeof(Item));
  std::copy_n(bytes.begin(), items.size() * sizeof(Item), reinterpret_cast<uint8_t*>(items.data()));
  return items;
}

/// The structures in an array field; none if there is no such field.
std::vector<const GstStructure*> list_in(const GstStructure* record, const char* field);
/// A missing field counts as 0, so a record's own box is the frame that it refers to.
Rect box_of(const GstStructure* item);

}  // namespace keen
