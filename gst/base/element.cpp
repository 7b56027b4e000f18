#include "gst/base/element.h"

#include <utility>

#include "common/text.h"

namespace keen {
namespace {

std::pair<GQuark, int> code_of(Fault fault) {
  switch (fault) {
    case Fault::settings:
      return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS};
    case Fault::format:
      return {GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT};
    case Fault::not_found:
      return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND};
    case Fault::read:
      return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ};
    case Fault::decode:
      return {GST_STREAM_ERROR, GST_STREAM_ERROR_DECODE};
    case Fault::write:
      return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_WRITE};
    case Fault::no_space:
      return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT};
    case Fault::gpu:
      break;
  }
  return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED};
}

void post(GstElement* element, GstMessageType type, std::pair<GQuark, int> code, const char* text) {
  gst_element_message_full(element, type, code.first, code.second, g_strdup(valid_utf8(text).c_str()),
                           nullptr, "gst-keen", G_OBJECT_TYPE_NAME(element), 0);
}

}  // namespace

Element::Element(GstElement* element)
    : element_(element), log_(Log::named(lower_case(G_OBJECT_TYPE_NAME(element)).c_str(), nullptr)) {
  log_.object = G_OBJECT(element);
}

void Element::sync_controls(const GstSegment& segment, GstClockTime pts) const {
  if (segment.format != GST_FORMAT_TIME) return;
  const GstClockTime time = gst_segment_to_stream_time(&segment, GST_FORMAT_TIME, pts);
  if (GST_CLOCK_TIME_IS_VALID(time)) gst_object_sync_values(GST_OBJECT(element_), time);
}

std::string valid_utf8(std::string_view bytes) {
  std::string text;
  const gchar* end = nullptr;
  while (!bytes.empty() && !g_utf8_validate_len(bytes.data(), bytes.size(), &end)) {
    text.append(bytes.data(), end);
    text += take_string(g_strdup_printf("\\x%02X", static_cast<unsigned char>(*end)));
    bytes.remove_prefix(end + 1 - bytes.data());
  }
  return text.append(bytes);
}

void Element::warn(const std::string& message) const {
  post(element_, GST_MESSAGE_WARNING, {GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED}, message.c_str());
}

void Element::post_current_exception() const noexcept {
  const std::pair<GQuark, int> failed{GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_FAILED};
  try {
    throw;
  } catch (const Error& error) {
    post(element_, GST_MESSAGE_ERROR, code_of(error.fault()), error.what());
  } catch (const std::bad_alloc&) {
    post(element_, GST_MESSAGE_ERROR, failed, "out of host memory");
  } catch (const std::exception& error) {
    post(element_, GST_MESSAGE_ERROR, failed, error.what());
  } catch (...) {
    post(element_, GST_MESSAGE_ERROR, failed, "an unknown exception");
  }
}

}  // namespace keen
