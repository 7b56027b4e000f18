// The taught patches that stand for all the rest, and the search for the nearest of them.
#pragma once

#include "kernels/inspect/score/features/match_jobs.h"

namespace keen {

/// More would add little to the quality, and a tenth to the network's time for each thousand.
inline constexpr int kMaxEntries = 4096, kMaxEntriesWithAdded = 2 * kMaxEntries;

/// Where an executor works.
class Coreset {
 public:
  /// `entries` have `kTokenWidth` values each. It waits for the GPU.
  void assign(const Executor& executor, std::span<const int8_t> entries);
  /// Until the next call, the entries for which `is_left_out(index)` are never the nearest.
  void leave_out(const Executor& executor, const std::function<bool(int)>& is_left_out);

  int shares() const { return shares_; }
  /// Gives each patch's squared distance from the nearest entry of each share.
  void search(const Executor& executor, const Descriptors& patches, int* squares) const;

 private:
  int count_ = 0, shares_ = 1;
  Linear linear_;
  PlacedLayer placed_;
};

/// The descriptors of some patches, where an executor works.
class PatchSet {
 public:
  void resize(const Executor& executor, int count);
  const Descriptors& all() const { return all_; }
  void describe(const Executor& executor, const Layer& whitening, const LayerInput& tokens) const;

  /// The rest are for the host.
  std::vector<int8_t> entries(std::span<const int> rows) const;
  /// Of these rows, takes again and again the one that lies furthest from those taken so far (greedy
  /// k-centre).
  std::vector<int> choose_coreset(const Executor& host, const std::vector<bool>& counts) const;

 private:
  Descriptors all_{};
  DeviceArray<> bytes_;
  DeviceArray<RowScale> scales_;
  DeviceArray<int> norms_;
};

}  // namespace keen
