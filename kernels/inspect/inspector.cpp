#include "kernels/inspect/inspector.h"

#include "common/error.h"
#include "kernels/inspect/group/components.h"
#include "kernels/inspect/group/defects.h"
#include "kernels/inspect/locate/lattice/verify.h"
#include "kernels/inspect/score/surface/train.h"

namespace keen {
namespace {

int threshold_of(const InspectLimits& limits) {
  return static_cast<int>(std::ceil(limits.threshold * kScoreUnit));
}
int min_contrast_of(const InspectLimits& limits) {
  return std::max(1, static_cast<int>(std::lround(limits.min_contrast * kLevelsPerGrey)));
}

/// Whether a frame could not be judged, and may not show the material at all.
bool is_trouble(Reason reason) { return reason != Reason::none && reason != Reason::material_narrowed; }

}  // namespace

Inspector::View Inspector::Frame::view() const {
  return {source.plane.width, channels(), stated_depth(source), settings.mask};
}

int Inspector::Frame::channels() const {
  if (settings.model && !settings.teacher) return settings.model->channel_count();
  return settings.colour && source.has_colour() ? kMaxChannels : 1;
}

void Inspector::submit(const Executor& executor, const LumaSource& source, InspectionPass& pass) const {
  pass.clear();
  if (!executor.on_gpu()) return;
  const std::optional<Speculation> speculation = [&] {
    const std::lock_guard lock(speculation_mutex_);
    return speculation_;
  }();
  if (!speculation || speculation->bounds != source.plane.bounds() ||
      (speculation->reading.channels > 1 && !source.has_colour()))
    return;
  pass.read(executor, source, speculation->reading);
  pass.judge(executor, speculation->setup);
}

const Inspection& Inspector::inspect(const Executor& executor, const LumaSource& source,
                                     const InspectSettings& settings, Rows rows) {
  own_pass_.clear();
  return collect(executor, source, settings, own_pass_, rows);
}

const Inspection& Inspector::collect(const Executor& executor, const LumaSource& source,
                                     const InspectSettings& settings, InspectionPass& pass, Rows rows) {
  const Frame frame{executor, source, settings, pass, rows};
  if ((settings.teacher || frame.method() != Method::pitch) && source.plane.width < kMinLearntSide)
    throw Error(Fault::settings, "the frame or region is ", source.plane.width,
                " px wide; teaching, texture and template need ", kMinLearntSide);
  result_ = {.method = frame.method()};
  findings_ = nullptr;
  if (const Product product{settings.model, frame.method(), settings.lattice}; product != product_) {
    product_ = product;
    view_ = {};
    belt_.reset(), first_belt_.reset();
    scene_ = {settings.model};
    pattern_ = settings.model ? settings.model->pattern : Pattern{};
    if (settings.model) health_ = HealthMonitor(*settings.model);
  }
  if (settings.teacher) {
    teach(frame);
  } else {
    frame.method() == Method::part_template ? inspect_part(frame) : inspect_surface(frame);
  }
  return result_;
}

void Inspector::teach(const Frame& frame) {
  result_.verdict = Verdict::teaching;
  if (!frame.settings.teacher->wants_next()) return;
  settle_depth(frame, false, false);
  frame.settings.teacher->add(still(frame));
}

void Inspector::inspect_part(const Frame& frame) {
  const Model& model = *scene_.model;
  const View view = frame.view();
  if (view != view_) {
    scene_.landmarks =
        std::make_shared<const Landmarks>(Evaluator(frame.executor).executor(), model.channels[0].picture,
                                          model.weights, mask_plane(view.mask.get(), model.height));
  }
  settle_depth(frame, false, false);
  view_ = view;
  scene_.location = {frame.source.plane.bounds()};
  scene_.edge_tolerance =
      frame.settings.edge_tolerance >= 0 ? frame.settings.edge_tolerance : model.edge_tolerance;
  scan(frame, scene_);
  const Alignment& alignment = findings_->summary.fit.alignment;
  if (alignment.found) {
    result_.pose = alignment.pose;
    result_.reason = health_.diagnose(condition_, false);
    report(frame);
  } else if (!alignment.empty) {
    result_.verdict = Verdict::fail;
    result_.reason = Reason::pattern_changed;
  }
}

void Inspector::inspect_surface(const Frame& frame) {
  Need need = Need::search;
  bool troubled = true;
  if (frame.view() == view_ && frame.source.plane.height == height_) {
    if (!product_.taught) depth_ = scene_.model->depth;
    read(frame);
    scan(frame, scene_);
    const std::optional<HealthMonitor::Outcome> known = health_.recall(condition_);
    if (known && known->verdict != Verdict::pass) {
      result_.verdict = known->verdict;
      result_.reason = known->verdict == Verdict::fail ? Reason::pattern_changed : Reason::none;
      result_.lattice = known->lattice;
      return;
    }
    need = need_of(frame, known.has_value());
    troubled = need == Need::search || (need == Need::match && is_trouble(result_.reason));
  }
  settle_depth(frame, findings_ != nullptr, !troubled);
  if (!findings_ && shows_first_belt(frame)) return;
  if (!findings_) need = troubled ? Need::search : Need::refit;
  const std::optional<Condition> before = findings_ ? std::optional(condition_) : std::nullopt;

  const bool looked = need != Need::nothing;
  if (need == Need::match) need = verify(frame);
  if (need == Need::pattern || (need != Need::nothing && !measure(frame, need))) {
    if (need == Need::pattern) result_.reason = Reason::none;
    if (before) health_.remember(*before, {result_.verdict, result_.lattice});
    if (before && need != Need::pattern && result_.verdict == Verdict::no_pattern) belt_ = before;
    if (!before && result_.reason != Reason::too_dark && result_.reason != Reason::clipped)
      learn_first_belt(frame);
    return;
  }
  if (looked && result_.reason != Reason::none && !result_.relearned)
    health_.remember(condition_, {Verdict::pass});
  report(frame);
}

/// While no plan suits the frames, one with no pattern is judged as a texture. That gives it a score, and
/// tells whether the next is the same belt.
void Inspector::learn_first_belt(const Frame& frame) {
  Evaluator evaluator(frame.executor);
  const Still still = this->still(frame);
  const Example whole{&still, {still.bounds()}};
  const Scene scene{std::make_shared<const Model>(learn_untaught(evaluator, Method::texture, whole)), nullptr,
                    whole.location};
  scan(frame, scene);
  first_belt_.reset();
  if (result_.verdict == Verdict::no_pattern) first_belt_ = {frame.view(), scene, condition_};
}

bool Inspector::shows_first_belt(const Frame& frame) {
  if (!first_belt_ || first_belt_->view != frame.view() || first_belt_->scene.model->depth != depth_ ||
      first_belt_->scene.location.area != frame.source.plane.bounds())
    return false;
  scan(frame, first_belt_->scene);
  findings_ = nullptr;
  return are_alike(condition_, first_belt_->condition) &&
         (++first_belt_->frames % (kTroubleBelieved + 1) != 0 || !shows_any_lattice(luma(frame)));
}

Inspector::Need Inspector::need_of(const Frame& frame, bool known_trouble) {
  const Reason reason = result_.reason = health_.diagnose(condition_, frame.settings.line_scan);
  const bool misfits = adapts(frame) && health_.misfits(condition_, reason);
  if (!scene_.location.cells)
    return misfits || (reason == Reason::clipped && !known_trouble) ? Need::search : Need::nothing;

  edges_in_doubt_ = edges_.in_doubt(edge_view(frame));
  if (condition_.noise <= kRefitResidual * fitted_.noise) excused_noise_ = 0;
  // A stalled web would be found to be stripes.
  if (!known_trouble && reason != Reason::stalled) {
    if (is_trouble(reason)) return Need::match;
    // Cloth always slips a little, so that is put right only where it could raise a false alarm.
    const bool slipped = has_slipped(condition_, fitted_, result_.score);
    if (misfits || (slipped && (!pattern_.is_rough() || !findings_->components.empty()))) return Need::refit;
    if (slipped || condition_.noise > kRefitResidual * std::max(fitted_.noise, excused_noise_))
      return Need::match;
  }
  return edges_in_doubt_ ? Need::edges : Need::nothing;
}

Inspector::Need Inspector::verify(const Frame& frame) {
  const Luma luma = this->luma(frame);
  const LatticeMatch match = verify_lattice(luma, *scene_.location.cells);
  const bool troubled = is_trouble(result_.reason);
  const double noise = pattern_.is_rough() ? 0 : fitted_.noise;  // the camera's
  if (match == LatticeMatch::in_place) {
    if (adapts(frame) && result_.reason == Reason::noise_rose) return Need::refit;
    // A lamp's flicker may happen to repeat on the lattice.
    const bool faded = result_.reason == Reason::out_of_focus || result_.reason == Reason::pattern_changed;
    if (faded && is_featureless(luma, pattern_, noise)) return Need::search;
    if (!troubled) excused_noise_ = condition_.noise;
    return edges_in_doubt_ && !troubled ? Need::edges : Need::nothing;
  }
  if (!troubled) return Need::refit;
  const bool is_fixed = !adapts(frame) && !pattern_.is_rough();
  if (match == LatticeMatch::in_part && is_fixed) return Need::edges;
  if (match != LatticeMatch::gone) return Need::search;
  if (is_featureless(luma, pattern_, noise)) return Need::pattern;
  // Only a search can tell a rough belt from another product that is as rough, but it need do so only once.
  const bool is_belt = is_fixed || (belt_ && are_alike(condition_, *belt_));
  return is_belt && !shows_any_lattice(luma) ? Need::pattern : Need::search;
}

Luma Inspector::luma(const Frame& frame) {
  Plane levels = frame.pass.picture()[0];
  if (frame.executor.on_gpu()) {
    Plane copy = levels.padded_shape();
    if (!luma_memory_ || luma_memory_->size() < copy.span_bytes()) luma_memory_.emplace(copy.span_bytes());
    luma_memory_->pin(frame.executor.device());
    copy.data = luma_memory_->data();
    frame.executor.download(copy_between(std::exchange(levels, copy), copy));
  }
  return {levels, mask_plane(frame.settings.mask.get(), levels.height), quantum_of(depth_)};
}

Still Inspector::still(const Frame& frame) {
  Still still = frame.pass.picture().download(frame.executor);
  still.mask = frame.settings.mask;
  return still;
}

bool Inspector::locate_cells(const Frame& frame, Need need, LatticeFitPtr& cells) {
  const Luma luma = this->luma(frame);
  const LatticeFitPtr& last = scene_.location.cells;
  const auto is_known = [&] {
    return cells && !pattern_.lattice.empty() && repeats_on(pattern_, cells->pattern.lattice);
  };
  if (need == Need::edges && material_in(luma, last->pattern.lattice) == last->material)
    return cells = last, true;
  learning_cause_ = !scene_.model || view_.width == 0 ? "no pattern is known yet"
                    : !findings_                      ? "the frame's size, depth or mask changed"
                    : need == Need::edges             ? "the material's edges have moved"
                                                      : "the light, noise or fit changed";
  if (need != Need::search) cells = fit_lattice(luma, last->pattern.lattice, pattern_);
  if (!is_known() && findings_ && need == Need::edges) return cells = last, true;
  if (!is_known()) cells = find_lattice_fit(luma, product_.given, pattern_);

  const bool changed = cells && !is_known() && !pattern_.lattice.empty() && !adapts(frame);
  if (!cells || changed) {
    result_.verdict = changed ? Verdict::fail : Verdict::no_pattern;
    result_.reason = changed ? Reason::pattern_changed : Reason::none;
    result_.lattice = changed ? cells->pattern.lattice : Lattice{};
    return false;
  }
  if (is_known() && findings_ &&
      holds_a_notch(luma.levels, *findings_, last->material, cells->material, frame.rows.first,
                    frame.rows.end))
    cells = last;
  return true;
}

bool Inspector::measure(const Frame& frame, Need need) {
  LatticeFitPtr cells;
  if (frame.method() == Method::pitch && !locate_cells(frame, need, cells)) return false;
  const Location location{cells ? cells->material : frame.source.plane.bounds(), cells};
  const View view = frame.view();
  const bool other_pattern =
      cells && !pattern_.lattice.empty() && !repeats_on(pattern_, cells->pattern.lattice);
  const bool anew = !product_.taught && (other_pattern || view != view_);
  // A fault that repeats makes a coarser lattice, on which the old one's cells still lie.
  const bool is_overlaid = other_pattern && lies_on(cells->pattern.lattice, pattern_.lattice);
  const bool follows_on = other_pattern && view == view_;
  const auto learn = [&] {
    if (!learning_cause_)
      learning_cause_ = view_.width == 0 ? "nothing is known yet" : "the frames have changed";
    Evaluator evaluator(frame.executor);
    const Still still = this->still(frame);
    return std::make_shared<const Model>(learn_untaught(evaluator, frame.method(), {&still, location}));
  };
  if (anew || (!product_.taught && depth_ != scene_.model->depth)) {
    const auto model = learn();
    if (anew && !cells && (result_.reason = plain_trouble(model->baseline.usual, depth_)) != Reason::none) {
      result_.verdict = Verdict::fail;
      return false;
    }
    scene_.model = model;
  }
  // Held against the first pattern, small steps cannot add up to another one.
  if (cells && (adapts(frame) || pattern_.lattice.empty())) pattern_ = cells->pattern;
  const bool moved = cells != scene_.location.cells;
  scene_.location = location;
  view_ = view, height_ = frame.source.plane.height;
  first_belt_.reset();
  const HealthMonitor before = health_;
  if (anew) belt_.reset(), health_ = HealthMonitor(*scene_.model, level_scale());
  result_.relearned = other_pattern;

  scan(frame, scene_);
  result_.reason = health_.diagnose(condition_, frame.settings.line_scan);
  const bool misfits = health_.misfits(condition_, result_.reason);
  // The frame fails, since learning these in silence would pass a torn web, or one that is spoilt all over.
  if (adapts(frame) && (misfits || result_.reason == Reason::material_narrowed)) {
    if (misfits) scene_.model = learn(), scan(frame, scene_);
    health_.accept(condition_);
    result_.relearned = true;
  }
  if (follows_on && result_.reason == Reason::none)
    result_.reason = is_overlaid ? Reason::pattern_changed : before.diagnose_change(condition_);
  if (!product_.taught) health_.widen(condition_.width);
  if (need != Need::edges || moved) fitted_ = condition_, excused_noise_ = 0;
  if (cells) edges_.looked(edge_view(frame), moved);
  return true;
}

/// Leaves the frame read at the depth that suits it. If that is not the one it was `scanned` at, its findings
/// are dropped.
void Inspector::settle_depth(const Frame& frame, bool scanned, bool unchanged) {
  const int stated = stated_depth(frame.source), present = depth_;
  if (stated != 0) {
    depth_ = stated;
  } else if (product_.taught && !frame.settings.teacher) {
    // What was taught must not shift under it.
    if (product_.taught->depth > 8) depth_ = product_.taught->depth;
    if (product_.taught->depth == 8 && (view_.width == 0 || view_.stated_depth != 0))
      depth_ = depth_estimator_.estimate(frame.executor, frame.source);
  } else if (!scanned || !unchanged ||
             depth_estimator_.needs_estimate(frame.pass.picture().sample_range(frame.executor), depth_)) {
    depth_ = depth_estimator_.estimate(frame.executor, frame.source, view_.stated_depth == 0 ? present : 0,
                                       scanned && unchanged);
  }
  if (scanned && depth_ == present) return;
  findings_ = nullptr;
  read(frame);
}

Reading Inspector::reading(const Frame& frame) const {
  return {depth_, frame.channels(), frame.settings.teacher ? nullptr : product_.taught};
}

void Inspector::read(const Frame& frame) {
  frame.pass.read(frame.executor, frame.source, reading(frame));
  if (can_overflow(frame.source)) check_depth(frame.pass.picture().sample_range(frame.executor).bits, depth_);
}

/// A depth that is only estimated says nothing of the camera, so frames are then compared in its samples.
double Inspector::level_scale() const {
  return view_.stated_depth == 0 && !product_.taught ? std::ldexp(1, depth_ - 10) : 1;
}

EdgeWatch::View Inspector::edge_view(const Frame& frame) const {
  return {frame.executor, frame.source, depth_, scene_.location.area, *findings_};
}

void Inspector::scan(const Frame& frame, Scene scene) {
  const InspectSettings& settings = frame.settings;
  const int top = scene.location.area.y;
  scene.mask = settings.mask;
  const ScoringSetup setup{std::move(scene),
                           {threshold_of(settings), min_contrast_of(settings), settings.min_area,
                            settings.max_defects, frame.rows.first - top, frame.rows.end - top}};
  frame.pass.judge(frame.executor, setup);
  {
    const std::lock_guard lock(speculation_mutex_);
    speculation_ = {frame.source.plane.bounds(), reading(frame), setup};
  }
  findings_ = &frame.pass.findings(frame.executor);
  condition_ = scaled(frame.pass.chain().condition(findings_->summary), level_scale());
  result_.score = 1.0 * findings_->summary.top_score / kScoreUnit;
}

void Inspector::report(const Frame& frame) {
  const InspectSettings& settings = frame.settings;
  const FrameSummary& summary = findings_->summary;
  const Rect& area = scene_.location.area;
  if (scene_.location.cells)
    result_.lattice = settings.lattice.empty() ? measured_lattice() : settings.lattice;
  result_.inspected = area;
  result_.noise = 1.0 * kScoreUnit / summary.scales[0].gain / kLevelsPerGrey;
  result_.truncated =
      summary.components > settings.max_defects ||
      (summary.components > 0 && is_swamped({kCellSide, area.width, area.height}, summary.hot_cells));
  result_.defects = defects_of(*findings_, frame.pass.chain().bank(), area);
  for (Defect& defect :
       std::span(result_.defects).first(std::min<size_t>(settings.crops, result_.defects.size())))
    defect.crop = frame.pass.picture().crop(frame.executor, defect.box, area);
  if (settings.heat_map)
    result_.heat = {area, frame.pass.chain().download_heat(frame.executor, threshold_of(settings))};
  result_.verdict = result_.defects.empty() && result_.reason == Reason::none ? Verdict::pass : Verdict::fail;
}

}  // namespace keen
