#pragma once

#include "common/random.h"
#include "kernels/follow/dense.h"

namespace keen {

/// A bounded set of vectors of length 1. When it is full a new one replaces any but the first few.
class Examples {
 public:
  explicit Examples(int capacity) : capacity_(capacity) {}

  void add(std::span<const float> vector, Random& random);
  /// For each of some vectors, 1 less its cosine with the nearest example; 1 if there is none.
  Floats distances(const Executor& executor, const Floats& vectors, int count) const;
  bool empty() const { return count_ == 0; }

 private:
  Floats columns_;
  int capacity_, count_ = 0;
};

}  // namespace keen
