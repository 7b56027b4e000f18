// Recipes and weights, for the commands.
#include "python/binding/python.h"

#include <nlohmann/json.hpp>

#include "kernels/faces/model_name.h"
#include "kernels/inspect/recipe/recipe.h"
#include "kernels/inspect/score/features/features.h"
#include "kernels/luma/chroma.h"
#include "kernels/network/onnx.h"

namespace keen::python {
namespace {

using Json = nlohmann::ordered_json;

Json facts_of(const Recipe& recipe) {
  const Camera& camera = recipe.camera;
  Json facts{{"methods", Json::array()},     {"frames", camera.taught_frames},
             {"width", camera.width},        {"height", camera.height},
             {"bit-depth", camera.depth},    {"colour", camera.channels > 1},
             {"sensitivity", Json::array()}, {"estimate", recipe.teaching.is_estimate},
             {"pictures", Json::array()}};
  for (const auto& model : recipe.models) facts["methods"].push_back(model->method().name);
  if (const TaughtPart* part = recipe.models[0]->taught_part()) facts["loose"] = part->is_loose;
  for (const auto [size, contrast] : recipe.teaching.sensitivity)
    facts["sensitivity"].push_back({{"size", size}, {"contrast", contrast > 0 ? Json(contrast) : Json()}});
  for (const TeachingReport::Picture& picture : recipe.teaching.pictures) {
    facts["pictures"].push_back({{"name", picture.name},
                                 {"score", picture.score >= 0 ? Json(picture.score) : Json()},
                                 {"odd", picture.is_odd},
                                 {"added", picture.is_added},
                                 {"variant", picture.variant}});
  }
  return facts;
}

/// Empty unless the recipe has a template.
std::string rgb_of_part(const Recipe& recipe) {
  const TaughtPart* part = recipe.models[0]->taught_part();
  std::string bytes;
  for (size_t i = 0; part && i < part->weights.values.size(); ++i) {
    const auto level = [&](size_t channel) {
      return channel < part->channels.size() ? part->channels[channel].values[i] : 0;
    };
    for (const int byte : rgb_of(level(0), level(1), level(2))) bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace

Object describe_recipe(PyObject* arguments) {
  const char* path = nullptr;
  parse(arguments, "y", &path);
  const RecipePtr recipe = read_recipe(path);
  const std::string facts = facts_of(*recipe).dump(-1, ' ', false, Json::error_handler_t::replace),
                    part = rgb_of_part(*recipe);
  const Samples weights = recipe->models[0]->pixel_weights();
  const std::string bytes(reinterpret_cast<const char*>(weights.values.data()),
                          weights.values.size() * sizeof(int16_t));
  return checked(Py_BuildValue("sy#y#i", facts.c_str(), part.data(), std::ssize(part), bytes.data(),
                               std::ssize(bytes), weights.width));
}

Object store_recipe(PyObject* arguments) {
  const char *target = nullptr, *source = nullptr;
  parse(arguments, "y|y", &target, &source);
  source ? write_recipe(target, read_recipe_bytes(source)) : check_recipe_path(target);
  return Object(Py_NewRef(Py_None));
}

Object check_weights(PyObject* arguments) {
  const char* repository = nullptr;
  parse(arguments, "s", &repository);
  if (std::string_view(repository) == kYunet.repository) {
    require_onnx();
    if (find_yunet().empty()) throw missing_model(kYunet);
    return checked(PyUnicode_DecodeFSDefault(find_yunet().c_str()));
  }
  const TensorFile whole(kDinov2Small);
  return checked(PyUnicode_DecodeFSDefault(find_model(kDinov2Small).c_str()));
}

}  // namespace keen::python
