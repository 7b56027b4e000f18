// The work that every benchmark times, so that CPU, GPU and peers all do the same.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/executor.h"
#include "tests/bench/ratios.h"

namespace keen::bench {

inline constexpr double kPitchX = 24.3, kPitchY = 18.7;

struct Case {
  enum class Kind {
    pitch_x,
    pitch_y,
    pitch_xy,
    inspect,
    inspect_weave,
    inspect_specks,
    median,
    dense,
    small_weights,
    gaussian,
    box
  };
  Kind kind;
  int size = 0;
  int channels = 1, bits = 8;

  std::string name() const;
  bool inspects() const { return kind >= Kind::inspect && kind <= Kind::inspect_specks; }
  bool convolves() const { return kind == Kind::dense || kind == Kind::small_weights; }
};

std::vector<Case> all_cases();

/// A noisy panel; or a weave, whose neighbours all need cubics; or a panel with a speck in every 20 pixels.
const Plane& test_frame(const Case& what, int width, int height);

using Work = std::function<void(const Plane& source, const Plane& target)>;
Work keen_work(const Case& what, const Executor& executor);
/// Times work from one host frame to another.
Timed on_host(const Case& what, int width, int height, const Work& work);

/// A kernel that is neither separable nor symmetric, row by row: numbers up to 999, or small ones up to 9.
std::vector<int> whole_weights(const Case& what);
/// The same over their sum.
std::vector<float> dense_weights(const Case& what);

/// The pitch reference as a kernel for peers: the weights of the pixels from -radius to radius.
std::vector<float> pitch_weights(double pitch);

}  // namespace keen::bench
