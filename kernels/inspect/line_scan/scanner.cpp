#include "kernels/inspect/line_scan/scanner.h"

#include "kernels/inspect/decide/decide.h"

namespace keen {
namespace {

/// Each has its own memory, so a piece of very many windows has only these started ahead.
constexpr size_t kMaxWindowsAhead = 16;

int64_t end_line(const Defect& defect) { return defect.web_line + defect.box.height; }

/// Keeps the strongest, and before all those that are not tolerated. It says whether any were dropped.
bool cut_to(std::vector<Defect>& defects, int maximum) {
  std::stable_sort(defects.begin(), defects.end(), [](const Defect& a, const Defect& b) {
    return std::pair(a.tolerated, b.score) < std::pair(b.tolerated, a.score);
  });
  if (std::ssize(defects) <= maximum) return false;
  defects.resize(maximum);
  return true;
}

int row_from(int64_t line, int64_t origin) {
  return static_cast<int>(std::clamp<int64_t>(line - origin, INT32_MIN / 2, INT32_MAX / 2));
}

}  // namespace

void LineScanner::submit(const Executor& executor, const LumaSource& piece, int span, Context& context) {
  context.windows.clear();
  context.first_line = submitted_top_ = cutter_.lines();
  context.windows = cutter_.add(executor, piece, span);
  context.end_line = cutter_.lines();
  const size_t ahead = executor.on_gpu() ? std::min(context.windows.size(), kMaxWindowsAhead) : 0;
  if (ahead > context.passes.size() || !executor.on_gpu()) context.passes.resize(ahead);
  for (size_t i = 0; i < ahead; ++i)
    inspector_.submit(executor, context.windows[i].source, context.passes[i]);
}

void LineScanner::submit_end(const Executor& executor, Context& context, bool with_last_piece) {
  context.windows = cutter_.close(executor);
  context.first_line = with_last_piece ? submitted_top_ : cutter_.lines();
  context.end_line = cutter_.lines();
  for (InspectionPass& pass : context.passes) pass.clear();
}

void LineScanner::collect(const Executor& executor, const InspectSettings& settings, Context& context) {
  piece_top_ = context.first_line, collected_ = context.end_line;
  saw_teaching_ |= settings.teacher && collected_ > piece_top_;
  for (size_t i = 0; i < context.windows.size(); ++i) {
    const Window& window = context.windows[i];
    const Rows rows{row_from(judged_, window.top), row_from(window.end, window.top)};
    take_in(i < context.passes.size()
                ? inspector_.collect(executor, window.source, settings, context.passes[i], rows)
                : inspector_.inspect(executor, window.source, settings, rows),
            window);
    release(window.is_last, settings);
  }
}

void LineScanner::close(const Executor& executor, const InspectSettings& settings, bool with_last_piece) {
  submit_end(executor, alone_, with_last_piece);
  collect(executor, settings, alone_);
}

void LineScanner::abandon(const Executor& executor, const InspectSettings& settings) {
  submit_end(executor, alone_);
  alone_.windows.clear();
  collect(executor, settings, alone_);
  release(true, settings);
}

void LineScanner::take_in(const Inspection& seen, const Window& window) {
  saw_teaching_ |= seen.verdict == Verdict::teaching;
  found_.score = std::max(found_.score, seen.score);
  saw_no_pattern_ |= seen.verdict == Verdict::no_pattern;
  if (seen.reason != Reason::none) found_.reason = seen.reason;
  found_.truncated |= seen.truncated;
  found_.relearned |= seen.relearned;
  found_.lattice = seen.lattice;
  found_.noise = seen.noise;
  found_.inspected = seen.inspected;
  for (Defect part : seen.defects) {
    part.web_line = window.top + part.box.y;
    part.footprint.move(0, window.top);
    // The parts of a swamped window are mere cells, and would all be joined.
    seen.truncated ? open_.push_back(std::move(part)) : join(std::move(part));
  }
  add_heat(seen.heat, window.top, window.end);
  judged_ = window.end;
}

/// Joins a part with those of earlier windows that it comes close to.
void LineScanner::join(Defect part) {
  const int link_distance = inspector_.link_distance();
  const Defect own = part;
  std::erase_if(open_, [&](const Defect& other) {
    if (other.web_line >= judged_ || own.web_line - end_line(other) >= link_distance ||
        other.box.x - own.box.right() >= link_distance || own.box.x - other.box.right() >= link_distance) {
      return false;
    }
    const int64_t top = std::min(part.web_line, other.web_line),
                  end = std::max(end_line(part), end_line(other));
    const int left = std::min(part.box.x, other.box.x), right = std::max(part.box.right(), other.box.right());
    const int area = part.area + other.area;
    Footprint footprint = part.footprint;
    footprint.add(other.footprint);
    if (other.score >= part.score) part = other;
    part.footprint = footprint;
    part.box = {left, 0, right - left, static_cast<int>(end - top)};
    part.web_line = top;
    part.area = area;
    part.max_area += other.max_area;
    return true;
  });
  open_.push_back(std::move(part));
}

void LineScanner::release(bool all, const InspectSettings& settings) {
  std::vector<Defect> ended;
  std::erase_if(open_, [&](Defect& defect) {
    const bool may_go_on = !all && judged_ - end_line(defect) < inspector_.link_distance();
    if (may_go_on && defect.box.height < kLongestDefect) return false;
    defect.continues = may_go_on;
    if (defect.max_area >= settings.min_area) ended.push_back(std::move(defect));
    return true;
  });
  if (settings.zones) settings.zones->judge(ended, settings.threshold);
  find_repeats(ended);
  std::ranges::move(ended, std::back_inserter(found_.defects));
  if (all) repeats_.clear();
  found_.truncated |= cut_to(open_, settings.max_defects);
  found_.truncated |= cut_to(found_.defects, settings.max_defects);
}

void LineScanner::find_repeats(std::span<Defect> ended) {
  std::stable_sort(ended.begin(), ended.end(),
                   [](const Defect& a, const Defect& b) { return a.web_line < b.web_line; });
  for (Defect& defect : ended) {
    // The pieces of an endless streak would seem to come at a period.
    if (!defect.continues) defect.repeat_lines = repeats_.period_of(defect);
  }
}

/// Windows start on whole cells of the web, but for the last; its map stands alone.
void LineScanner::add_heat(const HeatMap& heat, int64_t top, int64_t end) {
  if (heat.cells.empty()) return;
  HeatMap& all = found_.heat;
  const bool joins = !all.cells.empty() && all.area.x == heat.area.x && all.area.width == heat.area.width &&
                     (top - heat_top_) % kCellSide == 0 && heat_top_ + all.area.height == judged_ &&
                     all.area.height % kCellSide == 0;
  const int first = joins ? row_from(judged_, top) / kCellSide : 0;
  if (!joins) {
    all = {heat.area};
    heat_top_ = top;
  }
  const ptrdiff_t columns = ceil_div(heat.area.width, kCellSide);
  end = std::min(end, top + heat.area.height);
  all.cells.insert(all.cells.end(), heat.cells.begin() + first * columns,
                   heat.cells.begin() + ceil_div(row_from(end, top), kCellSide) * columns);
  all.area.height = row_from(end, heat_top_);
}

WebReport LineScanner::take_report(const InspectSettings& settings, bool after_gap) {
  WebReport report{found_, piece_top_, judged_};
  for (const Defect& defect : open_)
    report.inspected_through = std::min(report.inspected_through, defect.web_line);
  report.truncated |= cut_to(report.defects, settings.max_defects);
  for (Defect& defect : report.defects) {
    defect.box.y = row_from(defect.web_line, piece_top_);
    // Its strongest part may have lain in an earlier span.
    report.score = std::max(report.score, defect.score);
  }
  if (settings.refusal != Reason::none) report.reason = settings.refusal;
  report.method = settings.method_name();
  report.heat.area.y = row_from(heat_top_, piece_top_);

  if (after_gap) {
    report.verdict = Verdict::incomplete;
  } else if (!are_tolerated(report.defects) || report.reason != Reason::none || report.truncated) {
    report.verdict = Verdict::fail;
  } else if (saw_no_pattern_ || saw_teaching_) {
    report.verdict = saw_no_pattern_ ? Verdict::no_pattern : Verdict::teaching;
  } else {
    report.verdict = report.inspected_through > reported_ ? Verdict::pass : standing_;
  }
  // A defect may run through several spans, so no other threshold can be tried on it.
  if (!settings.has_rules()) report.fails_up_to = std::min(report.score, kMaxThreshold);
  if (report.reason != Reason::none || report.verdict == Verdict::incomplete ||
      report.verdict == Verdict::no_pattern)
    report.fails_up_to = kMaxThreshold;
  const bool unsettled = report.verdict == Verdict::fail || saw_teaching_ || after_gap || !open_.empty();
  standing_ = unsettled ? Verdict::pending : report.verdict;
  reported_ = report.inspected_through;
  saw_no_pattern_ = saw_teaching_ = false;
  found_ = {.lattice = found_.lattice, .inspected = found_.inspected, .noise = found_.noise};
  return report;
}

}  // namespace keen
