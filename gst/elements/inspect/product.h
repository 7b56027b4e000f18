// Keeps the taught model of the product that is being inspected: teaches it, saves it, or reads it.
#pragma once

#include "gst/base/element.h"
#include "kernels/inspect/inspector.h"

namespace keen {

struct ProductSettings {
  Method method = Method::automatic;
  int teach = 0;
  std::string recipe;
  /// How often each has been set, since the same value again also teaches or reads anew.
  unsigned teach_requests = 0, recipe_requests = 0;
};

class TaughtProduct {
 public:
  explicit TaughtProduct(const Element& element) : element_(element) {}

  /// Whether those settings end what is being taught, or what is being inspected.
  bool is_changed_by(const ProductSettings& settings) const;
  /// Starts to teach, or reads the recipe, if the settings ask for that anew.
  void configure(const ProductSettings& settings);
  void reset();

  /// Null unless frames are being gathered.
  Teacher* teacher() { return teacher_ ? &*teacher_ : nullptr; }
  /// Counts a frame that is about to be taught. True if it is the last.
  bool count_frame(GstBuffer* frame, uint64_t number);
  /// Learns from the frames so far, saves the recipe, and gives a record of it.
  StructurePtr finish_teaching(const Executor& executor, const InspectSettings& settings);

  /// The model for such frames, or null if nothing is taught. Throws if it does not suit them or the
  /// settings.
  std::shared_ptr<const Model> model_for(const LumaSource& frame, const InspectSettings& settings);

 private:
  void use(Model model, std::string name);

  const Element& element_;
  std::optional<ProductSettings> settings_;
  std::optional<Teacher> teacher_;
  int64_t frames_taught_ = 0;
  std::shared_ptr<const Model> model_, grey_model_;
  std::string name_;  ///< of the model, in errors
  bool warned_of_colour_ = false;
};

}  // namespace keen
