// Code that host and GPU share may be run by a `Team` of threads. They take the same branches, and share out
// loops as `for (int i = Team::first(); i < count; i += Team::step())`. team.cuh has the GPU's.
#pragma once

#include "common/portable.h"

namespace keen {

/// One thread that does it all.
struct Alone {
  KEEN_HD static int first() { return 0; }
  KEEN_HD static int step() { return 1; }
  /// Gives each thread the combination of all their values.
  template <class T, class Combine>
  KEEN_HD static T fold(T value, Combine /*combine*/) {
    return value;
  }
  template <class T>
  KEEN_HD static T sum(T value) {
    return value;
  }
  KEEN_HD static bool any(bool value) { return value; }
  /// Makes what each thread has written visible to the others.
  KEEN_HD static void share_writes() {}
};

}  // namespace keen
