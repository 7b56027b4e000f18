// The camera's path, and how far each picture lies from a smooth one. A correction goes from the steady
// picture to the real one; both have square pixels, and their centres at the origin.
#pragma once

#include <complex>
#include <deque>
#include <vector>

#include "common/results.h"

namespace keen {

/// The corrections that a picture and those after it in its shot ask for, as far as they are known.
struct Outlook {
  std::vector<AffineMap> corrections;
  double duration = 1;       ///< of the picture, in frames
  bool follows_cut = false;  ///< it begins a shot that lasts, so the zoom may jump unseen
};

class CameraPath {
 public:
  /// The motion that leads to the next picture, and the frames for which that lasts. If the motion is not
  /// known, a new shot begins.
  void add(const Motion& motion, double duration = 1);

  /// These two are for the current picture, once `smoothing` more frames have been added or the stream has
  /// ended. `size` is the frame's.
  Outlook smooth(int smoothing, Vec2 size) const;
  /// Keeps the view that was shown last. A shot starts at the middle of its first views.
  Outlook still() const;
  /// Makes the next picture the current one. `shown` is the correction that this one was given.
  void advance(const AffineMap& shown, int smoothing);

 private:
  struct Step {
    AffineMap onward, back;
    std::complex<double> rotation;  ///< with the scale, as a logarithm
    double duration;
    bool begins_shot;
  };

  /// With room for the corrections.
  Outlook blank_outlook() const;
  AffineMap smooth_correction(int picture, int smoothing, Vec2 size) const;

  std::deque<Step> steps_;  ///< that lead to each picture
  int current_ = 0;
  AffineMap shown_;
};

}  // namespace keen
