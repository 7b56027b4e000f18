// The taught patches that stand for all the rest, and the search for the nearest of them.
#pragma once

#include "kernels/inspect/score/features/match_jobs.h"

namespace keen {

/// More would add little to the quality, and a tenth to the network's time for each thousand.
inline constexpr int kMaxEntries = 4096;

/// Where an executor works.
class Coreset {
 public:
  /// `entries` have `kTokenWidth` values each. So many patches will be searched for at a time. It waits for
  /// the GPU.
  void assign(const Executor& executor, std::span<const int8_t> entries, int rows);
  /// Until the next call, the entries for which `is_left_out(index)` are never the nearest.
  void leave_out(const Executor& executor, const std::function<bool(int)>& is_left_out);

  /// The room that `search` needs.
  size_t product_count() const { return rows_ * offsets_.size(); }
  /// Gives each patch's squared distance. Several threads may call it at once.
  void search(const Executor& executor, Descriptors patches, int32_t* products, int* squares) const;

 private:
  int rows_ = 0;
  Matmul matmul_;
  std::vector<int> own_offsets_;
  DeviceArray<int> offsets_;
};

/// The descriptors of many patches on the host, with room for a whole batch past the last.
class PatchSet {
 public:
  static constexpr int kBatch = 64;

  explicit PatchSet(int count)
      : count_(count),
        bytes_(static_cast<size_t>(count + kBatch) * kTokenWidth, 128),
        norms_(count + kBatch) {}

  int count() const { return count_; }
  Descriptors from(int row) const {
    return Descriptors{const_cast<uint8_t*>(bytes_.data()), const_cast<int*>(norms_.data())}.from(row);
  }
  std::vector<int8_t> entries(std::span<const int> rows) const;
  /// The squared distances of so many patches from `first` on. The coreset must take `kBatch` at a time.
  std::vector<int> search(const Executor& host, const Coreset& coreset, int first, int count) const;
  /// Of these rows, takes again and again the one that lies furthest from those taken so far (greedy
  /// k-centre).
  std::vector<int> choose_coreset(const Executor& host, const std::vector<bool>& counts) const;

 private:
  int count_;
  std::vector<uint8_t> bytes_;
  std::vector<int> norms_;
};

}  // namespace keen
