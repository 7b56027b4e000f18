// Runs a vision transformer on one picture, in 8 bits. Every back end gives the same bytes.
#pragma once

#include "kernels/network/transformer_jobs.h"

namespace keen {

class Transformer {
 public:
  /// For a grid of patches. It waits for the GPU. Transformers share one copy of the same weights.
  void prepare(const Executor& executor, const std::shared_ptr<const TransformerWeights>& weights,
               int columns, int rows);

  /// The input: `kPatchBytes` for each patch, row by row. This and the rest lie where the executor works.
  uint8_t* patches() const { return patches_.data(); }
  /// On a GPU they only launch kernels.
  void embed(const Executor& executor, int shares = 1) const;
  void run_block(const Executor& executor, int index, int shares = 1) const;
  /// All of those. A GPU that has nothing else to do finishes sooner with more work in all.
  void run(const Executor& executor, bool is_crowded = false) const;

  /// After any step: `kTokenWidth` values for each patch, and then the class token, each less its mean.
  const float* tokens() const { return tokens_.data(); }
  /// After the last: the patches' tokens, with a mean square of one.
  LayerInput output() const { return job_.normalised.part(0, job_.chunks.rows - 1); }

 private:
  struct Placed;
  static std::shared_ptr<const Placed> place(const Executor& executor,
                                             const std::shared_ptr<const TransformerWeights>& weights);

  std::shared_ptr<const Placed> placed_;
  TokenJob job_{};  ///< with no layers
  Chunks attention_chunks_{};
  DeviceArray<> patches_, normalised_, queries_;
  DeviceArray<float> positions_, mixed_, tokens_, attended_, slices_;
  DeviceArray<RowScale> patch_scales_, scales_, query_scales_;
  PlacedLayer keys_, values_;
};

}  // namespace keen
