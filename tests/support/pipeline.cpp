#include "tests/support/pipeline.h"

#include <stdexcept>

#include "gst/elements/list.h"

namespace keen::test {
namespace {

constexpr GstClockTime kPatience = 120 * GST_SECOND;

}  // namespace

std::string text_of_message(GstMessage* message, decltype(gst_message_parse_error) parse) {
  GError* error = nullptr;
  parse(message, &error, nullptr);
  const std::unique_ptr<GError, FreeWith<g_error_free>> owner(error);
  return error->message;
}

void start_gstreamer() {
  static const bool started = [] {
    gst_init(nullptr, nullptr);
    if (g_getenv("GST_TRACERS")) std::atexit(gst_deinit);  // which is when the leak tracer reports
    g_log_set_always_fatal(static_cast<GLogLevelFlags>(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING));
    return register_elements(nullptr);
  }();
  if (!started) throw std::runtime_error("the elements could not be registered");
}

Bytes bytes_of(GstBuffer* buffer) {
  Bytes bytes(gst_buffer_get_size(buffer));
  if (gst_buffer_extract(buffer, 0, bytes.data(), bytes.size()) != bytes.size())
    throw std::runtime_error("unreadable buffer");
  return bytes;
}

BufferPtr buffer_of(const Bytes& bytes) {
  return BufferPtr(gst_buffer_new_memdup(bytes.data(), bytes.size()));
}

Pipeline::Pipeline(const std::string& description) {
  start_gstreamer();
  GError* error = nullptr;
  GstElement* made = gst_parse_launch(description.c_str(), &error);
  if (error) throw std::runtime_error(description + ": " + error->message);
  pipeline_.reset(GST_ELEMENT(gst_object_ref_sink(made)));
}

GstElement* Pipeline::operator[](const char* name) const {
  GstElement* element = gst_bin_get_by_name(GST_BIN(get()), name);
  if (element) gst_object_unref(element);
  return element;
}

std::string Pipeline::run() {
  set_state(GST_STATE_PLAYING);
  while (const MiniPtr<GstMessage> message{gst_bus_timed_pop(GST_ELEMENT_BUS(get()), kPatience)}) {
    switch (message->type) {
      case GST_MESSAGE_EOS:
        return "";
      case GST_MESSAGE_ERROR:
        return text_of_message(message.get(), gst_message_parse_error);
      case GST_MESSAGE_WARNING:
        warnings += text_of_message(message.get(), gst_message_parse_warning);
        break;
      case GST_MESSAGE_ELEMENT:
        messages.emplace_back(gst_structure_copy(gst_message_get_structure(message.get())));
        break;
      default:
        break;
    }
  }
  return "the pipeline hung";
}

BufferPtr Pipeline::pull(const char* sink) const {
  set_state(GST_STATE_PLAYING);
  for (GstClockTime waited = 0; waited < kPatience; waited += GST_SECOND / 10) {
    const MiniPtr<GstSample> sample(
        gst_app_sink_try_pull_sample(GST_APP_SINK((*this)[sink]), GST_SECOND / 10));
    if (sample) return BufferPtr(gst_buffer_ref(gst_sample_get_buffer(sample.get())));
    if (const MiniPtr<GstMessage> error{gst_bus_pop_filtered(GST_ELEMENT_BUS(get()), GST_MESSAGE_ERROR)}) {
      throw std::runtime_error(text_of_message(error.get(), gst_message_parse_error));
    }
    if (gst_app_sink_is_eos(GST_APP_SINK((*this)[sink]))) return nullptr;
  }
  throw std::runtime_error("the pipeline hung");
}

std::vector<Bytes> Pipeline::pull_all() const {
  std::vector<Bytes> frames;
  while (const BufferPtr frame = pull()) frames.push_back(bytes_of(frame.get()));
  return frames;
}

uint64_t Pipeline::stat(const char* element, const char* field) const {
  GstStructure* stats = nullptr;
  g_object_get((*this)[element], "stats", &stats, nullptr);
  const StructurePtr owner(stats);
  return g_value_get_uint64(gst_structure_get_value(stats, field));
}

std::string Pipeline::text(const char* element, const char* property) const {
  gchar* value = nullptr;
  g_object_get((*this)[element], property, &value, nullptr);
  return take_string(value);
}

void Pipeline::set(const char* element, const char* property, const char* value) const {
  gst_util_set_object_arg(G_OBJECT((*this)[element]), property, value);
}

}  // namespace keen::test
