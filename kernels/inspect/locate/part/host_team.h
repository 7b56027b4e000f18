// On the host a team is one thread, with loops that compilers turn into vector code. Several teams make
// the starts side by side.
#pragma once

#include <bit>
#include <cstring>

#include "kernels/inspect/locate/part/search.h"
#include "kernels/inspect/locate/part/wide_search.h"

namespace keen::align {

class HostTeam : public Alone {
 public:
  /// Of some of the grid's rows, counted through all its angles.
  using ScoreRows = void (*)(const Octave& octave, float* scores, int begin, int end);

  HostTeam(Workers& workers, ScoreRows score_rows) : workers_(workers), score_rows_(score_rows) {}

  void score_poses(const Octave& octave, float* scores) {
    constexpr int kRowsWorthAThread = 4;
    workers_.split(octave.poses.count() / octave.poses.columns(), kRowsWorthAThread,
                   [&](int begin, int end) { score_rows_(octave, scores, begin, end); });
  }

  /// Only the fetching is left to scalar code, and it takes two samples at a time.
  template <bool kCubic, class PlaceOf, class Take>
  static void read(int count, const Plane& plane, PlaceOf place_of, Take take) {
    constexpr int kBefore = kCubic ? 1 : 0, kSide = 2 + 2 * kBefore;
    static_assert(std::endian::native == std::endian::little);
    const ptrdiff_t stride = plane.stride / 2;
    const int16_t* corner = plane.row<int16_t>(-kBefore) - kBefore;
    alignas(64) int samples[kPointLanes], pairs[kSide * kSide / 2][kPointLanes];
    alignas(64) float across[kPointLanes], down[kPointLanes];
    for (int first = 0; first < count; first += kPointLanes) {
      KEEN_INDEPENDENT
      for (int lane = 0; lane < kPointLanes; ++lane) {
        const Place place = place_of(first + lane);
        samples[lane] = place.sample, across[lane] = place.across, down[lane] = place.down;
      }
      for (int lane = 0; lane < kPointLanes; ++lane) {
        KEEN_UNROLL_ALWAYS
        for (int i = 0; i < kSide * kSide; i += 2)
          std::memcpy(&pairs[i / 2][lane], corner + samples[lane] + i / kSide * stride + i % kSide,
                      sizeof(int));
      }
      KEEN_INDEPENDENT
      for (int lane = 0; lane < kPointLanes; ++lane) {
        take(first + lane, value_between<kCubic>({0, across[lane], down[lane]}, [&](int dx, int dy) {
               const int i = (dy + kBefore) * kSide + dx + kBefore, pair = pairs[i / 2][lane];
               return (i % 2 == 0 ? pair << 16 : pair) >> 16;
             }));
      }
    }
  }

  template <size_t kCount, class Term>
  static Sums<kCount> sum_in_order(int count, Term term) {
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

  WarpedPoints& memory() { return warped_; }

 private:
  Workers& workers_;
  ScoreRows score_rows_;
  alignas(64) WarpedPoints warped_;
};

template <class Team, template <class> class Search>
void start_and_run(Workers& workers, HostTeam::ScoreRows score_rows, const AlignJob& job) {
  workers.split(job.start_count(), 1, [&](int begin, int end) {
    Team own(workers, score_rows);
    for (int i = begin; i < end; ++i) Search<Team>(own, job).start(i);
  });
  Team team(workers, score_rows);
  Search<Team>(team, job).run();
}

template <class Team>
void find_with(Workers& workers, HostTeam::ScoreRows score_rows, const AlignJob& job) {
  Team(workers, score_rows).score_poses(job.octaves[job.count - 1], job.scores);
  start_and_run<Team, PartSearch>(workers, score_rows, job);
}

template <class Team>
void wide_step_with(Workers& workers, const AlignJob& job, WideStep step) {
  if (step == WideStep::follow_up) return start_and_run<Team, WideSearch>(workers, nullptr, job);
  Team team(workers, nullptr);
  WideSearch<Team>(team, job).review();
}

}  // namespace keen::align
