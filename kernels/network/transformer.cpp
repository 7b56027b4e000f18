#include "kernels/network/transformer.h"

#include <mutex>

namespace keen {
namespace {

/// On the host. Each chunk reads all weights, so it is as large as a core's second cache allows. Attention's
/// logits stay in the first.
constexpr int kMaxTokenRows = 80, kMaxAttentionRows = 12;
/// What every GPU gives a block.
constexpr size_t kMaxSharedBytes = 64 << 10;

}  // namespace

struct Transformer::Placed {
  struct Block {
    PlacedLayer attend, project, expand, contract[kHiddenSlices];
    DeviceArray<float> value_scales;
  };

  std::shared_ptr<const TransformerWeights> weights;
  gpu::DevicePtr device;
  PlacedLayer embed;
  std::vector<Block> blocks;
};

std::shared_ptr<const Transformer::Placed> Transformer::place(
    const Executor& executor, const std::shared_ptr<const TransformerWeights>& weights) {
  // Never destroyed, since an element may outlive static destructors.
  static auto& known = *new std::vector<std::weak_ptr<const Placed>>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  std::erase_if(known, [](const auto& other) { return other.expired(); });
  for (const auto& other : known) {
    if (auto placed = other.lock();
        placed && placed->weights == weights && placed->device == executor.device())
      return placed;
  }
  const auto placed = std::make_shared<Placed>(Placed{weights, executor.device()});
  placed->embed.assign(executor, weights->embed);
  for (const TransformerWeights::Block& block : weights->blocks) {
    Placed::Block& own = placed->blocks.emplace_back();
    own.attend.assign(executor, block.attend);
    own.project.assign(executor, block.project);
    own.expand.assign(executor, block.expand);
    for (int i = 0; i < kHiddenSlices; ++i) own.contract[i].assign(executor, block.contract[i]);
    own.value_scales.assign(executor, block.value_scales);
  }
  known.push_back(placed);
  return placed;
}

void Transformer::prepare(const Executor& executor, const std::shared_ptr<const TransformerWeights>& weights,
                          int columns, int rows) {
  placed_ = place(executor, weights);
  const int tokens = columns * rows + 1, padded = round_up(tokens, kLayerTile);
  const size_t count = tokens, of_heads = size_t{kHeads} * padded;
  attention_chunks_ = executor.on_gpu() ? Chunks::of(executor, tokens, 0) : Chunks{tokens, kMaxAttentionRows};
  if (executor.on_gpu() && ChunkMemory{attention_chunks_.size, padded, padded}.size() > kMaxSharedBytes)
    attention_chunks_.size /= 2;
  job_ = {
      .chunks = Chunks::of(executor, tokens, kMaxTokenRows),

      .patches = {{patches_.assign(executor, std::vector<uint8_t>(count * kPatchBytes, 128)), kPatchBytes},
                  patch_scales_.assign(executor, std::vector<RowScale>(count))},
      .positions = {positions_.assign(executor, weights->positions(columns, rows)), kTokenWidth},
      .mixed = {mixed_.resize(executor, count * kTokenWidth), kTokenWidth},
      .tokens = {tokens_.resize(executor, count * kTokenWidth), kTokenWidth},
      .attended = {attended_.resize(executor, count * kTokenWidth), kTokenWidth},
      .slices = {executor.on_gpu() ? slices_.resize(executor, count * kHiddenSlices * kTokenWidth) : nullptr,
                 kHiddenSlices * kTokenWidth},
      .heads = {{{queries_.resize(executor, of_heads * kHeadWidth), kHeadWidth},
                 query_scales_.resize(executor, of_heads)},
                keys_.clear(executor, kHeads * padded, kHeadWidth),
                values_.clear(executor, kTokenWidth, padded),
                padded},
      .normalised = {{normalised_.resize(executor, count * kTokenWidth), kTokenWidth},
                     scales_.resize(executor, count)}};
}

void Transformer::embed(const Executor& executor, int shares) const {
  TokenJob job = job_;
  job.shares = shares;
  job.starts = true;
  job.embed = placed_->embed.layer();
  job.attend = placed_->blocks[0].attend.layer();
  run_chunks(executor, job);
}

void Transformer::run_block(const Executor& executor, int index, int shares) const {
  const Placed::Block& block = placed_->blocks[index];
  AttentionJob attention{attention_chunks_, job_.heads, job_.mixed};
  attention.heads.values.scales = block.value_scales.data();
  run_chunks(executor, attention);
  TokenJob job = job_;
  job.shares = shares;
  job.project = block.project.layer();
  job.expand = block.expand.layer();
  std::ranges::transform(block.contract, job.contract, &PlacedLayer::layer);
  if (index + 1 < std::ssize(placed_->blocks)) job.attend = placed_->blocks[index + 1].attend.layer();
  job.ends = true, job.starts = job.shares == 1;
  run_chunks(executor, job);
  if (job.starts) return;
  job.ends = false, job.starts = true;
  run_chunks(executor, job);
}

void Transformer::run(const Executor& executor, bool is_crowded) const {
  const int shares = executor.on_gpu() && !is_crowded ? kHiddenSlices : 1;
  embed(executor, shares);
  for (int index = 0; index < std::ssize(placed_->blocks); ++index) run_block(executor, index, shares);
}

}  // namespace keen
