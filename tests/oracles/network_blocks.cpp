// network-blocks COLUMNS ROWS <patches >tokens
// Writes the reference's tokens before the first block and after each, for test_network.py.
#include <iostream>

#include "kernels/inspect/score/features/features.h"
#include "kernels/network/transformer.h"

int main(int count, char** words) try {
  using namespace keen;
  if (count != 3) return 2;
  const int columns = std::stoi(words[1]), rows = std::stoi(words[2]);
  const Executor executor = Executor::reference();
  Transformer network;
  network.prepare(executor, feature_weights(executor), columns, rows);
  for (ptrdiff_t patch = 0; patch < ptrdiff_t{columns} * rows; ++patch)
    std::cin.read(reinterpret_cast<char*>(network.patches()) + patch * kPatchBytes,
                  ptrdiff_t{3} * kPatchSide * kPatchSide);
  for (int block = -1; block < kFeatureBlocks; ++block) {
    block < 0 ? network.embed(executor) : network.run_block(executor, block);
    std::cout.write(reinterpret_cast<const char*>(network.tokens()),
                    ptrdiff_t{sizeof(float)} * kTokenWidth * (columns * rows + 1));
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
