// All that is measured of a product: where it lies, its lattice and light, and the plan that follows.
#pragma once

#include "kernels/inspect/plan.h"

namespace keen {

struct Model {
  Rect material;  ///< in the frame; the plan is for this part
  Lattice lattice;
  Plan plan;

  bool is_rough() const { return plan.misfit > 0.05; }
  /// Rough material, such as cloth, also stretches.
  bool has_pattern_of(const Model& other) const {
    return same_lattice(lattice, other.lattice, is_rough() ? 0.1 : 0.04);
  }
};

/// A frame to measure, on the host.
struct LearningFrame {
  Plane levels;
  Plane ignored;  ///< not zero where pixels are not to be inspected; may have no pixels
  int quantum = 1;
};

/// The part to inspect; empty if all is ignored.
Rect material_in(const LearningFrame& learning_frame, const Lattice& lattice);

/// Nothing if the frame does not repeat on about that lattice.
std::optional<Model> fit_model(const LearningFrame& learning_frame, const Lattice& rough);

/// Nothing if the frame has no pattern.
std::optional<Model> find_model(const LearningFrame& learning_frame);

}  // namespace keen
