#include "tests/bench/ratios.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <vector>

namespace keen::bench {
namespace {

struct Cell {
  std::string row, column;
  double seconds = HUGE_VAL;  ///< the least of all repetitions
};
std::vector<Cell> cells;

/// The median of at least three runs, and of as many as fit in 0.15 s.
double measure(const Timed& timed) {
  timed();
  std::vector<double> times;
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(150);
  while (times.size() < 3 || std::chrono::steady_clock::now() < end) times.push_back(timed());
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

class Quiet : public benchmark::BenchmarkReporter {
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    if (runs[0].error_occurred)
      std::printf("%s: %s\n", runs[0].benchmark_name().c_str(), runs[0].error_message.c_str());
  }
};

void print_table() {
  std::printf("microseconds a frame, and each time over that of the row's first");
  const Cell* first = nullptr;
  for (const Cell& cell : cells) {
    if (!first || first->row != cell.row) {
      first = &cell;
      std::printf("\n%-32s %s %9.1f", cell.row.c_str(), cell.column.c_str(), cell.seconds * 1e6);
    } else {
      std::printf(" | %s %9.1f %6.2fx", cell.column.c_str(), cell.seconds * 1e6,
                  cell.seconds / first->seconds);
    }
  }
  std::printf("\n");
}

}  // namespace

void add(const std::string& row, const std::string& column, const std::function<Timed()>& make) {
  cells.push_back({row, column});
  const auto body = [=, index = cells.size() - 1](benchmark::State& state) {
    try {
      const double seconds = measure(make());
      cells[index].seconds = std::min(cells[index].seconds, seconds);
      while (state.KeepRunning()) state.SetIterationTime(seconds);
    } catch (const std::exception& error) {
      state.SkipWithError(error.what());
    }
  };
  // NOLINTNEXTLINE(clang-analyzer-*): the library owns it
  benchmark::RegisterBenchmark((row + "/" + column).c_str(), body)->UseManualTime()->Iterations(1);
}

Timed wall_clock(std::function<void()> work) {
  return [work = std::move(work)] {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
}

int run(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  Quiet quiet;
  const size_t chosen = benchmark::RunSpecifiedBenchmarks(&quiet);
  std::erase_if(cells, [](const Cell& cell) { return std::isinf(cell.seconds); });
  print_table();
  return chosen != cells.size();
}

}  // namespace keen::bench
