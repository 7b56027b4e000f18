#include "kernels/inspect/pass.h"

namespace keen {

void InspectionPass::read(const Executor& executor, const LumaSource& source, const Reading& reading) {
  if (reading == reading_) return;
  clear();
  picture_.read(executor, source, reading.depth, reading.channels);
  chain_.normalise(executor, picture_, reading.taught);
  reading_ = reading;
}

void InspectionPass::judge(const Executor& executor, const ScoringSetup& setup) {
  if (setup == setup_) return;
  setup_.reset();
  chain_.install(executor, setup.scene);
  as_graph(executor, graph_, [&](const Executor& noting) { chain_.judge(noting, picture_, setup.limits); });
  setup_ = setup;
}

}  // namespace keen
