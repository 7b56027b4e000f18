#include "common/threads.h"

#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "common/resources.h"

namespace keen {

struct Workers::Arena : tbb::task_arena {
  using tbb::task_arena::task_arena;
};

Workers::Workers(int threads) : count_(tbb::info::default_concurrency()) {
  count_ = std::min(count_, threads > 0 ? threads : host_core_limit());
  if (count_ > 1) arena_ = std::make_unique<Arena>(count_);
}

Workers::~Workers() = default;

void Workers::split_in_parallel(int total, int grain, const std::function<void(int, int)>& body) {
  // Two pieces a thread even out a late starter, and keep the overlap that windowed kernels redo small.
  int pieces = std::min(total / std::max(grain, 1), 2 * count_);
  if (pieces > count_) pieces -= pieces % count_;
  const auto edge = [&](int piece) { return static_cast<int>(int64_t{total} * piece / pieces); };
  // Exceptions must not pass through TBB, which uses a different copy of the C++ runtime from the plugin.
  std::mutex mutex;
  std::exception_ptr failure;
  const auto run_piece = [&](int piece) {
    try {
      body(edge(piece), edge(piece + 1));
    } catch (...) {
      const std::lock_guard lock(mutex);
      failure = std::current_exception();
    }
  };
#ifdef __SANITIZE_THREAD__
  // ThreadSanitizer cannot see how TBB hands work over, so it gets plain threads.
  std::vector<std::jthread> threads;
  for (int piece = 0; piece < pieces; ++piece) threads.emplace_back(run_piece, piece);
  threads.clear();
#else
  arena_->execute([&] { tbb::parallel_for(0, pieces, run_piece, tbb::simple_partitioner()); });
#endif
  if (failure) std::rethrow_exception(failure);
}

}  // namespace keen
