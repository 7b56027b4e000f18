#include "kernels/faces/detector.h"

#include "common/error.h"
#include "common/subpixel_box.h"

namespace keen {
namespace {

/// The network is sure of faces up to about this size, so larger ones are sought in smaller copies of the
/// frame. Each is smaller than the last by a factor that adds a sixteenth to the work.
constexpr int kLargestFace = 256, kScaleStep = 4;
/// In such a copy, what is smaller than this is left to the larger one, which makes fewer false faces of it.
constexpr double kSmallestInCopy = 32;
/// The network needs about 20 bytes for each pixel.
constexpr int64_t kMaxSearchedPixels = int64_t{1} << 27;
/// Boxes show one face if their IoU is over the first, or if the second share of one lies in a surer one.
constexpr double kSameOverlap = 0.3, kSameShare = 0.75;

// A face that is small or tilted gets a low confidence, but seldom none. So what is in doubt is cut out, at
// the size that suits the network, upright and tilted each way. That finds nine in ten faces of 10 px, or at
// 45 degrees, where one look finds four.
/// From this share of the threshold up to this confidence. A cluttered picture then has about eight doubts a
/// megapixel.
constexpr double kDoubtShare = 1 / 6.0, kSureConfidence = 0.75;
/// This bounds the memory in a crowd.
constexpr size_t kDoubtsAtOnce = 128;
/// In pixels; the second is the geometric mean of the face's sides.
constexpr int kPatchSide = 64, kFaceInPatch = 29;
constexpr double kTilts[] = {0, 40, -40};
/// What is found must lie so near the patch's centre, and be at least half as large as it should.
constexpr double kNearCentre = 12;

std::vector<TurnedView> views_of(const Rect& frame, const FaceSettings& settings, double turn) {
  std::vector<TurnedView> views;
  const double shorter = std::min(frame.width * std::max(settings.pixel_aspect, 1.0),
                                  frame.height / std::min(settings.pixel_aspect, 1.0));
  for (double step = 1.0 * settings.min_size / kSmallestFace; views.size() < BlockJob::kMaxInputs;
       step *= kScaleStep) {
    views.emplace_back(frame, settings, turn, step);
    if (shorter <= kLargestFace * step) break;
  }
  if (const Rect size = views[0].bounds; int64_t{size.width} * size.height > kMaxSearchedPixels) {
    throw Error(Fault::format, "a picture of ", size.width, "x", size.height,
                " would be searched for faces, and the limit is 2^27 pixels; raise min-size");
  }
  return views;
}

/// Non-maximum suppression.
template <class Sighting>
std::vector<Sighting> surest_of(std::vector<Sighting> all) {
  std::ranges::stable_sort(all, std::greater(), [](const Sighting& one) { return one.face.confidence; });
  std::vector<Sighting> kept;
  for (const Sighting& one : all) {
    const SubpixelBox box = SubpixelBox::of(one.face.box);
    const auto is_same = [&](const Sighting& surer) {
      const SubpixelBox other = SubpixelBox::of(surer.face.box);
      return iou(box, other) > kSameOverlap || shared_area(box, other) > kSameShare * box.size.x * box.size.y;
    };
    if (std::ranges::none_of(kept, is_same)) kept.push_back(one);
  }
  return kept;
}

}  // namespace

void FaceDetector::submit(const Executor& executor, const LumaSource& source, const FaceSettings& settings,
                          Context& context) {
  if (!placed_ || device_ != executor.device()) {
    placed_.emplace(executor, model_.network());
    device_ = executor.device();
  }
  context.source = source;
  context.searches.resize(settings.turns_per_frame());
  for (size_t rank = 0; Context::Search & search : context.searches) {
    search.turn = settings.turns[settings.turn_of(frames_, rank++)];
    search.views = views_of(source.plane.bounds(), settings, search.turn);
  }
  ++frames_;
  reader_.submit(executor, source, context.luma);
  queue_searches(executor, context);
}

void FaceDetector::queue_searches(const Executor& executor, Context& context) const {
  context.viewer.reset(
      context.picture.read(executor, context.source, context.luma.levels(), context.luma.depth()));
  for (Context::Search& search : context.searches) {
    std::vector<Plane> pictures;
    as_graph(executor, search.graph, [&](const Executor& noting) {
      for (const TurnedView& view : search.views)
        pictures.push_back(
            context.viewer.view(noting, view.bounds, view.to_frame, context.views[pictures.size()]));
      search.results = placed_->run(noting, pictures, context.activations, search.outputs);
    });
    search.results.download(executor, search.outputs);
  }
}

std::vector<Face> FaceDetector::collect(const Executor& executor, const FaceSettings& settings,
                                        Context& context) {
  if (reader_.check(executor, context.luma)) queue_searches(executor, context);
  executor.wait();
  std::vector<Sighting> sightings;
  for (const Context::Search& search : context.searches) {
    for (size_t input = 0; const TurnedView& view : search.views) {
      for (const FaceCandidate& found :
           model_.candidates(search.results, input++, kDoubtShare * settings.threshold)) {
        if (&view != search.views.data() && found.size.x < kSmallestInCopy) continue;
        if (const Rect box = box_in_frame(view.frame, view.to_frame, found.centre, found.size);
            !box.empty()) {
          sightings.push_back({{box, found.confidence, search.turn},
                               view.to_frame.after(AffineMap::of(
                                   found.centre, {std::sqrt(found.size.x * found.size.y), 0}))});
        }
      }
    }
  }
  sightings = surest_of(std::move(sightings));
  const auto is_sure = [&](const Sighting& one) {
    return one.face.confidence >= std::max(kSureConfidence, settings.threshold);
  };
  for (size_t first = std::ranges::count_if(sightings, is_sure), end = sightings.size(); first < end;
       first += kDoubtsAtOnce) {
    const std::span doubts(&sightings[first], std::min(end - first, kDoubtsAtOnce));
    std::ranges::copy(look_again(executor, settings, doubts, context), std::back_inserter(sightings));
  }
  std::erase_if(sightings, [&](const Sighting& one) { return one.face.confidence < settings.threshold; });
  std::vector<Face> faces;
  for (const Sighting& one : surest_of(std::move(sightings))) faces.push_back(one.face);
  return faces;
}

std::vector<FaceDetector::Sighting> FaceDetector::look_again(const Executor& executor,
                                                             const FaceSettings& settings,
                                                             std::span<const Sighting> doubts,
                                                             Context& context) const {
  constexpr int kColumns = std::size(kTilts);
  constexpr Vec2 kCentre{(kPatchSide - 1) / 2.0, (kPatchSide - 1) / 2.0};
  std::vector<AffineMap> maps;
  for (const Sighting& doubt : doubts) {
    for (const double tilt : kTilts)
      maps.push_back(
          doubt.close_up.after(AffineMap::of({}, axis_at(tilt) * (1.0 / kFaceInPatch))).after({-kCentre}));
  }
  const Plane patches = context.viewer.patches(executor, kPatchSide, kColumns, maps, context.views[0]);
  DeviceArray<int16_t>& outputs = context.searches[0].outputs;
  PlacedConvNet::Results results = placed_->run(executor, {&patches, 1}, context.activations, outputs);
  results.download(executor, outputs);
  executor.wait();

  // The best of three looks at something that was like a face to begin with says less than a first look does.
  // Squared, its confidence gives as few false faces.
  std::vector<Sighting> surer;
  for (const FaceCandidate& found : model_.candidates(results, 0, std::sqrt(settings.threshold))) {
    const Vec2 cell = ((found.centre - kCentre) * (1.0 / kPatchSide)).rounded(),
               centre = found.centre - cell * kPatchSide;
    const int column = static_cast<int>(cell.x), row = static_cast<int>(cell.y);
    if (!Rect{0, 0, kColumns, static_cast<int>(doubts.size())}.contains(column, row) ||
        (centre - kCentre).length() > kNearCentre ||
        4 * found.size.x * found.size.y < kFaceInPatch * kFaceInPatch)
      continue;
    const Rect box =
        box_in_frame(context.source.plane.bounds(), maps[row * kColumns + column], centre, found.size);
    if (const Face& first = doubts[row].face;
        !box.empty() && found.confidence * found.confidence > first.confidence)
      surer.push_back({{box, found.confidence * found.confidence, first.turn}});
  }
  return surer;
}

}  // namespace keen
