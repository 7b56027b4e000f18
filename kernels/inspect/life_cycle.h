// Where the recipe in use comes from, and what changes that.
#pragma once

namespace keen::life_cycle {

enum class Phase {
  learning,    ///< nothing is taught, so the inspector learns from the frames that it judges
  teaching,    ///< good frames are gathered, and not judged
  inspecting,  ///< frames are judged by a recipe that was taught or read
  waiting,     ///< the recipe that was named cannot be used, so frames fail
};

enum class Trigger {
  teach_set,
  recipe_named,
  recipe_cleared,
  recipe_refused,      ///< the one that was named or taught cannot be used
  teaching_ended,      ///< by its count, by the end of the stream, or by setting `teach` to 0
  teaching_abandoned,  ///< nothing is to come of the frames that were gathered
};

enum class Action { none, start_teaching, check_path, finish_teaching, read_recipe, forget };

struct Step {
  Action action;
  Phase next;

  bool operator==(const Step&) const = default;
};

constexpr Step step(Phase phase, Trigger event) {
  if (event == Trigger::teach_set) return {Action::start_teaching, Phase::teaching};
  if (event == Trigger::recipe_refused) return {Action::forget, Phase::waiting};
  if (phase == Phase::teaching) {
    if (event == Trigger::teaching_ended) return {Action::finish_teaching, Phase::inspecting};
    if (event == Trigger::teaching_abandoned) return {Action::forget, Phase::learning};
    // The recipe then names the file that is to be written.
    return {Action::check_path, phase};
  }
  if (event == Trigger::recipe_named) return {Action::read_recipe, Phase::inspecting};
  if (event == Trigger::recipe_cleared) return {Action::forget, Phase::learning};
  return {Action::none, phase};
}

}  // namespace keen::life_cycle
