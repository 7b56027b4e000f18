// Turns frames into verdicts: runs the per-frame chain, and decides when to measure the material again.
#pragma once

#include <optional>
#include <utility>

#include "kernels/inspect/chain.h"
#include "kernels/inspect/model.h"
#include "kernels/inspect/surroundings.h"
#include "kernels/luma/depth.h"

namespace keen {

struct InspectLimits {
  double threshold = 6.5;
  double min_contrast = 2;
  int min_area = 1;
  int max_defects = 256;
  bool heat_map = false;
};

struct InspectSettings : InspectLimits {
  Lattice lattice;  ///< empty: measure it
  bool relearn = true;
  /// Not zero where pixels are ignored. It has the frame's size, or is one row that stands for all.
  std::shared_ptr<const Image> mask;
  int crops = 0;  ///< how many of the strongest defects get one
};

/// The rows of a frame that are judged; the others only surround them.
struct Rows {
  int first = 0, end = kMaxSide;
};

class Inspector {
 public:
  /// `source` lies where the executor works. The result is valid until the next call.
  const Inspection& inspect(const Executor& executor, const LumaSource& source,
                            const InspectSettings& settings, Rows rows = {});

  /// The lattice last fitted to a frame; empty before that.
  Lattice measured_lattice() const { return product_ ? product_->model.lattice : Lattice{}; }
  /// Why the material was measured again since the last call; null if it was not.
  const char* take_learning_cause() { return std::exchange(learning_cause_, nullptr); }
  /// Parts of a defect that lie this close are one.
  int link_distance() const { return product_ ? product_->model.plan.link_distance : 0; }

 private:
  /// A model, and what it was made from and for.
  struct Product {
    Model model;
    Rect frame;
    Lattice given;
    std::shared_ptr<const Image> mask;
    int depth = 8;
    bool depth_is_judged = false;
    FrameNoise baseline;  ///< of the frame that was measured
    int frames_since_edges = 0;
    int full_width = 0;      ///< of the material, before any narrowing
    int usual_residual = 0;  ///< likewise, before any sudden rise
    bool edges_confirmed = false;
    Surroundings surroundings;  ///< when the edges were last looked for
    int idle_checks = 0;        ///< how often in a row those changed, and the edges had not
    Reason fault = Reason::none;
  };

  /// One call's arguments.
  struct Frame {
    const Executor& executor;
    const LumaSource& source;
    const InspectSettings& settings;
    Rows rows;
  };

  enum class Fit { good, check_edges, other_depth, changed, still_bare };

  Fit scan_as_known(const Frame& frame);
  const char* cause_of(const Frame& frame, Fit fit) const;
  bool edges_in_doubt(const Frame& frame) const;
  void check_edges(const Frame& frame, const LearningFrame& learning_frame);
  std::optional<Model> search(const LearningFrame& learning_frame, const Lattice& given) const;
  bool would_hide_a_notch(const Frame& frame, const LearningFrame& learning_frame, const Model& model) const;
  Surroundings surroundings_in(const Frame& frame) const;
  /// False if the frame has its verdict with no scan to report.
  bool measure(const Frame& frame, Fit fit);
  bool adopt(const Frame& frame, Model model);
  void settle_depth(const Frame& frame, Fit fit);
  void scan(const Frame& frame);
  void report(const Frame& frame);

  std::optional<Product> product_;
  int depth_ = 8;
  DepthEstimator depth_estimator_;
  /// Of the last frame that had no pattern, and how many like it have been believed since.
  std::optional<std::pair<FrameNoise, int>> bare_;
  InspectionChain chain_;
  const Findings* findings_ = nullptr;
  Inspection result_;
  const char* learning_cause_ = nullptr;
};

}  // namespace keen
