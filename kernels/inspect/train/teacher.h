// Gathers good frames, and turns them into a recipe.
#pragma once

#include "common/random.h"
#include "kernels/inspect/recipe/recipe.h"
#include "kernels/inspect/train/variants.h"

namespace keen {

enum class Features { automatic, on, off };

struct TrainingOptions {
  const Method* method = nullptr;  ///< null: the one that suits the frames
  Lattice lattice;                 ///< empty: measure it
  double edge_tolerance = -1;      ///< negative: automatic
  bool line_scan = false;
  PoseTolerance pose_tolerance;
  Features features = Features::off;
};

struct TrainingResult {
  Recipe recipe;
  std::vector<std::string> warnings;
};

class Teacher {
 public:
  /// Counts a frame. Of a long stream, the first is kept, and a random sample of the others (reservoir
  /// sampling), since any fixed stride could skip one of several parts that take turns.
  bool wants_next() { return ++seen_ <= capacity_ || random_.next() % (seen_ - 1) < capacity_ - 1; }
  /// How the frames that follow are to be called in a warning.
  void call_frames(std::string name) { name_ = std::move(name); }
  void add(Still still);
  bool empty() const { return frames_.empty(); }

  /// Throws if the frames cannot be learnt from.
  TrainingResult teach(const Executor& executor, const TrainingOptions& options);
  /// Widens a recipe until all the frames pass. Throws if one does not show its product.
  TrainingResult add_to(const Executor& executor, Recipe recipe);

 private:
  /// Gives the frames that are taught, and leaves out those that are grey among colour ones.
  std::vector<const Still*> make_alike(std::vector<std::string>& warnings);
  TeachingReport report_on(std::span<const Trained* const> all, std::span<const Variant> variants) const;

  struct Frame {
    Still still;
    std::string name;
  };
  std::vector<Frame> frames_;
  std::string name_;
  uint64_t seen_ = 0, capacity_ = kMaxTaughtFrames;
  Random random_{1};
};

/// Completes what a trainer has made from frames like this one. The count of frames is left at 0.
Recipe recipe_of(const Executor& host, const Trained& trained, const Still& still);

}  // namespace keen
