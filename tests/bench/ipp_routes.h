// Intel IPP as a peer, in a build with -Dipp_root.
#pragma once

#include "tests/bench/cases.h"

namespace keen::bench {

std::string ipp_version();

struct Route {
  const char* name;
  Work work;
};

/// Each way that IPP has to do the work on frames of that size.
std::vector<Route> ipp_routes(const Case& what, int width, int height);

}  // namespace keen::bench
