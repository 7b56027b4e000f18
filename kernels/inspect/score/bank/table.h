// The detector bank: the maps that the residual is pooled into, and the shapes that are summed on each.
// Recipes store a limit for each detector, in this order.
#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>

#include "kernels/inspect/base/halve.h"

namespace keen {

/// A map's samples are 2^x by 2^y pixels, as its name says.
enum MapName {
  kResidualMap,    ///< the error, less what a misfit of edges explains; for single pixels
  kErrorMap,       ///< a pixel less its prediction; for its size
  kDifferenceMap,  ///< a pixel less what predicts its sums best; for signed sums
  kSum11,
  kSum21,
  kSum12,
  kSum22,
  kSum32,
  kSum23,
  kSum33,
  kSum44,
  kSum31,
  kSum41,
  kSum13,
  kSum14,
  kRidge21,
  kRidge12,
  kRidge32,
  kRidge23,
  kRidge41,
  kRidge14,
  kEnergy11,
  kEnergy22,
  kEnergy32,
  kEnergy42,
  kEnergy23,
  kEnergy24,
  kCrest42,
  kCrest24,
  kShade44,
  kShade55,
  kShade66,
  kShade77,
  kMaps
};

struct MapSpec {
  MapName parent;
  Derivation derivation;
  int shift_x, shift_y;

  /// Lines run along the longer side of the samples.
  constexpr bool runs_down() const { return shift_y > shift_x; }
};

inline constexpr std::array<MapSpec, kMaps> kMapSpecs = [] {
  using enum Derivation;
  return std::array<MapSpec, kMaps>{
      {{kResidualMap, given, 0, 0},    {kResidualMap, given, 0, 0}, {kErrorMap, given, 0, 0},
       {kDifferenceMap, pooled, 1, 1}, {kSum11, halved, 2, 1},      {kSum11, halved, 1, 2},
       {kSum21, halved, 2, 2},         {kSum22, halved, 3, 2},      {kSum22, halved, 2, 3},
       {kSum22, halved, 3, 3},         {kSum33, halved, 4, 4},      {kSum21, halved, 3, 1},
       {kSum31, halved, 4, 1},         {kSum12, halved, 1, 3},      {kSum13, halved, 1, 4},
       {kSum21, ridge, 2, 1},          {kSum12, ridge, 1, 2},       {kSum32, ridge, 3, 2},
       {kSum23, ridge, 2, 3},          {kSum41, ridge, 4, 1},       {kSum14, ridge, 1, 4},
       {kErrorMap, sizes, 1, 1},       {kEnergy11, halved, 2, 2},   {kEnergy22, halved, 3, 2},
       {kEnergy32, halved, 4, 2},      {kEnergy22, halved, 2, 3},   {kEnergy23, halved, 2, 4},
       {kEnergy42, crest, 4, 2},       {kEnergy24, crest, 2, 4},    {kSum44, given, 4, 4},
       {kShade44, halved, 5, 5},       {kShade55, halved, 6, 6},    {kShade66, halved, 7, 7}}};
}();

constexpr bool is_energy(MapName map) { return map >= kEnergy11 && map <= kCrest24; }
constexpr bool is_shade(MapName map) { return map >= kShade44; }

enum class Shape {
  point,
  spot,  ///< 3 x 3 samples, weighted 1 2 1 each way
  line,  ///< nine samples
};

/// The sum of a shape's weights.
constexpr int weight_of(Shape shape) { return shape == Shape::point ? 1 : shape == Shape::spot ? 16 : 9; }
inline constexpr int kLineRadius = 4;

struct DetectorSpec {
  MapName map;
  Shape shape;
  int slope = 0;  ///< of a line, in quarters of a sample aside for each along
};

inline constexpr int kDetectors = 69, kMaxDetectorsOnAMap = 13;

/// Those of one map stand together. The first is the single pixel.
inline constexpr std::array<DetectorSpec, kDetectors> kDetectorSpecs = [] {
  std::array<DetectorSpec, kDetectors> bank{};
  size_t count = 0;
  bank[count++] = {kResidualMap, Shape::point};
  for (const MapName map : {kSum11, kSum22}) {
    for (const Shape shape : {Shape::point, Shape::spot}) bank[count++] = {map, shape};
  }
  for (const MapName map : {kSum33, kSum44, kEnergy11, kEnergy22, kShade44, kShade55, kShade66, kShade77})
    bank[count++] = {map, Shape::spot};
  for (const MapName map : {kRidge21, kRidge12}) {
    for (const int slope : {0, 2, -2, 4, -4, 6, -6, 8, -8}) bank[count++] = {map, Shape::line, slope};
  }
  for (const MapName map : {kRidge32, kRidge23}) {
    for (const int slope : {0, 1, -1, 2, -2, 3, -3, 4, -4, 6, -6, 8, -8})
      bank[count++] = {map, Shape::line, slope};
  }
  for (const MapName map : {kRidge41, kRidge14}) {
    for (const int slope : {0, 2, -2, 4, -4}) bank[count++] = {map, Shape::line, slope};
  }
  for (const MapName map : {kCrest42, kCrest24}) bank[count++] = {map, Shape::line};
  return bank;
}();

template <int kMap>
inline constexpr int kDetectorsOn = std::ranges::count(kDetectorSpecs, kMap, &DetectorSpec::map);
template <int kMap, int kIndex>
inline constexpr DetectorSpec kDetectorOn = std::ranges::find(kDetectorSpecs, kMap,
                                                              &DetectorSpec::map)[kIndex];

/// Colour is seen at a lower resolution, and has only the signed spots.
constexpr bool judges_colour(const DetectorSpec& detector) {
  return detector.shape != Shape::line && !is_energy(detector.map);
}

}  // namespace keen
