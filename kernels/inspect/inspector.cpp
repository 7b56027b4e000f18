#include "kernels/inspect/inspector.h"

#include "common/error.h"
#include "kernels/inspect/group/components.h"
#include "kernels/inspect/learn/surface.h"

namespace keen {
namespace {

int threshold_of(const InspectLimits& limits) {
  return static_cast<int>(std::ceil(limits.threshold * kScoreUnit));
}
int min_contrast_of(const InspectLimits& limits) {
  return std::max(1, static_cast<int>(std::lround(limits.min_contrast * kLevelsPerGrey)));
}

}  // namespace

int Inspector::Frame::channels() const {
  if (settings.model && !settings.teacher) return settings.model->channel_count();
  return settings.colour && source.has_colour() ? kMaxChannels : 1;
}

void Inspector::submit(const Executor& executor, const LumaSource& source, InspectionPass& pass) const {
  pass.clear();
  if (!executor.on_gpu()) return;
  const std::optional<Forecast> forecast = [&] {
    const std::lock_guard lock(forecast_mutex_);
    return forecast_;
  }();
  if (!forecast || forecast->bounds != source.plane.bounds() ||
      (forecast->reading.channels > 1 && !source.has_colour()))
    return;
  pass.read(executor, source, forecast->reading);
  pass.judge(executor, forecast->judging);
}

const Inspection& Inspector::inspect(const Executor& executor, const LumaSource& source,
                                     const InspectSettings& settings, Rows rows) {
  own_pass_.clear();
  return collect(executor, source, settings, own_pass_, rows);
}

const Inspection& Inspector::collect(const Executor& executor, const LumaSource& source,
                                     const InspectSettings& settings, InspectionPass& pass, Rows rows) {
  const Frame frame{executor, source, settings, pass, rows};
  if ((settings.teacher || frame.method() != Method::pitch) && source.plane.width < kLeastLearntSide)
    throw Error(Fault::settings, "the frame or region is ", source.plane.width,
                " px wide; teaching, texture and template need ", kLeastLearntSide);
  result_.defects.clear();
  result_ = {.defects = std::move(result_.defects), .method = frame.method()};
  findings_ = nullptr;
  if (const Product product{settings.model, frame.method(), settings.lattice}; product != product_) {
    product_ = product;
    view_ = {};
    scene_ = {settings.model};
    pattern_ = settings.model ? settings.model->pattern : Pattern{};
    if (settings.model) supervisor_ = Supervisor(*settings.model);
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
  Still still = frame.pass.picture().download(frame.executor);
  still.mask = frame.settings.mask;
  frame.settings.teacher->add(std::move(still));
}

void Inspector::inspect_part(const Frame& frame) {
  const Model& model = *scene_.model;
  const View view{model.width, model.channel_count(), stated_depth(frame.source), frame.settings.mask};
  if (view != view_)
    aligner_.emplace(frame.executor, model.channels[0].picture, model.weights,
                     mask_plane(view.mask.get(), model.height));
  settle_depth(frame, false, false);
  view_ = view;
  const Alignment alignment = aligner_->find(frame.executor, frame.pass.picture()[0], model.most_stretch);
  scene_.location = {frame.pass.picture()[0].bounds(), nullptr, alignment};
  scene_.edge_tolerance = frame.settings.edge_tolerance >= 0 ? frame.settings.edge_tolerance
                                                             : edge_tolerance_of(model, alignment);
  scan(frame);
  if (alignment.found) {
    result_.pose = alignment.pose;
    result_.reason = supervisor_.diagnose(condition_, false);
    report(frame);
  } else if (!alignment.empty) {
    result_.verdict = Verdict::fail;
    result_.reason = Reason::pattern_changed;
  }
}

void Inspector::inspect_surface(const Frame& frame) {
  const View view{frame.source.plane.width, frame.channels(), stated_depth(frame.source),
                  frame.settings.mask};
  Need need = Need::search;
  std::optional<Supervisor::Outcome> known;
  if (view == view_ && frame.source.plane.height == height_) {
    if (!product_.taught) depth_ = scene_.model->depth;
    read(frame);
    scan(frame);
    known = supervisor_.recall(condition_);
    if (known && known->verdict != Verdict::pass) {
      result_.verdict = known->verdict;
      result_.reason = known->verdict == Verdict::fail ? Reason::pattern_changed : Reason::none;
      result_.lattice = known->lattice;
      return;
    }
    need = need_of(frame, known.has_value());
  }
  const std::optional<Condition> before = findings_ ? std::optional(condition_) : std::nullopt;
  settle_depth(frame, findings_ != nullptr, need != Need::search);
  if (!findings_) need = std::max(need, Need::refit);

  if (need != Need::nothing) {
    learning_cause_ = !scene_.model || view_.width == 0 ? "no pattern is known yet"
                      : !findings_                      ? "the frame's size, depth or mask changed"
                      : need == Need::edges             ? "the material's edges may have moved"
                                                        : "the light, noise or fit changed";
    Study study(frame.executor);
    Still still = frame.pass.picture().download(frame.executor);
    still.mask = view.mask;
    if (!measure(frame, need, study, still)) {
      if (before) supervisor_.remember(*before, {result_.verdict, result_.lattice});
      if (!before && result_.reason != Reason::too_dark && result_.reason != Reason::clipped) {
        const Example whole{&still, {still.bounds()}};
        study.use(learn_untaught(study, Method::texture, whole));
        result_.score = study.score(whole, min_contrast_of(frame.settings));
      }
      return;
    }
    if (result_.reason != Reason::none && !result_.relearned)
      supervisor_.remember(condition_, {Verdict::pass});
  }
  report(frame);
}

Inspector::Need Inspector::need_of(const Frame& frame, bool known_trouble) {
  const Reason reason = result_.reason = supervisor_.diagnose(condition_, frame.settings.line_scan);
  const bool adapts = frame.settings.relearn && !product_.taught;
  const bool misfits = adapts && (reason == Reason::noise_rose ||
                                  (reason == Reason::none && supervisor_.is_far_quieter(condition_)));
  if (!scene_.location.cells)
    return misfits || (reason == Reason::clipped && !known_trouble) ? Need::search : Need::nothing;

  const bool edges_in_doubt = edges_.in_doubt(edge_view(frame));
  if (!known_trouble) {
    // A stalled web would be found to be stripes.
    if (reason != Reason::none && reason != Reason::material_narrowed)
      return reason == Reason::stalled ? Need::refit : Need::search;
    if (misfits || fits_worse(condition_, fitted_, result_.score)) return Need::refit;
  }
  return edges_in_doubt ? Need::edges : Need::nothing;
}

bool Inspector::locate_cells(const Frame& frame, Need need, const Still& still, CellFitPtr& cells) {
  const CellFitPtr& last = scene_.location.cells;
  const auto is_known = [&] {
    return cells && !pattern_.lattice.empty() && repeats_on(pattern_, cells->pattern.lattice);
  };
  if (need == Need::edges && material_in(still, last->pattern.lattice) == last->material)
    return cells = last, true;
  if (need != Need::search) cells = fit_cells(still, last->pattern.lattice, pattern_);
  if (!is_known() && findings_ && (need == Need::edges || result_.reason == Reason::stalled))
    return cells = last, true;
  if (!is_known()) cells = find_cells(still, product_.given, pattern_);

  const bool changed =
      cells && !is_known() && !pattern_.lattice.empty() && (product_.taught || !frame.settings.relearn);
  if (!cells || changed) {
    result_.verdict = changed ? Verdict::fail : Verdict::no_pattern;
    result_.reason = changed ? Reason::pattern_changed : Reason::none;
    result_.lattice = changed ? cells->pattern.lattice : Lattice{};
    return false;
  }
  if (is_known() && findings_ &&
      holds_a_notch(still.channels[0].plane(), *findings_, last->material, cells->material, frame.rows.first,
                    frame.rows.end))
    cells = last;
  return true;
}

bool Inspector::measure(const Frame& frame, Need need, Study& study, const Still& still) {
  CellFitPtr cells;
  if (frame.method() == Method::pitch && !locate_cells(frame, need, still, cells)) return false;
  const Example example{&still, {cells ? cells->material : still.bounds(), cells}};
  const View view{still.bounds().width, frame.channels(), stated_depth(frame.source), still.mask};
  const bool adapts = frame.settings.relearn && !product_.taught;
  const bool other_pattern =
      cells && !pattern_.lattice.empty() && !repeats_on(pattern_, cells->pattern.lattice);
  const bool anew = !product_.taught && (other_pattern || view != view_);
  const auto learn = [&] {
    return std::make_shared<const Model>(learn_untaught(study, frame.method(), example));
  };
  if (anew || (!product_.taught && depth_ != scene_.model->depth)) {
    const auto model = learn();
    if (anew && !cells &&
        (result_.reason = plain_trouble(model->expectation.usual, depth_)) != Reason::none) {
      result_.verdict = Verdict::fail;
      return false;
    }
    scene_.model = model;
  }
  // Held against the first pattern, small steps cannot add up to another one.
  if (cells && (adapts || pattern_.lattice.empty())) pattern_ = cells->pattern;
  const bool moved = cells != scene_.location.cells;
  scene_.location = example.location;
  view_ = view, height_ = still.bounds().height;
  if (anew) supervisor_ = Supervisor(*scene_.model, level_scale());
  result_.relearned = other_pattern;

  scan(frame);
  result_.reason = supervisor_.diagnose(condition_, frame.settings.line_scan);
  const bool misfits = result_.reason == Reason::noise_rose ||
                       (result_.reason == Reason::none && supervisor_.is_far_quieter(condition_));
  // The frame fails, since learning these in silence would pass a torn web, or one that is spoilt all over.
  if (adapts && (misfits || result_.reason == Reason::material_narrowed)) {
    if (misfits) scene_.model = learn(), scan(frame);
    supervisor_.accept(condition_);
    result_.relearned = true;
  }
  if (!product_.taught) supervisor_.widen(condition_.width);
  if (need != Need::edges || moved) fitted_ = condition_;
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

void Inspector::scan(const Frame& frame) {
  const InspectSettings& settings = frame.settings;
  const int top = scene_.location.area.y;
  scene_.mask = settings.mask;
  const Judging judging{scene_,
                        {threshold_of(settings), min_contrast_of(settings), settings.min_area,
                         settings.max_defects, frame.rows.first - top, frame.rows.end - top}};
  frame.pass.judge(frame.executor, judging);
  {
    const std::lock_guard lock(forecast_mutex_);
    forecast_ = {frame.source.plane.bounds(), reading(frame), judging};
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
  for (const Component& component : findings_->components) {
    const Extent extent = extent_of(component);
    Defect defect{
        Rect{extent.left, extent.top, extent.right - extent.left + 1, extent.bottom - extent.top + 1}.moved(
            area.x, area.y),
        extent.area, 1.0 * component.score() / kScoreUnit, 1.0 * component.contrast() / kLevelsPerGrey,
        component.bright()};
    if (std::ssize(result_.defects) < settings.crops)
      defect.crop = frame.pass.picture().crop(frame.executor, defect.box, area);
    result_.defects.push_back(std::move(defect));
  }
  if (settings.heat_map)
    result_.heat = {area, frame.pass.chain().download_heat(frame.executor, threshold_of(settings))};
  result_.verdict = result_.defects.empty() && result_.reason == Reason::none ? Verdict::pass : Verdict::fail;
}

}  // namespace keen
