#include "kernels/inspect/line_scan/windows.h"

#include "kernels/luma/chroma.h"
#include "kernels/luma/depth.h"

namespace keen {
namespace {

/// The lines at each end of a window that only surround those judged.
constexpr int kHalo = 16;

Plane rows_of(const Plane& plane, int first, int count) { return plane.crop({0, first, plane.width, count}); }

/// The lines that two windows share.
int overlap_of(const LumaSource& source) { return 2 * (kHalo + source.rim()); }

void copy_lines(const Executor& executor, const std::vector<Plane>& from, int from_row,
                const std::vector<Plane>& to, int to_row, int count) {
  for (size_t i = 0; i < from.size(); ++i)
    executor.copy(rows_of(from[i], from_row, count), rows_of(to[i], to_row, count));
}

}  // namespace

bool WindowCutter::continues_with(const LumaSource& piece, int span) const {
  const Plane &mine = layout_.plane, &theirs = piece.plane;
  return !is_open() ||
         (mine.width == theirs.width && mine.channels == theirs.channels && mine.bits == theirs.bits &&
          mine.height == span + overlap_of(piece) && layout_.mosaic == piece.mosaic.from(0, filled_) &&
          layout_.big_endian == piece.big_endian && layout_.is_yuv() == piece.is_yuv() &&
          std::equal(layout_.channel, layout_.channel + 3, piece.channel));
}

/// Puts the executor's work after the copies so far, and takes the lines along to where it works.
void WindowCutter::follow(const Executor& executor) {
  if (std::exchange(device_, executor.device()) == executor.device()) {
    if (executor.on_gpu()) copied_.make_wait(executor.stream());
    return;
  }
  copied_.wait();
  for (const Memory& memory : {current_, previous_}) {
    for (int i = 0; memory && i < kMaxChannels; ++i) (*memory)[i].move_to(executor);
  }
}

WindowCutter::Memory WindowCutter::free_memory() {
  const auto free = std::ranges::find(pool_, 1, &Memory::use_count);
  return free != pool_.end() ? *free : pool_.emplace_back(std::make_shared<Memory::element_type>());
}

WindowCutter::Lines WindowCutter::lines_in(const Executor& executor, const Memory& memory) const {
  Lines lines{(*memory)[0].plane_like(executor, layout_.plane)};
  for (int i = 1; layout_.is_yuv() && i < kMaxChannels; ++i)
    lines.push_back((*memory)[i].plane_like(
        executor, {nullptr, 0, layout_.plane.width, layout_.plane.height, 1, kLevelBits}));
  return lines;
}

/// Pieces may end between two lines that share their colour, so each line is given its own.
WindowCutter::Lines WindowCutter::lines_of(const Executor& executor, const LumaSource& piece) {
  Lines lines{piece.plane};
  for (int i = 0; piece.is_yuv() && i < 2; ++i) {
    const Plane levels = level_plane(executor, chroma_[i], piece.plane.width, piece.plane.height);
    run_stage(executor, ChromaJob{levels.crop(levels.bounds().grown(kLevelBorder)), piece, piece.plane,
                                  stated_depth(piece), i});
    lines.push_back(levels);
  }
  return lines;
}

Window WindowCutter::window_in(const Executor& executor, const Memory& memory, int height,
                               bool is_last) const {
  const Lines lines = lines_in(executor, memory);
  LumaSource source = layout_;
  source.plane = rows_of(lines[0], 0, height);
  for (size_t i = 1; i < lines.size(); ++i) source.chroma[i - 1] = {.plane = lines[i], .centred = true};
  return {source.inset(), received_ - height + source.rim(),
          is_last ? received_ : received_ - overlap_of(source) / 2, is_last, memory};
}

std::vector<Window> WindowCutter::add(const Executor& executor, const LumaSource& piece, int span) {
  follow(executor);
  const int overlap = overlap_of(piece), height = span + overlap;
  layout_ = piece;
  layout_.mosaic = piece.mosaic.from(0, filled_);
  layout_.plane.height = height;
  layout_.plane = layout_.plane.padded_shape();
  if (!current_) current_ = free_memory();
  const Lines added = lines_of(executor, piece);
  std::vector<Window> windows;
  for (int taken = 0; taken < piece.plane.height;) {
    const int count = std::min(piece.plane.height - taken, height - filled_);
    const Lines lines = lines_in(executor, current_);
    copy_lines(executor, added, taken, lines, filled_, count);
    taken += count, filled_ += count, received_ += count;
    if (filled_ < height) break;
    windows.push_back(window_in(executor, current_, height, false));
    previous_ = std::exchange(current_, free_memory());
    if (taken >= overlap) {
      // The overlap comes with the next lines, which saves a copy.
      filled_ = 0, taken -= overlap, received_ -= overlap;
    } else {
      copy_lines(executor, lines, span, lines_in(executor, current_), 0, filled_ = overlap);
    }
  }
  if (executor.on_gpu()) copied_.record(executor.stream());
  return windows;
}

std::vector<Window> WindowCutter::close(const Executor& executor) {
  if (!is_open()) return {};
  follow(executor);
  Window last = window_in(executor, current_, filled_, true);
  if (previous_) {
    // A whole window that ends with the last line needs no new plan.
    const int height = layout_.plane.height;
    const Memory memory = free_memory();
    const Lines whole = lines_in(executor, memory);
    copy_lines(executor, lines_in(executor, previous_), filled_ - overlap_of(layout_), whole, 0,
               height - filled_);
    copy_lines(executor, lines_in(executor, current_), 0, whole, height - filled_, filled_);
    layout_.mosaic = layout_.mosaic.from(0, height - filled_);
    last = window_in(executor, memory, height, true);
  }
  if (executor.on_gpu()) copied_.record(executor.stream());
  current_ = previous_ = nullptr;
  filled_ = 0;
  return last.source.plane.height > 0 ? std::vector{last} : std::vector<Window>{};
}

}  // namespace keen
