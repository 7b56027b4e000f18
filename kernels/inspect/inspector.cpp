#include "kernels/inspect/inspector.h"

#include <numeric>

#include "common/error.h"
#include "kernels/inspect/components.h"

namespace keen {
namespace {

/// Where there is a background, the material's edges are looked for at least this often.
constexpr int kFramesBetweenEdges = 128;
constexpr int kFramesOfTrust = 32;
/// Looking for a pattern in every frame of a missing web would hold up the line.
constexpr int kBareFramesBelieved = 15;

/// Whether a frame still looks like an earlier one. The floor keeps noiseless material from looking changed
/// by rounding. Defects fall on edges and flats alike; a lattice that has drifted shows on the edges.
bool looks_alike(const FrameNoise& now, const FrameNoise& then, int quantum) {
  const auto close = [floor = 2 * quantum](int64_t a, int64_t b) {
    return 5 * (std::max(a, b) + floor) <= 6 * (std::min(a, b) + floor);
  };
  // Specks all over the frame add to the contrast too.
  const bool same_contrast = close(now.contrast, then.contrast) ||
                             (now.contrast > then.contrast && now.outliers > 2 * then.outliers + 2);
  const int speck_share = std::min(now.outliers, 256);
  const int64_t residual = now.median_residual - int64_t{then.median_residual} * 3 * speck_share / 1024;
  return (close(now.median_residual, then.median_residual) || close(residual, then.median_residual)) &&
         same_contrast && 2 * now.edge_outliers <= 3 * (now.outliers + then.edge_outliers) + 12;
}

int quantum_of(int depth) { return 1 << std::max(0, kLevelBits - depth); }

Plane mask_plane(const InspectSettings& settings, int height) {
  Plane mask = settings.mask ? settings.mask->plane() : Plane{};
  if (mask.height == 1) mask = {mask.data, 0, mask.width, height};
  return mask;
}

/// How far the brightness of those columns differs between bands of rows.
double unevenness(const Plane& levels, int left, int right) {
  constexpr int kBand = 16;
  double least = 1 << kLevelBits, most = 0;
  for (int top = 0; top + kBand <= levels.height; top += kBand / 2) {
    double sum = 0;
    for (int y = top; y < top + kBand; ++y)
      sum = std::accumulate(levels.row<int16_t>(y) + left, levels.row<int16_t>(y) + right, sum);
    least = std::min(least, sum / (kBand * (right - left)));
    most = std::max(most, sum / (kBand * (right - left)));
  }
  return most - least;
}

}  // namespace

const Inspection& Inspector::inspect(const Executor& executor, const LumaSource& source,
                                     const InspectSettings& settings, Rows rows) {
  const Frame frame{executor, source, settings, rows};
  const bool new_lattice = product_ && product_->given != settings.lattice;
  if (new_lattice) product_.reset();
  result_.defects.clear();
  result_ = {.defects = std::move(result_.defects)};

  const Fit fit = scan_as_known(frame);
  if (fit == Fit::still_bare) return result_;
  bare_.reset();
  if (fit != Fit::good) learning_cause_ = new_lattice ? "the given lattice changed" : cause_of(frame, fit);
  if (fit == Fit::good || measure(frame, fit)) report(frame);
  return result_;
}

Inspector::Fit Inspector::scan_as_known(const Frame& frame) {
  findings_ = nullptr;
  if (!product_ || product_->frame != frame.source.plane.bounds() || product_->mask != frame.settings.mask)
    return Fit::changed;
  const int stated = stated_depth(frame.source);
  depth_ = stated != 0 ? stated : product_->depth;
  scan(frame);
  const FrameNoise& noise = findings_->summary.noise;
  if (depth_ != product_->depth) return Fit::changed;
  if (can_overflow(frame.source) && findings_->summary.samples.bits >> stated != 0) return Fit::changed;
  if (!looks_alike(noise, product_->baseline, quantum_of(depth_))) {
    const bool bare = bare_ && looks_alike(noise, bare_->first, quantum_of(depth_));
    return bare && ++bare_->second <= kBareFramesBelieved ? Fit::still_bare : Fit::changed;
  }
  if (stated == 0 && depth_estimator_.needs_estimate(findings_->summary.samples, depth_)) {
    depth_ = depth_estimator_.estimate(frame.executor, frame.source, depth_, true);
    if (depth_ != product_->depth) return Fit::other_depth;
  }
  product_->frames_since_edges = std::min(product_->frames_since_edges + 1, kFramesBetweenEdges);
  if (findings_->components.empty()) product_->edges_confirmed = false;
  return edges_in_doubt(frame) ? Fit::check_edges : Fit::good;
}

const char* Inspector::cause_of(const Frame& frame, Fit fit) const {
  if (!product_) return "no pattern is known yet";
  if (product_->frame != frame.source.plane.bounds()) return "the size of the frame changed";
  if (product_->mask != frame.settings.mask) return "the mask changed";
  if (depth_ != product_->depth) return "the bit depth changed";
  return fit == Fit::check_edges ? "the material's edges may have moved"
                                 : "the noise, contrast or fit changed";
}

Surroundings Inspector::surroundings_in(const Frame& frame) const {
  return {frame.executor, frame.source, depth_, product_->model.material};
}

bool Inspector::edges_in_doubt(const Frame& frame) const {
  const Rect& material = product_->model.material;
  if (material.width < product_->frame.width && product_->frames_since_edges >= kFramesBetweenEdges)
    return true;
  // A restless background is believed for ever longer.
  if (product_->frames_since_edges >= std::min(kFramesOfTrust, (1 << product_->idle_checks) / 2) &&
      surroundings_in(frame).differs_from(product_->surroundings)) {
    return true;
  }
  // Edges that were found in place are believed for a while, or a lasting streak would slow every frame.
  if (product_->edges_confirmed && product_->frames_since_edges < kFramesOfTrust) return false;
  const auto may_be_an_edge = [&](const Component& component) {
    const Extent extent = extent_of(component);
    const bool at_background =
        (extent.left < kCellSide && material.x > 0) ||
        (extent.right >= material.width - kCellSide && material.right() < product_->frame.width);
    return 2 * (extent.right - extent.left) < material.width &&
           (at_background || 2 * (extent.bottom - extent.top) > material.height);
  };
  return std::ssize(findings_->components) == findings_->summary.components &&
         std::any_of(findings_->components.begin(), findings_->components.end(), may_be_an_edge);
}

void Inspector::settle_depth(const Frame& frame, Fit fit) {
  const int stated = stated_depth(frame.source);
  if (stated != 0) depth_ = stated;
  if (stated == 0 && fit != Fit::other_depth)
    depth_ = depth_estimator_.estimate(frame.executor, frame.source, product_ ? product_->depth : 0,
                                       fit == Fit::check_edges);
  chain_.read_levels(frame.executor, frame.source, depth_);
  if (can_overflow(frame.source)) check_depth(chain_.sample_bits(frame.executor), stated);
}

bool Inspector::measure(const Frame& frame, Fit fit) {
  settle_depth(frame, fit);
  const Rect bounds = frame.source.plane.bounds();
  const Image levels = chain_.download_levels(frame.executor, bounds);
  const LearningFrame learning_frame{levels.plane(), mask_plane(frame.settings, bounds.height),
                                     quantum_of(depth_)};

  if (fit == Fit::check_edges) return check_edges(frame, learning_frame), true;

  std::optional<Model> model = search(learning_frame, frame.settings.lattice);
  if (!model) {
    if (findings_) bare_ = {findings_->summary.noise, 0};
    return false;
  }
  if (depth_ != (product_ ? product_->depth : 0) || !would_hide_a_notch(frame, learning_frame, *model))
    return adopt(frame, std::move(*model));
  scan(frame);
  return true;
}

void Inspector::check_edges(const Frame& frame, const LearningFrame& learning_frame) {
  const Model& known = product_->model;
  std::optional<Model> model;
  if (material_in(learning_frame, known.lattice) != known.material)
    model = fit_model(learning_frame, known.lattice);
  const bool notched = model && would_hide_a_notch(frame, learning_frame, *model);
  if (model && !notched && known.has_pattern_of(*model)) {
    adopt(frame, std::move(*model));
    return;
  }
  depth_ = product_->depth;
  product_->idle_checks =
      product_->frames_since_edges > 2 * kFramesOfTrust ? 0 : std::min(product_->idle_checks + 1, 8);
  product_->frames_since_edges = 0;
  product_->edges_confirmed = !notched;
  product_->surroundings = surroundings_in(frame);
  scan(frame);
}

std::optional<Model> Inspector::search(const LearningFrame& learning_frame, const Lattice& given) const {
  if (!given.empty()) return fit_model(learning_frame, given);
  std::optional<Model> found = find_model(learning_frame);
  if (!product_) return found;
  const Model& known = product_->model;
  // What is far fainter than the product is the belt or the lamp.
  if (found && found->plan.strength < std::min(known.plan.strength / 3, 6.0 * kLevelsPerGrey) &&
      !known.has_pattern_of(*found)) {
    return {};
  }
  if (found && (known.has_pattern_of(*found) || !known.is_rough())) return found;
  // A frame too small or too spoilt to show the lattice may still bear it out. And a weave nearly repeats in
  // several ways, of which chance picks one.
  std::optional<Model> kept = fit_model(learning_frame, known.lattice);
  if (!found || !kept) return found ? found : kept;
  const double ratio = kept->plan.strength / known.plan.strength;
  const bool as_before = known.has_pattern_of(*kept) && ratio > 0.6 && ratio < 1.6 &&
                         kept->plan.misfit < 1.4 * std::max(known.plan.misfit, found->plan.misfit);
  return as_before ? kept : found;
}

/// An edge that has moved leaves findings from the top of the frame to its bottom. A notch does not; or,
/// where its ghosts fill the rest, it leaves the columns that would be given up far more uneven than the
/// material.
bool Inspector::would_hide_a_notch(const Frame& frame, const LearningFrame& learning_frame,
                                   const Model& model) const {
  if (!findings_ || !product_->model.has_pattern_of(model)) return false;
  const Rect& before = product_->model.material;
  const auto notch_in = [&](int left, int right) {
    Extent all;
    for (const Component& component : findings_->components) {
      const Extent& extent = component.sharp.area > 0 ? component.sharp : component.faint;
      if (left < right && before.x + extent.left < right && before.x + extent.right >= left)
        absorb(all, extent);
    }
    const int first = std::max(0, frame.rows.first - before.y),
              end = std::min(before.height, frame.rows.end - before.y);
    if (all.right - all.left < kCellSide) return false;
    const int middle = model.material.x + model.material.width / 2;
    const double usual =
        unevenness(learning_frame.levels, middle, std::min(middle + right - left, model.material.right()));
    return all.top > first + kCellSide || all.bottom < end - 1 - kCellSide ||
           unevenness(learning_frame.levels, left, right) > 2 * usual + 16 * kLevelsPerGrey;
  };
  return notch_in(before.x, model.material.x) || notch_in(model.material.right(), before.right());
}

bool Inspector::adopt(const Frame& frame, Model model) {
  const Rect bounds = frame.source.plane.bounds();
  const bool same_product = product_ && product_->model.has_pattern_of(model);
  const bool fixed = product_ && !frame.settings.relearn;
  if (fixed && !same_product) {
    result_.verdict = Verdict::fail;
    result_.reason = Reason::pattern_changed;
    result_.lattice = model.lattice;
    return false;
  }
  // Held against the first pattern, so that small steps cannot add up to another one.
  if (fixed) model.lattice = product_->model.lattice;

  const bool comparable =
      same_product && product_->frame.width == bounds.width && product_->mask == frame.settings.mask;
  const int full_width = std::max(model.material.width, comparable ? product_->full_width : 0);
  // A depth that is only judged says nothing of the camera, so the noise is compared in its samples.
  const bool judged = stated_depth(frame.source) == 0;
  const bool same_samples =
      comparable && (product_->depth == depth_ || (judged && product_->depth_is_judged));
  const int usual_residual =
      same_samples
          ? static_cast<int>(std::ceil(std::ldexp(product_->usual_residual, product_->depth - depth_)))
          : 0;
  result_.relearned = product_ && !same_product;
  product_ = {std::move(model), bounds, frame.settings.lattice, frame.settings.mask, depth_, judged};
  chain_.forget_plan();
  scan(frame);
  product_->baseline = findings_->summary.noise;
  product_->surroundings = surroundings_in(frame);

  // Learning either of these in silence would pass a torn web, or one that is spoilt all over.
  const int width = product_->model.material.width, residual = product_->baseline.good_residual;
  const bool narrowed = width < full_width - std::max(64, full_width / 50);
  const bool rougher = usual_residual > 0 && 2 * residual > 5 * (usual_residual + 4 * quantum_of(depth_));
  product_->fault = narrowed ? Reason::material_narrowed : rougher ? Reason::noise_rose : Reason::none;
  product_->full_width = narrowed && !fixed ? width : full_width;
  product_->usual_residual = rougher && fixed ? usual_residual : std::max(1, residual);
  return true;
}

void Inspector::scan(const Frame& frame) {
  const InspectSettings& settings = frame.settings;
  const Rect& material = product_->model.material;
  LumaSource source = frame.source;
  source.plane = source.plane.crop(material);
  chain_.read_levels(frame.executor, source, depth_);
  const GroupJob limits{
      .threshold = static_cast<int>(std::lround(settings.threshold * 256)),
      .min_contrast = std::max(1, static_cast<int>(std::lround(settings.min_contrast * kLevelsPerGrey))),
      .quantum = quantum_of(depth_),
      .baseline = product_->baseline,
      .min_area = settings.min_area,
      .max_components = settings.max_defects,
      .first_row = frame.rows.first - material.y,
      .end_row = frame.rows.end - material.y};
  findings_ = &chain_.judge(frame.executor, product_->model.plan, limits, settings.heat_map);
}

void Inspector::report(const Frame& frame) {
  const InspectSettings& settings = frame.settings;
  const FrameSummary& summary = findings_->summary;
  const Rect& material = product_->model.material;
  result_.reason = product_->fault;
  // Where relearning is on, the new width or noise is the product's from now on.
  if (settings.relearn) product_->fault = Reason::none;
  result_.lattice = settings.lattice.empty() ? product_->model.lattice : settings.lattice;
  result_.inspected = material;
  result_.noise = summary.noise.sigma / 16.0 / kLevelsPerGrey;
  result_.truncated = summary.components > settings.max_defects ||
                      (summary.components > 0 &&
                       (summary.noise.crowded || is_swamped(product_->model.plan.grid, summary.hot_cells)));
  for (const Component& component : findings_->components) {
    const Extent extent = extent_of(component);
    const Rect box{extent.left, extent.top, extent.right - extent.left + 1, extent.bottom - extent.top + 1};
    Defect defect{box.moved(material.x, material.y), extent.area,
                  1.0 * component.score() / Component::kScoreUnit,
                  1.0 * component.contrast() / kLevelsPerGrey, component.bright()};
    if (std::ssize(result_.defects) < settings.crops) defect.crop = chain_.download_crop(frame.executor, box);
    result_.defects.push_back(std::move(defect));
  }
  if (settings.heat_map) result_.heat = {material, chain_.download_heat(frame.executor)};
  result_.verdict = result_.defects.empty() && result_.reason == Reason::none ? Verdict::pass : Verdict::fail;
}

}  // namespace keen
