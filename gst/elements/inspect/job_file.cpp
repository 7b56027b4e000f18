#include "gst/elements/inspect/job_file.h"

#include <filesystem>

#include "common/file.h"
#include "common/text.h"
#include "gst/elements/inspect/toml.h"

namespace keen {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxJobMebibytes = 1, kMaxJobNumber = 65535;

[[noreturn]] void refuse(const toml::source_region& place, const auto&... cause) {
  throw Error(Fault::settings, "job: ", place.path ? *place.path : "", ", line ", place.begin.line, ": ",
              cause...);
}

toml::table parse(const std::string& bytes, const std::string& path) {
  // Each dot of a key makes a table, and toml++ goes through those by recursion.
  constexpr int kMaxDotsInALine = 4096;
  for (int dots = 0; const char c : bytes) {
    if ((dots = c == '\n' ? 0 : dots + (c == '.')) > kMaxDotsInALine)
      throw Error(Fault::settings, "job: ", path, " has a line with over ", kMaxDotsInALine, " dots");
  }
  const bool is_utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  gchar* converted =
      is_utf16 ? g_convert(bytes.data(), std::ssize(bytes), "UTF-8", "UTF-16", nullptr, nullptr, nullptr)
               : nullptr;
  try {
    return toml::parse(converted ? take_string(converted) : bytes, path);
  } catch (const toml::parse_error& error) {
    const bool is_escape = error.description().find("escape") != std::string_view::npos ||
                           error.description().find("unicode scalar") != std::string_view::npos;
    refuse(error.source(), error.description(), is_escape ? "; write a path with /" : "");
  }
}

/// A key and its value.
struct Entry {
  std::string key;  ///< in lower case, and with - for _
  const toml::node& node;

  [[noreturn]] void must_be(const auto&... what) const { refuse(node.source(), key, " must be ", what...); }
  [[noreturn]] void is_unknown(const char* where) const {
    refuse(node.source(), where, " has no key \"", key, "\"");
  }

  std::string text() const {
    if (!node.is_string() || node.ref<std::string>().find('\0') != std::string::npos)
      must_be("text in quotes");
    return node.ref<std::string>();
  }
  bool flag() const {
    if (!node.is_boolean()) must_be("true or false");
    return node.ref<bool>();
  }
  double number(double minimum, double maximum) const {
    const double value = node.value_or(double{NAN});
    if (!(value >= minimum && value <= maximum)) must_be("a number from ", minimum, " to ", maximum);
    return value;
  }
  int64_t whole(int64_t minimum, int64_t maximum) const {
    if (!node.is_integer() || node.ref<int64_t>() < minimum || node.ref<int64_t>() > maximum)
      must_be("a whole number from ", minimum, " to ", maximum);
    return node.ref<int64_t>();
  }
  std::vector<Entry> entries() const {
    if (!node.is_table()) must_be("a table");
    std::vector<Entry> all;
    for (const auto& [name, value] : *node.as_table()) {
      std::string plain = lower_case(name.str());
      std::ranges::replace(plain, '_', '-');
      if (std::ranges::count(all, plain, &Entry::key) > 0) refuse(value.source(), plain, " is given twice");
      all.push_back({plain, value});
    }
    return all;
  }
  std::vector<Entry> items() const {
    if (!node.is_array()) must_be("a list");
    std::vector<Entry> all;
    for (const toml::node& item : *node.as_array()) all.push_back({key, item});
    return all;
  }
};

DefectTolerance tolerance_of(const Entry& table) {
  const std::map<std::string, double DefectTolerance::*> limits{{"length", &DefectTolerance::length},
                                                                {"area", &DefectTolerance::area},
                                                                {"length-mm", &DefectTolerance::length_mm},
                                                                {"area-mm2", &DefectTolerance::area_mm2},
                                                                {"count", &DefectTolerance::count}};
  if (table.entries().empty()) table.must_be("a table with a limit in it");
  DefectTolerance tolerance;
  for (const Entry& entry : table.entries()) {
    if (!limits.contains(entry.key)) entry.is_unknown("tolerate");
    tolerance.*limits.at(entry.key) = entry.key == "count"
                                          ? static_cast<double>(entry.whole(0, kMaxCandidates))
                                          : entry.number(0, kMaxPixels);
  }
  return tolerance;
}

std::vector<Vec2> polygon_of(const Entry& list) {
  constexpr size_t kMaxCorners = 1024;
  std::vector<Vec2> corners;
  for (const Entry& corner : list.items()) {
    const std::vector<Entry> place = corner.items();
    if (place.size() != 2) corner.must_be("a list of [x, y]");
    corners.push_back({place[0].number(-kMaxSide, kMaxSide), place[1].number(-kMaxSide, kMaxSide)});
  }
  if (corners.size() < 3 || corners.size() > kMaxCorners)
    list.must_be("a list of 3 to ", kMaxCorners, " corners");
  return corners;
}

Zone zone_of(const Entry& table) {
  Zone zone;
  for (const Entry& entry : table.entries()) {
    if (entry.key == "name") {
      zone.name = entry.text();
    } else if (entry.key == "polygon") {
      zone.polygon = polygon_of(entry);
    } else if (entry.key == "ignore") {
      zone.ignore = entry.flag();
    } else if (entry.key == "threshold") {
      zone.threshold = entry.number(1, kMaxThreshold);
    } else if (entry.key == "tolerate") {
      zone.tolerate = tolerance_of(entry);
    } else {
      entry.is_unknown("a zone");
    }
  }
  if (zone.name.empty() || zone.polygon.empty())
    refuse(table.node.source(), "a zone needs a name and a polygon");
  if (zone.ignore && (zone.threshold || zone.tolerate))
    refuse(table.node.source(), "a zone that is ignored can have no threshold, and no tolerate");
  return zone;
}

void set_choice(GValue* value, const GEnumClass& choices, const Entry& entry) {
  std::string all;
  for (const GEnumValue& choice : std::span(choices.values, choices.n_values)) {
    if (lower_case(entry.text()) == choice.value_nick) return g_value_set_enum(value, choice.value);
    all += text_of(all.empty() ? "" : ", ", choice.value_nick);
  }
  entry.must_be("one of ", all);
}

/// Paths are relative to the job, and may be written as on Windows.
std::string text_or_path(const Entry& entry, const fs::path& folder) {
  std::string text = entry.text();
  if (text.empty() || (entry.key != "recipe" && entry.key != "mask" && entry.key != "crop-location"))
    return text;
  if (std::ranges::any_of(text, [](char c) { return g_ascii_iscntrl(c); }))
    entry.must_be("a path that is written with /");
  std::ranges::replace(text, '\\', '/');
  return folder / text;
}

std::function<void(InspectElementSettings&)> setter_of(const Entry& entry, const fs::path& folder) {
  const std::span properties = inspect_properties();
  const auto property =
      std::ranges::find(properties, entry.key, [](const auto& one) { return one.spec->name; });
  if (property == properties.end() || !property->set) entry.is_unknown("a job");
  // These would act each time that the job is chosen.
  if (entry.key == "job" || entry.key.starts_with("teach") || entry.key == "first-line")
    refuse(entry.node.source(), entry.key, " cannot be part of a job; set it on the element");
  GParamSpec* spec = property->spec;
  const std::shared_ptr<GValue> value(new GValue{}, [](GValue* own) { g_value_unset(own), delete own; });
  g_value_init(value.get(), spec->value_type);
  if (G_IS_PARAM_SPEC_INT(spec)) {
    g_value_set_int(value.get(), static_cast<int>(entry.whole(G_PARAM_SPEC_INT(spec)->minimum,
                                                              G_PARAM_SPEC_INT(spec)->maximum)));
  } else if (G_IS_PARAM_SPEC_UINT64(spec)) {
    g_value_set_uint64(value.get(), entry.whole(0, INT64_MAX));
  } else if (G_IS_PARAM_SPEC_DOUBLE(spec)) {
    g_value_set_double(value.get(),
                       entry.number(G_PARAM_SPEC_DOUBLE(spec)->minimum, G_PARAM_SPEC_DOUBLE(spec)->maximum));
  } else if (G_IS_PARAM_SPEC_BOOLEAN(spec)) {
    g_value_set_boolean(value.get(), entry.flag());
  } else if (G_IS_PARAM_SPEC_ENUM(spec)) {
    set_choice(value.get(), *G_PARAM_SPEC_ENUM(spec)->enum_class, entry);
  } else {
    g_value_set_string(value.get(), text_or_path(entry, folder).c_str());
  }
  return [set = property->set, value](InspectElementSettings& settings) { set(settings, value.get()); };
}

}  // namespace

JobFile::JobFile(std::string file) : path(std::move(file)), name(valid_utf8(fs::path(path).stem().string())) {
  const std::string bytes = read_file(path, "job", kMaxJobMebibytes);
  id = id_of_file(bytes);
  const toml::table table = parse(bytes, path);
  // A file that was cut to nothing must not leave the line to judge with no recipe.
  if (table.empty()) throw Error(Fault::settings, "job: ", path, " is empty");
  for (const Entry& entry : Entry{"", table}.entries()) {
    if (entry.key == "name") {
      name = entry.text();
    } else if (entry.key == "number") {
      number = static_cast<int>(entry.whole(1, kMaxJobNumber));
    } else if (entry.key == "zones") {
      if (entry.items().size() > ZoneMap::kMaxZones) entry.must_be("at most ", ZoneMap::kMaxZones);
      for (const Entry& item : entry.items()) {
        const Zone& zone = zones.emplace_back(zone_of(item));
        if (std::ranges::count(zones, zone.name, &Zone::name) > 1)
          refuse(item.node.source(), "two zones are called \"", zone.name, "\"");
      }
    } else {
      setters[entry.key] = setter_of(entry, fs::path(path).parent_path());
    }
  }
}

void JobFile::apply_to(InspectElementSettings& settings) const {
  for (const auto& [property, set] : setters) {
    if (!settings.overrides.contains(property)) set(settings);
  }
  for (const Zone& zone : zones) {
    const DefectTolerance limits = zone.tolerate.value_or(DefectTolerance{});
    const char* fault = std::min(limits.length_mm, limits.area_mm2) < HUGE_VAL && settings.pixel_size == 0
                            ? "has a limit in millimetres, which needs pixel-size"
                        : limits.count < HUGE_VAL && settings.line_scan
                            ? "has a count, which needs whole parts"
                            : nullptr;
    if (fault) throw Error(Fault::settings, "job: ", path, ": the zone \"", zone.name, "\" ", fault);
  }
}

std::string find_job(const std::string& folder, int number) {
  std::vector<std::string> found;
  std::string unread;
  std::error_code left_empty;
  for (const fs::directory_entry& file : fs::directory_iterator(folder.empty() ? "." : folder, left_empty)) {
    const std::string name = lower_case(file.path().filename().string());
    if (name.starts_with('.') || !name.ends_with(".toml")) continue;
    try {
      if (JobFile(file.path()).number == number) found.push_back(file.path());
    } catch (const Error& error) {
      unread = text_of("; one cannot be read: ", error.what());
    }
  }
  if (found.size() != 1)
    throw Error(Fault::not_found, found.size(), " jobs in \"", folder, "\" have the number ", number, unread);
  return found[0];
}

std::string id_of_file(std::string_view bytes) {
  constexpr size_t kIdDigits = 16;
  return take_string(g_compute_checksum_for_data(G_CHECKSUM_SHA256,
                                                 reinterpret_cast<const guchar*>(bytes.data()), bytes.size()))
      .substr(0, kIdDigits);
}

}  // namespace keen
