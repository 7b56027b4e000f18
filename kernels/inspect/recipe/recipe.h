// A model as a file. docs/recipes.md gives the format.
#pragma once

#include <string>

#include "kernels/inspect/model.h"

namespace keen {

const char* name_of(Method method);

std::string encode_recipe(const Model& model);
/// Throws unless the bytes are a whole recipe that this version can use. Errors call it by `name`.
Model decode_recipe(std::string_view bytes, const std::string& name);

Model read_recipe(const std::string& path);
/// Throws if a recipe could not be written there, or would take the place of another kind of file.
void check_recipe_path(const std::string& path);
/// The file is replaced whole or not at all.
void write_recipe(const std::string& path, std::string_view bytes);

}  // namespace keen
