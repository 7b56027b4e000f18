// The fields keep their bytes, and only change places. Their ranges are checked when the sections are read.
// The counts here are those of the old files, and must not follow the bank's.
#include "kernels/inspect/recipe/recipe.h"

namespace keen {

std::vector<Section> migrate_flat_recipe(Archive& flat, uint32_t version) {
  enum { kPitch = 1, kTexture, kTemplate };
  const auto wholes = [&](size_t count) { return std::string(flat.take(sizeof(int32_t) * count)); };
  const auto reals = [&](size_t count) { return std::string(flat.take(sizeof(int64_t) * count)); };
  const auto written = [](std::initializer_list<int32_t> values) {
    return std::string(reinterpret_cast<const char*>(values.begin()), sizeof(int32_t) * values.size());
  };
  const auto plane = [&] {
    int width = 0, height = 0;
    for (int* side : {&width, &height}) flat.whole(*side, 0, kMaxSide);
    return written({width, height}).append(flat.take(sizeof(int16_t) * width * height));
  };
  int method = 0, channels = 0, frames = 0;
  flat.whole(method, kPitch, kTemplate);
  flat.whole(channels, 1, kMaxChannels);
  flat.whole(frames, 1, INT32_MAX);
  const std::string size_and_depth = wholes(3), noise_range = wholes(2), tolerances = reals(2);
  const std::string lattice_and_strength = reals(5), misfit = reals(1), usual = reals(9), width = wholes(1);
  const std::string ranking = plane(), gains = plane(), columns = plane(), rows = plane(), weights = plane();
  std::string filters, trusts, calibrations, shadings, pictures;
  for (int channel = 0; channel < channels; ++channel) {
    filters += wholes(12 + 1);
    trusts += wholes(1);
    calibrations += wholes(2 + 33 + 69);
    shadings += plane();
    pictures += plane();
  }
  const std::string traits = version >= 2 ? reals(10) : std::string(10 * sizeof(int64_t), '\0');
  flat.require(flat.at_end());

  double misfit_share = 0;
  Archive(misfit, "").real(misfit_share, -HUGE_VAL, HUGE_VAL);
  const std::string flags =
      written({frames >= kMinForSpread, method == kPitch && misfit_share <= kRoughMisfit});
  const std::string bank = noise_range + calibrations, surface = columns + rows + shadings + bank;
  return {{"camera", 1, written({frames, channels}) + size_and_depth + gains},
          {"health", 1, usual + width + traits + flags},
          method == kPitch ? Section{"pitch", 1, lattice_and_strength + misfit + ranking + trusts + surface}
          : method == kTexture ? Section{"texture", 1, filters + surface}
                               : Section{"template", 1, tolerances + weights + pictures + bank}};
}

}  // namespace keen
