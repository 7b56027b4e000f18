// The plainest way to inspect a picture.
#pragma once

#include "kernels/inspect/line_scan/scanner.h"
#include "kernels/inspect/score/pitch/pitch.h"
#include "kernels/inspect/score/template/template.h"
#include "kernels/inspect/score/texture/texture.h"
#include "tests/support/executors.h"
#include "tests/support/harness.h"
#include "tests/support/material.h"

namespace keen::test {

inline Inspection inspect(Inspector& inspector, const Image& image, const InspectSettings& settings = {}) {
  return inspector.inspect(one_core(),
                           {image.plane(),
                            image.plane().channels == 3,
                            {0, image.plane().channels / 3, image.plane().channels - 1}},
                           settings);
}

inline Inspection inspect(const Image& image, const InspectSettings& settings = {}) {
  Inspector inspector;
  return inspect(inspector, image, settings);
}

/// Submits a piece of a web and collects it at once.
inline void scan_piece(LineScanner& scanner, const Executor& executor, const LumaSource& piece,
                       const InspectSettings& settings, int span) {
  LineScanner::Context context;
  scanner.submit(executor, piece, span, context);
  scanner.collect(executor, settings, context);
}

/// Settings with the model that good frames teach, as it comes out of a recipe.
template <class Draw>
InspectSettings taught(int frames, Draw draw, const TrainingOptions& options = {}) {
  Teacher teacher;
  Inspector inspector;
  for (int i = 0; i < frames; ++i) inspect(inspector, draw(i), {.teacher = &teacher});
  const std::string recipe = encode_recipe(teacher.teach(one_core(), options).recipe);
  return {.recipe = decode_recipe(recipe, "taught")};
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

inline std::ostream& operator<<(std::ostream& out, const Inspection& found) {
  out << "verdict " << static_cast<int>(found.verdict) << ", reason " << static_cast<int>(found.reason)
      << ", score " << found.score << ", noise " << found.noise;
  for (const Defect& defect : found.defects) out << "; " << defect.box << " scores " << defect.score;
  return out;
}

}  // namespace keen
