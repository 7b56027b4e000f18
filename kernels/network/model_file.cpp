#include "kernels/network/model_file.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include <cstring>
#include <filesystem>
#include <nlohmann/json.hpp>

namespace keen {
namespace {

namespace fs = std::filesystem;

Error refusal(Fault fault, const ModelName& name, const auto&... cause) {
  return Error(fault, "the weights of ", name.repository, " ", cause...,
               ". Run `keen models --fetch`, or download ", name.file, " from the Hugging Face repository ",
               name.repository, " and set KEEN_MODELS to its folder");
}

}  // namespace

std::string find_model(const ModelName& name) {
  const fs::path own = fs::path(name.repository) / name.file;
  std::vector<fs::path> paths;
  if (const char* folder = std::getenv("KEEN_MODELS"); folder && *folder)
    paths = {folder / own, folder / fs::path(name.repository).filename() / name.file,
             fs::path(folder) / name.file};
  if (Dl_info self; dladdr(reinterpret_cast<void*>(&find_model), &self)) {
    // Beside the plugins' folder, and in a wheel beside the module.
    for (const char* folder : {"../models", "models"})
      paths.push_back(fs::path(self.dli_fname).parent_path() / folder / own);
  }
  if (const char* home = std::getenv("HOME"))
    paths.push_back(fs::path(home) / ".local/share/gst-keen/models" / own);
  for (const char* folder : {KEEN_MODEL_DIR, "/usr/share/gst-keen/models"}) paths.push_back(folder / own);
  std::error_code unreadable;
  const auto found = std::ranges::find_if(
      paths, [&](const fs::path& path) { return fs::is_regular_file(path, unreadable); });
  return found == paths.end() ? "" : found->string();
}

Error missing_model(const ModelName& name) { return refusal(Fault::not_found, name, "are missing"); }

Tensors parse_safetensors(std::string_view bytes) try {
  const auto require = [](bool holds) {
    if (!holds) throw Error(Fault::decode, "the weights are cut short, or a tensor lies outside them");
  };
  uint64_t header_size = 0;
  require(bytes.size() >= sizeof header_size);
  std::memcpy(&header_size, bytes.data(), sizeof header_size);
  bytes.remove_prefix(sizeof header_size);
  require(header_size <= bytes.size());
  const std::string_view data = bytes.substr(header_size);
  const nlohmann::json entries = nlohmann::json::parse(bytes.substr(0, header_size));
  Tensors tensors;
  for (const auto& [name, entry] : entries.items()) {
    if (entry.value("dtype", "") != "F32") continue;
    const auto [begin, end] = entry.at("data_offsets").get<std::array<size_t, 2>>();
    require(begin <= end && end <= data.size() && (header_size + begin) % sizeof(float) == 0);
    tensors[name] = {reinterpret_cast<const float*>(data.data() + begin), (end - begin) / sizeof(float)};
  }
  return tensors;
} catch (const nlohmann::json::exception& error) {
  throw Error(Fault::decode, "the weights are not a safetensors file: ", error.what());
}

TensorFile::TensorFile(const ModelName& name) {
  const std::string path = find_model(name);
  if (path.empty()) throw missing_model(name);
  const size_t size = fs::file_size(path);
  if (size == 0) throw refusal(Fault::decode, name, "in \"", path, "\" are empty");
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* mapped = descriptor < 0 ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int code = errno;
  if (descriptor >= 0) close(descriptor);
  if (mapped == MAP_FAILED)
    throw refusal(Fault::read, name, "in \"", path,
                  "\" cannot be read: ", std::generic_category().message(code));
  bytes_.reset(static_cast<const char*>(mapped), [=](const char*) { munmap(mapped, size); });
  if (crc32_z(0, static_cast<const Bytef*>(mapped), size) != name.checksum)
    throw refusal(Fault::decode, name, "in \"", path, "\" are damaged, or are another model's");
  tensors_ = parse_safetensors({bytes_.get(), size});
}

std::span<const float> TensorFile::tensor(const std::string& name, size_t size) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end() || found->second.size() != size)
    throw Error(Fault::decode, "the weights have no tensor ", name, " of ", size, " values");
  return found->second;
}

}  // namespace keen
