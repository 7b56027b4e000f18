#pragma once

#include <string>
#include <string_view>

namespace keen {

/// ASCII letters only, so that the result does not depend on the locale.
std::string lower_case(std::string_view text);

/// Orders as people count: "img2" before "IMG10".
bool natural_less(std::string_view a, std::string_view b);

}  // namespace keen
