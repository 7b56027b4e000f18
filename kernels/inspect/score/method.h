// A method is a folder that holds a `Model`, a `Scorer` and a `Trainer`, and one line in `methods`. Nothing
// else needs to know of it.
#pragma once

#include "kernels/inspect/health/baseline.h"
#include "kernels/inspect/locate/locator.h"
#include "kernels/inspect/score/scorer.h"

namespace keen {

struct Method;

/// What a method has learnt of a product. It never changes once it is in a recipe.
class Model {
 public:
  virtual ~Model() = default;

  virtual const Method& method() const = 0;
  /// Its section of a recipe. On reading, it refuses what does not fit the camera.
  virtual void fields(Archive& archive, const Camera& camera, int version) = 0;
  /// Whether it can be used with a lattice that the user gives.
  virtual bool suits(const Lattice& /*given*/) const { return true; }
  /// Why it cannot judge frames in so many channels here; empty if it can.
  virtual std::string objection(const Executor& /*executor*/, int /*channels*/) const { return ""; }
  /// Null unless it locates a part.
  virtual const TaughtPart* taught_part() const { return nullptr; }
  /// How much each pixel counts, in Q15. A side of 1 stands for any length, and no pixels say that all count
  /// in full.
  virtual Samples pixel_weights() const { return {}; }
  /// A copy whose limits are so many times higher; null if there is no such thing.
  virtual std::shared_ptr<const Model> with_limits_raised(double /*factor*/) const { return nullptr; }
};

/// A good frame, and where the product lies in it.
struct Example {
  const Still* still = nullptr;
  Location location;
  double score = 0;     ///< under a model that was made without it, if teaching has worked that out
  bool is_odd = false;  ///< it is unlike the others, and has had no say in the limits
};

/// For a method that does not look for the product.
inline std::vector<Example> whole_frames(std::span<const Still* const> stills) {
  std::vector<Example> examples;
  for (const Still* still : stills) examples.push_back({still, {still->bounds()}});
  return examples;
}

/// The frames that show one form of a product.
using Variant = std::vector<const Still*>;

/// A variant has at least so many of that many frames, so there are at most `kMaxVariants`. Fewer are odd
/// ones.
inline size_t fair_share_of(size_t frames) { return std::max<size_t>(frames < 6 ? 2 : 3, frames * 3 / 20); }
inline constexpr int kMaxVariants = 8;

struct Trained;

struct TrainingSet {
  const Executor& host;
  std::vector<const Still*> stills;  ///< one or more, of one depth and number of channels
  Lattice lattice;                   ///< as the user gives it; may be empty
  double edge_tolerance = -1;        ///< negative: automatic
  bool line_scan = false;
  PoseTolerance pose_tolerance;
  LatticeFitPtr known_fit;             ///< of one of the stills, if choosing the method has found it
  const Still* origin = nullptr;       ///< if set, poses count from this frame, and not from the first
  std::vector<const Still*> vouched;   ///< these are never odd, since they show a variant of the product
  std::vector<const Still*> held_out;  ///< faults will be planted in these
  const Trained* first = nullptr;      ///< for a method that scores beside this one
  bool is_quiet = false;               ///< the first leaves little but noise
  std::vector<Variant> variants;       ///< none if the frames are all of one kind

  bool all_have(int Rect::*side) const {
    return std::ranges::all_of(
        stills, [&](const Still* still) { return still->bounds().*side == stills[0]->bounds().*side; });
  }
};

struct Trained {
  std::shared_ptr<const Model> model;
  Camera camera;                     ///< its size and gains, if the model needs them
  std::optional<Baseline> baseline;  ///< if there is none, it is measured on the pictures alone
  std::vector<Example> examples;     ///< the frames in which the product was found
  Reason trouble = Reason::none;     ///< why such frames cannot be judged at all
  double camera_noise = 0;           ///< its sigma in levels, where that is what the model leaves
  /// Made without the frames that are held out; null if they make no difference to it.
  std::shared_ptr<const Model> trial_model;

  std::vector<const Still*> kept() const {
    std::vector<const Still*> stills;
    for (const Example& example : examples) {
      if (!example.is_odd) stills.push_back(example.still);
    }
    return stills;
  }
};

class Trainer {
 public:
  virtual ~Trainer() = default;

  /// Throws if the frames do not suit the method.
  virtual Trained teach(const TrainingSet& set) const = 0;
  /// From the very frame that is to be judged. Only for a method that does not need teaching.
  virtual Trained learn(const Executor& host, const Example& frame) const {
    return teach({host, {frame.still}});
  }
  /// Where the product lies in one more frame; nothing if it is not there.
  virtual std::optional<Location> locate(const Executor& /*host*/, const Model& /*model*/,
                                         const Camera& /*camera*/, const Still& still) const {
    return Location{still.bounds()};
  }
  /// A copy of the model under which that frame scores at most `kAddedShare` of the limit, and which is
  /// otherwise as strict as can be.
  virtual std::shared_ptr<const Model> admit(const Executor& /*host*/, const Model& /*model*/,
                                             const Camera& /*camera*/, const Example& /*example*/) const {
    throw Error(Fault::settings, "teach: frames cannot be added to a recipe of this method");
  }
};

struct Method {
  const char* name;  ///< in the property `method`, in reports, and of its section
  const char* description;
  int version;  ///< of its section
  const Trainer& trainer;
  std::unique_ptr<Model> (*make_model)();
  std::unique_ptr<Scorer> (*make_scorer)();
  /// `taught` may be null, and otherwise outlives the locator. With no function, the whole frame is
  /// inspected.
  std::unique_ptr<Locator> (*make_locator)(const Model* taught, const Lattice& given) = nullptr;
  int min_width = kMinLearntSide;  ///< of a frame
  bool needs_whole_parts = false;  ///< and so teaching, and no line scan
  bool is_secondary = false;  ///< it can score beside another method, wherever that one locates the product
  bool can_be_first = true;
};

template <class Base, class Derived>
std::unique_ptr<Base> make() {
  return std::make_unique<Derived>();
}

/// Those that can be first come first, in the order of the property's values. The very first is used when
/// nothing is taught or chosen.
std::vector<const Method*>& methods();

}  // namespace keen
