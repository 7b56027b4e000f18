#include "gst/elements/inspect/product.h"

#include "common/error.h"
#include "gst/results/metas.h"
#include "kernels/inspect/recipe/recipe.h"

namespace keen {
namespace {

/// The first few, in a sentence.
std::string listed(const std::vector<std::string>& names) {
  constexpr size_t kMax = 12;
  std::string text;
  for (size_t i = 0; i < std::min(names.size(), kMax); ++i) text += (i > 0 ? ", " : "") + names[i];
  return names.size() > kMax ? text_of(text, " and ", names.size() - kMax, " more") : text;
}

}  // namespace

bool TaughtProduct::is_changed_by(const ProductSettings& settings) const {
  return !settings_ ||
         (settings.teach_requests != settings_->teach_requests && (settings.teach != 0 || teacher_)) ||
         (!teacher_ && settings.recipe_requests != settings_->recipe_requests);
}

void TaughtProduct::configure(const ProductSettings& settings) {
  const bool teaches_anew =
      settings.teach != 0 && (!settings_ || settings.teach_requests != settings_->teach_requests);
  const bool other_recipe = !settings_ || settings.recipe_requests != settings_->recipe_requests;
  const bool teaches = teaches_anew || (teacher_ && settings.teach != 0);
  if (teaches && !settings.recipe.empty() && (teaches_anew || other_recipe))
    check_recipe_path(settings.recipe);
  if (teaches_anew) teacher_.emplace(), frames_taught_ = 0;
  if (!teaches && (other_recipe || teacher_)) {
    teacher_.reset();
    model_ = grey_model_ = nullptr;
    if (!settings.recipe.empty())
      use(read_recipe(settings.recipe), text_of("the recipe \"", settings.recipe, "\""));
  }
  if (!teaches && !model_ && settings.method == Method::part_template)
    throw Error(Fault::settings, "method=template needs a picture of a good part: set teach, or recipe");
  settings_ = settings;
}

void TaughtProduct::reset() {
  settings_.reset();
  teacher_.reset();
  model_ = grey_model_ = nullptr;
}

bool TaughtProduct::count_frame(GstBuffer* frame, uint64_t number) {
  const char* source = source_name_of(frame);
  teacher_->call_frames(source ? text_of("frame ", number, " (", source, ")") : text_of("frame ", number));
  return ++frames_taught_ == settings_->teach;
}

StructurePtr TaughtProduct::finish_teaching(const Executor& executor, const InspectSettings& settings) {
  Teacher teacher = *std::exchange(teacher_, std::nullopt);
  if (teacher.empty())
    throw Error(Fault::settings, "teach: the stream has ended with no frame to learn from");
  if (frames_taught_ < settings_->teach)
    element_.warn(
        text_of("teach=", settings_->teach, ", but teaching has ended after ", frames_taught_, " frames"));
  const TrainingResult result = teacher.teach(
      executor, {settings_->method, settings.lattice, settings.edge_tolerance, settings.line_scan});
  if (!result.unlike.empty())
    element_.warn("teaching has left out what is unlike the other frames: " + listed(result.unlike));

  // From its bytes, so that it judges just as it will after a restart.
  const std::string bytes = encode_recipe(result.model);
  const std::string& path = settings_->recipe;
  use(decode_recipe(bytes, path), path.empty() ? "what was taught" : text_of("the recipe \"", path, "\""));
  if (!path.empty()) write_recipe(path, bytes);
  element_.log().info("taught ", name_of(model_->method), " from ", model_->taught_frames, " frames");
  return Record("keeninspect-taught")
      .set("method", name_of(model_->method))
      .set("frames", model_->taught_frames)
      .set("unlike", static_cast<int>(result.unlike.size()))
      .take();
}

void TaughtProduct::use(Model model, std::string name) {
  grey_model_ = nullptr;
  model_ = std::make_shared<const Model>(std::move(model));
  name_ = std::move(name);
  warned_of_colour_ = false;
}

std::shared_ptr<const Model> TaughtProduct::model_for(const LumaSource& frame,
                                                      const InspectSettings& settings) {
  if (settings.line_scan && settings_->method == Method::part_template)
    throw Error(Fault::settings, "method=template needs whole parts, so it cannot be used with line-scan");
  if (teacher_ || !model_) return nullptr;
  const Model& model = *model_;
  const auto refuse = [&](const auto&... cause) { throw Error(Fault::settings, name_, " ", cause...); };
  if (settings_->method != Method::automatic && settings_->method != model.method)
    refuse("is for method=", name_of(model.method), ", and not ", name_of(settings_->method));
  if (settings.line_scan && model.height != 0)
    refuse("was taught from whole frames; teach it with line-scan=true");
  if (model.width != 0 && model.width != frame.plane.width)
    refuse("is for frames that are ", model.width, " px wide, and this frame or region is ",
           frame.plane.width);
  if (model.height != 0 && model.height != frame.plane.height)
    refuse("is for frames that are ", model.height, " px high, and this frame or region is ",
           frame.plane.height);
  if (model.method == Method::pitch && !settings.lattice.empty() &&
      !repeats_on(model.pattern, canonical(settings.lattice)))
    refuse("has another lattice than the one that is given");
  if (model.channel_count() == 1) {
    if (settings.colour && frame.has_colour() && !std::exchange(warned_of_colour_, true))
      element_.warn(name_ + " has no colour, so only luma is judged; set colour=luma, or teach again");
    return model_;
  }
  if (settings.colour && !frame.has_colour())
    refuse("was taught in colour, and the frames are grey; set colour=luma to use it");
  if (!settings.colour && !grey_model_) {
    Model grey = model;
    grey.channels.resize(1);
    grey_model_ = std::make_shared<const Model>(std::move(grey));
  }
  return settings.colour ? model_ : grey_model_;
}

}  // namespace keen
