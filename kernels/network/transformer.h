// Runs a vision transformer on one picture, in 8 bits. Every back end gives the same bytes.
//
// On the host the tokens go through each half of a block in chunks, whose products stay in a core's cache. On
// a GPU they are one chunk.
#pragma once

#include "kernels/network/transformer_rows.h"

namespace keen {

class Transformer {
 public:
  /// For a grid of patches. It waits for the GPU. Transformers share one copy of the same weights.
  void prepare(const Executor& executor, const std::shared_ptr<const TransformerWeights>& weights,
               int columns, int rows);

  /// The input: `kPatchBytes` for each patch, row by row. This and the rest lie where the executor works.
  uint8_t* patches() const { return patches_.data(); }
  /// On a GPU they only launch kernels.
  void embed(const Executor& executor);
  void run_block(const Executor& executor, int index);
  /// All of those.
  void run(const Executor& executor);

  /// After any step: `kTokenWidth` values for each patch, and then the class token, each less its mean.
  const float* tokens() const { return tokens_.data(); }

  struct Chunk {
    int first, rows;
    uint8_t* normalised;  ///< its tokens, with a mean square of one
    RowScale* scales;
    int lane;  ///< no other chunk with this number is worked on meanwhile
  };
  /// Calls `body(chunk)` for each, on the executor's threads. The last may hold rows of padding.
  void each_chunk(const Executor& executor, const std::function<void(const Chunk&)>& body) const;
  int chunk_rows() const { return chunk_rows_; }
  int padded_tokens() const { return chunks_ * chunk_rows_; }
  int lane_count() const { return static_cast<int>(lanes_.size()); }

 private:
  struct Placed;
  struct Lane {
    DeviceArray<int32_t> products, spare;
    DeviceArray<> bytes;
    DeviceArray<int> sums;
    DeviceArray<RowScale> scales;
  };
  static std::shared_ptr<const Placed> place(const Executor& executor,
                                             const std::shared_ptr<const TransformerWeights>& weights,
                                             int rows);
  void add(const Executor& executor, const Chunk& chunk, const LinearOutput& output,
           const float* before) const;

  std::shared_ptr<const Placed> placed_;
  int chunks_ = 0, chunk_rows_ = 0;
  std::vector<Lane> lanes_;
  DeviceArray<> patches_, normalised_, queries_;
  DeviceArray<float> positions_, tokens_, query_scales_, key_scales_;
  DeviceArray<RowScale> patch_scales_, scales_;
  DeviceArray<int> key_zeros_;
  Matmul keys_, values_;
  KeysAndValues all_{};
};

}  // namespace keen
