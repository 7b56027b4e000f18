// libFuzzer's entry points. KEEN_FUZZ names the parser, and the first argument is its corpus.
#include <cstdint>
#include <fstream>

#include "tests/fuzz/parsers.h"

namespace {
keen::test::Parser chosen;
}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const char* name = std::getenv("KEEN_FUZZ");
  std::vector<keen::test::Parser> parsers = keen::test::kernel_parsers();
  parsers.push_back(keen::test::job_parser());
  for (const keen::test::Parser& parser : parsers) {
    if (name && parser.name == name) chosen = parser;
  }
  if (chosen.name.empty() || *argc < 2) std::exit(2);
  for (size_t i = 0; i < chosen.seeds.size(); ++i)
    std::ofstream(std::string((*argv)[1]) + "/seed-" + std::to_string(i), std::ios::binary)
        << chosen.seeds[i];
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  chosen.accepts({bytes, bytes + size});
  return 0;
}
