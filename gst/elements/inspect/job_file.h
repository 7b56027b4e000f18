// A job: the inspector's settings and zones for one product, in a TOML file. docs/reference/jobs.md gives its
// keys.
#pragma once

#include <map>

#include "gst/elements/inspect/settings.h"

namespace keen {

struct JobFile {
  /// Errors name the file and the line.
  explicit JobFile(std::string file);

  /// Sets all that `settings` does not override. Throws if the zones do not suit the result.
  void apply_to(InspectElementSettings& settings) const;

  std::string path, name, id;
  int number = 0;  ///< by which a controller asks for it; 0 if it has none
  std::vector<Zone> zones;
  /// By property.
  std::map<std::string, std::function<void(InspectElementSettings&)>> setters;
};

/// The path of the job in a folder that has this number. Throws unless there is just one.
std::string find_job(const std::string& folder, int number);

/// The first 16 hex digits of the SHA-256 of a file's bytes.
std::string id_of_file(std::string_view bytes);

}  // namespace keen
