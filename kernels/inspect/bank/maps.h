// Owns the maps of a frame, and says how a model's detectors scan them.
#pragma once

#include "kernels/inspect/model.h"

namespace keen {

/// The background changes by up to a quarter of white before its map saturates.
inline constexpr int kShadePooling = kWhole / 2;

class Bank {
 public:
  /// What a scan is of.
  struct Origin {
    int channel;
    MapName map;
    std::vector<int> detectors;  ///< their places in `kBank`
  };

  void install(const Executor& executor, const Model& model, int width, int height);
  const Plane& map(int channel, MapName name) const { return maps_[channel][name]; }
  /// Makes the other maps from those that a predictor gives.
  void derive(Sweep& sweep) const;

  /// Those of single pixels come first.
  std::span<const Scan> scans() const { return scans_; }
  const Scan* placed_scans() const { return placed_.data(); }
  const Origin& origin(size_t scan) const { return origins_[scan]; }

 private:
  /// Returns how many rounds of jobs the map takes.
  int provide(const Executor& executor, const Model& model, int channel, MapName name);
  void add_scan(const Executor& executor, const Model& model, int channel, MapName name);

  template <class T>
  using PerMap = std::array<std::array<T, kMaps>, kMaxChannels>;

  int width_ = 0, height_ = 0;
  PerMap<WorkPlane> map_memory_, peak_memory_;
  PerMap<Plane> maps_;
  PerMap<int> rounds_taken_{};
  std::vector<std::vector<MapJob>> rounds_;
  std::vector<Scan> scans_;
  std::vector<Origin> origins_;
  DeviceArray<Scan> placed_;
};

}  // namespace keen
