// The limits come from each frame's responses when its own patches and layout are left out.
#include <numeric>

#include "kernels/inspect/score/features/features.h"
#include "kernels/inspect/score/features/whitening.h"
#include "kernels/inspect/score/tail.h"
#include "kernels/network/transformer.h"

namespace keen {
namespace {

/// So many patches give the covariance of 384 values well enough.
constexpr size_t kWhiteningPatches = 6000;
/// Each response's limit lies so many deviations out. Real tails are longer than normal ones, and the three
/// share one good frame in 100.
constexpr std::array<double, kResponses> kDeviations{3, 3, 3.3};
/// On most products, the logarithm of a layout's highest response deviates by this from frame to frame.
constexpr double kUsualLayoutSpread = 0.3;
/// No patch lies much further than this from the taught ones. The highest distances deviate by the second
/// figure's share of the room that is left under it, and by the third at least.
constexpr double kMaxDistance = 400 * PatchDistances::kSteps, kSpreadOfRoom = 0.2, kMinSpread = 0.02;
/// A layout's limit is at least this many grey levels.
constexpr double kMinLayoutLimit = 4;
/// Where frames differ only by noise, faults lie far past any limit, so it is set this many times as far out.
constexpr double kQuietMargin = 2.5;
/// The median good frame scores this, as it does under the pixel methods.
constexpr double kUsualScore = 4.2;

/// A frame that scores this under the first method holds a fault.
constexpr double kClearlyOdd = 4 * kScoreAtLimit;

/// What is kept of a taught frame.
struct Seen {
  const Still* still;
  int first_patch;
  Samples counted;
  ViewLayout layout;  ///< with no samples
  std::vector<int16_t> layout_samples;
  std::array<double, kResponses> peaks{};
  bool is_odd = false;

  int patches() const { return counted.width * counted.height; }
};

class FeatureFit {
 public:
  explicit FeatureFit(const TrainingSet& set) : set_(set), host_(set.host) {
    picture_.set_column_gains(host_, set.first->camera.column_gains);
    // What a pixel method finds odd in parts that vary is often only a little further off.
    std::ranges::copy_if(set.first->examples, std::back_inserter(examples_), [&](const Example& example) {
      return !example.is_odd || (!set.is_quiet && example.score < kClearlyOdd);
    });
  }

  Trained run() {
    choose_shape();
    learn_background();
    for (const Example& example : examples_) look_at(example, model_.shape);
    // A second frame is made up, whose patches lie half a patch off.
    if (frames_.size() == 1) {
      ViewShape shifted = model_.shape.fitted(examples_[0].location.area);
      shifted.centre = shifted.to_taught()({kPatchSide / 2.0, kPatchSide / 3.0});
      shifted.follows_part = true;
      look_at(examples_[0], shifted);
    }
    fit();
    if (mark_odd_frames()) fit();
    set_limits();

    Trained trained{.model = model_without({}), .examples = examples_};
    if (!set_.held_out.empty()) trained.trial_model = model_without(set_.held_out);
    const auto scales = model_.scales();
    for (size_t i = 0; i < examples_.size(); ++i) {
      Example& example = trained.examples[i];
      example.is_odd = frames_[i].is_odd;
      example.score = 0;
      for (int j = 0; j < kResponses; ++j)
        example.score = std::max(example.score,
                                 1.0 * scales[j].score(static_cast<int>(frames_[i].peaks[j])) / kScoreUnit);
    }
    return trained;
  }

 private:
  void choose_shape() {
    const TaughtPart* part = set_.first->model->taught_part();
    const auto usual = [&](int Rect::*side) {
      return median_of(examples_, [&](const Example& example) { return example.location.area.*side; });
    };
    const ViewShape& shape = model_.shape =
        part ? ViewShape::of_part(*part) : ViewShape::of_size({usual(&Rect::width), usual(&Rect::height)});
    if (!part || !part->is_loose) return;
    const Rect bounds = part->weights.plane().bounds();
    const int side = Outline::side_for(bounds);
    model_.judged = {shape.columns, shape.rows};
    for (int i = 0; i < shape.patches(); ++i) {
      const int column = i % shape.columns, row = i / shape.columns;
      const auto [x, y] = shape.taught_pixel((column + 0.5) * kPatchSide, (row + 0.5) * kPatchSide, bounds);
      if (bounds.contains(x, y)) model_.judged.at(column, row) = part->outline.squares.at(x / side, y / side);
    }
  }

  void view(const Example& example, const ViewShape& shape, uint8_t* patches) {
    const Scene scene{example.still->mask, example.still->channel_count(), {example.location.area}};
    if (scene != scene_ || shape != viewer_.shape())
      viewer_.prepare(host_, shape, scene_ = scene, model_.background, model_.judged);
    picture_.load(host_, *example.still);
    const PartFit fit{example.location.alignment.value_or(Alignment{})};
    viewer_.run(host_, picture_, &fit, patches);
    viewer_.finish_layout(host_);
  }

  void learn_background() {
    constexpr size_t kEnough = 8;
    const Rect bounds = model_.shape.bounds();
    const std::vector<Example> some = some_of(examples_, kEnough);
    std::vector<Samples> background(some[0].still->channels.size(), Samples(bounds.width, bounds.height));
    std::vector<uint8_t> patches(size_t{kMaxPatches} * kPatchBytes);
    for (const Example& example : some) {
      view(example, model_.shape.fitted(example.location.area), patches.data());
      for (int c = 0; c < std::ssize(background); ++c) {
        const Plane& own = viewer_.channel(c);
        for (int y = 0; y < bounds.height; ++y) {
          for (int x = 0; x < bounds.width; ++x) {
            int16_t& mean = background[c].at(x, y);
            mean = static_cast<int16_t>(
                mean + level_at(own, x * own.width / bounds.width, y * own.height / bounds.height) /
                           std::ssize(some));
          }
        }
      }
    }
    model_.background = std::move(background);
    scene_ = {};
  }

  void look_at(const Example& example, const ViewShape& taught) {
    const ViewShape shape = taught.fitted(example.location.area);
    if (frames_.empty() || !frames_.back().counted.has_size(shape.columns, shape.rows))
      network_.prepare(host_, feature_weights(host_), shape.columns, shape.rows);
    view(example, shape, network_.patches());
    network_.run(host_);
    const ViewLayout& layout = viewer_.layout();
    frames_.push_back({example.still,
                       static_cast<int>(scales_.size()),
                       {host_, viewer_.counted()},
                       layout,
                       {layout.samples, layout.samples + layout.size()}});
    const LayerInput output = network_.output();
    scales_.insert(scales_.end(), output.scales, output.scales + output.rows);
    tokens_.insert(tokens_.end(), output.bytes[0], output.bytes[output.rows]);
  }

  /// Either half has as many of each variant, if those come in turn.
  int half_of(const Seen& frame) const {
    return std::popcount(static_cast<unsigned>(&frame - frames_.data())) % 2;
  }

  /// For each patch of all frames, but for one half of them.
  std::vector<bool> counted(int left_out_half = -1) const {
    std::vector<bool> all;
    for (const Seen& frame : frames_) {
      for (const int counts : frame.counted.values)
        all.push_back(counts != 0 && !frame.is_odd && half_of(frame) != left_out_half);
    }
    return all;
  }

  /// A whitening heeds less what its own frames differ in, so each half is measured under the other's.
  /// With more patches than it takes, counted before any enlarging, no frame has that much say.
  void fit() {
    model_.whitening = describe(counted(), patches_);
    chosen_ = patches_.choose_coreset(host_, counted());
    const double pixels_each = std::min(model_.shape.step.x * model_.shape.step.y, 1.0);
    if (pixels_each * static_cast<double>(std::ranges::count(counted(), true)) > kWhiteningPatches)
      return measure_peaks(patches_);
    PatchSet trial;
    for (const int half : {0, 1}) {
      const std::vector<bool> others = counted(half);
      describe(std::ranges::count(others, true) > 0 ? others : counted(), trial);
      measure_peaks(trial, half);
    }
  }

  /// Describes all patches, by the whitening that it fits to those that count.
  Linear describe(const std::vector<bool>& counted, PatchSet& patches) {
    std::vector<size_t> rows;
    for (size_t row = 0; row < counted.size(); ++row) {
      if (counted[row]) rows.push_back(row);
    }
    if (rows.empty())
      throw Error(Fault::settings, "teach: the mask leaves too little for features; set features=off");
    std::vector<float> some;
    for (const size_t row : some_of(rows, kWhiteningPatches)) {
      for (const int byte : std::span(tokens_).subspan(row * kTokenWidth, kTokenWidth))
        some.push_back(scales_[row].scale * static_cast<float>(byte - 128));
    }
    // The patches of a picture that is enlarged more than twice show much the same.
    const double worth = std::min(4 * model_.shape.step.x * model_.shape.step.y, 1.0);
    Linear whitening = fit_whitening(some, worth * static_cast<double>(rows.size()));

    const auto count = static_cast<int>(scales_.size());
    patches.resize(host_, count);
    patches.describe(host_, PlacedLayer().assign(host_, whitening),
                     {{tokens_.data(), kTokenWidth}, scales_.data(), count});
    return whitening;
  }

  const Seen& frame_of(int row) const {
    return *std::prev(std::ranges::upper_bound(frames_, row, {}, &Seen::first_patch));
  }

  /// Empty unless all frames have the model's grid, and show a product that stays in place.
  std::vector<const Seen*> exemplars_without(std::span<const Still* const> stills) const {
    std::vector<const Seen*> all;
    for (const Seen& frame : frames_) {
      if (set_.line_scan || examples_[0].location.lattice ||
          !frame.counted.has_size(model_.shape.columns, model_.shape.rows))
        return {};
      if (!frame.is_odd && std::ranges::count(stills, frame.still) == 0) all.push_back(&frame);
    }
    std::vector<const Seen*> chosen(all.empty() ? 0 : kExemplars);
    for (size_t i = 0; i < chosen.size(); ++i) chosen[i] = all[i * all.size() / kExemplars];
    return chosen;
  }

  static Samples layouts_of(std::span<const Seen* const> exemplars) {
    if (exemplars.empty()) return {};
    Samples all(kExemplars, exemplars[0]->layout.size());
    for (int i = 0; i < kExemplars; ++i) {
      for (int sample = 0; sample < all.height; ++sample)
        all.at(i, sample) = exemplars[i]->layout_samples[sample];
    }
    return all;
  }

  /// A frame that is of no variant counts for all.
  ExemplarSets sets_of(std::span<const Seen* const> exemplars, const Seen* left_out) const {
    const std::vector<Variant>& variants = set_.variants;
    ExemplarSets sets{std::clamp(static_cast<int>(variants.size()), 1, kMaxVariants), {}};
    for (int i = 0; i < std::ssize(exemplars); ++i) {
      const auto own = std::ranges::find_if(variants, [&](const Variant& variant) {
        return std::ranges::count(variant, exemplars[i]->still) > 0;
      });
      for (int set = 0; set < sets.count && exemplars[i] != left_out; ++set)
        sets.bits[set] |= own == variants.end() || own - variants.begin() == set ? 1 << i : 0;
    }
    return sets;
  }

  void measure_peaks(const PatchSet& patches, int half = -1) {
    Coreset coreset;
    coreset.assign(host_, patches.entries(chosen_));
    const std::vector<const Seen*> exemplars = exemplars_without({});
    TaughtLayouts layouts;
    layouts.assign(host_, layouts_of(exemplars), model_.shape.patches());
    for (Seen& frame : frames_) {
      if (half >= 0 && half_of(frame) != half) continue;
      coreset.leave_out(host_, [&](int entry) { return &frame_of(chosen_[entry]) == &frame; });
      std::vector<int> squares(frame.patches());
      coreset.search(host_, patches.all().part(frame.first_patch, frame.patches()), squares.data());
      PatchDistances distances{frame.counted.plane(), squares.data()};
      if (!exemplars.empty()) {
        frame.layout.samples = frame.layout_samples.data();
        layouts.search(host_, frame.layout, sets_of(exemplars, &frame), distances.counted);
        distances.of_layouts = layouts.squares();
      }
      frame.peaks = {};
      for (int patch = 0; patch < frame.patches(); ++patch) {
        const auto responses = distances.at(patch % frame.counted.width, patch / frame.counted.width);
        for (int i = 0; i < kResponses; ++i) frame.peaks[i] = std::max<double>(frame.peaks[i], responses[i]);
      }
    }
  }

  Tail tail_of(int response) const {
    const double minimum =
        response == kWrongLayout ? kMinLayoutLimit / 2 * 4 * PatchDistances::kSteps : PatchDistances::kSteps;
    std::vector<double> peaks;
    for (const Seen& frame : frames_) {
      if (!frame.is_odd) peaks.push_back(std::max(frame.peaks[response], minimum));
    }
    const double room = std::log(kMaxDistance / median_of(peaks, std::identity()));
    return {peaks,
            response == kWrongLayout ? kUsualLayoutSpread : std::max(kSpreadOfRoom * room, kMinSpread)};
  }

  bool mark_odd_frames() {
    if (frames_.size() < kMinForSpread) return false;
    const std::array tails{tail_of(kSmallFault), tail_of(kWideFault), tail_of(kWrongLayout)};
    std::vector<Seen*> odd;
    for (Seen& frame : frames_) {
      const auto is_odd = [&](int i) { return tails[i].is_odd(frame.peaks[i]); };
      if (std::ranges::any_of(std::array{kSmallFault, kWideFault, kWrongLayout}, is_odd) &&
          std::ranges::count(set_.vouched, frame.still) == 0)
        odd.push_back(&frame);
    }
    // So many are the product's own variety.
    if (odd.size() > ceil_div<size_t>(frames_.size(), kUnlikeOneIn)) return false;
    for (Seen* frame : odd) frame->is_odd = true;
    return !odd.empty();
  }

  void set_limits() {
    const double margin = set_.is_quiet || examples_.size() == 1 ? kQuietMargin : 1;
    for (int i = 0; i < kResponses; ++i) {
      const Tail tail = tail_of(i);
      const double usual = tail.median(), limit = std::min(tail.limit(margin * kDeviations[i]), 1e6);
      model_.limits[i] = static_cast<int>(limit) + 1;
      model_.bases[i] =
          static_cast<int>(usual - (limit - usual) * kUsualScore / (kScoreAtLimit - kUsualScore));
      // A wide spread is one of ratios.
      model_.bases[i] = std::clamp(model_.bases[i], 0, model_.limits[i] - 1);
    }
  }

  std::shared_ptr<const Model> model_without(std::span<const Still* const> stills) const {
    const auto model = std::make_shared<FeatureModel>(model_);
    std::vector<int> rows = chosen_;
    std::erase_if(rows, [&](int row) { return std::ranges::count(stills, frame_of(row).still) > 0; });
    model->entries = patches_.entries(rows.empty() ? chosen_ : rows);
    model->exemplars = layouts_of(exemplars_without(stills));
    model->variants = sets_of(exemplars_without(stills), nullptr);
    return model;
  }

  const TrainingSet& set_;
  const Executor& host_;
  std::vector<Example> examples_;
  FeatureModel model_;
  Picture picture_;
  Scene scene_;
  Viewer viewer_;
  Transformer network_;
  std::vector<Seen> frames_;
  std::vector<uint8_t> tokens_;  ///< of all patches, with their scales
  std::vector<RowScale> scales_;
  PatchSet patches_;
  std::vector<int> chosen_;
};

}  // namespace

Trained FeatureTrainer::teach(const TrainingSet& set) const { return FeatureFit(set).run(); }

}  // namespace keen
