#include "kernels/convolve/settings.h"

#include <iconv.h>

#include "common/file.h"

namespace keen {
namespace {

/// As UTF-8. Windows programs save "Unicode text" as UTF-16, with a BOM.
std::string read_kernel_file(const std::string& path) {
  std::string bytes = read_file(path, "kernel-file", 1);
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF")) return bytes;
  const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open("UTF-8", "UTF-16"), iconv_close);
  std::string text(2 * bytes.size(), '\0');
  char *from = bytes.data(), *to = text.data();
  size_t left = bytes.size(), room = text.size();
  if (iconv(converter.get(), &from, &left, &to, &room) != 0)
    throw Error(Fault::settings, path, ": is not valid UTF-16");
  return text.substr(0, text.size() - room);
}

}  // namespace

Convolution KernelSettings::convolution() const {
  const bool from_file = !kernel_file.empty();
  const std::string text = from_file         ? read_kernel_file(kernel_file)
                           : !kernel.empty() ? kernel
                                             : kPresetKernels[static_cast<int>(preset)].text;
  return {kernel_weights(text, divisor, from_file ? kernel_file : "kernel"), offset, absolute};
}

NumberTable kernel_weights(std::string_view text, double divisor, std::string_view what) {
  NumberTable table = parse_number_table(text, what);
  if (table.values.empty()) throw Error(Fault::settings, what, ": holds no numbers");
  if (table.columns > kMaxKernelSide || table.rows > kMaxKernelSide) {
    throw Error(Fault::settings, what, ": is ", table.columns, " wide and ", table.rows,
                " high; the limit is ", kMaxKernelSide);
  }
  double sum = 0;
  double size = 0;
  for (const double value : table.values) {
    sum += value;
    size += std::abs(value);
  }
  // Decimals that cancel on paper, such as 0.1 0.2 -0.3, do not quite in binary.
  if (divisor == 0) divisor = std::abs(sum) > 1e-9 * size ? sum : 1;
  for (double& value : table.values) value /= divisor;
  if (!std::isfinite(size / divisor))
    throw Error(Fault::settings, what, ": its weights over the divisor are not finite");
  return table;
}

}  // namespace keen
