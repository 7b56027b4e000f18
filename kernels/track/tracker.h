// Follows features from frame to frame, gives them ids, and replaces those that are lost.
#pragma once

#include <utility>

#include "kernels/track/flow.h"
#include "kernels/track/select.h"

namespace keen {

struct TrackSettings : MatchSettings, SelectSettings {};

class Tracker {
 public:
  using Settings = TrackSettings;
  /// What one frame in flight needs.
  struct Context {
    ImagePyramid pyramid;
    DeviceArray<CornerKey> cells;
    CornerJob corners;  ///< with its cells on the host
  };

  /// Queues the work that needs no earlier frame, and does not wait. `source` lies where the executor works.
  void submit(const Executor& executor, const LumaSource& source, const TrackSettings& settings,
              Context& context);
  /// For each frame in order. It may run beside `submit` for later frames. The tracks, oldest first, are
  /// valid until the next call.
  const std::vector<Track>& collect(const Executor& executor, const TrackSettings& settings,
                                    Context& context);
  /// Ends all tracks. No id is used twice.
  void reset(const char* cause = "it was asked for");
  /// Why tracks were ended since the last call; null if none were.
  const char* take_reset_cause() { return std::exchange(reset_cause_, nullptr); }

 private:
  void queue_matching(const Executor& executor, const ImagePyramid& next, const TrackSettings& settings);
  void keep_found();
  void replenish(const CornerJob& corners, const TrackSettings& settings);
  void keep_first(size_t count);

  LumaReader reader_;
  OpticalFlow flow_;
  Selector selector_;
  std::vector<Track> tracks_;
  std::vector<int> slots_;  ///< of each track, as in Feature
  std::vector<int> free_slots_;
  DeviceArray<Feature> features_{Placement::pinned_host};
  uint64_t next_id_ = 0;
  const char* reset_cause_ = nullptr;
};

}  // namespace keen
