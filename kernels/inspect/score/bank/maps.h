// Owns the maps of a frame, and says how a model's detectors scan them.
#pragma once

#include "kernels/inspect/score/bank/model.h"

namespace keen {

/// The background changes by up to a quarter of white before its map saturates.
inline constexpr int kShadePooling = kQ15One / 2;

class DetectorBank {
 public:
  /// What a layer is of.
  struct Origin {
    int channel;
    MapName map;
    std::vector<int> detectors;  ///< their places in `kDetectorSpecs`
  };

  /// For the model's first `channels`. Gives the layers that the detectors fill.
  std::vector<ScoreLayer> install(const Executor& executor, const BankModel& model, int channels,
                                  const Rect& area);
  const Plane& map(int channel, MapName name) const { return maps_[channel][name]; }
  /// Makes the other maps from those that the model predicts.
  void derive(Sweep& sweep) const;

  /// Those of single pixels come first.
  std::span<const DetectorMap> layers() const { return layers_; }
  const DetectorMap* placed_layers() const { return placed_.data(); }
  const Origin& origin(size_t layer) const { return origins_[layer]; }

 private:
  /// Returns how many rounds of jobs the map takes.
  int provide(const Executor& executor, const BankModel& model, int channel, MapName name);
  void add_layer(const Executor& executor, const BankModel& model, int channel, MapName name);

  template <class T>
  using PerMap = std::array<std::array<T, kMaps>, kMaxChannels>;

  int width_ = 0, height_ = 0;
  PerMap<WorkPlane> map_memory_, peak_memory_;
  PerMap<Plane> maps_;
  PerMap<int> rounds_taken_{};
  std::vector<std::vector<MapJob>> rounds_;
  std::vector<DetectorMap> layers_;
  std::vector<Origin> origins_;
  std::vector<ScoreLayer> scored_;
  DeviceArray<DetectorMap> placed_;
};

}  // namespace keen
