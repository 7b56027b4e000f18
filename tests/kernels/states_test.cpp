// The inspector's pure decisions, as tables.
#include <gmock/gmock.h>

#include "common/random.h"
#include "kernels/inspect/decide/decide.h"
#include "kernels/inspect/life_cycle.h"
#include "kernels/inspect/locate/lattice/lock_state.h"

namespace keen::test {
namespace {

TEST(LockState, FollowsItsTable) {
  using enum LockState;
  using enum LatticeMatch;
  constexpr Reason kDark = Reason::too_dark, kNoisy = Reason::noise_rose, kBlurred = Reason::out_of_focus;
  const std::tuple<LockState, LockFacts, LockState> table[] = {
      {tracking, {}, locked},
      {tracking, {.has_defects = true}, locked},
      {tracking, {.reason = Reason::material_narrowed}, locked},
      {tracking, {.edges_in_doubt = true}, tracing_edges},
      {tracking, {.reason = kDark}, verifying},
      {tracking, {.reason = Reason::stalled, .slipped = true}, locked},
      {tracking, {.recalled = locked, .reason = kDark}, locked},
      {tracking, {.recalled = locked, .reason = kDark, .edges_in_doubt = true}, tracing_edges},
      {tracking, {.recalled = absent}, absent},
      {tracking, {.recalled = changed}, changed},
      {tracking, {.noise_misfits = true}, locked},
      {tracking, {.adapts = true, .noise_misfits = true}, refitting},
      {tracking, {.residual_rose = true}, verifying},
      {tracking, {.slipped = true}, refitting},
      {tracking, {.is_rough = true, .slipped = true}, verifying},
      {tracking, {.is_rough = true, .slipped = true, .has_defects = true}, refitting},

      {verifying, {}, locked},
      {verifying, {.edges_in_doubt = true}, tracing_edges},
      {verifying, {.match = moved}, refitting},
      {verifying, {.reason = kDark, .edges_in_doubt = true, .featureless = true}, locked},
      {verifying, {.reason = kNoisy}, locked},
      {verifying, {.adapts = true, .reason = kNoisy}, refitting},
      {verifying, {.reason = kBlurred}, locked},
      {verifying, {.reason = kBlurred, .featureless = true}, searching},
      {verifying, {.reason = kNoisy, .match = moved}, searching},
      {verifying, {.reason = kNoisy, .match = in_part}, tracing_edges},
      {verifying, {.is_rough = true, .reason = kNoisy, .match = in_part}, searching},
      {verifying, {.reason = kDark, .match = gone, .featureless = true}, absent},
      {verifying, {.reason = kNoisy, .match = gone}, glimpsing},
      {verifying, {.adapts = true, .reason = kNoisy, .match = gone}, searching},
      {verifying, {.adapts = true, .reason = kNoisy, .match = gone, .like_belt = true}, glimpsing},

      {glimpsing, {.pattern = Presence::absent}, absent},
      {glimpsing, {.pattern = Presence::other}, searching},
      {tracing_edges, {.pattern = Presence::found}, fitted},
      {refitting, {.pattern = Presence::found}, fitted},
      {refitting, {.pattern = Presence::other}, searching},
      {refitting, {.pattern = Presence::absent}, searching},
      {searching, {.pattern = Presence::found}, fitted},
      {searching, {.pattern = Presence::absent}, absent},
      {searching, {.pattern = Presence::other}, changed},
      {searching, {.adapts = true, .pattern = Presence::other}, fitted}};
  for (int row = 0; const auto& [from, facts, to] : table)
    EXPECT_EQ(next_state(from, facts), to) << "row " << row++;
}

TEST(LockState, OnlyGoesOnAndSoEnds) {
  Random random(1);
  const auto flag = [&] { return random.one_in(2); };
  for (int round = 0; round < 20000; ++round) {
    const LockFacts facts{flag(),
                          flag(),
                          flag() ? std::optional(LockState::locked) : std::nullopt,
                          static_cast<Reason>(random.between(0, static_cast<int>(Reason::stalled))),
                          flag(),
                          flag(),
                          flag(),
                          flag(),
                          flag(),
                          static_cast<LatticeMatch>(random.between(0, 3)),
                          flag(),
                          flag(),
                          static_cast<Presence>(random.between(0, 2))};
    const auto state = static_cast<LockState>(random.between(0, static_cast<int>(LockState::changed)));
    ASSERT_TRUE(is_final(state) ? next_state(state, facts) == state : next_state(state, facts) > state)
        << round;
  }
}

TEST(LifeCycle, FollowsItsTable) {
  using namespace life_cycle;
  using enum Phase;
  using enum Trigger;
  using enum Action;
  for (const Phase phase : {learning, inspecting, waiting}) {
    EXPECT_EQ(step(phase, recipe_refused), (Step{forget, waiting}));
    EXPECT_EQ(step(phase, teach_set), (Step{start_teaching, teaching}));
    EXPECT_EQ(step(phase, recipe_named), (Step{read_recipe, inspecting}));
    EXPECT_EQ(step(phase, recipe_cleared), (Step{forget, learning}));
    EXPECT_EQ(step(phase, teaching_ended), (Step{none, phase}));
    EXPECT_EQ(step(phase, teaching_abandoned), (Step{none, phase}));
  }
  EXPECT_EQ(step(teaching, recipe_refused), (Step{forget, waiting}));
  EXPECT_EQ(step(teaching, teach_set), (Step{start_teaching, teaching}));
  EXPECT_EQ(step(teaching, recipe_named), (Step{check_path, teaching}));
  EXPECT_EQ(step(teaching, recipe_cleared), (Step{check_path, teaching}));
  EXPECT_EQ(step(teaching, teaching_ended), (Step{finish_teaching, inspecting}));
  EXPECT_EQ(step(teaching, teaching_abandoned), (Step{forget, learning}));
}

TEST(Decide, PassesOnlyAHealthyProductWithNoDefect) {
  const Defect defect;
  const std::tuple<Presence, Reason, size_t, Verdict, Reason> table[] = {
      {Presence::found, Reason::none, 0, Verdict::pass, Reason::none},
      {Presence::found, Reason::none, 1, Verdict::fail, Reason::none},
      {Presence::found, Reason::clipped, 0, Verdict::fail, Reason::clipped},
      {Presence::absent, Reason::too_dark, 0, Verdict::no_pattern, Reason::none},
      {Presence::other, Reason::none, 0, Verdict::fail, Reason::pattern_changed}};
  for (const auto& [presence, health, defects, verdict, reason] : table) {
    const Decision decision = decide(presence, health, {&defect, defects});
    EXPECT_EQ(std::pair(decision.verdict, decision.reason), std::pair(verdict, reason));
  }
}

}  // namespace
}  // namespace keen::test
