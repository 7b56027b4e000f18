#include "kernels/inspect/line_scan.h"

namespace keen {
namespace {

/// The lines at each end of a window that only surround those judged.
constexpr int kHalo = 16;

int64_t end_line(const Defect& defect) { return defect.web_line + defect.box.height; }

Plane rows_of(const Plane& plane, int first, int count) { return plane.crop({0, first, plane.width, count}); }

/// Keeps the strongest, and says whether any were dropped.
bool cut_to(std::vector<Defect>& defects, int most) {
  std::stable_sort(defects.begin(), defects.end(),
                   [](const Defect& a, const Defect& b) { return a.score > b.score; });
  if (std::ssize(defects) <= most) return false;
  defects.resize(most);
  return true;
}

bool is_yuv(const LumaSource& source) { return source.has_colour() && !source.rgb; }

int row_from(int64_t line, int64_t origin) {
  return static_cast<int>(std::clamp<int64_t>(line - origin, INT32_MIN / 2, INT32_MAX / 2));
}

}  // namespace

bool LineScanner::continues_with(const LumaSource& piece, int span) const {
  const Plane &mine = layout_.plane, &theirs = piece.plane;
  return !is_open() || (mine.width == theirs.width && mine.channels == theirs.channels &&
                        mine.bits == theirs.bits && mine.height == span + 2 * kHalo &&
                        layout_.big_endian == piece.big_endian && is_yuv(layout_) == is_yuv(piece) &&
                        std::equal(layout_.channel, layout_.channel + 3, piece.channel));
}

LineScanner::Lines LineScanner::window(int which) {
  Lines lines{memory_[which][0].plane_like(executor_, layout_.plane)};
  for (int i = 1; is_yuv(layout_) && i < kMaxChannels; ++i)
    lines.push_back(memory_[which][i].plane_like(
        executor_, {nullptr, 0, layout_.plane.width, layout_.plane.height, 1, kLevelBits}));
  return lines;
}

/// Pieces may end between two lines that share their colour, so each line is given its own.
LineScanner::Lines LineScanner::lines_of(const LumaSource& piece) {
  Lines lines{piece.plane};
  for (int i = 0; is_yuv(piece) && i < 2; ++i) {
    const Plane levels = level_plane(executor_, chroma_[i], piece.plane.width, piece.plane.height);
    run_stage(executor_, ChromaJob{levels.crop(levels.bounds().grown(kLevelBorder)), piece, piece.plane,
                                   stated_depth(piece), i});
    lines.push_back(levels);
  }
  return lines;
}

void LineScanner::copy(const Lines& from, int from_row, const Lines& to, int to_row, int count) const {
  for (size_t i = 0; i < from.size(); ++i)
    executor_.copy(rows_of(from[i], from_row, count), rows_of(to[i], to_row, count));
}

void LineScanner::move_to(const Executor& executor) {
  const int moved = is_open() && executor.device() != executor_.device() ? 2 : 0;
  std::vector<Image> copies;
  for (int which = 0; which < moved; ++which) {
    for (const Plane& plane : window(which))
      executor_.download(copy_between(
          plane, copies.emplace_back(plane.width, plane.height, plane.channels, plane.bits).plane()));
  }
  // Lines may still be on their way, on another stream.
  if (executor_.on_gpu() && executor_.streams != executor.streams) executor_.stream().wait();
  executor_ = executor;
  for (int which = 0, next = 0; which < moved; ++which) {
    for (const Plane& plane : window(which)) executor_.upload(copy_between(copies[next++].plane(), plane));
  }
}

void LineScanner::add(const Executor& executor, const LumaSource& piece, const InspectSettings& settings,
                      int span) {
  move_to(executor);
  const int height = span + 2 * kHalo;
  layout_ = piece;
  layout_.plane.height = height;
  layout_.plane = layout_.plane.padded_shape();
  piece_top_ = received_;
  saw_teaching_ |= settings.teacher != nullptr;
  const Lines added = lines_of(piece);
  for (int taken = 0; taken < piece.plane.height;) {
    const int count = std::min(piece.plane.height - taken, height - filled_);
    const Lines lines = window(current_);
    copy(added, taken, lines, filled_, count);
    taken += count;
    filled_ += count;
    received_ += count;
    if (filled_ < height) break;
    judge(lines, height, received_ - height, received_ - kHalo, settings);
    release(false, settings);
    current_ ^= 1;
    filled_ = 2 * kHalo;
    has_previous_ = true;
    copy(lines, span, window(current_), 0, filled_);
  }
}

void LineScanner::close(const InspectSettings& settings, bool with_last_piece) {
  if (!with_last_piece) piece_top_ = received_;
  if (!is_open()) return;
  Lines lines = window(current_);
  const int height = has_previous_ ? layout_.plane.height : filled_;
  if (has_previous_) {
    // A whole window that ends with the last line needs no new plan.
    const Lines whole = window(2);
    copy(window(current_ ^ 1), filled_ - 2 * kHalo, whole, 0, height - filled_);
    copy(lines, 0, whole, height - filled_, filled_);
    lines = whole;
  }
  judge(lines, height, received_ - height, received_, settings);
  release(true, settings);
  filled_ = 0;
  has_previous_ = false;
}

void LineScanner::judge(const Lines& lines, int height, int64_t top, int64_t end,
                        const InspectSettings& settings) {
  LumaSource source = layout_;
  source.plane = rows_of(lines[0], 0, height);
  for (size_t i = 1; i < lines.size(); ++i) source.chroma[i - 1] = {.plane = lines[i], .centred = true};
  const Inspection& seen =
      inspector_.inspect(executor_, source, settings, {row_from(judged_, top), row_from(end, top)});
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
    part.web_line = top + part.box.y;
    // The parts of a swamped window are mere cells, and would all be joined.
    seen.truncated ? open_.push_back(std::move(part)) : join(std::move(part));
  }
  add_heat(seen.heat, top, end);
  judged_ = end;
}

/// Joins a part with those of earlier windows that it comes close to.
void LineScanner::join(Defect part) {
  const int reach = inspector_.link_distance();
  const Defect own = part;
  std::erase_if(open_, [&](const Defect& other) {
    if (other.web_line >= judged_ || own.web_line - end_line(other) >= reach ||
        other.box.x - own.box.right() >= reach || own.box.x - other.box.right() >= reach) {
      return false;
    }
    const int64_t top = std::min(part.web_line, other.web_line),
                  end = std::max(end_line(part), end_line(other));
    const int left = std::min(part.box.x, other.box.x), right = std::max(part.box.right(), other.box.right());
    const int area = part.area + other.area;
    if (other.score >= part.score) part = other;
    part.box = {left, 0, right - left, static_cast<int>(end - top)};
    part.web_line = top;
    part.area = area;
    return true;
  });
  open_.push_back(std::move(part));
}

void LineScanner::release(bool all, const InspectSettings& settings) {
  std::erase_if(open_, [&](Defect& defect) {
    const bool may_go_on = !all && judged_ - end_line(defect) < inspector_.link_distance();
    if (may_go_on && defect.box.height < kLongestDefect) return false;
    defect.continues = may_go_on;
    if (defect.area >= settings.min_area) found_.defects.push_back(std::move(defect));
    return true;
  });
  found_.truncated |= cut_to(open_, settings.max_defects);
  found_.truncated |= cut_to(found_.defects, settings.max_defects);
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
  report.method = settings.model ? settings.model->method : settings.method;
  report.heat.area.y = row_from(heat_top_, piece_top_);

  if (after_gap) {
    report.verdict = Verdict::incomplete;
  } else if (!report.defects.empty() || report.reason != Reason::none || report.truncated) {
    report.verdict = Verdict::fail;
  } else if (saw_no_pattern_ || saw_teaching_) {
    report.verdict = saw_no_pattern_ ? Verdict::no_pattern : Verdict::teaching;
  } else {
    report.verdict = report.inspected_through > reported_ ? Verdict::pass : standing_;
  }
  const bool unsettled = report.verdict == Verdict::fail || saw_teaching_ || after_gap || !open_.empty();
  standing_ = unsettled ? Verdict::pending : report.verdict;
  reported_ = report.inspected_through;
  saw_no_pattern_ = saw_teaching_ = false;
  found_ = {.lattice = found_.lattice, .inspected = found_.inspected, .noise = found_.noise};
  return report;
}

}  // namespace keen
