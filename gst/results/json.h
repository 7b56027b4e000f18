// Records as JSON values, for both kinds of report.
#pragma once

#include <nlohmann/json.hpp>

#include "gst/results/report.h"

namespace keen {

using Json = nlohmann::ordered_json;

/// Our own measurements are rounded to four decimals; the numbers of other records are not.
Json json_of(const GValue* value, bool round = true);
Json json_of(const GstStructure* structure, bool round = true);
std::string text_of_json(const Json& value);

std::vector<Json> findings_of(const GstStructure* record, const RecordKind& kind);
/// `frame`, `pts`, `source` and perhaps `time`.
Json frame_fields(const ReportedFrame& frame);

}  // namespace keen
