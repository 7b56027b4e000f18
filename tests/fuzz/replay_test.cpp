#include "tests/fuzz/replay.h"

#include "kernels/network/onnx.h"

namespace keen::test {

TEST(Parsers, TakeTheirSeedsAndRefuseOrTakeAnyDamageToThem) {
  for (const Parser& parser : kernel_parsers()) {
    if (parser.name != "onnx" || has_onnx()) expect_to_take_its_seeds_and_survive_damage(parser);
  }
}

}  // namespace keen::test
