#pragma once

#include <gtest/gtest.h>

#include "common/random.h"
#include "tests/fuzz/parsers.h"

namespace keen::test {

inline void expect_to_take_its_seeds_and_survive_damage(const Parser& parser) {
  Random random(1);
  int refused = 0;
  for (const std::string& seed : parser.seeds) {
    EXPECT_TRUE(parser.accepts(seed)) << parser.name;
    for (int round = 0; round < 60; ++round) {
      std::string damaged = seed;
      damaged[random.between(0, static_cast<int>(seed.size()) - 1)] = "0179-e.<\xFF"[random.between(0, 9)];
      if (random.one_in(8)) damaged.resize(random.between(0, static_cast<int>(seed.size())));
      refused += !parser.accepts(damaged);
    }
  }
  EXPECT_GT(refused, 10) << parser.name;
}

}  // namespace keen::test
