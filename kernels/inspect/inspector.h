// Turns frames into verdicts. It runs the per-frame chain, asks the supervisor, and finds the material again
// or learns it when they call for that.
#pragma once

#include <mutex>
#include <utility>

#include "kernels/inspect/health/monitor.h"
#include "kernels/inspect/locate/lattice/edges.h"
#include "kernels/inspect/pass.h"
#include "kernels/inspect/train/teacher.h"
#include "kernels/luma/depth.h"

namespace keen {

struct InspectLimits {
  double threshold = kScoreAtLimit;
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
  int crops = 0;                  ///< how many of the strongest defects get one
  Method method = Method::pitch;  ///< with no model: `pitch` or `texture`
  bool colour = true;
  bool line_scan = false;
  double edge_tolerance = -1;  ///< negative: the model's

  std::shared_ptr<const Model> model;  ///< one that was taught, and suits the frames
  Teacher* teacher = nullptr;          ///< if set, frames go to it, and are not judged
};

/// The rows of a frame that are judged; the others only surround them.
struct Rows {
  int first = 0, end = kMaxSide;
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
    return scene_.location.cells ? scene_.location.cells->pattern.lattice : Lattice{};
  }
  /// Why the material was measured again since the last call; null if it was not.
  const char* take_learning_cause() { return std::exchange(learning_cause_, nullptr); }
  /// Parts of a defect that lie this close are one.
  int link_distance() const {
    return scene_.location.cells ? scene_.location.cells->plan.link_distance : kLinkDistance;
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

    Method method() const { return settings.model ? settings.model->method : settings.method; }
    int channels() const;
    View view() const;
  };

  /// What the user says of the product. When it changes, all that was learnt is dropped.
  struct Product {
    std::shared_ptr<const Model> taught;
    Method method = Method::pitch;
    Lattice given;
    bool operator==(const Product&) const = default;
  };

  /// What was done with the last frame, and the frames that it can be done with.
  struct Speculation {
    Rect bounds;
    Reading reading;
    ScoringSetup setup;
  };

  /// What frames with no pattern look like, before one has had any.
  struct FirstBelt {
    View view;
    Scene scene;
    Condition condition;
    uint64_t frames = 0;
  };

  /// What a frame needs before it has its verdict. One that lacks a `pattern` has it.
  enum class Need { nothing, match, edges, refit, search, pattern };

  bool adapts(const Frame& frame) const { return frame.settings.relearn && !product_.taught; }
  void teach(const Frame& frame);
  void inspect_part(const Frame& frame);
  void inspect_surface(const Frame& frame);
  void learn_first_belt(const Frame& frame);
  bool shows_first_belt(const Frame& frame);
  Need need_of(const Frame& frame, bool known_trouble);
  Need verify(const Frame& frame);
  /// These return false if the frame has its verdict, and no findings to report.
  bool measure(const Frame& frame, Need need);
  bool locate_cells(const Frame& frame, Need need, LatticeFitPtr& cells);

  /// It lasts until the next call.
  Luma luma(const Frame& frame);
  static Still still(const Frame& frame);
  void settle_depth(const Frame& frame, bool scanned, bool unchanged);
  Reading reading(const Frame& frame) const;
  void read(const Frame& frame);
  void scan(const Frame& frame, Scene scene);
  double level_scale() const;
  EdgeWatch::View edge_view(const Frame& frame) const;
  void report(const Frame& frame);

  Product product_;
  View view_;
  int height_ = 0;
  Scene scene_;
  Pattern pattern_;                ///< that frames must have
  Condition fitted_;               ///< of the frame to which the lattice was last fitted
  double excused_noise_ = 0;       ///< of a later frame, in which the lattice was still in place
  std::optional<Condition> belt_;  ///< of a frame in which a search has found no pattern
  std::optional<FirstBelt> first_belt_;
  HealthMonitor health_;
  EdgeWatch edges_;
  bool edges_in_doubt_ = false;
  int depth_ = 0;
  DepthEstimator depth_estimator_;

  mutable std::mutex speculation_mutex_;
  std::optional<Speculation> speculation_;
  InspectionPass own_pass_;
  std::optional<gpu::HostBytes> luma_memory_;
  const Findings* findings_ = nullptr;  ///< of this frame's last scan
  Condition condition_;                 ///< likewise
  Inspection result_;
  const char* learning_cause_ = nullptr;
};

}  // namespace keen
