#include "kernels/network/transformer.h"

#include <mutex>

namespace keen {
namespace {

/// The widest products of so many rows fill most of a core's second cache.
constexpr int kMaxChunkRows = 64;

}  // namespace

struct Transformer::Placed {
  struct Block {
    PlacedLinear attend, project, expand, contract;
    DeviceArray<float> value_scales;
  };
  using Key = std::tuple<std::shared_ptr<const TransformerWeights>, gpu::DevicePtr, bool, int>;

  Key key;
  PlacedLinear embed;
  std::vector<Block> blocks;
};

std::shared_ptr<const Transformer::Placed> Transformer::place(
    const Executor& executor, const std::shared_ptr<const TransformerWeights>& weights, int rows) {
  // Never destroyed, since an element may outlive static destructors.
  static auto& known = *new std::vector<std::weak_ptr<const Placed>>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const Placed::Key key{weights, executor.device(), executor.on_simd(), rows};
  std::erase_if(known, [](const auto& other) { return other.expired(); });
  for (const auto& other : known) {
    if (auto placed = other.lock(); placed && placed->key == key) return placed;
  }
  const auto layer = [&](const Linear& linear) { return PlacedLinear(executor, linear, rows); };
  const auto placed = std::make_shared<Placed>(Placed{key, layer(weights->embed)});
  for (const TransformerWeights::Block& block : weights->blocks) {
    placed->blocks.push_back(
        {layer(block.attend), layer(block.project), layer(block.expand), layer(block.contract)});
    placed->blocks.back().value_scales.assign(executor, block.value_scales);
  }
  known.push_back(placed);
  return placed;
}

void Transformer::prepare(const Executor& executor, const std::shared_ptr<const TransformerWeights>& weights,
                          int columns, int rows) {
  const int tokens = columns * rows + 1, lanes = executor.on_simd() ? executor.workers->count() : 1;
  chunks_ = executor.on_gpu() ? 1 : round_up(ceil_div(tokens, kMaxChunkRows), lanes);
  chunk_rows_ = executor.on_gpu() ? round_up(tokens, kMatmulTile) : ceil_div(tokens, chunks_);
  chunks_ = ceil_div(tokens, chunk_rows_);
  placed_ = place(executor, weights, chunk_rows_);

  const size_t padded = padded_tokens(), chunk = chunk_rows_;
  const int stride = round_up(tokens, kMatmulTile);
  std::vector<float> positions = weights->positions(columns, rows);
  positions.resize(padded * kTokenWidth);
  positions_.assign(executor, positions);
  patches_.assign(executor, std::vector<uint8_t>(padded * kPatchBytes, 128));
  patch_scales_.assign(executor, std::vector<RowScale>(chunk));
  tokens_.resize(executor, padded * kTokenWidth);
  normalised_.resize(executor, padded * kTokenWidth);
  scales_.resize(executor, padded);
  queries_.resize(executor, padded * kTokenWidth);
  query_scales_.resize(executor, padded * kHeads);
  all_ = {tokens,
          stride,
          keys_.prepare(executor, {chunk_rows_, stride, kHeadWidth, kHeads}),
          values_.prepare(executor, {chunk_rows_, kHeadWidth, stride, kHeads}),
          key_scales_.resize(executor, size_t{kHeads} * stride),
          key_zeros_.resize(executor, size_t{kHeads} * stride)};
  lanes_.resize(std::min(lanes, chunks_));
  for (Lane& lane : lanes_) {
    const size_t widest = chunk * std::max(kHiddenWidth, kHeads * stride);
    lane.products.resize(executor, widest);
    executor.zero(lane.bytes.resize(executor, widest), widest);
    lane.spare.resize(executor, chunk * kTokenWidth);
    lane.sums.resize(executor, chunk * kHeads);
    lane.scales.resize(executor, chunk);
  }
  executor.wait();
}

void Transformer::each_chunk(const Executor& executor, const std::function<void(const Chunk&)>& body) const {
  executor.workers->split(lane_count(), 1, [&](int begin, int end) {
    for (int lane = begin; lane < end; ++lane) {
      for (int first = lane * chunk_rows_; first < padded_tokens(); first += lane_count() * chunk_rows_)
        body({first, chunk_rows_, normalised_.data() + ptrdiff_t{first} * kTokenWidth, scales_.data() + first,
              lane});
    }
  });
}

void Transformer::add(const Executor& executor, const Chunk& chunk, const LinearOutput& output,
                      const float* before) const {
  const ptrdiff_t first = ptrdiff_t{chunk.first} * kTokenWidth;
  run_rows(executor, AddJob{chunk.rows, output, before + first, tokens_.data() + first, chunk.normalised,
                            chunk.scales});
}

void Transformer::embed(const Executor& executor) {
  each_chunk(executor, [&](const Chunk& chunk) {
    add(executor, chunk,
        placed_->embed.apply(executor, patches() + ptrdiff_t{chunk.first} * kPatchBytes, patch_scales_.data(),
                             lanes_[chunk.lane].products.data()),
        positions_.data());
  });
}

void Transformer::run(const Executor& executor) {
  embed(executor);
  for (int index = 0; index < std::ssize(placed_->blocks); ++index) run_block(executor, index);
}

void Transformer::run_block(const Executor& executor, int index) {
  const Placed::Block& block = placed_->blocks[index];
  const auto queries = [&](const Chunk& chunk) {
    return queries_.data() + ptrdiff_t{chunk.first} * kTokenWidth;
  };
  const auto query_scales = [&](const Chunk& chunk) {
    return query_scales_.data() + ptrdiff_t{chunk.first} * kHeads;
  };
  each_chunk(executor, [&](const Chunk& chunk) {
    const LinearOutput output =
        block.attend.apply(executor, chunk.normalised, chunk.scales, lanes_[chunk.lane].products.data());
    run_rows(executor, SplitHeadsJob{chunk.rows * kHeads, chunk.first, output, queries(chunk),
                                     query_scales(chunk), all_});
  });
  keys_.pack();
  values_.pack();
  each_chunk(executor, [&](const Chunk& chunk) {
    const Lane& lane = lanes_[chunk.lane];
    int32_t* products = lane.products.data();
    uint8_t* bytes = lane.bytes.data();
    RowScale* scales = lane.scales.data();
    keys_.multiply(executor, queries(chunk), products);
    run_rows(executor,
             SoftmaxJob{chunk.rows * kHeads, products, query_scales(chunk), all_, bytes, lane.sums.data()});
    values_.multiply(executor, bytes, products);
    run_rows(executor, JoinHeadsJob{chunk.rows, products, lane.sums.data(), block.value_scales.data(),
                                    lane.spare.data(), bytes, scales});
    add(executor, chunk, block.project.apply(executor, bytes, scales, products), tokens());
    run_rows(executor,
             GeluJob{chunk.rows, block.expand.apply(executor, chunk.normalised, chunk.scales, products),
                     bytes, scales});
    add(executor, chunk, block.contract.apply(executor, bytes, scales, products), tokens());
  });
}

}  // namespace keen
