#pragma once

#include <chrono>

#include "gst/base/element.h"

namespace keen {

/// A warning of a trouble that may come with every frame. It is posted now and then while that lasts.
class Alarm {
 public:
  explicit Alarm(const Element& element) : element_(element) {}

  void raise(const auto&... cause) {
    const auto now = std::chrono::steady_clock::now();
    if (now < quiet_until_) return;
    quiet_until_ = now + kInterval;
    element_.warn(text_of(cause...));
  }
  /// The next one is posted at once.
  void clear() { quiet_until_ = {}; }

 private:
  static constexpr std::chrono::seconds kInterval{10};

  const Element& element_;
  std::chrono::steady_clock::time_point quiet_until_;
};

}  // namespace keen
