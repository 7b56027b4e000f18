// The debug log. Each element has a category of its own name; "keen" is for memory, which no element owns.
#pragma once

#include <gst/gst.h>

#include "common/error.h"

namespace keen {

/// The first words of a log line, and the place in the source that wrote them.
struct LogStart {
  LogStart(const char* words, const char* in_file = __builtin_FILE(),
           const char* in_function = __builtin_FUNCTION(), int at_line = __builtin_LINE())
      : text(words), file(in_file), function(in_function), line(at_line) {}

  const char *text, *file, *function;
  int line;
};

struct Log {
  /// Makes the category if it is new.
  static Log named(const char* name, const char* description) {
    Log log;
    GST_DEBUG_CATEGORY_INIT(log.category, name, 0, description);
    return log;
  }
  static Log shared() { return named("keen", "gst-keen's memory"); }

  /// For a decision: a format, a pool, a back end.
  void info(const LogStart& start, const auto&... rest) const { write(GST_LEVEL_INFO, start, rest...); }
  /// For what may happen with every frame, such as a copy.
  void debug(const LogStart& start, const auto&... rest) const { write(GST_LEVEL_DEBUG, start, rest...); }

  void write(GstDebugLevel level, const LogStart& start, const auto&... rest) const {
    if (level > gst_debug_category_get_threshold(category)) return;
    gst_debug_log(category, level, start.file, start.function, start.line, object, "%s",
                  text_of(start.text, rest...).c_str());
  }

  GstDebugCategory* category = nullptr;
  GObject* object = nullptr;
};

}  // namespace keen
