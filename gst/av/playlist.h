// What a `location` stands for.
#pragma once

#include <string>
#include <vector>

namespace keen::av {

/// Whether a URL is of a protocol that sends frames as they happen.
bool is_live(const std::string& url);

struct Playlist {
  enum class Kind {
    file,  ///< a video or one still
    pipe,  ///< or another file that cannot seek and may block
    url,
    stills,  ///< a folder or a glob, in natural order
  };
  Kind kind = Kind::file;
  std::vector<std::string> names;

  /// Throws if it names nothing. A path that exists is never taken for a glob.
  static Playlist of(const std::string& location);

  bool live() const { return kind == Kind::url && is_live(names[0]); }
};

}  // namespace keen::av
