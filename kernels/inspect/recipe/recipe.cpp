#include "kernels/inspect/recipe/recipe.h"

#include <zlib.h>

#include <filesystem>
#include <fstream>

#include "common/file.h"

namespace keen {
namespace {

constexpr std::string_view kMagic = "KEENRCP\n";
constexpr uint32_t kVersion = 3;
constexpr int kCameraVersion = 1, kHealthVersion = 1, kTeachingVersion = 1;
/// The magic, the version and the length come before the sections, and the checksum after them.
constexpr size_t kHeaderBytes = 20, kChecksumBytes = 4;
constexpr int kMaxMebibytes = 2047;

void camera_fields(Archive& archive, Camera& camera) {
  archive.whole(camera.taught_frames, 1, INT32_MAX);
  archive.whole(camera.channels, 1, kMaxChannels);
  for (int* side : {&camera.width, &camera.height}) archive.whole(*side, 0, kMaxSide);
  archive.whole(camera.depth, 8, 16);
  archive.plane(camera.column_gains, -kQ15One / 2, kQ15One / 2);
  archive.require(camera.channels != 2 &&
                  (camera.column_gains.empty() || camera.column_gains.has_size(camera.width, 1)));
}

uint32_t checksum_of(std::string_view bytes) {
  return static_cast<uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

/// As many bytes as the magic has. Opening a pipe would wait for a writer.
std::string start_of(const std::string& path) {
  if (std::error_code missing; !std::filesystem::is_regular_file(path, missing)) return "";
  std::string start(kMagic.size(), '\0');
  start.resize(std::ifstream(path, std::ios::binary).readsome(start.data(), std::ssize(start)));
  return start;
}

[[noreturn]] void refuse_later(const std::string& name, const auto&... what) {
  throw Error(Fault::format, "the recipe \"", name, "\" has ", what..., "; upgrade, or teach again");
}

std::vector<Section> sections_of(std::string_view bytes, const std::string& name) {
  if (!bytes.starts_with(kMagic))
    throw Error(Fault::decode, "\"", name, "\" is not a recipe; make one with `keen teach`");
  Archive header(bytes.substr(kMagic.size()), name);
  const auto version = header.raw<uint32_t>();
  const auto length = header.raw<uint64_t>();
  header.require(bytes.size() >= std::max<uint64_t>(length, kHeaderBytes + kChecksumBytes),
                 "it is cut short");
  header.require(bytes.size() == length, "it is longer than it says");
  const std::string_view checked = bytes.substr(0, bytes.size() - kChecksumBytes);
  header.require(Archive(bytes.substr(checked.size()), name).raw<uint32_t>() == checksum_of(checked),
                 "its checksum is wrong");
  if (version < 1 || version > kVersion)
    refuse_later(name, "version ", version, ", and this release reads only up to version ", kVersion);

  Archive body(checked.substr(kHeaderBytes), name);
  if (version < kVersion) return migrate_flat_recipe(body, version);
  std::vector<Section> sections;
  while (!body.at_end()) {
    body.require(sections.size() < kMaxLayers, "it has too many sections");
    Section& section = sections.emplace_back();
    section.name = body.take(body.raw<uint8_t>());
    body.whole(section.version, 1, INT32_MAX);
    section.fields = body.take(body.raw<uint32_t>());
  }
  return sections;
}

}  // namespace

std::string encode_recipe(const Recipe& recipe) {
  Archive body, file;
  const auto add = [&](std::string_view name, int version, auto fields) {
    Archive section;
    fields(section);
    body.raw<uint8_t>(name.size());
    body.written += name;
    body.raw<int32_t>(version);
    body.raw<uint32_t>(section.written.size());
    body.written += section.written;
  };
  // An archive that writes changes no field.
  auto& stored = const_cast<Recipe&>(recipe);
  add("camera", kCameraVersion, [&](Archive& section) { camera_fields(section, stored.camera); });
  add("health", kHealthVersion, [&](Archive& section) { stored.baseline.fields(section); });
  for (const auto& model : recipe.models) {
    const Method& method = model->method();
    add(method.name, method.version,
        [&](Archive& section) { const_cast<Model&>(*model).fields(section, recipe.camera, method.version); });
  }
  if (!recipe.teaching.pictures.empty())
    add("teaching", kTeachingVersion, [&](Archive& section) { stored.teaching.fields(section); });
  if ((kHeaderBytes + body.written.size() + kChecksumBytes) >> 20 >= kMaxMebibytes)
    throw Error(Fault::settings, "teach: the recipe would be over the limit of ", kMaxMebibytes, " MiB");
  file.written = kMagic;
  file.raw(kVersion);
  file.raw<uint64_t>(kHeaderBytes + body.written.size() + kChecksumBytes);
  file.written += body.written;
  file.raw(checksum_of(file.written));
  return std::move(file.written);
}

RecipePtr decode_recipe(std::string_view bytes, const std::string& name) {
  const std::vector<Section> sections = sections_of(bytes, name);
  Archive({}, name).require(
      sections.size() > 2 && sections[0].name == "camera" && sections[1].name == "health",
      "it lacks a section");
  const auto read = [&](const Section& section, int latest, auto fields) {
    if (section.version > latest)
      refuse_later(name, "version ", section.version, " of the section ", section.name,
                   ", and this release reads only up to version ", latest);
    Archive archive(section.fields, name);
    fields(archive);
    archive.require(archive.at_end());
  };
  const auto recipe = std::make_shared<Recipe>();
  read(sections[0], kCameraVersion, [&](Archive& archive) { camera_fields(archive, recipe->camera); });
  read(sections[1], kHealthVersion, [&](Archive& archive) { recipe->baseline.fields(archive); });
  for (const Section& section : std::span(sections).subspan(2)) {
    if (section.name == "teaching" && !recipe->models.empty()) {
      read(section, kTeachingVersion, [&](Archive& archive) { recipe->teaching.fields(archive); });
      continue;
    }
    // To pass over a section would be to pass the parts that only it rejects.
    const auto found = std::ranges::find(methods(), section.name, &Method::name);
    if (found == methods().end())
      refuse_later(name, "a section \"", section.name, "\" that this release does not know");
    const Method& method = **found;
    std::shared_ptr<Model> model = method.make_model();
    read(section, method.version, [&](Archive& archive) {
      archive.require(recipe->models.empty()
                          ? method.can_be_first
                          : method.is_secondary &&
                                std::ranges::count(sections, section.name, &Section::name) == 1);
      model->fields(archive, recipe->camera, section.version);
    });
    recipe->models.push_back(std::move(model));
  }
  return recipe;
}

std::string read_recipe_bytes(const std::string& path) { return read_file(path, "recipe", kMaxMebibytes); }

RecipePtr read_recipe(const std::string& path) { return decode_recipe(read_recipe_bytes(path), path); }

bool holds_recipe(const std::string& path) { return start_of(path) == kMagic; }

void check_recipe_path(const std::string& path) {
  const ReplacingFile trial(path);
  if (!kMagic.starts_with(start_of(path)))
    throw Error(Fault::write, "teaching would replace \"", path, "\", which is not a recipe");
}

void write_recipe(const std::string& path, std::string_view bytes) {
  check_recipe_path(path);
  ReplacingFile file(path);
  file.write(0, std::as_bytes(std::span(bytes)));
  if (const std::string old = holds_recipe(path) ? read_recipe_bytes(path) : "";
      !old.empty() && old != bytes) {
    ReplacingFile backup(backup_name(path), path);
    backup.write(0, std::as_bytes(std::span(old)));
    backup.commit();
  }
  file.commit();
}

}  // namespace keen
