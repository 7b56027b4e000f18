#include "kernels/inspect/score/features/coreset.h"

#include <numeric>

namespace keen {
namespace {

/// More than any squared distance, and small enough to be added to one.
constexpr int kFar = 1 << 29;
/// Each round chooses a batch among so many of the furthest patches, and then measures all patches against
/// it.
constexpr int kCandidates = 4 * PatchSet::kBatch;

}  // namespace

void Coreset::assign(const Executor& executor, std::span<const int8_t> entries, int rows) {
  rows_ = rows;
  own_offsets_.clear();
  // A patch's bytes are 128 too high.
  for (auto entry = entries.begin(); entry != entries.end(); entry += kTokenWidth)
    own_offsets_.push_back(std::accumulate(entry, entry + kTokenWidth, 0,
                                           [](int sum, int value) { return sum + value * (value + 256); }));
  matmul_.assign(executor, {rows, round_up(static_cast<int>(own_offsets_.size()), kMatmulTile), kTokenWidth},
                 entries);
  leave_out(executor, [](int) { return false; });
}

void Coreset::leave_out(const Executor& executor, const std::function<bool(int)>& is_left_out) {
  std::vector<int> offsets(round_up<size_t>(own_offsets_.size(), kMatmulTile), kFar);
  for (int i = 0; i < std::ssize(own_offsets_); ++i) offsets[i] = is_left_out(i) ? kFar : own_offsets_[i];
  offsets_.assign(executor, offsets);
}

void Coreset::search(const Executor& executor, Descriptors patches, int32_t* products, int* squares) const {
  matmul_.multiply(executor, patches.bytes, products);
  run_rows(executor, NearestJob{rows_, static_cast<int>(offsets_.size()), products, patches.norms,
                                offsets_.data(), squares});
}

std::vector<int8_t> PatchSet::entries(std::span<const int> rows) const {
  std::vector<int8_t> all;
  for (const int row : rows) {
    for (const int byte : std::span(from(row).bytes, kTokenWidth))
      all.push_back(static_cast<int8_t>(byte - 128));
  }
  return all;
}

std::vector<int> PatchSet::search(const Executor& host, const Coreset& coreset, int first, int count) const {
  std::vector<int> squares(round_up(count, kBatch));
  host.workers->split(ceil_div(count, kBatch), 1, [&](int begin, int end) {
    std::vector<int32_t> products(coreset.product_count());
    for (int row = begin * kBatch; row < end * kBatch; row += kBatch)
      coreset.search(host, from(first + row), products.data(), &squares[row]);
  });
  squares.resize(count);
  return squares;
}

std::vector<int> PatchSet::choose_coreset(const Executor& host, const std::vector<bool>& counts) const {
  std::vector<int> open, chosen, nearest(count_, kFar);
  for (int row = 0; row < count_; ++row) {
    if (counts[row]) open.push_back(row);
  }
  if (open.size() <= kMaxEntries) return open;
  const auto between = [&](int one, int other) {
    return std::transform_reduce(from(one).bytes, from(one).bytes + kTokenWidth, from(other).bytes, 0,
                                 std::plus(), [](int16_t a, int16_t b) {
                                   const auto difference = static_cast<int16_t>(a - b);
                                   return difference * difference;
                                 });
  };
  const auto is_further = [&](int one, int other) {
    return std::pair(nearest[one], other) > std::pair(nearest[other], one);
  };
  Coreset latest;
  while (chosen.size() < kMaxEntries) {
    const std::span candidates(open.data(), std::min<size_t>(kCandidates, open.size()));
    std::ranges::partial_sort(open, open.begin() + std::ssize(candidates), is_further);
    for (int taken = 0; taken < kBatch; ++taken) {
      std::swap(candidates[taken], *std::ranges::min_element(candidates.subspan(taken), is_further));
      for (const int other : candidates.subspan(taken + 1))
        nearest[other] = std::min(nearest[other], between(candidates[taken], other));
      chosen.push_back(candidates[taken]);
    }
    latest.assign(host, entries(candidates.first(kBatch)), kBatch);
    open.erase(open.begin(), open.begin() + kBatch);
    std::ranges::transform(nearest, search(host, latest, 0, count_), nearest.begin(), std::ranges::min);
  }
  return chosen;
}

}  // namespace keen
