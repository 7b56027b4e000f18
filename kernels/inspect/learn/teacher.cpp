#include "kernels/inspect/learn/teacher.h"

#include "common/error.h"
#include "common/numerics.h"
#include "kernels/inspect/learn/calibrate.h"
#include "kernels/inspect/learn/camera.h"
#include "kernels/inspect/learn/method.h"
#include "kernels/inspect/learn/part.h"
#include "kernels/inspect/learn/surface.h"
#include "kernels/inspect/supervisor.h"

namespace keen {
namespace {

using Stills = std::vector<const Still*>;

/// Drops frames with far more or less light or detail than most, such as those of an empty belt.
void drop_strays(Study& study, Stills& stills) {
  if (stills.size() < 3) return;
  Model plain = blank_model(Method::texture, *stills[0]);
  // No pixel is an outlier.
  plain.channels[0].calibration.usual_sizes[kResidualMap] = kMostLimit;
  study.use(plain);
  std::vector<Condition> conditions;
  for (const Still* still : stills) conditions.push_back(study.measure({still, {still->bounds()}}).condition);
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
std::vector<Example> follow_cells(Study& study, const Model& blank, const Stills& stills,
                                  const Lattice& given, CellFitPtr cells) {
  std::vector<Example> examples;
  const Pattern pattern = cells->pattern;
  std::optional<Condition> fitted;
  Model model = blank;
  for (const Still* still : stills) {
    const auto example = [&] { return Example{still, {cells->material, cells}}; };
    study.use(model);
    Still even = study.load(*still).download(study.executor());
    even.mask = still->mask;
    const bool serves = fitted && still->bounds() == examples.back().still->bounds() &&
                        material_in(even.luma(), cells->pattern.lattice) == cells->material;
    const auto fits_worse = [&](const Condition& now) {
      return now.noise > kRefitResidual * fitted->noise || has_slipped(now, *fitted, kScoreAtLimit);
    };
    if (!serves || fits_worse(study.measure(example()).condition)) {
      CellFitPtr own = fit_cells(even.luma(), cells->pattern.lattice, pattern);
      if (!own || !repeats_on(pattern, own->pattern.lattice)) own = find_cells(even.luma(), given, pattern);
      if (!own || !repeats_on(pattern, own->pattern.lattice)) continue;
      cells = own;
      const Example first = example();
      if (!fitted) choose_pooling(study, model, {&first, 1});
      fitted = study.measure(first).condition;
    }
    examples.push_back(example());
  }
  return examples;
}

/// Learns from the frames, and leaves in `stills` those that were like each other.
Model learn(Study& study, const Course& course, const Choice& choice, Stills& stills) {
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
    if (first.height < kLeastLearntSide)
      throw Error(Fault::settings, "teach: the frames are ", first.height, " px high, and a template needs ",
                  kLeastLearntSide);
    model = template_of(*stills[0]);
    model.edge_tolerance = course.edge_tolerance;
    examples = align_all(study, model, stills);
    if (!examples[0].location.alignment.found)
      throw Error(Fault::settings,
                  "teach: the first frame has too little detail for a template; try method=texture");
    std::erase_if(examples, [](const Example& example) { return !example.location.alignment.found; });
    check(examples, "do not show the part of the first, within 5 degrees and a tenth of the frame");
    unlike = learn_part(study, model, examples);
  } else {
    model = blank_model(choice.method, *stills[0]);
    const auto locate = [&] {
      examples.clear();
      if (choice.cells) examples = follow_cells(study, model, stills, course.lattice, choice.cells);
      for (size_t i = 0; !choice.cells && i < stills.size(); ++i)
        examples.push_back({stills[i], {stills[i]->bounds()}});
      check(examples, "do not repeat on the lattice of the first");
    };
    locate();
    if (examples.size() >= kFewestForSpread && all_have(&Rect::width)) {
      model.width = first.width;
      if (all_have(&Rect::height) && !course.line_scan) model.height = first.height;
      learn_column_gains(study, model, examples);
      if (!model.column_gains.empty()) locate();
    }
    unlike = learn_surface(study, model, examples);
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
      std::clamp<int64_t>(kMostTaughtBytes / bytes, 2 * kFewestForSpread, kMostTaughtFrames))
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

Lesson Teacher::teach(const Executor& executor, const Course& course) {
  make_alike();
  Study study(executor);
  Stills stills;
  for (const Frame& frame : frames_) stills.push_back(&frame.still);
  drop_strays(study, stills);
  const Choice choice = choose_method(study, course, stills);
  Lesson lesson{learn(study, course, choice, stills)};
  // A frame that was left out of the limits has still had its part in the predictor.
  if (std::ssize(stills) < lesson.model.taught_frames) lesson.model = learn(study, course, choice, stills);
  const Reason trouble = plain_trouble(lesson.model.expectation.usual, lesson.model.depth);
  if (choice.method == Method::texture && trouble != Reason::none)
    throw Error(Fault::settings,
                trouble == Reason::too_dark
                    ? "teach: the frames are too dark to be judged"
                    : "teach: most pixels of the frames are black or white, so they cannot be judged");
  for (const Frame& frame : frames_) {
    if (std::ranges::count(stills, &frame.still) == 0) lesson.unlike.push_back(frame.name);
  }
  return lesson;
}

}  // namespace keen
