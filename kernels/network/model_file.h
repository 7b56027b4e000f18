// Finds and opens the files of pretrained models.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "common/error.h"

namespace keen {

/// As the model hub names it. python/keen/weights.py has the same list.
struct ModelName {
  const char *repository, *file;
  uint32_t checksum = 0;  ///< the file's CRC-32, if no other may stand in for it
};

/// Its path, or empty. It is looked for in KEEN_MODELS, in the build folder, in the user's own and where it
/// is installed.
std::string find_model(const ModelName& name);
/// Says how to get it.
Error missing_model(const ModelName& name);

using Tensors = std::map<std::string, std::span<const float>>;

/// Those of 32-bit floats in a safetensors file. They point into it.
Tensors parse_safetensors(std::string_view bytes);

/// A safetensors file of 32-bit floats, mapped into memory.
class TensorFile {
 public:
  /// Throws, with how to get the file, unless it is there and has its checksum.
  explicit TensorFile(const ModelName& name);

  std::span<const float> tensor(const std::string& name, size_t size) const;

 private:
  std::shared_ptr<const char> bytes_;
  Tensors tensors_;
};

}  // namespace keen
