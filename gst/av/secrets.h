#pragma once

#include <string>

#include "gst/base/handles.h"

namespace keen::av {

/// Leaves out a URL's user and password, and its query with all that follows.
inline std::string without_secrets(const std::string& text) {
  // A password that holds a bare / or ? is no valid URL's. It shows by what would have to be a port.
  static GRegex* const secrets =
      g_regex_new(R"((?<=://)(?:[^/?#]*@|[^/?#:\[]*:(?!\d+[/?#]).*@)|\?.*)", G_REGEX_RAW, {}, nullptr);
  if (text.find("://") == std::string::npos) return text;
  return take_string(g_regex_replace_literal(secrets, text.c_str(), -1, 0, "", {}, nullptr));
}

}  // namespace keen::av
