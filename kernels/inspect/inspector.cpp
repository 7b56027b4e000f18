#include "kernels/inspect/inspector.h"

#include "kernels/inspect/decide/decide.h"
#include "kernels/inspect/decide/turning_point.h"
#include "kernels/inspect/group/components.h"
#include "kernels/inspect/group/defects.h"
#include "kernels/inspect/score/texture/texture.h"

namespace keen {
namespace {

int steps_of(double score) { return static_cast<int>(std::ceil(score * kScoreUnit)); }

}  // namespace

Inspector::View Inspector::Frame::view() const {
  const bool colour =
      settings.colour && (settings.recipe ? settings.recipe->camera.channels > 1 : source.has_colour());
  return {source.plane.width, colour ? kMaxChannels : 1, stated_depth(source), settings.mask};
}

void Inspector::submit(const Executor& executor, const LumaSource& source, InspectionPass& pass) const {
  // A frame takes about so long on a GPU.
  constexpr std::chrono::milliseconds kCrowded{1};
  const auto now = std::chrono::steady_clock::now();
  pass.clear(now - std::exchange(last_submitted_, now) < kCrowded);
  if (!executor.on_gpu()) return;
  const std::optional<Speculation> speculation = [&] {
    const std::lock_guard lock(speculation_mutex_);
    return speculation_;
  }();
  if (!speculation || speculation->bounds != source.plane.bounds() ||
      (speculation->reading.channels > 1 && !source.has_colour()))
    return;
  pass.read(executor, source, speculation->reading);
  pass.score(executor, speculation->setup);
}

const Inspection& Inspector::inspect(const Executor& executor, const LumaSource& source,
                                     const InspectSettings& settings, Rows rows) {
  own_pass_.clear();
  return collect(executor, source, settings, own_pass_, rows);
}

const Inspection& Inspector::collect(const Executor& executor, const LumaSource& source,
                                     const InspectSettings& settings, InspectionPass& pass, Rows rows) {
  assert(!settings.recipe || !settings.teacher);
  if (settings.refusal != Reason::none) return result_ = {Verdict::fail, settings.refusal};
  const Frame frame{executor, source, settings, pass, rows};
  const Product product{settings.recipe, settings.method_in_use(), settings.lattice};
  if (const int needed = settings.teacher ? kMinLearntSide : product.method->min_width;
      source.plane.width < needed)
    throw Error(Fault::settings, "the frame or region is ", source.plane.width, " px wide; ",
                settings.teacher ? "teaching" : product.method->name, " needs ", needed);
  if (product != product_) change_product(product);
  result_ = {.method = settings.method_name()};
  evidence_.reset();
  if (settings.teacher) {
    result_.verdict = Verdict::teaching;
    if (!settings.teacher->wants_next()) return result_;
    settle_depth(frame, false);
    settings.teacher->add(pass.picture().download(executor, settings.mask));
    return result_;
  }
  const auto [presence, health] = judge(frame);
  if (presence == Presence::found && evidence_) report(frame);
  const Decision decision = decide(presence, health, result_.defects);
  result_.verdict = decision.verdict;
  result_.reason = decision.reason;
  const bool is_doomed = decide(presence, health, {}).verdict != Verdict::pass;
  if (!settings.line_scan) result_.fails_up_to = is_doomed ? kMaxThreshold : highest_failing_threshold(frame);
  return result_;
}

void Inspector::change_product(const Product& product) {
  locator_.reset();
  product_ = product;
  recipe_ = product.taught;
  if (recipe_) health_ = HealthMonitor(recipe_->baseline);
  view_ = {};
  location_ = {};
  belt_.reset();
}

std::pair<Presence, Reason> Inspector::judge(const Frame& frame) {
  if (!locator_) {
    const auto make_locator = product_.method->make_locator;
    locator_ = make_locator ? make_locator(recipe_ ? recipe_->models[0].get() : nullptr, product_.given)
                            : std::make_unique<WholeFrame>();
  }
  bool troubled = true;
  if (frame.view() == view_ && frame.source.plane.height == height_) {
    if (!product_.taught) depth_ = recipe_->camera.depth;
    read(frame);
    score(frame, recipe_, location_);
    troubled = locator_->review(for_locator(frame), *evidence_);
  }
  settle_depth(frame, !troubled);
  if (!evidence_ && shows_empty_belt(frame)) return {Presence::absent, Reason::none};

  const Located located = locator_->locate(for_locator(frame), evidence_ ? &*evidence_ : nullptr);
  if (located.cause) learning_cause_ = located.cause;
  if (located.presence != Presence::found) {
    result_.lattice = located.other;
    if (!evidence_) learn_empty_belt(frame);
    return {located.presence, Reason::none};
  }
  const Reason reason = located.is_fresh ? learn_and_score(frame, located) : evidence_->reason;
  if (!evidence_) return {Presence::found, reason};
  evidence_->reason = reason;
  locator_->confirm(for_locator(frame), *evidence_, result_.relearned);
  return {evidence_->presence, reason};
}

/// Scores the frame at its own location. With nothing taught, it first learns from the frame if it must. A
/// frame that cannot be learnt from is left with no evidence.
Reason Inspector::learn_and_score(const Frame& frame, const Located& located) {
  const Location location = locator_->location(frame.source.plane.bounds());
  const bool changed = located.change != Located::Change::none, same_view = frame.view() == view_;
  const bool anew = !product_.taught && (changed || !same_view);
  const auto relearn = [&](Reason* trouble) {
    if (!learning_cause_)
      learning_cause_ = view_.width == 0 ? "nothing is known yet" : "the frames have changed";
    return learn(frame, *product_.method, location, trouble);
  };
  if (anew || (!product_.taught && depth_ != recipe_->camera.depth)) {
    Reason trouble = Reason::none;
    RecipePtr learnt = relearn(anew ? &trouble : nullptr);
    if (trouble != Reason::none) return trouble;
    recipe_ = std::move(learnt);
  }
  location_ = location;
  view_ = frame.view();
  height_ = frame.source.plane.height;
  belt_.reset();
  const HealthMonitor before = health_;
  if (anew) health_ = HealthMonitor(recipe_->baseline, level_scale());
  // A lattice has traits that show such a change.
  if (anew && !location.lattice && !frame.adapts()) health_.bound_detail();
  result_.relearned = changed;

  score(frame, recipe_, location_);
  Reason reason = evidence_->reason;
  // The frame fails, since learning these in silence would pass a torn web, or one that is spoilt all over.
  if (frame.adapts() && (evidence_->noise_misfits || reason == Reason::material_narrowed)) {
    if (evidence_->noise_misfits) score(frame, recipe_ = relearn(nullptr), location_);
    health_.accept(evidence_->condition);
    result_.relearned = true;
  }
  if (changed && same_view && reason == Reason::none)
    reason = located.change == Located::Change::coarser_pattern
                 ? Reason::pattern_changed
                 : before.diagnose_change(evidence_->condition);
  if (!product_.taught) health_.widen(evidence_->condition.width);
  return reason;
}

RecipePtr Inspector::learn(const Frame& frame, const Method& method, const Location& location,
                           Reason* trouble) const {
  const Executor host = frame.executor.host();
  const Still still = frame.pass.picture().download(frame.executor, frame.settings.mask);
  const Trained trained = method.trainer.learn(host, {&still, location});
  if (trouble) *trouble = trained.trouble;
  return std::make_shared<const Recipe>(recipe_of(host, trained, still));
}

/// It is scored as a texture. That gives it a score, and tells whether the next frame is the same belt.
void Inspector::learn_empty_belt(const Frame& frame) {
  const Rect bounds = frame.source.plane.bounds();
  const RecipePtr recipe = learn(frame, kTextureMethod, {bounds});
  score(frame, recipe, {bounds});
  belt_.reset();
  if (result_.lattice.empty()) belt_ = {frame.view(), bounds, recipe, evidence_->condition};
}

bool Inspector::shows_empty_belt(const Frame& frame) {
  if (!belt_ || belt_->view != frame.view() || belt_->recipe->camera.depth != depth_ ||
      belt_->bounds != frame.source.plane.bounds())
    return false;
  score(frame, belt_->recipe, {belt_->bounds});
  return are_alike(std::exchange(evidence_, std::nullopt)->condition, belt_->condition) &&
         (++belt_->frames % (kTroubleBelieved + 1) != 0 || !locator_->glimpses(for_locator(frame)));
}

LocatorFrame Inspector::for_locator(const Frame& frame) {
  const auto luma = [this, &frame] {
    const Plane levels = luma_.fetch(frame.executor, frame.pass.picture()[0]);
    return Luma{levels, mask_plane(frame.settings.mask.get(), levels.height), quantum_of(depth_)};
  };
  return {frame.executor, frame.source, depth_, frame.rows, frame.settings.mask.get(), frame.adapts(), luma};
}

/// Leaves the frame read at the depth that suits it. Evidence from another depth is dropped.
void Inspector::settle_depth(const Frame& frame, bool unchanged) {
  const int stated = stated_depth(frame.source), present = depth_;
  if (stated != 0) {
    depth_ = stated;
  } else if (product_.taught) {
    // What was taught must not shift under it. Nor can frames tell their depth to a recipe of 8 bits: 12 bits
    // in a quarter of the light are just like 10.
    const int taught = product_.taught->camera.depth;
    depth_ = taught > 8 ? taught : 16;
  } else if (!unchanged ||
             depth_estimator_.needs_estimate(frame.pass.picture().sample_range(frame.executor), depth_)) {
    depth_ = depth_estimator_.estimate(frame.executor, frame.source, view_.stated_depth == 0 ? present : 0,
                                       unchanged);
  }
  if (evidence_ && depth_ == present) return;
  evidence_.reset();
  read(frame);
}

void Inspector::read(const Frame& frame) {
  frame.pass.read(frame.executor, frame.source, {depth_, frame.view().channels, product_.taught});
  if (can_overflow(frame.source)) check_depth(frame.pass.picture().sample_range(frame.executor).bits, depth_);
}

/// A depth that is only estimated says nothing of the camera, so frames are then compared in its samples.
double Inspector::level_scale() const {
  return view_.stated_depth == 0 && !product_.taught ? std::ldexp(1, depth_ - 10) : 1;
}

void Inspector::score(const Frame& frame, const RecipePtr& recipe, Location location) {
  const InspectSettings& settings = frame.settings;
  if (settings.edge_tolerance >= 0) location.edge_tolerance = settings.edge_tolerance;
  const int top = location.area.y, channels = frame.view().channels;
  const ScoringSetup setup{
      recipe,
      {settings.mask, channels, std::move(location)},
      {steps_of(settings.lowest_threshold(settings.threshold)),
       std::max(1, static_cast<int>(std::lround(settings.min_contrast * kLevelsPerGrey))),
       settings.has_rules() ? std::max(settings.max_defects, kMaxCandidates) : settings.max_defects,
       frame.rows.first - top, frame.rows.end - top}};
  frame.pass.score(frame.executor, setup);
  {
    const std::lock_guard lock(speculation_mutex_);
    speculation_ = {frame.source.plane.bounds(), {depth_, channels, product_.taught}, setup};
  }
  const Findings& findings = frame.pass.findings(frame.executor);
  const FrameSummary& summary = findings.summary;
  Evidence& evidence = evidence_.emplace();
  evidence.presence = summary.measured.fit.alignment.presence;
  evidence.condition = scaled(frame.pass.scoring().condition(summary.measured), level_scale());
  evidence.reason = health_.diagnose(evidence.condition, settings.line_scan);
  evidence.noise_misfits = health_.noise_misfits(evidence.condition, evidence.reason);
  if (const Reason refused = locator_->check(summary.measured.fit.alignment, settings.pose_tolerance);
      refused != Reason::none)
    evidence.reason = refused;
  evidence.score = result_.score = 1.0 * summary.top_score / kScoreUnit;
  evidence.truncated = summary.components > std::ssize(findings.components);
  for (const Component& found : findings.components) {
    // Dust that is tolerated is not to make the locator look again.
    if (const Extent extent = extent_of(found); extent.area >= settings.min_area)
      evidence.findings.push_back({extent.box(), (found.sharp.area > 0 ? found.sharp : found.faint).box()});
  }
}

void Inspector::report(const Frame& frame) {
  const InspectSettings& settings = frame.settings;
  const Findings& findings = frame.pass.findings(frame.executor);
  const FrameSummary& summary = findings.summary;
  const Rect& area = result_.inspected = location_.area;
  if (location_.lattice) result_.lattice = settings.lattice.empty() ? measured_lattice() : settings.lattice;
  if (location_.landmarks) result_.pose = summary.measured.fit.alignment.pose;
  if (const float gain = summary.measured.noise.gain; gain > 0)
    result_.noise = 1.0 * kScoreUnit / gain / kLevelsPerGrey;
  result_.defects = list_defects(frame, findings, findings.components.size(), settings.threshold);
  result_.truncated = is_truncated(findings) || std::ssize(result_.defects) > settings.max_defects;
  // So that those which fail the frame are the last to be cut off.
  std::ranges::stable_sort(result_.defects, {}, &Defect::tolerated);
  result_.defects.resize(std::min<size_t>(result_.defects.size(), settings.max_defects));
  for (Defect& defect :
       std::span(result_.defects).first(std::min<size_t>(settings.crops, result_.defects.size())))
    defect.crop = frame.pass.picture().crop(frame.executor, defect.box, area);
  if (settings.heat_map)
    result_.heat = {area, frame.pass.download_heat(frame.executor, steps_of(settings.threshold))};
}

bool Inspector::is_truncated(const Findings& findings) const {
  const FrameSummary& summary = findings.summary;
  return summary.components > std::ssize(findings.components) ||
         (summary.components > 0 &&
          is_swamped({kCellSide, location_.area.width, location_.area.height}, summary.hot_cells));
}

std::vector<Defect> Inspector::list_defects(const Frame& frame, const Findings& findings, size_t count,
                                            double threshold) {
  const InspectSettings& settings = frame.settings;
  const ScoreMap& map = frame.pass.scoring().map();
  const Rect& area = location_.area;
  const Rect judged =
      intersection(area, {area.x, frame.rows.first, area.width, frame.rows.end - frame.rows.first});
  std::vector<Defect> defects = defects_of(findings, map, area);
  defects.resize(std::min(count, defects.size()));
  if (defects.empty()) return {};
  const bool truncated = is_truncated(findings);
  grower_.grow({frame.executor,
                frame.pass.picture(),
                map.residual,
                findings,
                {settings.mask, map.residual.channels, location_},
                judged.moved(-area.x, -area.y),
                map.blur},
               truncated, defects);
  // A defect that may go on beyond the judged rows may yet be large. So may one that has not been measured.
  std::erase_if(defects, [&](const Defect& defect) {
    const Rect near = defect.box.grown(2 * link_distance());
    const bool is_open = (judged.y > area.y && near.y < judged.y) ||
                         (judged.bottom() < area.bottom() && near.bottom() > judged.bottom());
    return defect.max_area < settings.min_area && !is_open && !truncated;
  });
  // On a web, a defect is judged once its parts have been joined.
  if (settings.zones && !settings.line_scan && !truncated)
    settings.zones->judge(defects, threshold, result_.pose.value_or(AffineMap{}));
  return defects;
}

/// A defect's size depends on the threshold, so under rules the score alone does not tell.
std::optional<double> Inspector::highest_failing_threshold(const Frame& frame) {
  const InspectSettings& settings = frame.settings;
  const bool fails = !are_tolerated(result_.defects);
  if (!settings.has_rules() && fails == (result_.score >= settings.threshold))
    return std::min(result_.score, kMaxThreshold);
  if (!settings.tries_thresholds) return {};
  const auto fails_at = [&](int steps) {
    const double threshold = 1.0 * steps / kScoreUnit;
    const Findings& findings =
        frame.pass.findings_at(frame.executor, steps_of(settings.lowest_threshold(threshold)));
    // A defect is measured without regard to weaker ones, and the first that counts is enough.
    for (size_t count = 1; count / 8 < findings.components.size(); count *= 8) {
      if (!are_tolerated(list_defects(frame, findings, count, threshold))) return true;
    }
    return false;
  };
  // A zone that has a threshold of its own keeps it.
  if (fails && settings.lowest_threshold(kMaxThreshold) < kMaxThreshold && fails_at(steps_of(kMaxThreshold)))
    return kMaxThreshold;
  const int own = steps_of(settings.threshold), top = steps_of(std::min(result_.score, kMaxThreshold));
  const int highest = fails ? highest_where(own + 1, std::max(own, top), fails_at)
                            : highest_where(kScoreUnit, std::min(own - 1, top), fails_at);
  return highest < kScoreUnit ? 0 : 1.0 * highest / kScoreUnit;
}

}  // namespace keen
