#pragma once

#include <string>

#include "common/image.h"

namespace keen {

/// Writes crops into a folder, under names that no earlier run has used.
class CropWriter {
 public:
  /// Makes the folder if need be.
  CropWriter(std::string folder, const std::string& element);

  const std::string& folder() const { return folder_; }
  /// Returns the file's path.
  std::string write(const Plane& crop);

 private:
  void make_folder() const;

  std::string folder_, prefix_;
  uint64_t count_ = 0;
};

}  // namespace keen
