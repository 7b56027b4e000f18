// Cuts an endless web, which comes in pieces of any height, into windows at fixed lines that overlap a
// little.
#pragma once

#include "kernels/inspect/base/planes.h"

namespace keen {

struct Window {
  LumaSource source;             ///< where the executor works
  int64_t top = 0, end = 0;      ///< its first line, and the one at which its judged lines end
  bool is_last = false;          ///< no later line is compared with these
  std::shared_ptr<void> memory;  ///< is used again once this is dropped, on the cutter's thread
};

/// On a GPU it only queues copies, and each call may use another stream.
class WindowCutter {
 public:
  /// Gives the windows that the piece completes. The span is how many lines a window judges. It and the
  /// piece's width and layout may change only after `close`.
  std::vector<Window> add(const Executor& executor, const LumaSource& piece, int span);
  /// Gives the window for the lines that are left, if there are any.
  std::vector<Window> close(const Executor& executor);

  /// Whether `add` can go on with such a piece.
  bool continues_with(const LumaSource& piece, int span) const;
  bool is_open() const { return filled_ > 0; }
  int64_t lines() const { return received_; }

 private:
  /// A frame's own plane and, if it is YUV, its colour differences as levels.
  using Lines = std::vector<Plane>;
  using Memory = std::shared_ptr<std::array<DeviceArray<>, kMaxChannels>>;

  void follow(const Executor& executor);
  Memory free_memory();
  Lines lines_of(const Executor& executor, const LumaSource& piece);
  Lines lines_in(const Executor& executor, const Memory& memory) const;
  Window window_in(const Executor& executor, const Memory& memory, int height, bool is_last) const;

  LumaSource layout_;  ///< of a window, with no pixels
  std::vector<Memory> pool_;
  Memory current_, previous_;            ///< the window that is being filled, and the one before
  std::array<DeviceArray<>, 2> chroma_;  ///< of the latest piece
  int filled_ = 0;
  int64_t received_ = 0;
  gpu::DevicePtr device_;
  gpu::Event copied_;
};

}  // namespace keen
