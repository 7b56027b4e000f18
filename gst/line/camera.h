// A GenICam camera, through Aravis. It fills the buffers that it is lent.
#pragma once

#include <arv.h>

#include <atomic>
#include <chrono>
#include <optional>

#include "gst/base/handles.h"

namespace keen {

struct CameraSettings {
  std::string camera, features;
  bool fake = false, reconnect = true;
};

/// How a camera's frame lies in its buffer.
struct CameraFormat {
  std::string pixel_format;  ///< GenICam's name
  int width = 0, height = 0, padding = 0;
  bool operator==(const CameraFormat&) const = default;
};

class GenicamCamera {
 public:
  struct Shot {
    BufferPtr buffer;
    const char* damage = nullptr;  ///< null if all its packets came; the rest is then known
    CameraFormat format;
    size_t size = 0;  ///< that was received
    uint64_t id = 0;
    int64_t stamped = 0;             ///< in nanoseconds, by the camera's clock
    std::chrono::nanoseconds age{};  ///< since its first packet came
  };

  /// Opens it and sets its features. Errors name the cause.
  explicit GenicamCamera(const CameraSettings& settings);
  ~GenicamCamera();
  GenicamCamera(const GenicamCamera&) = delete;
  GenicamCamera& operator=(const GenicamCamera&) = delete;

  const CameraFormat& format() const { return format_; }
  /// What a buffer must hold.
  size_t payload() const { return payload_; }
  int buffers_lent() const { return lent_; }
  bool is_lost() const { return is_lost_; }

  void lend(BufferPtr buffer);
  /// It starts the camera, if that has not been done.
  std::optional<Shot> next(std::chrono::microseconds timeout);
  /// These two are for any thread.
  void trigger();
  void give_up() { is_lost_ = true; }

 private:
  template <class T>
  using Owned = std::unique_ptr<T, FreeWith<g_object_unref>>;

  void set_feature(const std::string& name, const std::string& value);
  void await_fake_trigger() const;

  std::atomic<bool> is_lost_{false}, is_closing_{false};
  Owned<ArvCamera> camera_;
  Owned<ArvStream> stream_;
  CameraFormat format_;
  size_t payload_ = 0;
  int lent_ = 0;
  bool has_started_ = false;
};

}  // namespace keen
