#include "kernels/inspect/score/features/coreset.h"

#include <numeric>

namespace keen {
namespace {

/// On the host, a chunk of so many patches reads all entries.
constexpr int kMaxChunkRows = 96;
/// Each round chooses a batch among so many of the furthest patches, and then measures all patches against
/// it.
constexpr int kBatch = 64, kCandidates = 4 * kBatch;

}  // namespace

void Coreset::assign(const Executor& executor, std::span<const int8_t> entries) {
  count_ = static_cast<int>(entries.size() / kTokenWidth);
  shares_ =
      executor.on_gpu() ? std::min(ceil_div(count_, NearestJob::kEntriesAtOnce), NearestJob::kMaxShares) : 1;
  linear_.weights.assign(entries.begin(), entries.end());
  linear_.weights.resize(size_t{kTokenWidth} * round_up(count_, kLayerTile));
  leave_out(executor, [](int) { return false; });
}

void Coreset::leave_out(const Executor& executor, const std::function<bool(int)>& is_left_out) {
  linear_.scales = linear_.biases = std::vector<float>(round_up(count_, kLayerTile));
  for (int i = 0; i < count_; ++i) {
    if (is_left_out(i)) continue;
    const int8_t* entry = &linear_.weights[size_t{kTokenWidth} * i];
    linear_.scales[i] = 2;
    linear_.biases[i] =
        static_cast<float>(kFarSquare - std::inner_product(entry, entry + kTokenWidth, entry, 0));
  }
  placed_.assign(executor, linear_);
}

void Coreset::search(const Executor& executor, const Descriptors& patches, int* squares) const {
  run_chunks(executor, NearestJob{Chunks::of(executor, patches.input.rows, kMaxChunkRows), placed_.layer(),
                                  shares_, patches, squares});
}

void PatchSet::resize(const Executor& executor, int count) {
  all_ = {{{bytes_.resize(executor, size_t{kTokenWidth} * count), kTokenWidth},
           scales_.resize(executor, count),
           count},
          norms_.resize(executor, count)};
}

void PatchSet::describe(const Executor& executor, const Layer& whitening, const LayerInput& tokens) const {
  run_chunks(executor,
             DescribeJob{Chunks::of(executor, tokens.rows, kMaxChunkRows), whitening, tokens, all_});
}

std::vector<int8_t> PatchSet::entries(std::span<const int> rows) const {
  std::vector<int8_t> all;
  for (const int row : rows) {
    for (const int byte : std::span(all_.input.bytes[row], kTokenWidth))
      all.push_back(static_cast<int8_t>(byte - 128));
  }
  return all;
}

std::vector<int> PatchSet::choose_coreset(const Executor& host, const std::vector<bool>& counts) const {
  std::vector<int> open, chosen, nearest(all_.input.rows, kFarSquare), squares = nearest;
  for (int row = 0; row < all_.input.rows; ++row) {
    if (counts[row]) open.push_back(row);
  }
  if (open.size() <= kMaxEntries) return open;
  const auto between = [&](int one, int other) {
    const Matrix<uint8_t> bytes = all_.input.bytes;
    return std::transform_reduce(bytes[one], bytes[one] + kTokenWidth, bytes[other], 0, std::plus(),
                                 [](int16_t a, int16_t b) {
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
    latest.assign(host, entries(candidates.first(kBatch)));
    open.erase(open.begin(), open.begin() + kBatch);
    latest.search(host, all_, squares.data());
    std::ranges::transform(nearest, squares, nearest.begin(), std::ranges::min);
  }
  return chosen;
}

}  // namespace keen
