#include "gst/av/playlist.h"

#include <fnmatch.h>
#include <glob.h>

#include <algorithm>
#include <filesystem>

#include "common/error.h"
#include "common/file.h"
#include "common/text.h"
#include "gst/base/handles.h"

namespace keen::av {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

bool has_still_extension(const fs::path& path) {
  return path.has_extension() &&
         std::string_view(kStillExtensions).find(' ' + lower_case(path.extension().string()) + ' ') !=
             std::string_view::npos;
}

/// Broken links are kept, so that they are reported.
template <class Wanted>
void add_files(const fs::path& folder, Names& names, Wanted wanted) {
  std::error_code error;
  fs::directory_iterator entries(folder.empty() ? "." : folder, error);
  if (error) throw Error(Fault::read, "could not list \"", folder.string(), "\": ", error.message());
  for (const fs::directory_entry& entry : entries) {
    const fs::path name = entry.path().filename();
    if (!entry.is_directory(error) && wanted(name)) names.push_back(folder / name);
  }
}

Names folders_matching(const fs::path& pattern) {
  std::error_code error;
  if (pattern.empty() || fs::is_directory(pattern, error)) return {pattern};
  glob_t found{};
  const std::unique_ptr<glob_t, FreeWith<globfree>> owner(&found);
  if (glob((pattern / "").c_str(), 0, nullptr, &found) != 0) return {};
  Names folders(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::erase_if(folders, [&](const std::string& folder) { return !fs::is_directory(folder, error); });
  return folders;
}

Names files_matching(const fs::path& pattern) {
  const auto lower_extension = [](const fs::path& name) {
    return name.stem().string() + lower_case(name.extension().string());
  };
  const std::string wanted = lower_extension(pattern.filename());
  Names names;
  for (const std::string& folder : folders_matching(pattern.parent_path())) {
    add_files(folder, names, [&](const fs::path& name) {
      // A bare "*" means the pictures, as a folder does.
      return fnmatch(wanted.c_str(), lower_extension(name).c_str(), FNM_PERIOD) == 0 &&
             (!wanted.ends_with('*') || has_still_extension(name));
    });
  }
  return names;
}

}  // namespace

Playlist Playlist::of(const std::string& location) {
  if (location.empty()) throw Error(Fault::not_found, "no location is set");
  std::error_code error;
  const fs::file_status status = fs::status(location, error);
  if (fs::is_regular_file(status)) return {Kind::file, {location}};
  if (fs::exists(status) && !fs::is_directory(status)) return {Kind::pipe, {location}};

  Names names;
  if (fs::is_directory(status)) {
    add_files(location, names,
              [](const fs::path& name) { return name.string()[0] != '.' && has_still_extension(name); });
    if (names.empty()) throw Error(Fault::not_found, "the folder \"", location, "\" holds no pictures");
  } else if (location.starts_with("file://")) {
    const std::string path = take_string(g_filename_from_uri(location.c_str(), nullptr, nullptr));
    if (path.empty())
      throw Error(Fault::not_found, "\"", location, "\" names no file; write file:///folder/name, or a path");
    return of(path);
  } else if (location.find("://") != std::string::npos) {
    return {Kind::url, {location}};
  } else if (location.find_first_of("*?[") != std::string::npos) {
    names = files_matching(location);
    if (names.empty()) throw Error(Fault::not_found, "no file matches \"", location, "\"");
  } else {
    throw Error(Fault::not_found, "could not open \"", location, "\": ", error.message());
  }
  std::sort(names.begin(), names.end(), natural_less);
  return {Kind::stills, std::move(names)};
}

bool is_live(const std::string& url) {
  const std::string scheme = lower_case(take_string(g_uri_parse_scheme(url.c_str())));
  return (scheme.starts_with("rt") || scheme == "udp" || scheme == "srt") &&
         url.compare(scheme.size(), 3, "://") == 0;
}

}  // namespace keen::av
