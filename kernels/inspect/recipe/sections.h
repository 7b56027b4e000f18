#pragma once

#include "kernels/inspect/base/archive.h"

namespace keen {

struct Section {
  std::string name;
  int version;
  std::string fields;
};

/// Versions 1 and 2 of the file held one list of fields. This gives the sections that hold the same.
std::vector<Section> migrate_flat_recipe(Archive& flat, uint32_t version);

}  // namespace keen
