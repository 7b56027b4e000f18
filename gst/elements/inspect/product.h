// Keeps the recipe of the product that is being inspected. It turns settings into the events of the life
// cycle, and carries out its actions.
#pragma once

#include "gst/base/element.h"
#include "gst/base/error_watch.h"
#include "kernels/inspect/inspector.h"
#include "kernels/inspect/life_cycle.h"

namespace keen {

/// 0 is `auto`, and the others follow in the order of `methods`.
enum class MethodChoice : int {};

struct ProductSettings {
  MethodChoice method{};
  Features features = Features::automatic;
  int teach = 0;
  bool teach_adds = false;
  std::string recipe;
  /// How often each has been set, since the same value again also teaches or reads anew.
  unsigned teach_requests = 0, recipe_requests = 0;

  const Method* chosen_method() const {
    return method == MethodChoice{} ? nullptr : methods()[static_cast<int>(method) - 1];
  }
};

class Product {
 public:
  /// `current` are the settings that frames are inspected with, and `executor` is that of the latest frame.
  Product(const Element& element, const InspectSettings& current, const Executor& executor)
      : element_(element), current_(current), executor_(executor) {}

  /// Whether those settings end what is being taught, or what is being inspected.
  bool is_changed_by(const ProductSettings& settings) const;
  void configure(const ProductSettings& settings, bool post_messages);
  /// Learns from the frames so far, saves the recipe and posts a record of it. It does nothing unless
  /// teaching.
  void end_teaching() { handle(life_cycle::Trigger::teaching_ended); }
  /// Likewise, unless the stream has failed. Throws if teaching was cut short and would replace a recipe.
  void end_stream();
  /// Forgets all but which setting of `teach` has been served.
  void stop();

  /// Null unless frames are being gathered.
  Teacher* teacher() { return teacher_ ? &*teacher_ : nullptr; }
  /// Counts a frame that is about to be taught. True if it is the last.
  bool count_frame(GstBuffer* frame, uint64_t number);
  /// Null if nothing is taught. Throws if it does not suit such frames or the settings, unless it has just
  /// been named while playing.
  RecipePtr recipe_for(const LumaSource& frame);
  const std::string& recipe_id() const { return id_; }
  bool is_waiting() const { return phase_ == life_cycle::Phase::waiting; }

 private:
  void handle(life_cycle::Trigger event);
  /// Why the frames so far must not become the recipe; empty if they may.
  std::string objection() const;
  void finish_teaching();
  /// With no bytes, there is no recipe.
  void use(std::optional<std::string_view> bytes);
  void check_recipe(const LumaSource& frame);
  /// Calls `body`. If it throws while the recipe is on trial, frames fail and the stream goes on.
  void attempt(auto body);

  const Element& element_;
  const InspectSettings& current_;
  const Executor& executor_;
  life_cycle::Phase phase_ = life_cycle::Phase::learning;
  std::optional<ProductSettings> settings_;
  bool post_messages_ = true;
  std::optional<Teacher> teacher_;
  std::optional<ErrorWatch> errors_;  ///< since teaching began
  int64_t frames_taught_ = 0;
  std::optional<unsigned> served_request_;  ///< the latest setting of `teach` that has been given a frame
  bool is_superseded_ = false;              ///< a recipe has been named while playing since then
  RecipePtr recipe_, pixels_only_;          ///< the second has only the first method
  std::string name_;                        ///< of the recipe, in errors
  std::string id_;
  bool warned_of_colour_ = false, warned_of_depth_ = false;
  bool is_on_trial_ = false;  ///< it was named while playing, and has not yet suited a frame
};

}  // namespace keen
