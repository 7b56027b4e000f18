#include <cstring>

#include "gst/results/json.h"

namespace keen {
namespace {

double rounded(double value) { return std::round(value * 1e4) / 1e4 + 0.0; }  // never -0

template <class T>
T unpacked(const uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

Json json_of_items(const GValue* items, guint count, decltype(gst_value_array_get_value) item, bool round) {
  Json array = Json::array();
  for (guint i = 0; i < count; ++i) array.push_back(json_of(item(items, i), round));
  return array;
}

/// Several elements of one kind share its keys: their lists are joined, and the worst verdict stands for all.
/// Kinds that give their lists one name share that too.
void add_kind(Json& line, const RecordKind& kind, std::vector<NamedRecord> records) {
  const auto sharers = std::ranges::count_if(records, [&](const NamedRecord& named) {
    return kind_of(named.record) && std::string_view(kind_of(named.record)->list) == kind.list;
  });
  std::erase_if(records, [&](const NamedRecord& named) { return kind_of(named.record) != &kind; });
  if (records.empty()) return;
  const NamedRecord& worst = *std::ranges::max_element(
      records, {}, [&](const NamedRecord& named) { return kind.severity(named.record); });
  Json each = Json::object(), list = line.value(kind.list, Json::array());
  bool truncated = false;
  for (const NamedRecord& named : records) {
    for (Json& item : findings_of(named.record, kind)) {
      if (sharers > 1) item["element"] = named.element, item["type"] = kind.type;
      list.push_back(std::move(item));
    }
    std::vector<const char*> omitted = kind.unreported;
    omitted.push_back(kind.list);
    if (box_of(named.record) == Rect{0, 0, line["width"], line["height"]})
      omitted.insert(omitted.end(), {"width", "height"});
    Json& summary = each[named.element] = Json::object();
    for (int i = 0; i < gst_structure_n_fields(named.record); ++i) {
      const std::string_view field = gst_structure_nth_field_name(named.record, i);
      if (std::ranges::find(omitted, field) == omitted.end())
        summary[field.data()] = json_of(gst_structure_get_value(named.record, field.data()));
    }
    truncated |= flag_in(named.record, "truncated");
  }
  Json summary = each[worst.element];
  if (truncated) summary["truncated"] = true;
  if (records.size() > 1) summary["elements"] = std::move(each);
  line[kind.json_key] = std::move(summary);
  if (*kind.list) line[kind.list] = std::move(list);
}

}  // namespace

Json json_of(const GValue* value, bool round) {
  GValue number = G_VALUE_INIT;
  const auto as = [&](GType type) { return g_value_transform(value, g_value_init(&number, type)), &number; };
  switch (G_VALUE_TYPE(value)) {
    case G_TYPE_INT:
    case G_TYPE_LONG:
    case G_TYPE_INT64:
      return g_value_get_int64(as(G_TYPE_INT64));
    case G_TYPE_UCHAR:
    case G_TYPE_UINT:
    case G_TYPE_ULONG:
    case G_TYPE_UINT64:
      return g_value_get_uint64(as(G_TYPE_UINT64));
    case G_TYPE_FLOAT:
    case G_TYPE_DOUBLE:
      return round ? rounded(g_value_get_double(as(G_TYPE_DOUBLE))) : g_value_get_double(as(G_TYPE_DOUBLE));
    case G_TYPE_BOOLEAN:
      return g_value_get_boolean(value) != FALSE;
    case G_TYPE_STRING:
      return g_value_get_string(value) ? Json(g_value_get_string(value)) : Json();
    default:
      break;
  }
  if (GST_VALUE_HOLDS_ARRAY(value))
    return json_of_items(value, gst_value_array_get_size(value), gst_value_array_get_value, round);
  if (GST_VALUE_HOLDS_LIST(value))
    return json_of_items(value, gst_value_list_get_size(value), gst_value_list_get_value, round);
  if (G_VALUE_HOLDS_BOXED(value) && !g_value_get_boxed(value)) return nullptr;
  if (GST_VALUE_HOLDS_STRUCTURE(value)) return json_of(gst_value_get_structure(value), round);
  if (G_VALUE_HOLDS(value, G_TYPE_BYTES)) {
    gsize size = 0;
    const void* bytes = g_bytes_get_data(static_cast<GBytes*>(g_value_get_boxed(value)), &size);
    return take_string(g_base64_encode(static_cast<const guchar*>(bytes), size));
  }
  gchar* text = gst_value_serialize(value);
  return text ? Json(take_string(text)) : Json();
}

Json json_of(const GstStructure* structure, bool round) {
  Json object = Json::object();
  for (int i = 0; i < gst_structure_n_fields(structure); ++i) {
    const char* field = gst_structure_nth_field_name(structure, i);
    object[field] = json_of(gst_structure_get_value(structure, field), round);
  }
  return object;
}

std::string text_of_json(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::vector<Json> findings_of(const GstStructure* record, const RecordKind& kind) {
  std::vector<Json> items;
  for (const GstStructure* item : list_in(record, kind.list)) items.push_back(json_of(item));
  const std::span bytes = bytes_in(record, kind.list);
  for (size_t at = 0; kind.packed_size > 0 && at + kind.packed_size <= bytes.size(); at += kind.packed_size) {
    auto& fields = items.emplace_back(Json::object()).get_ref<Json::object_t&>();
    fields.reserve(kind.packed_fields.size() + 1);
    for (const PackedField& field : kind.packed_fields) {
      const uint8_t* value = &bytes[at + field.offset];
      fields.emplace(field.name, field.type == G_TYPE_FLOAT  ? Json(rounded(unpacked<float>(value)))
                                 : field.type == G_TYPE_UINT ? Json(unpacked<uint32_t>(value))
                                                             : Json(unpacked<uint64_t>(value)));
    }
  }
  return items;
}

Json frame_fields(const ReportedFrame& frame) {
  const bool timed = frame.buffer && GST_BUFFER_PTS_IS_VALID(frame.buffer);
  Json fields{{"frame", frame.buffer ? Json(frame.number) : Json()},
              {"pts", timed ? Json(frame.buffer->pts) : Json()}};
  if (!frame.time.empty()) fields["time"] = frame.time;
  if (!frame.lot.empty()) fields["lot"] = frame.lot;
  const char* source = frame.buffer ? source_name_of(frame.buffer) : nullptr;
  fields["source"] = source ? Json(source) : Json();
  return fields;
}

std::string json_line(const ReportedFrame& frame) {
  Json line = frame_fields(frame);
  line["width"] = frame.width;
  line["height"] = frame.height;
  for (const RecordKind& kind : record_kinds()) add_kind(line, kind, frame.records);
  for (const auto& [element, record] : frame.records) {
    if (kind_of(record)) continue;
    line["records"].push_back(
        {{"element", element}, {"type", gst_structure_get_name(record)}, {"fields", json_of(record, false)}});
  }
  return text_of_json(line) + '\n';
}

std::string json_totals(const NamedRecord& totals) {
  return text_of_json({{"element", totals.element}, {"totals", json_of(totals.record)}}) + '\n';
}

}  // namespace keen
