// One thread that does the work of a crew, in loops that compilers turn into vector code.
#pragma once

#include "kernels/inspect/align/search.h"

/// Before a loop whose rounds touch none of each other's memory.
#ifdef __clang__
#define KEEN_INDEPENDENT
#else
#define KEEN_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace keen::align {

class HostCrew {
 public:
  /// Of some of the grid's rows, counted through all its turns.
  using ScoreRows = void (*)(const AlignLevel& level, float* scores, int begin, int end);

  HostCrew(Workers& workers, ScoreRows score_rows) : workers_(workers), score_rows_(score_rows) {}

  void score_poses(const AlignLevel& level, float* scores) {
    constexpr int kRowsWorthAThread = 4;
    workers_.split(level.poses.count() / level.poses.columns(), kRowsWorthAThread,
                   [&](int begin, int end) { score_rows_(level, scores, begin, end); });
  }

  template <class Body>
  static void each(int count, Body body) {
    KEEN_INDEPENDENT
    for (int i = 0; i < count; ++i) body(i);
  }

  template <size_t kCount, class Term>
  static Sums<kCount> sum(int count, Term term) {
    alignas(64) float lanes[kCount][kPointLanes] = {};
    for (int first = 0; first < count; first += kPointLanes) {
      KEEN_INDEPENDENT
      for (int lane = 0; lane < kPointLanes; ++lane) {
        const Sums<kCount> terms = term(first + lane);
        KEEN_UNROLL_ALWAYS
        for (size_t j = 0; j < kCount; ++j) lanes[j][lane] += terms[j];
      }
    }
    Sums<kCount> sums;
    for (size_t j = 0; j < kCount; ++j) {
      float parts[kSumParts] = {};
      for (int first = 0; first < kPointLanes; first += kSumParts) {
        KEEN_KEEP_LOOP
        for (int part = 0; part < kSumParts; ++part) parts[part] += lanes[j][first + part];
      }
      for (int distance = kSumParts / 2; distance > 0; distance /= 2) {
        for (int part = 0; part < distance; ++part) parts[part] += parts[part + distance];
      }
      sums[j] = parts[0];
    }
    return sums;
  }

  template <class Value>
  static float quantile(int count, float share, Value value) {
    float values[kMostPoints + 1];
    int known = 0;
    for (int i = 0; i < count; ++i) known += (values[known] = value(i)) >= 0;
    if (known == 0) return -1;
    float* wanted = values + rank_of(share, known);
    std::nth_element(values, wanted, values + known);
    return *wanted;
  }

  template <class Score>
  static int best(int count, Score score) {
    int best = -1;
    float highest = kNoScore;
    for (int i = 0; i < count; ++i) {
      if (const float own = score(i); own > highest) best = i, highest = own;
    }
    return best;
  }

  static bool leads() { return true; }
  Seen& memory() { return seen_; }

 private:
  Workers& workers_;
  ScoreRows score_rows_;
  alignas(64) Seen seen_;
};

template <class Crew>
void find_with(Workers& workers, HostCrew::ScoreRows score_rows, const AlignJob& job) {
  Crew crew(workers, score_rows);
  crew.score_poses(job.levels[job.count - 1], job.scores);
  workers.split(job.start_count(), 1, [&](int begin, int end) {
    Crew own(workers, score_rows);
    for (int i = begin; i < end; ++i) PartSearch(own, job).start(i);
  });
  PartSearch(crew, job).run();
}

}  // namespace keen::align
