#include "kernels/inspect/train/teacher.h"

#include "common/error.h"
#include "common/numerics.h"
#include "kernels/inspect/health/monitor.h"
#include "kernels/inspect/score/bank/calibrate.h"
#include "kernels/inspect/score/surface/camera.h"
#include "kernels/inspect/score/surface/train.h"
#include "kernels/inspect/score/template/train.h"
#include "kernels/inspect/train/choose.h"

namespace keen {
namespace {

using Stills = std::vector<const Still*>;

/// Drops frames with far more or less light or detail than most, such as those of an empty belt.
void drop_strays(Evaluator& evaluator, Stills& stills) {
  if (stills.size() < 3) return;
  Model plain = blank_model(Method::texture, *stills[0]);
  // No pixel is an outlier.
  plain.channels[0].calibration.usual_sizes[kResidualMap] = kMaxLimit;
  evaluator.use(plain);
  std::vector<Condition> conditions;
  for (const Still* still : stills)
    conditions.push_back(evaluator.measure({still, {still->bounds()}}).condition);
  const auto is_stray = [&](size_t index, auto figure) {
    const double ratio = (figure(conditions[index]) + 1) / (median_of(conditions, figure) + 1);
    return std::max(ratio, 1 / ratio) > kUnlike;
  };
  Stills kept;
  for (size_t i = 0; i < stills.size(); ++i) {
    if (!is_stray(i, [](const Condition& c) { return c.light; }) &&
        !is_stray(i, [](const Condition& c) { return c.across + c.down; }))
      kept.push_back(stills[i]);
  }
  if (!kept.empty()) stills = kept;
}

/// As while inspecting, a fit serves the frames that follow for as long as it suits them.
std::vector<Example> follow_cells(Evaluator& evaluator, const Model& blank, const Stills& stills,
                                  const Lattice& given, LatticeFitPtr cells) {
  std::vector<Example> examples;
  const Pattern pattern = cells->pattern;
  std::optional<Condition> fitted;
  Model model = blank;
  for (const Still* still : stills) {
    const auto example = [&] { return Example{still, {cells->material, cells}}; };
    evaluator.use(model);
    Still even = evaluator.load(*still).download(evaluator.executor());
    even.mask = still->mask;
    const bool serves = fitted && still->bounds() == examples.back().still->bounds() &&
                        material_in(even.luma(), cells->pattern.lattice) == cells->material;
    const auto fits_worse = [&](const Condition& now) {
      return now.noise > kRefitResidual * fitted->noise || has_slipped(now, *fitted, kScoreAtLimit);
    };
    if (!serves || fits_worse(evaluator.measure(example()).condition)) {
      LatticeFitPtr own = fit_lattice(even.luma(), cells->pattern.lattice, pattern);
      if (!own || !repeats_on(pattern, own->pattern.lattice))
        own = find_lattice_fit(even.luma(), given, pattern);
      if (!own || !repeats_on(pattern, own->pattern.lattice)) continue;
      cells = own;
      const Example first = example();
      if (!fitted) choose_pooling(evaluator, model, {&first, 1});
      fitted = evaluator.measure(first).condition;
    }
    examples.push_back(example());
  }
  return examples;
}

/// Learns from the frames, and leaves in `stills` those that were like each other.
Model learn(Evaluator& evaluator, const TrainingOptions& options, const Choice& choice, Stills& stills) {
  const Rect first = stills[0]->bounds();
  const auto all_have = [&](int Rect::*side) {
    return std::ranges::all_of(stills,
                               [&](const Still* still) { return still->bounds().*side == first.*side; });
  };
  const auto check = [&](const std::vector<Example>& examples, const char* lack) {
    if (2 * examples.size() <= stills.size())
      throw Error(Fault::settings, "teach: ", stills.size() - examples.size(), " of ", stills.size(),
                  " frames ", lack, "; teach one product at a time, or try method=texture");
  };
  Model model;
  std::vector<Example> examples;
  std::vector<size_t> unlike;
  if (choice.method == Method::part_template) {
    if (!all_have(&Rect::width) || !all_have(&Rect::height))
      throw Error(Fault::settings, "teach: a template needs frames of one size");
    if (first.height < kMinLearntSide)
      throw Error(Fault::settings, "teach: the frames are ", first.height, " px high, and a template needs ",
                  kMinLearntSide);
    model = template_of(*stills[0]);
    model.edge_tolerance = options.edge_tolerance;
    examples = align_all(evaluator, model, stills);
    if (!examples[0].location.alignment.found)
      throw Error(Fault::settings,
                  "teach: the first frame has too little detail for a template; try method=texture");
    std::erase_if(examples, [](const Example& example) { return !example.location.alignment.found; });
    check(examples, "do not show the part of the first, within 5 degrees and a tenth of the frame");
    unlike = learn_part(evaluator, model, examples);
  } else {
    model = blank_model(choice.method, *stills[0]);
    const auto locate = [&] {
      examples.clear();
      if (choice.cells) examples = follow_cells(evaluator, model, stills, options.lattice, choice.cells);
      for (size_t i = 0; !choice.cells && i < stills.size(); ++i)
        examples.push_back({stills[i], {stills[i]->bounds()}});
      check(examples, "do not repeat on the lattice of the first");
    };
    locate();
    if (examples.size() >= kMinForSpread && all_have(&Rect::width)) {
      model.width = first.width;
      if (all_have(&Rect::height) && !options.line_scan) model.height = first.height;
      learn_column_gains(evaluator, model, examples);
      if (!model.column_gains.empty()) locate();
    }
    unlike = learn_surface(evaluator, model, examples);
  }
  model.taught_frames = static_cast<int>(examples.size());

  stills.clear();
  for (size_t i = 0; i < examples.size(); ++i) {
    if (std::ranges::count(unlike, i) == 0) stills.push_back(examples[i].still);
  }
  return model;
}

}  // namespace

void Teacher::add(Still still) {
  const auto bytes =
      static_cast<int64_t>(still.channels.size() * still.channels[0].values.size() * sizeof(int16_t));
  frames_.push_back({std::move(still), name_});
  if (std::ssize(frames_) <=
      std::clamp<int64_t>(kMaxTaughtBytes / bytes, 2 * kMinForSpread, kMaxTaughtFrames))
    return;
  size_t index = 0;
  std::erase_if(frames_, [&](const Frame&) { return index++ % 2 == 1; });
  interval_ *= 2;
}

/// Colour counts only if all frames have it, and an estimated depth is that of the brightest frame.
void Teacher::make_alike() {
  size_t channels = kMaxChannels;
  Tones deepest = frames_[0].still.tones;
  for (const Frame& frame : frames_) {
    channels = std::min(channels, frame.still.channels.size());
    if (frame.still.tones.estimated && frame.still.tones.depth > deepest.depth) deepest = frame.still.tones;
  }
  for (Frame& frame : frames_) {
    frame.still.channels.resize(channels);
    if (!frame.still.tones.estimated || !deepest.estimated) continue;
    const int shift = deepest.depth - std::exchange(frame.still.tones, deepest).depth;
    for (Samples& channel : frame.still.channels) {
      for (int16_t& level : channel.values) level = static_cast<int16_t>(level >> shift);
    }
  }
}

TrainingResult Teacher::teach(const Executor& executor, const TrainingOptions& options) {
  make_alike();
  Evaluator evaluator(executor);
  Stills stills;
  for (const Frame& frame : frames_) stills.push_back(&frame.still);
  drop_strays(evaluator, stills);
  const Choice choice = choose_method(evaluator, options, stills);
  TrainingResult result{learn(evaluator, options, choice, stills)};
  // A frame that was left out of the limits has still had its part in the predictor.
  if (std::ssize(stills) < result.model.taught_frames)
    result.model = learn(evaluator, options, choice, stills);
  const Reason trouble = plain_trouble(result.model.baseline.usual, result.model.depth);
  if (choice.method == Method::texture && trouble != Reason::none)
    throw Error(Fault::settings,
                trouble == Reason::too_dark
                    ? "teach: the frames are too dark to be judged"
                    : "teach: most pixels of the frames are black or white, so they cannot be judged");
  for (const Frame& frame : frames_) {
    if (std::ranges::count(stills, &frame.still) == 0) result.unlike.push_back(frame.name);
  }
  return result;
}

}  // namespace keen
