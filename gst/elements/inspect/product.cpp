#include "gst/elements/inspect/product.h"

#include "gst/elements/inspect/job_file.h"
#include "gst/elements/inspect/record.h"

namespace keen {
namespace {

using life_cycle::Action, life_cycle::Trigger, life_cycle::Phase;

}  // namespace

void Product::attempt(auto body) {
  try {
    body();
  } catch (const Error& error) {
    if (!is_on_trial_) throw;
    element_.warn(text_of(error.what(), "; frames fail until recipe is set again"));
    handle(Trigger::recipe_refused);
  }
}

bool Product::is_changed_by(const ProductSettings& settings) const {
  return !settings_ ||
         (settings.teach_requests != settings_->teach_requests && (settings.teach != 0 || teacher_)) ||
         (!teacher_ && settings.recipe_requests != settings_->recipe_requests);
}

void Product::configure(const ProductSettings& settings, bool post_messages) {
  const auto is_new = [&](unsigned ProductSettings::*requests) {
    return !settings_ || settings.*requests != *settings_.*requests;
  };
  // After a restart the belt may hold anything, and `recipe` may name another product's file.
  const bool is_served =
      settings.teach_requests == served_request_ && (is_superseded_ || holds_recipe(settings.recipe));
  // Teaching could not start, for want of a place for its file.
  const bool retries = is_waiting() && settings.teach_requests != served_request_ &&
                       is_new(&ProductSettings::recipe_requests) && !holds_recipe(settings.recipe);
  const bool teaches_anew =
      settings.teach != 0 && (is_new(&ProductSettings::teach_requests) || retries) && !is_served;
  const bool ends = settings.teach == 0 && teacher_;
  const bool abandons = ends && (teacher_->empty() || !objection().empty());
  const bool other_recipe = abandons || is_new(&ProductSettings::recipe_requests);
  if (abandons && !teacher_->empty()) element_.warn(objection());
  // Under the settings that the frames were gathered with.
  if (ends) handle(abandons ? Trigger::teaching_abandoned : Trigger::teaching_ended);
  if (teaches_anew || other_recipe) is_on_trial_ = settings_.has_value();
  if (teaches_anew) {
    is_superseded_ = false;
  } else if (other_recipe && settings_ && !teacher_ && !settings.recipe.empty()) {
    served_request_ = settings.teach_requests;
    is_superseded_ = true;
  }
  settings_ = settings;
  post_messages_ = post_messages;
  if (teaches_anew) handle(Trigger::teach_set);
  if (teaches_anew || other_recipe)
    attempt([&] { handle(settings.recipe.empty() ? Trigger::recipe_cleared : Trigger::recipe_named); });
  if (const Method* method = settings.chosen_method();
      phase_ == Phase::learning && method && method->needs_whole_parts)
    throw Error(Fault::settings, "method=", method->name,
                " needs a picture of a good part: set teach, or recipe");
  if (phase_ == Phase::learning && settings.features == Features::on)
    throw Error(Fault::settings, "features=on needs pictures of good parts: set teach, or recipe");
}

std::string Product::objection() const {
  if (frames_taught_ >= settings_->teach || !holds_recipe(settings_->recipe)) return "";
  return text_of("teach=", settings_->teach, ", but teaching has ended after ", frames_taught_,
                 " frames, so \"", settings_->recipe,
                 "\" is left as it was; teach=-1 takes any number of frames");
}

void Product::end_stream() {
  if (!teacher_) return;
  const bool has_failed = errors_->has_seen_error();
  const std::string cut_short = objection();
  if (!has_failed && cut_short.empty()) return end_teaching();
  handle(Trigger::recipe_refused);
  if (!has_failed) throw Error(Fault::settings, cut_short);
  element_.warn("the stream has failed, so nothing is taught and no recipe is written");
}

void Product::stop() {
  phase_ = Phase::learning;
  settings_.reset();
  teacher_.reset();
  errors_.reset();
  recipe_ = pixels_only_ = nullptr;
}

void Product::handle(Trigger event) {
  const auto [action, next] = life_cycle::step(phase_, event);
  switch (action) {
    case Action::none:
      break;
    case Action::start_teaching:
      teacher_.emplace();
      errors_.emplace(element_.gst());
      frames_taught_ = 0;
      break;
    case Action::check_path:
      if (!settings_->recipe.empty()) check_recipe_path(settings_->recipe);
      if (settings_->teach_adds && !holds_recipe(settings_->recipe))
        throw Error(Fault::settings, "teach-adds needs recipe to name one that exists");
      break;
    case Action::finish_teaching:
      finish_teaching();
      break;
    case Action::read_recipe:
      use(read_recipe_bytes(settings_->recipe));
      break;
    case Action::forget:
      teacher_.reset();
      use({});
  }
  phase_ = next;
  if (!teacher_) errors_.reset();
}

bool Product::count_frame(GstBuffer* frame, uint64_t number) {
  const char* source = source_name_of(frame);
  teacher_->call_frames(source ? text_of("frame ", number, " (", source, ")") : text_of("frame ", number));
  served_request_ = settings_->teach_requests;
  return ++frames_taught_ == settings_->teach;
}

void Product::finish_teaching() {
  Teacher teacher = *std::exchange(teacher_, std::nullopt);
  phase_ = Phase::waiting;  // if this fails
  if (teacher.empty())
    throw Error(Fault::settings, "teach: the stream has ended with no frame to learn from");
  if (frames_taught_ < settings_->teach)
    element_.warn(
        text_of("teach=", settings_->teach, ", but teaching has ended after ", frames_taught_, " frames"));
  const TrainingResult result =
      settings_->teach_adds
          ? teacher.add_to(executor_, *read_recipe(settings_->recipe))
          : teacher.teach(executor_, {current_.method, current_.lattice, current_.edge_tolerance,
                                      current_.line_scan, current_.pose_tolerance, settings_->features});
  for (const std::string& warning : result.warnings) element_.warn(warning);

  // From its bytes, so that it judges just as it will after a restart.
  const std::string bytes = encode_recipe(result.recipe);
  use(bytes);
  if (!settings_->recipe.empty()) write_recipe(settings_->recipe, bytes);
  element_.log().info("taught ", recipe_->method().name, " from ", recipe_->camera.taught_frames, " frames");
  StructurePtr taught = record_of_teaching(*recipe_).take();
  if (post_messages_)
    gst_element_post_message(element_.gst(),
                             gst_message_new_element(GST_OBJECT(element_.gst()), taught.release()));
}

void Product::use(std::optional<std::string_view> bytes) {
  pixels_only_ = recipe_ = bytes ? decode_recipe(*bytes, settings_->recipe) : nullptr;
  if (bytes) id_ = id_of_file(*bytes);
  if (recipe_ && recipe_->models.size() > 1)
    pixels_only_ =
        std::make_shared<const Recipe>(Recipe{recipe_->camera, recipe_->baseline, {recipe_->models[0]}});
  name_ = settings_->recipe.empty() ? "what was taught" : text_of("the recipe \"", settings_->recipe, "\"");
  warned_of_colour_ = warned_of_depth_ = false;
}

RecipePtr Product::recipe_for(const LumaSource& frame) {
  const Method* chosen = current_.method;
  if (current_.line_scan && chosen && chosen->needs_whole_parts)
    throw Error(Fault::settings, "method=", chosen->name,
                " needs whole parts, so it cannot be used with line-scan");
  if (phase_ != Phase::inspecting) return nullptr;
  attempt([&] { check_recipe(frame); });
  is_on_trial_ = false;
  return settings_->features == Features::off ? pixels_only_ : recipe_;
}

void Product::check_recipe(const LumaSource& frame) {
  const Method* chosen = current_.method;
  const Camera& camera = recipe_->camera;
  const auto refuse = [&](const auto&... cause) { throw Error(Fault::settings, name_, " ", cause...); };
  if (chosen && chosen != &recipe_->method())
    refuse("is for method=", recipe_->method().name, ", and not ", chosen->name);
  if (current_.line_scan && camera.height != 0)
    refuse("was taught from whole frames; teach it with line-scan=true");
  if (camera.width != 0 && camera.width != frame.plane.width)
    refuse("is for frames that are ", camera.width, " px wide, and this frame or region is ",
           frame.plane.width);
  if (camera.height != 0 && camera.height != frame.plane.height)
    refuse("is for frames that are ", camera.height, " px high, and this frame or region is ",
           frame.plane.height);
  if (!current_.lattice.empty() && !recipe_->models[0]->suits(current_.lattice))
    refuse("has another lattice than the one that is given");
  if (current_.colour && camera.channels > 1 && !frame.has_colour())
    refuse("was taught in colour, and the frames are grey; set colour=luma to use it");
  if (settings_->features == Features::on && recipe_->models.size() == 1)
    refuse("has no features; teach it again with features=on");
  for (const auto& model : (settings_->features == Features::off ? pixels_only_ : recipe_)->models) {
    if (const std::string cause = model->objection(executor_, current_.colour ? camera.channels : 1);
        !cause.empty())
      refuse(cause);
  }
  const TaughtPart* part = recipe_->models[0]->taught_part();
  if (!part && std::max(current_.pose_tolerance.angle, current_.pose_tolerance.size) >= 0)
    refuse("has no template, so it cannot keep to angle-tolerance or size-tolerance");
  if (part && part->outline.squares.empty() && !is_near_taught(current_.pose_tolerance))
    refuse("finds parts only within 5 degrees and 2% of their size; teach it again to allow more");
  if (current_.colour && camera.channels == 1 && frame.has_colour() &&
      !std::exchange(warned_of_colour_, true))
    element_.warn(name_ + " has no colour, so only luma is judged; set colour=luma, or teach again");
  if (camera.depth == 8 && stated_depth(frame) == 0 && !std::exchange(warned_of_depth_, true))
    element_.warn(
        name_ +
        " is of 8-bit frames, and these are read as 16 bits; set bit-depth to the bits that the camera uses");
}

}  // namespace keen
