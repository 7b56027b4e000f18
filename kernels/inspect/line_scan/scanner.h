// Inspects an endless web that comes in pieces of any height. It is judged in windows at fixed lines, so the
// findings do not depend on how it was cut.
#pragma once

#include <deque>

#include "kernels/inspect/inspector.h"
#include "kernels/inspect/line_scan/repeats.h"
#include "kernels/inspect/line_scan/windows.h"

namespace keen {

/// A defect is reported by the time that it is this many lines long, and goes on as another.
inline constexpr int kLongestDefect = 2048;

/// What has been judged since the last report. Boxes count rows from the top of the latest piece.
struct WebReport : Inspection {
  int64_t first_line = 0;         ///< of the latest piece
  int64_t inspected_through = 0;  ///< all before this line has been reported
};

class LineScanner {
 public:
  /// What one piece in flight needs.
  struct Context {
    std::vector<Window> windows;
    std::deque<InspectionPass> passes;  ///< for the first windows
    int64_t first_line = 0, end_line = 0;
  };

  /// Takes lines in, as `WindowCutter::add` does, and queues work on the windows that they complete.
  void submit(const Executor& executor, const LumaSource& piece, int span, Context& context);
  /// Takes in the end of the web. When that is collected, the lines that are left are judged and all defects
  /// end. The next report is that of the last piece, or else one of its own.
  void submit_end(const Executor& executor, Context& context, bool with_last_piece = false);
  /// What has been submitted.
  const WindowCutter& cutter() const { return cutter_; }

  /// Judges what was submitted, in the same order. This and the rest may run on another thread.
  void collect(const Executor& executor, const InspectSettings& settings, Context& context);
  int64_t lines() const { return collected_; }
  /// `after_gap` makes the verdict `incomplete`.
  WebReport take_report(const InspectSettings& settings, bool after_gap = false);
  Lattice measured_lattice() const { return inspector_.measured_lattice(); }
  const char* take_learning_cause() { return inspector_.take_learning_cause(); }

  /// Submits the end and collects it, while nothing is in flight.
  void close(const Executor& executor, const InspectSettings& settings, bool with_last_piece = false);
  /// Likewise, but the lines that are left are not judged. The next report must be one after a gap.
  void abandon(const Executor& executor, const InspectSettings& settings);

 private:
  void take_in(const Inspection& seen, const Window& window);
  void join(Defect part);
  void release(bool all, const InspectSettings& settings);
  void find_repeats(std::span<Defect> ended);
  void add_heat(const HeatMap& heat, int64_t top, int64_t end);

  WindowCutter cutter_;
  int64_t submitted_top_ = 0;
  Inspector inspector_;
  RepeatFinder repeats_;
  Context alone_;
  int64_t collected_ = 0, judged_ = 0, reported_ = 0, piece_top_ = 0;
  std::vector<Defect> open_;  ///< those that the next window may add to
  Inspection found_;          ///< since the last report; rows are in `web_line`
  int64_t heat_top_ = 0;
  bool saw_no_pattern_ = false, saw_teaching_ = false;
  Verdict standing_ = Verdict::pending;  ///< for pieces with which no more is judged
};

}  // namespace keen
