#include <gtest/gtest.h>

#include "common/random.h"
#include "kernels/network/onnx.h"
#include "tests/fuzz/parsers.h"

namespace keen::test {
namespace {

TEST(Parsers, TakeTheirSeedsAndRefuseOrTakeAnyDamageToThem) {
  Random random(1);
  for (const Parser& parser : all_parsers()) {
    if (std::string_view(parser.name) == "onnx" && !has_onnx()) continue;
    int refused = 0;
    for (const std::string& seed : parser.seeds) {
      EXPECT_TRUE(parser.accepts(seed)) << seed;
      for (int round = 0; round < 60; ++round) {
        std::string damaged = seed;
        damaged[random.between(0, static_cast<int>(seed.size()) - 1)] = "0179-e.<\xFF"[random.between(0, 9)];
        if (random.one_in(8)) damaged.resize(random.between(0, static_cast<int>(seed.size())));
        refused += !parser.accepts(damaged);
      }
    }
    EXPECT_GT(refused, 10) << parser.name;
  }
}

}  // namespace
}  // namespace keen::test
