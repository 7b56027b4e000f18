// All that has been learnt of a product, and its file. docs/reference/recipes.md gives the format.
#pragma once

#include "kernels/inspect/recipe/teaching_report.h"
#include "kernels/inspect/score/method.h"

namespace keen {

/// It never changes once made.
struct Recipe {
  Camera camera;
  Baseline baseline;
  /// One or more. The first one's method locates the product, and names the recipe's.
  std::vector<std::shared_ptr<const Model>> models;
  TeachingReport teaching;  ///< empty in older recipes

  const Method& method() const { return models[0]->method(); }
};

using RecipePtr = std::shared_ptr<const Recipe>;

std::string encode_recipe(const Recipe& recipe);
/// Throws unless the bytes are a whole recipe that this release can use. Errors call it by `name`.
RecipePtr decode_recipe(std::string_view bytes, const std::string& name);

std::string read_recipe_bytes(const std::string& path);
RecipePtr read_recipe(const std::string& path);
/// Whether a regular file is there that starts as a recipe does.
bool holds_recipe(const std::string& path);
/// Throws if a recipe could not be written there, or would take the place of another kind of file.
void check_recipe_path(const std::string& path);
/// The file is replaced whole or not at all. Another recipe that it held is kept under its `backup_name`.
void write_recipe(const std::string& path, std::string_view bytes);

struct Section {
  std::string name;
  int version;
  std::string fields;
};

/// Versions 1 and 2 of the file held one list of fields. This gives the sections that hold the same.
std::vector<Section> migrate_flat_recipe(Archive& flat, uint32_t version);

}  // namespace keen
