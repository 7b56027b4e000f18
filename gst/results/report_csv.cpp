#include <sstream>

#include "common/text.h"
#include "gst/results/json.h"

namespace keen {
namespace {

/// Programs may count columns, so these keep their places. Columns that kinds declare besides come after.
constexpr const char* kFixedColumns =
    "frame,pts,time,source,element,verdict,kind,x,y,width,height,area,score,contrast,polarity,web-line,"
    "x-mm,y-mm,width-mm,height-mm,area-mm2,crop,reason,gap,truncated,label,neighbors,id,dx,dy,age,residual,"
    "rotation,scale,inliers,record,relearned,class,length,breadth,angle,length-mm,breadth-mm,repeat-lines,"
    "repeat-mm,turn,confidence,unconfirmed";
/// Fields of any record that are repeated in each of its rows.
constexpr const char* kRecordColumns[] = {"verdict", "reason", "gap", "truncated"};

std::vector<std::string> column_names(std::string_view header, char separator) {
  std::vector<std::string> names;
  std::istringstream line(lower_case(header) + separator);
  for (std::string name; std::getline(line, name, separator);) {
    std::erase_if(name, [](char c) { return !g_ascii_isgraph(c) || c == '"'; });  // a BOM too
    names.push_back(name);
  }
  return names;
}

bool contains(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

std::string cell(std::string text) {
  // A spreadsheet would run this as a formula.
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(text.begin(), '\'');
  if (text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace

CsvLayout::CsvLayout() : columns_(column_names(kFixedColumns, ',')) {
  for (const RecordKind& kind : record_kinds()) {
    for (const auto& list : {kind.csv_columns, kind.csv_flags, kind.csv_labels}) {
      for (const char* column : list) {
        if (!contains(columns_, column)) columns_.emplace_back(column);
      }
    }
  }
}

std::optional<CsvLayout> CsvLayout::of_header(std::string_view line) {
  CsvLayout layout;
  if (const size_t at = line.find_first_of(",;\t"); at != std::string_view::npos)
    layout.separator_ = line[at];
  if (line.ends_with('\r')) layout.line_end_ = "\r\n";
  layout.lacking_ = std::exchange(layout.columns_, column_names(line, layout.separator_));
  const size_t known = std::erase_if(
      layout.lacking_, [&](const std::string& name) { return contains(layout.columns_, name); });
  return known > 0 ? std::optional(layout) : std::nullopt;
}

std::string CsvLayout::header() const {
  std::string line;
  for (const std::string& column : columns_) line += column + separator_;
  return line.replace(line.size() - 1, 1, line_end_);
}

std::string CsvLayout::rows(const ReportedFrame& frame) {
  std::string rows;
  for (const auto& [element, record] : frame.records) {
    Json shared = frame_fields(frame);
    shared["element"] = element;
    for (const char* field : kRecordColumns) {
      if (const GValue* value = gst_structure_get_value(record, field)) shared[field] = json_of(value);
    }
    const auto add_row = [&](Json fields, const char* kind) {
      fields.update(shared);
      fields["kind"] = kind;
      for (const std::string& column : columns_) {
        const Json value = fields.value(column, Json());
        rows += value.is_null()        ? ""
                : value.is_string()    ? cell(value)
                : value.is_primitive() ? value.dump()
                                       : cell(text_of_json(value));
        rows += separator_;
      }
      rows.replace(rows.size() - 1, 1, line_end_);
      for (const std::string& column : lacking_) {
        if (!fields.value(column, Json()).is_null()) missed_ = column;
      }
    };
    const RecordKind* kind = kind_of(record);
    if (!kind) {
      add_row({{"record", json_of(record, false)}}, gst_structure_get_name(record));
      continue;
    }
    bool flagged = false;
    for (const char* field : kind->csv_flags) {
      if (!flag_in(record, field) && !*text_in(record, field)) continue;
      shared[field] = json_of(gst_structure_get_value(record, field));
      flagged = true;
    }
    for (const char* field : kind->csv_labels) {
      if (const GValue* value = gst_structure_get_value(record, field)) shared[field] = json_of(value);
    }
    const size_t before = rows.size();
    for (const char* field : kind->csv_parts) {
      if (const GstStructure* part = part_in(record, field)) add_row(json_of(part), field);
    }
    for (Json& finding : findings_of(record, *kind)) add_row(std::move(finding), kind->item);
    if (rows.size() > before || (kind->severity(record) <= Severity::pending && !flagged)) continue;
    Json fields = Json::object();
    for (const auto& [field, column] : kind->csv_without_findings) {
      if (const GValue* value = gst_structure_get_value(record, field)) fields[column] = json_of(value);
    }
    add_row(std::move(fields), "");
  }
  return rows;
}

}  // namespace keen
