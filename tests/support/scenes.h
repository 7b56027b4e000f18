// The plainest way to inspect a picture.
#pragma once

#include "kernels/inspect/inspector.h"
#include "tests/support/executors.h"
#include "tests/support/harness.h"
#include "tests/support/material.h"

namespace keen::test {

inline Inspection inspect(Inspector& inspector, const Image& image, const InspectSettings& settings = {}) {
  return inspector.inspect(one_core(), {image.plane()}, settings);
}

inline Inspection inspect(const Image& image, const InspectSettings& settings = {}) {
  Inspector inspector;
  return inspect(inspector, image, settings);
}

inline std::vector<Rect> boxes_of(const Inspection& inspection) {
  std::vector<Rect> boxes;
  for (const Defect& defect : inspection.defects) boxes.push_back(defect.box);
  return boxes;
}

}  // namespace keen::test

namespace keen {

inline std::ostream& operator<<(std::ostream& out, const Rect& box) {
  return out << box.width << "x" << box.height << " at " << box.x << "," << box.y;
}

}  // namespace keen
