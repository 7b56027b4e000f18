// Tells the background's motion from that of things in front of it, and from text that is burnt in.
#pragma once

#include "common/results.h"
#include "kernels/stabilize/cells.h"

namespace keen {

struct BackgroundMotion : Motion {
  bool doubtful = false;  ///< what agrees may as well be one object
};

class BackgroundVote {
 public:
  /// Forgets which cells were background.
  void reset(int cells) {
    trust_.assign(cells, 0);
    outvoted_ = 0;
  }
  BackgroundMotion decide(std::vector<CellMotion> cells);

 private:
  struct Candidate {
    AffineMap map;
    double votes = 0, trusted_votes = 0, mean_trust = 0;
  };

  double trust_in(const CellMotion& cell) const;
  AffineMap refitted(std::span<const CellMotion> cells, const AffineMap& map, double tolerance) const;
  Candidate candidate(std::span<const CellMotion> cells, const AffineMap& map) const;
  AffineMap elect(std::span<const CellMotion> cells);
  AffineMap refined(std::span<const CellMotion> cells, AffineMap map) const;
  bool camera_rests(std::span<const CellMotion> cells, int whole_area) const;

  std::vector<double> trust_;  ///< for each cell, from 0 to 1: how often it has been background of late
  int outvoted_ = 0;           ///< the pictures in a row in which another motion has had a clear lead
};

}  // namespace keen
