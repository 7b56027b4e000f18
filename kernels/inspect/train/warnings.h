// What a user must be told of teaching.
#pragma once

#include "kernels/inspect/recipe/teaching_report.h"

namespace keen {

/// The first few, in a sentence.
std::string listed(const std::vector<std::string>& names);

void add_warnings(const TeachingReport& report, std::vector<std::string>& warnings);

}  // namespace keen
