// Where an MRC volume lies in space travels in the caps. docs/reference/mrc.md lists the fields.
#pragma once

#include <gst/gst.h>

#include <algorithm>
#include <limits>
#include <span>

#include "common/error.h"
#include "common/mrc/header.h"

namespace keen {

/// Calls `body(name, values)` for each such field.
template <class Header, class Body>
void for_each_geometry_field(Header& header, Body body) {
  body("mrc-start", std::span(header.start));
  body("mrc-grid", std::span(header.grid));
  body("mrc-cell", std::span(header.cell));
  body("mrc-axes", std::span(header.axes));
  body("mrc-origin", std::span(header.origin));
  body("mrc-space-group", std::span(&header.space_group, 1));
  body("mrc-imod", std::span(header.imod));
  body("mrc-extended-type", std::span(&header.extended_type, 1));
}

inline void put_geometry(const mrc::Header& header, GstStructure* caps) {
  for_each_geometry_field(header, [&](const char* name, auto numbers) {
    GValue array = G_VALUE_INIT;
    g_value_init(&array, GST_TYPE_ARRAY);
    for (const double number : numbers) {
      GValue value = G_VALUE_INIT;
      g_value_set_double(g_value_init(&value, G_TYPE_DOUBLE), number);
      gst_value_array_append_and_take_value(&array, &value);
    }
    gst_structure_take_value(caps, name, &array);
  });
}

/// What the caps lack keeps its default.
inline mrc::Header geometry_in(const GstStructure* caps) {
  mrc::Header header;
  for_each_geometry_field(
      header, [&]<class T, size_t kCount>(const char* name, std::span<T, kCount> numbers) {
        const GValue* array = gst_structure_get_value(caps, name);
        if (!array) return;
        bool valid = GST_VALUE_HOLDS_ARRAY(array) && gst_value_array_get_size(array) == numbers.size();
        for (guint i = 0; valid && i < numbers.size(); ++i) {
          GValue value = G_VALUE_INIT;
          valid = g_value_transform(gst_value_array_get_value(array, i), g_value_init(&value, G_TYPE_DOUBLE));
          numbers[i] = static_cast<T>(std::clamp<double>(
              g_value_get_double(&value), std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max()));
        }
        if (!valid)
          throw Error(Fault::format, "the caps field ", name, " must be an array of ", numbers.size(),
                      " numbers");
      });
  return header;
}

}  // namespace keen
