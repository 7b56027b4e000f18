#include "gst/results/record.h"

#include <algorithm>
#include <array>

namespace keen {
namespace {

template <class Items, class Convert>
GValue array_of(Items&& items, Convert convert) {
  GValue array = G_VALUE_INIT;
  gst_value_array_init(&array, std::size(items));
  for (auto& item : items) {
    GValue value = convert(item);
    gst_value_array_append_and_take_value(&array, &value);
  }
  return array;
}

}  // namespace

GValue value_of(StructurePtr structure) {
  GValue value = G_VALUE_INIT;
  g_value_take_boxed(g_value_init(&value, GST_TYPE_STRUCTURE), structure.release());
  return value;
}

Record&& Record::set(const char* field, Record part) {
  GValue value = value_of(std::move(part).take());
  gst_structure_take_value(structure_.get(), field, &value);
  return std::move(*this);
}

Record&& Record::set(const char* field, std::vector<Record> list) {
  GValue array = array_of(list, [](Record& item) { return value_of(std::move(item).take()); });
  gst_structure_take_value(structure_.get(), field, &array);
  return std::move(*this);
}

Record&& Record::set(const char* field, const std::vector<Vec2>& vectors) {
  GValue array = array_of(vectors, [](Vec2 vector) {
    return array_of(std::array{vector.x, vector.y}, [](double number) {
      GValue value = G_VALUE_INIT;
      g_value_set_double(g_value_init(&value, G_TYPE_DOUBLE), number);
      return value;
    });
  });
  gst_structure_take_value(structure_.get(), field, &array);
  return std::move(*this);
}

Record&& Record::set_box(const Rect& box) {
  return set("x", box.x).set("y", box.y).set("width", box.width).set("height", box.height);
}

const char* text_in(const GstStructure* record, const char* field, const char* otherwise) {
  const char* text = gst_structure_get_string(record, field);
  return text ? text : otherwise;
}

double number_in(const GstStructure* record, const char* field, double otherwise) {
  const GValue* value = gst_structure_get_value(record, field);
  GValue number = G_VALUE_INIT;
  return value && g_value_transform(value, g_value_init(&number, G_TYPE_DOUBLE)) ? g_value_get_double(&number)
                                                                                 : otherwise;
}

std::vector<Vec2> vectors_in(const GstStructure* record, const char* field) {
  std::vector<Vec2> vectors;
  const GValue* array = gst_structure_get_value(record, field);
  for (guint i = 0; array && GST_VALUE_HOLDS_ARRAY(array) && i < gst_value_array_get_size(array); ++i) {
    const GValue* pair = gst_value_array_get_value(array, i);
    if (!GST_VALUE_HOLDS_ARRAY(pair) || gst_value_array_get_size(pair) != 2) continue;
    const GValue *x = gst_value_array_get_value(pair, 0), *y = gst_value_array_get_value(pair, 1);
    if (G_VALUE_HOLDS_DOUBLE(x) && G_VALUE_HOLDS_DOUBLE(y))
      vectors.push_back({g_value_get_double(x), g_value_get_double(y)});
  }
  return vectors;
}

bool flag_in(const GstStructure* record, const char* field) {
  gboolean flag = FALSE;
  return gst_structure_get_boolean(record, field, &flag) && flag;
}

const GstStructure* part_in(const GstStructure* record, const char* field) {
  const GValue* value = gst_structure_get_value(record, field);
  return value && GST_VALUE_HOLDS_STRUCTURE(value) ? gst_value_get_structure(value) : nullptr;
}

std::span<const uint8_t> bytes_in(const GstStructure* record, const char* field) {
  const GValue* value = gst_structure_get_value(record, field);
  auto* bytes =
      value && G_VALUE_HOLDS(value, G_TYPE_BYTES) ? static_cast<GBytes*>(g_value_get_boxed(value)) : nullptr;
  gsize size = 0;
  const void* data = bytes ? g_bytes_get_data(bytes, &size) : nullptr;
  return {static_cast<const uint8_t*>(data), size};
}

std::vector<const GstStructure*> list_in(const GstStructure* record, const char* field) {
  std::vector<const GstStructure*> items;
  const GValue* array = gst_structure_get_value(record, field);
  for (guint i = 0; array && GST_VALUE_HOLDS_ARRAY(array) && i < gst_value_array_get_size(array); ++i) {
    const GValue* item = gst_value_array_get_value(array, i);
    if (GST_VALUE_HOLDS_STRUCTURE(item)) items.push_back(gst_value_get_structure(item));
  }
  return items;
}

Rect box_of(const GstStructure* item) {
  const auto field = [item](const char* name) {
    int value = 0;
    gst_structure_get_int(item, name, &value);
    return std::clamp(value, -4 * kMaxSide, 4 * kMaxSide);
  };
  return {field("x"), field("y"), field("width"), field("height")};
}

}  // namespace keen
