// What teaching has found out, for people to read. No verdict depends on it.
#pragma once

#include "kernels/inspect/base/archive.h"
#include "kernels/inspect/base/tuning.h"

namespace keen {

struct TeachingReport {
  /// With those that have been added.
  static constexpr int kMaxPictures = 4 * kMaxTaughtFrames;

  struct Picture {
    std::string name;
    double score = -1;  ///< when it was left out; negative if the product was not found in it
    bool is_odd = false;
    int variant = 0;        ///< from 1 on, the most common first; 0 if it is of none
    bool is_added = false;  ///< after teaching; its score is that from before
  };
  /// The least contrast, in grey levels, at which a square of that side was seen; 0 if it never was.
  struct Fault {
    int size = 0, contrast = 0;

    bool operator==(const Fault&) const = default;
  };

  std::vector<Picture> pictures;
  std::vector<Fault> sensitivity;  ///< the smallest first
  bool is_estimate = false;        ///< the faults were planted in a frame that was taught

  void fields(Archive& archive) {
    archive.list(pictures, kMaxPictures, [&](Picture& picture) {
      archive.text(picture.name);
      archive.real(picture.score, -1, Archive::kLarge);
      archive.whole(picture.is_odd, 0, 1);
      archive.whole(picture.variant, 0, kMaxTaughtFrames);
      archive.whole(picture.is_added, 0, 1);
    });
    archive.list(sensitivity, kMaxSide, [&](Fault& fault) {
      archive.whole(fault.size, 1, kMaxSide);
      archive.whole(fault.contrast, 0, 255);
    });
    archive.whole(is_estimate, 0, 1);
  }
};

}  // namespace keen
