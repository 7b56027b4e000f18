// What analysers find, before it becomes a meta, a message or a report line.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "common/footprint.h"
#include "common/image.h"

namespace keen {

/// The two shortest translations that map a pattern onto itself. Stripes have only `a`.
struct Lattice {
  Vec2 a, b;

  bool empty() const { return a == Vec2{}; }
  bool stripes() const { return !empty() && b == Vec2{}; }
  std::vector<Vec2> vectors() const {
    return empty() ? std::vector<Vec2>{} : stripes() ? std::vector{a} : std::vector{a, b};
  }
  bool operator==(const Lattice&) const = default;
};

enum class DefectClass { spot, scratch, streak, blotch, colour };

struct Defect {
  Rect box;
  int area = 0;         ///< in pixels
  double score = 0;     ///< of the strongest pixel or window, in noise sigmas
  double contrast = 0;  ///< likewise, in 8-bit grey levels
  bool bright = false;
  int64_t web_line = 0;               ///< in line scan, the line of the box's top
  bool continues = false;             ///< in line scan, it goes on, and the rest will be reported too
  std::shared_ptr<const Image> crop;  ///< if asked for: it and its surroundings, in grey or RGB
  Footprint footprint;                ///< in line scan, its rows are web lines
  bool in_colour = false;             ///< its strongest response is in a colour difference
  double repeat_lines = 0;            ///< in line scan, the period with which it comes back; 0 if it does not
  int max_area = 0;                   ///< that of its box, if it could not be measured on the picture
  std::string_view found_by;          ///< the method of its strongest response
  int zone = -1;                      ///< the index of the zone whose rule decided on it, if any
  bool tolerated = false;

  bool operator==(const Defect&) const = default;
};

enum class Verdict { pass, fail, no_pattern, pending, incomplete, teaching };
inline constexpr const char* kVerdictNames[] = {"pass",    "fail",       "no-pattern",
                                                "pending", "incomplete", "teaching"};
/// Why a frame fails, besides its defects.
enum class Reason {
  none,
  pattern_changed,
  material_narrowed,
  noise_rose,
  too_dark,
  clipped,
  out_of_focus,
  stalled,
  no_recipe,
  wrong_angle,
  wrong_size,
  out_of_frame,
  no_job
};
inline constexpr const char* kReasonNames[] = {
    "",          "pattern-changed", "material-narrowed", "noise-rose",
    "too-dark",  "clipped",         "out-of-focus",      "stalled",
    "no-recipe", "wrong-angle",     "wrong-size",        "out-of-frame",
    "no-job"};
/// Whether a frame shows the product, nothing, or something else. Memory that is zeroed says `found`.
enum class Presence { found, absent, other };

/// A byte for each cell of 8 x 8 pixels of `area`: 0 is good, and 128 or more is over the threshold.
struct HeatMap {
  Rect area;
  std::vector<uint8_t> cells;

  bool operator==(const HeatMap&) const = default;
};

struct Inspection {
  Verdict verdict = Verdict::no_pattern;
  Reason reason = Reason::none;
  Lattice lattice;
  Rect inspected;    ///< the material, without background and selvedge
  double noise = 0;  ///< one sigma, in 8-bit grey levels
  bool truncated = false;
  bool relearned = false;             ///< a new pattern was learnt in this frame
  std::vector<Defect> defects;        ///< strongest first
  HeatMap heat;                       ///< if asked for
  double score = 0;                   ///< the strongest response, whatever the threshold
  std::string_view method;            ///< its name; empty while teaching has yet to choose
  std::optional<double> fails_up_to;  ///< the highest threshold at which the frame fails; 0 if there is none
  std::optional<AffineMap> pose;  ///< from where a part was taught to where it lies, about the frame's centre

  bool operator==(const Inspection&) const = default;
};

/// Its layout is public: records carry arrays of it.
struct Track {
  uint64_t id = 0;
  float x = 0, y = 0;
  float dx = 0, dy = 0;  ///< since the frame before
  float residual = 0;    ///< the RMS misfit of its window, in 8-bit grey levels
  uint32_t age = 0;      ///< frames since it was found

  bool operator==(const Track&) const = default;
};
static_assert(sizeof(Track) == 32);

/// What most tracks have in common.
struct Motion {
  AffineMap map;    ///< a similarity, with the frame's centre as the origin
  int inliers = 0;  ///< 0 if it is not known
};

struct Detection {
  Rect box;
  int neighbors = 0;  ///< the matching windows that were merged into it
  double turn = 0;    ///< at which it was found, in degrees clockwise

  bool operator==(const Detection&) const = default;
};

}  // namespace keen
