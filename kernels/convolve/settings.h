// The ways in which users give a kernel.
#pragma once

#include "kernels/convolve/quantise.h"

namespace keen {

struct PresetKernel {
  const char *name, *description, *text;
};

inline constexpr PresetKernel kPresetKernels[] = {
    {"none", "No preset", "1"},
    {"sharpen", "Sharpens edges", "0 -1 0; -1 5 -1; 0 -1 0"},
    {"sobel-x", "Sobel's horizontal gradient", "-1 0 1; -2 0 2; -1 0 1"},
    {"sobel-y", "Sobel's vertical gradient", "-1 -2 -1; 0 0 0; 1 2 1"},
    {"scharr-x", "Scharr's horizontal gradient", "-3 0 3; -10 0 10; -3 0 3"},
    {"scharr-y", "Scharr's vertical gradient", "-3 -10 -3; 0 0 0; 3 10 3"},
    {"laplacian", "The Laplacian of four neighbours", "0 1 0; 1 -4 1; 0 1 0"},
    {"emboss", "A relief, along the diagonal", "-2 -1 0; -1 1 1; 0 1 2"}};

/// An index of `kPresetKernels`.
enum class Preset : int { none };

inline constexpr double kMaxDivisor = 1e18, kMaxOffset = 65535;

struct KernelSettings {
  std::string kernel, kernel_file;  ///< the file wins, and then the text
  Preset preset = Preset::none;
  double divisor = 0, offset = 0;
  bool absolute = false;

  /// Reads the file, if one is named.
  Convolution convolution() const;
};

/// Parses kernel text, and divides by `divisor`: if that is 0, by the sum, or by 1 if the sum is 0 too.
NumberTable kernel_weights(std::string_view text, double divisor, std::string_view what);

}  // namespace keen
