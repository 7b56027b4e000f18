// Writes an MRC file, which appears under its name only once it is whole.
#pragma once

#include <cmath>
#include <span>

#include "common/file.h"
#include "common/mrc/header.h"

namespace keen::mrc {

class Writer {
 public:
  explicit Writer(const std::string& path) : file_(path) {}

  /// Before the first slice. The mode must be float32 or uint16; the statistics and the count of slices are
  /// made here.
  void begin(const Header& header, const Notes& notes);
  void add(std::span<const float> slice);
  int slices() const { return header_.size[2]; }
  void finish();

 private:
  ReplacingFile file_;
  Header header_;
  float minimum_ = INFINITY, maximum_ = -INFINITY;
  double mean_ = 0, squares_ = 0;  ///< the latter about the mean
};

}  // namespace keen::mrc
