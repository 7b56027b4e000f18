#pragma once

#include "kernels/luma/luma.h"

namespace keen::test {

/// A Tracker or a Detector with one frame in flight.
template <class Algorithm>
class OneAtATime : public Algorithm {
 public:
  using Algorithm::Algorithm;

  decltype(auto) run(const Executor& executor, const LumaSource& source,
                     const typename Algorithm::Settings& settings) {
    this->submit(executor, source, settings, context_);
    return this->collect(executor, settings, context_);
  }

 private:
  typename Algorithm::Context context_;
};

}  // namespace keen::test
