// Takes each frame through locate, score, group and decide, with its health beside them. With nothing taught,
// it also learns a recipe from the frames themselves.
#pragma once

#include <chrono>
#include <mutex>
#include <utility>

#include "kernels/inspect/decide/zones.h"
#include "kernels/inspect/group/grow.h"
#include "kernels/inspect/health/monitor.h"
#include "kernels/inspect/pass.h"
#include "kernels/inspect/train/teacher.h"
#include "kernels/luma/depth.h"

namespace keen {

struct InspectLimits {
  double threshold = kScoreAtLimit;
  double min_contrast = kDefaultMinContrast;
  int min_area = 1;
  int max_defects = 256;
  bool heat_map = false;
  bool tries_thresholds = true;  ///< where only that tells the highest at which a frame fails
};

struct InspectSettings : InspectLimits {
  Lattice lattice;  ///< empty: measure it
  bool relearn = true;
  /// Not zero where pixels are ignored. It has the frame's size, or is one row that stands for all.
  std::shared_ptr<const Image> mask;
  int crops = 0;                   ///< how many of the strongest defects get one
  const Method* method = nullptr;  ///< null: the recipe's, or else the first; while teaching, not chosen yet
  bool colour = true;
  bool line_scan = false;
  double edge_tolerance = -1;  ///< negative: the recipe's
  PoseTolerance pose_tolerance;

  RecipePtr recipe;                      ///< one that was taught, and suits the frames
  Teacher* teacher = nullptr;            ///< if set, frames go to it, and are not judged
  Reason refusal = Reason::none;         ///< if set, frames fail unseen
  std::shared_ptr<const ZoneMap> zones;  ///< may be null; what they ignore must be in the mask

  /// Whether a frame may pass with something over the threshold, or fail with nothing.
  bool has_rules() const { return min_area > 1 || (zones && zones->has_rules()); }
  double lowest_threshold(double general) const { return zones ? zones->lowest_threshold(general) : general; }

  const Method* method_in_use() const {
    return recipe ? &recipe->method() : method || teacher || refusal != Reason::none ? method : methods()[0];
  }
  std::string_view method_name() const { return method_in_use() ? method_in_use()->name : ""; }
};

class Inspector {
 public:
  /// On a GPU, queues the work that the last frame took, since the next most likely takes the same. It may
  /// run while another thread collects an earlier frame. `source` lies where the executor works.
  void submit(const Executor& executor, const LumaSource& source, InspectionPass& pass) const;
  /// For frames that were submitted, in order. The result is valid until the next call.
  const Inspection& collect(const Executor& executor, const LumaSource& source,
                            const InspectSettings& settings, InspectionPass& pass, Rows rows = {});
  /// For a frame that was not submitted.
  const Inspection& inspect(const Executor& executor, const LumaSource& source,
                            const InspectSettings& settings, Rows rows = {});

  /// The lattice last fitted to a frame; empty before that.
  Lattice measured_lattice() const {
    return location_.lattice ? location_.lattice->pattern.lattice : Lattice{};
  }
  /// Why the material was measured again since the last call; null if it was not.
  const char* take_learning_cause() { return std::exchange(learning_cause_, nullptr); }
  /// Parts of a defect that lie this close are one.
  int link_distance() const {
    return location_.lattice ? location_.lattice->plan.link_distance : kLinkDistance;
  }

 private:
  /// How the camera shows the product. When this changes, nothing that was measured can be compared.
  struct View {
    int width = 0, channels = 0, stated_depth = 0;
    std::shared_ptr<const Image> mask;
    bool operator==(const View&) const = default;
  };

  /// One call's arguments.
  struct Frame {
    const Executor& executor;
    const LumaSource& source;
    const InspectSettings& settings;
    InspectionPass& pass;
    Rows rows;

    View view() const;
    bool adapts() const { return settings.relearn && !settings.recipe; }
  };

  /// What the user says of the product. When it changes, all that was learnt is dropped.
  struct Product {
    RecipePtr taught;
    const Method* method = nullptr;
    Lattice given;
    bool operator==(const Product&) const = default;
  };

  /// What was done with the last frame, and the frames that it can be done with.
  struct Speculation {
    Rect bounds;
    Reading reading;
    ScoringSetup setup;
  };

  /// A frame that showed no product when there was no location to score it at.
  struct EmptyBelt {
    View view;
    Rect bounds;
    RecipePtr recipe;
    Condition condition;
    uint64_t frames = 0;
  };

  void change_product(const Product& product);
  /// These give the frame's presence and health.
  std::pair<Presence, Reason> judge(const Frame& frame);
  Reason learn_and_score(const Frame& frame, const Located& located);
  void learn_empty_belt(const Frame& frame);
  bool shows_empty_belt(const Frame& frame);

  void settle_depth(const Frame& frame, bool unchanged);
  void read(const Frame& frame);
  void score(const Frame& frame, const RecipePtr& recipe, Location location);
  void report(const Frame& frame);
  bool is_truncated(const Findings& findings) const;
  /// Of the `count` strongest components, those that count as defects.
  std::vector<Defect> list_defects(const Frame& frame, const Findings& findings, size_t count,
                                   double threshold);
  std::optional<double> highest_failing_threshold(const Frame& frame);

  RecipePtr learn(const Frame& frame, const Method& method, const Location& location,
                  Reason* trouble = nullptr) const;
  LocatorFrame for_locator(const Frame& frame);
  double level_scale() const;

  Product product_;
  std::unique_ptr<Locator> locator_;
  RecipePtr recipe_;  ///< taught, or learnt from a frame
  HealthMonitor health_;
  View view_;  ///< this and the next two are of the last frame in which the product was located
  int height_ = 0;
  Location location_;
  std::optional<EmptyBelt> belt_;
  int depth_ = 0;
  DepthEstimator depth_estimator_;

  mutable std::chrono::steady_clock::time_point last_submitted_;  ///< only `submit` touches it
  mutable std::mutex speculation_mutex_;
  std::optional<Speculation> speculation_;
  InspectionPass own_pass_;
  HostCopy luma_;
  DefectGrower grower_;
  std::optional<Evidence> evidence_;  ///< of this frame's last scoring
  Inspection result_;
  const char* learning_cause_ = nullptr;
};

}  // namespace keen
