// Inspects an endless web that comes in pieces of any height. The web is judged in windows at fixed lines,
// which overlap a little, so the findings do not depend on how it was cut.
#pragma once

#include "kernels/inspect/inspector.h"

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
  /// Adds lines, and judges each window that they complete. The span is how many lines a window judges.
  /// It and the piece's width and layout may change only after `close`.
  void add(const Executor& executor, const LumaSource& piece, const InspectSettings& settings, int span);
  /// Judges the lines that are left and ends all defects. Later lines are not compared with these.
  /// The next report is that of the last piece, or else one of its own.
  void close(const InspectSettings& settings, bool with_last_piece = false);
  /// Whether `add` can go on with such a piece.
  bool continues_with(const LumaSource& piece, int span) const;
  bool is_open() const { return filled_ > 0; }

  int64_t lines() const { return received_; }

  /// `after_gap` makes the verdict `incomplete`.
  WebReport take_report(const InspectSettings& settings, bool after_gap = false);
  Lattice measured_lattice() const { return inspector_.measured_lattice(); }
  const char* take_learning_cause() { return inspector_.take_learning_cause(); }

 private:
  /// A frame's own plane and, if it is YUV, its colour differences as levels.
  using Lines = std::vector<Plane>;

  void move_to(const Executor& executor);
  Lines lines_of(const LumaSource& piece);
  Lines window(int which);
  void copy(const Lines& from, int from_row, const Lines& to, int to_row, int count) const;
  void judge(const Lines& lines, int height, int64_t top, int64_t end, const InspectSettings& settings);
  void join(Defect part);
  void release(bool all, const InspectSettings& settings);
  void add_heat(const HeatMap& heat, int64_t top, int64_t end);

  Inspector inspector_;
  Executor executor_;
  LumaSource layout_;  ///< of a window, with no pixels
  std::array<std::array<DeviceArray<>, kMaxChannels>, 3> memory_;
  std::array<DeviceArray<>, 2> chroma_;  ///< of the latest piece
  int current_ = 0;  ///< which of the first two is being filled; the other holds the window before
  int filled_ = 0;
  bool has_previous_ = false;
  int64_t received_ = 0, judged_ = 0, reported_ = 0, piece_top_ = 0;
  std::vector<Defect> open_;  ///< those that the next window may add to
  Inspection found_;          ///< since the last report; rows are in `web_line`
  int64_t heat_top_ = 0;
  bool saw_no_pattern_ = false, saw_teaching_ = false;
  Verdict standing_ = Verdict::pending;  ///< for pieces with which no more is judged
};

}  // namespace keen
