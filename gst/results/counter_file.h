#pragma once

#include "gst/base/handles.h"

namespace keen {

/// A number in a file, as text. It is written in place, which also works on a full disk.
class CounterFile {
 public:
  /// A new file holds 0.
  explicit CounterFile(std::string path);

  uint64_t first_value() const { return first_value_; }
  void store(uint64_t value);

 private:
  std::string path_;
  FilePtr file_;
  uint64_t first_value_ = 0;
};

}  // namespace keen
