// Finds faces in frames with YuNet. docs/internals/video-methods.md has the method.
#pragma once

#include "kernels/faces/model.h"
#include "kernels/luma/reader.h"
#include "kernels/luma/rgbx.h"
#include "kernels/resample/rgbx_views.h"
#include "kernels/resample/turned_view.h"

namespace keen {

/// The network finds faces from about this width on.
inline constexpr int kSmallestFace = 10;

struct FaceSettings : ViewSettings {
  double threshold = 0.6;
  int min_size = kSmallestFace;  ///< the frame is resized so that such a face is the smallest
};

struct Face {
  Rect box;
  double confidence = 0;
  double turn = 0;  ///< at which it was found, in degrees clockwise

  bool operator==(const Face&) const = default;
};

class FaceDetector {
 public:
  using Settings = FaceSettings;
  /// What one frame in flight needs.
  struct Context {
    /// At one turn.
    struct Search {
      double turn = 0;
      std::vector<TurnedView> views;
      PlacedConvNet::Results results;
      DeviceArray<int16_t> outputs;
      gpu::Graph graph;
    };

    LumaSource source;
    LumaImage luma;
    RgbxImage picture;
    RgbxViews viewer;
    std::array<DeviceArray<>, BlockJob::kMaxInputs> views;
    DeviceArray<int16_t> activations;
    std::vector<Search> searches;
  };

  explicit FaceDetector(FaceModel model) : model_(std::move(model)) {}

  /// Queues the search, and does not wait. `source` lies where the executor works. The settings and the
  /// device may change only when no frame is in flight.
  void submit(const Executor& executor, const LumaSource& source, const FaceSettings& settings,
              Context& context);
  /// For each frame in order, the surest first. It may run beside `submit` for later frames.
  std::vector<Face> collect(const Executor& executor, const FaceSettings& settings, Context& context);

 private:
  /// A place at which the network has seen something.
  struct Sighting {
    Face face;
    AffineMap close_up;  ///< from a view in which it stands upright round the origin, and is of size 1, to
                         ///< the frame
  };

  void queue_searches(const Executor& executor, Context& context) const;
  /// Gives what it then finds of each, if that is surer.
  std::vector<Sighting> look_again(const Executor& executor, const FaceSettings& settings,
                                   std::span<const Sighting> doubts, Context& context) const;

  FaceModel model_;
  std::optional<PlacedConvNet> placed_;
  gpu::DevicePtr device_;
  LumaReader reader_;
  size_t frames_ = 0;
};

}  // namespace keen
