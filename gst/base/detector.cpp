#include "gst/base/detector.h"

#include "common/number_table.h"

namespace keen {

std::vector<double> parse_turns(const std::string& text) {
  constexpr size_t kMaxTurns = 36;
  std::vector<double> turns;
  for (const double given : parse_number_table(text, "turns").values) {
    const double turn = std::remainder(given, 360) == -180 ? 180 : std::remainder(given, 360);
    if (std::ranges::count(turns, turn) == 0) turns.push_back(turn);
    if (turns.size() > kMaxTurns) throw Error(Fault::settings, "turns may list up to ", kMaxTurns, " angles");
  }
  if (turns.empty()) throw Error(Fault::settings, "turns is empty; 0 searches for upright objects");
  return turns;
}

}  // namespace keen
