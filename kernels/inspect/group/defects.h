// Describes components as defects: their boxes, footprints and classes.
#pragma once

#include "kernels/inspect/group/group.h"

namespace keen {

/// `area` is the part of the frame that was judged.
std::vector<Defect> defects_of(const Findings& findings, const ScoreMap& map, const Rect& area);

DefectClass class_of(const Defect& defect);

}  // namespace keen
