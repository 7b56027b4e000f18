#include "gst/line/camera.h"

#include <cmath>
#include <span>
#include <thread>
#include <utility>

#include "common/error.h"
#include "common/text.h"

namespace keen {
namespace {

/// Calls one of Aravis's functions, whose last argument takes its error.
auto checked(const std::string& failure, auto function, auto... arguments) {
  GError* error = nullptr;
  const auto check = [&] {
    const std::unique_ptr<GError, FreeWith<g_error_free>> owner(error);
    if (error) throw Error(Fault::settings, failure, ": ", error->message);
  };
  if constexpr (std::is_void_v<decltype(function(arguments..., &error))>) {
    function(arguments..., &error), check();
  } else {
    const auto result = function(arguments..., &error);
    return check(), result;
  }
}

/// A buffer stays mapped for as long as Aravis has it.
struct Loan {
  explicit Loan(BufferPtr lent) : buffer(std::move(lent)) {
    if (!gst_buffer_map(buffer.get(), &map, GST_MAP_WRITE))
      throw Error(Fault::write, "a buffer cannot be mapped");
  }
  ~Loan() { gst_buffer_unmap(buffer.get(), &map); }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  BufferPtr buffer;
  GstMapInfo map{};
};

/// As the camera spells it. Aravis would read other text as 0 or false.
std::string checked_value(ArvDevice* device, ArvGcNode* node, const std::string& name,
                          const std::string& value) {
  const auto refuse = [&](const auto&... what) {
    return Error(Fault::settings, "the camera's ", name, " must be ", what..., ", and not \"", value, "\"");
  };
  const std::string lower = lower_case(value);
  if (ARV_IS_GC_ENUMERATION(node)) {
    guint count = 0;
    const std::unique_ptr<const char*, FreeWith<g_free>> choices(
        arv_device_dup_available_enumeration_feature_values_as_strings(device, name.c_str(), &count,
                                                                       nullptr));
    std::string all;
    for (const char* choice : std::span(choices.get(), count)) {
      if (lower_case(choice) == lower) return choice;
      all += text_of(all.empty() ? "" : ", ", choice);
    }
    throw refuse("one of ", all);
  }
  if (ARV_IS_GC_BOOLEAN(node)) {
    if (lower != "true" && lower != "false" && lower != "1" && lower != "0") throw refuse("true or false");
    return lower == "true" || lower == "1" ? "true" : "false";
  }
  if (!ARV_IS_GC_INTEGER(node) && !ARV_IS_GC_FLOAT(node)) return value;
  gchar* end = nullptr;
  const double number = g_ascii_strtod(value.c_str(), &end);
  if (value.empty() || *end != '\0' || !(std::abs(number) < 0x1p53)) throw refuse("a number");
  if (!ARV_IS_GC_INTEGER(node)) return value;
  if (number != std::floor(number)) throw refuse("a whole number");
  return text_of(static_cast<int64_t>(number));
}

const char* damage_of(ArvBufferStatus status) {
  switch (status) {
    case ARV_BUFFER_STATUS_SUCCESS:
      return nullptr;
    case ARV_BUFFER_STATUS_TIMEOUT:
      return "timeout";
    case ARV_BUFFER_STATUS_MISSING_PACKETS:
      return "missing-packets";
    case ARV_BUFFER_STATUS_WRONG_PACKET_ID:
      return "wrong-packet-id";
    case ARV_BUFFER_STATUS_SIZE_MISMATCH:
      return "size-mismatch";
    default:
      return "aborted";
  }
}

}  // namespace

GenicamCamera::GenicamCamera(const CameraSettings& settings) {
  if (settings.fake == !settings.camera.empty())
    throw Error(Fault::settings, "set either camera, to a name that arv-tool-0.8 lists, or fake");
  const std::string failure = text_of("the camera \"", settings.camera, "\" cannot be opened");
  // Made with no name, the fake one is never looked for on the network.
  const Owned<ArvDevice> fake(settings.fake ? checked(failure, arv_fake_device_new, "1") : nullptr);
  camera_.reset(fake ? checked(failure, arv_camera_new_with_device, fake.get())
                     : checked(failure, arv_camera_new, settings.camera.c_str()));
  if (!camera_) throw Error(Fault::not_found, failure);
  ArvCamera* camera = camera_.get();
  arv_camera_set_range_check_policy(camera, ARV_RANGE_CHECK_POLICY_ENABLE);
  checked("the camera does not run on", arv_camera_set_acquisition_mode, camera,
          ARV_ACQUISITION_MODE_CONTINUOUS);
  std::istringstream features(settings.features);
  for (std::string feature; features >> feature;) {
    const size_t equals = std::min(feature.find('='), feature.size());
    set_feature(feature.substr(0, equals), feature.substr(std::min(equals + 1, feature.size())));
  }
  const char* pixels =
      checked("the camera has no pixel format", arv_camera_get_pixel_format_as_string, camera);
  format_.pixel_format = pixels ? pixels : "unknown";
  int x = 0, y = 0;
  checked("the camera has no size", arv_camera_get_region, camera, &x, &y, &format_.width, &format_.height);
  payload_ = checked("the camera has no payload size", arv_camera_get_payload, camera);
  const ArvStreamCallback on_fake_stream = [](void* self, ArvStreamCallbackType type, ArvBuffer*) {
    if (type == ARV_STREAM_CALLBACK_TYPE_START_BUFFER)
      static_cast<GenicamCamera*>(self)->await_fake_trigger();
  };
  stream_.reset(checked("the camera gives no stream", arv_camera_create_stream, camera,
                        fake ? on_fake_stream : nullptr, this));
  if (!stream_) throw Error(Fault::read, "the camera gives no stream");
  // By default the socket has the system's buffer, which is far smaller than a frame.
  if (ARV_IS_GV_STREAM(stream_.get()))
    g_object_set(stream_.get(), "socket-buffer", ARV_GV_STREAM_SOCKET_BUFFER_AUTO, nullptr);
  g_signal_connect_swapped(arv_camera_get_device(camera), "control-lost",
                           G_CALLBACK(+[](GenicamCamera* self) { self->give_up(); }), this);
}

GenicamCamera::~GenicamCamera() {
  is_closing_ = true;
  if (!is_lost_ && has_started_) arv_camera_stop_acquisition(camera_.get(), nullptr);
}

/// Aravis's own stream would go on regardless.
void GenicamCamera::await_fake_trigger() const {
  ArvFakeCamera* fake =
      arv_fake_device_get_fake_camera(ARV_FAKE_DEVICE(arv_camera_get_device(camera_.get())));
  while (!is_closing_ && !arv_fake_camera_is_in_free_running_mode(fake) &&
         !arv_fake_camera_check_and_acknowledge_software_trigger(fake))
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void GenicamCamera::set_feature(const std::string& name, const std::string& value) {
  ArvDevice* device = arv_camera_get_device(camera_.get());
  ArvGcNode* node = arv_device_get_feature(device, name.c_str());
  if (!ARV_IS_GC_FEATURE_NODE(node)) throw Error(Fault::settings, "the camera has no feature ", name);
  const std::string failure = text_of("the camera's ", name, " cannot be set to \"", value, "\"");
  if (ARV_IS_GC_COMMAND(node)) return checked(failure, arv_gc_command_execute, ARV_GC_COMMAND(node));
  checked(failure, arv_gc_feature_node_set_value_from_string, ARV_GC_FEATURE_NODE(node),
          checked_value(device, node, name, value).c_str());
}

void GenicamCamera::trigger() {
  checked("the camera cannot be triggered", arv_camera_software_trigger, camera_.get());
}

void GenicamCamera::lend(BufferPtr buffer) {
  auto* loan = new Loan(std::move(buffer));
  arv_stream_push_buffer(stream_.get(),
                         arv_buffer_new_full(loan->map.size, loan->map.data, loan,
                                             [](void* own) { delete static_cast<Loan*>(own); }));
  ++lent_;
}

std::optional<GenicamCamera::Shot> GenicamCamera::next(std::chrono::microseconds timeout) {
  if (!std::exchange(has_started_, true))
    checked("the camera does not start", arv_camera_start_acquisition, camera_.get());
  const Owned<ArvBuffer> filled(arv_stream_timeout_pop_buffer(stream_.get(), timeout.count()));
  if (!filled) return {};
  --lent_;
  ArvBuffer* own = filled.get();
  Shot shot{BufferPtr(gst_buffer_ref(static_cast<const Loan*>(arv_buffer_get_user_data(own))->buffer.get())),
            damage_of(arv_buffer_get_status(own))};
  if (shot.damage) return shot;
  const ArvBufferPayloadType kind = arv_buffer_get_payload_type(own);
  if (kind != ARV_BUFFER_PAYLOAD_TYPE_IMAGE && kind != ARV_BUFFER_PAYLOAD_TYPE_EXTENDED_CHUNK_DATA)
    throw Error(Fault::format, "the camera sends something other than a plain picture");
  int padding = 0, padding_below = 0;
  arv_buffer_get_image_padding(own, &padding, &padding_below);
  shot.format = {format_.pixel_format, arv_buffer_get_image_width(own), arv_buffer_get_image_height(own),
                 padding};
  arv_buffer_get_data(own, &shot.size);
  shot.id = arv_buffer_get_frame_id(own);
  shot.stamped = static_cast<int64_t>(arv_buffer_get_timestamp(own) & INT64_MAX / 2);
  const auto arrived = static_cast<int64_t>(arv_buffer_get_system_timestamp(own));
  if (arrived > 0)
    shot.age = std::chrono::nanoseconds(std::max<int64_t>(g_get_real_time() * 1000 - arrived, 0));
  return shot;
}

}  // namespace keen
