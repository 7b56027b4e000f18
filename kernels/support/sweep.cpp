// Each thread takes a strip of the frame, and in it all rows of all stages that need nothing from outside.
// The seams between strips are filled in afterwards, stage after stage.
#include "kernels/support/sweep.h"

#include <utility>

namespace keen {
namespace {

/// What the first stage goes through in a band. With all that follows from it, it fits a second-level cache.
constexpr int64_t kBandBytes = 128 << 10;

int share_of(int total, int part, int parts) { return static_cast<int>(int64_t{total} * part / parts); }

int64_t bytes_of(const RowStage& stage) { return int64_t{stage.height} * stage.row_bytes; }

/// How many items, of that many bytes in all, are worth a thread.
int grain_of(int64_t bytes, size_t items) {
  return rows_worth_a_thread(
      static_cast<int>(std::min<int64_t>(bytes / static_cast<int64_t>(items), 1 << 30)));
}

}  // namespace

void Sweep::add_stage(RowStage stage) {
  Stage added{std::move(stage)};
  for (size_t i = 0; i < added.reads.size(); ++i) {
    added.sources[i] = {-1, 0};
    for (size_t earlier = 0; added.reads[i].plane && earlier < stages_.size(); ++earlier) {
      for (const RowStage::Use& written : stages_[earlier].writes) {
        if (written.plane != added.reads[i].plane) continue;
        added.sources[i] = {static_cast<int>(earlier), written.times};
        added.depth = std::max(added.depth, stages_[earlier].depth + 1);
      }
    }
  }
  stages_.push_back(std::move(added));
}

/// The rows of a stage for which all that it reads is done.
Sweep::Span Sweep::possible(const Stage& stage, const std::vector<Span>& done) const {
  Span rows{0, stage.height};
  for (size_t i = 0; i < stage.reads.size(); ++i) {
    const auto [source, times] = stage.sources[i];
    if (source < 0) continue;
    const RowStage::Use& use = stage.reads[i];
    const auto [begin, end] = done[source];
    if (begin > 0)
      rows.begin = std::max(rows.begin, ceil_div((begin * times + use.radius) * use.over, use.times));
    if (end < stages_[source].height)
      rows.end = std::min(rows.end, (end * times - use.radius) * use.over / use.times);
  }
  rows.begin = std::min(rows.begin, stage.height);
  return {rows.begin, std::max(rows.begin, rows.end)};
}

std::vector<Sweep::Span> Sweep::run_strip(int strip, int strips) const {
  const int bands = 1 + static_cast<int>(bytes_of(stages_[0]) / strips / kBandBytes);
  std::vector<Span> done(stages_.size());
  for (int band = 1; band <= bands; ++band) {
    for (size_t i = 0; i < stages_.size(); ++i) {
      const Stage& stage = stages_[i];
      const Span rows = stage.depth > 0 ? possible(stage, done)
                                        : Span{share_of(stage.height, strip, strips),
                                               share_of(stage.height, strip * bands + band, strips * bands)};
      if (band == 1) done[i] = {rows.begin, rows.begin};
      if (rows.end - done[i].end < (band < bands ? stage.grain : 1)) continue;
      stage.run(std::exchange(done[i].end, rows.end), rows.end);
    }
  }
  return done;
}

void Sweep::run_seams(const std::vector<std::vector<Span>>& strips, int depth) const {
  const int count = static_cast<int>(strips.size());
  // By their place in the frame, so that a thread gets a part of every stage.
  std::vector<std::vector<std::pair<const Stage*, Span>>> seams(count);
  int64_t bytes = 0;
  for (size_t i = 0; i < stages_.size(); ++i) {
    const Stage& stage = stages_[i];
    if (stage.depth != depth) continue;
    int next = 0;
    const auto add_up_to = [&](int end) {
      for (int part = 0; next < end; ++part) {
        const int last = std::min(end, share_of(stage.height, part + 1, count));
        if (last <= next) continue;
        seams[part].emplace_back(&stage, Span{next, last});
        bytes += int64_t{last - std::exchange(next, last)} * stage.row_bytes;
      }
    };
    for (const std::vector<Span>& done : strips) {
      if (done[i].begin < done[i].end) add_up_to(done[i].begin), next = done[i].end;
    }
    add_up_to(stage.height);
  }
  executor_.workers->split(count, grain_of(bytes, count), [&](int begin, int end) {
    for (int part = begin; part < end; ++part) {
      for (const auto& [stage, rows] : seams[part]) stage->run(rows.begin, rows.end);
    }
  });
}

void Sweep::finish() {
  if (stages_.empty()) return;
  int64_t bytes = 0;
  for (const Stage& stage : stages_) bytes += bytes_of(stage);
  const int threads = executor_.workers->count(), count = std::max(1, threads / grain_of(bytes, threads));
  std::vector<std::vector<Span>> strips(count);
  executor_.workers->split(count, 1, [&](int begin, int end) {
    for (int strip = begin; strip < end; ++strip) strips[strip] = run_strip(strip, count);
  });
  const int deepest = std::ranges::max_element(stages_, {}, &Stage::depth)->depth;
  for (int depth = 1; count > 1 && depth <= deepest; ++depth) run_seams(strips, depth);
  stages_.clear();
}

}  // namespace keen
