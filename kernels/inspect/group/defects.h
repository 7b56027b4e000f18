// Describes components as defects: their boxes, footprints and classes.
#pragma once

#include "kernels/inspect/group/group.h"
#include "kernels/inspect/score/bank/maps.h"

namespace keen {

/// `area` is the part of the frame that was judged.
std::vector<Defect> defects_of(const Findings& findings, const DetectorBank& bank, const Rect& area);

DefectClass class_of(const Defect& defect);

}  // namespace keen
