#include "gst/base/properties.h"

namespace keen {

GType enum_type(const char* type_name, const std::vector<EnumChoice>& choices) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (const GType known = g_type_from_name(type_name)) return known;
  auto* values = g_new0(GEnumValue, choices.size() + 1);  // GLib keeps it for good
  int index = 0;
  for (const EnumChoice& choice : choices) {
    values[index] = {index, choice.description, choice.nick};
    ++index;
  }
  return g_enum_register_static(type_name, values);
}

}  // namespace keen
