#include "tests/fuzz/replay.h"

namespace keen::test {

TEST(Parsers, TakeTheirSeedsAndRefuseOrTakeAnyDamageToThem) {
  std::ranges::for_each(kernel_parsers(), expect_to_take_its_seeds_and_survive_damage);
}

}  // namespace keen::test
