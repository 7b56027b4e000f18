#include "kernels/inspect/train/warnings.h"

namespace keen {
namespace {

/// A recipe sees poorly if a square of a tenth of the part needs more grey levels than this.
constexpr int kPoorContrast = 64;
/// A left-out frame is held against fewer than a new one is, so noise alone may take it past the limit.
constexpr double kDoubtfulScore = 1.3 * kScoreAtLimit;

}  // namespace

std::string listed(const std::vector<std::string>& names) {
  constexpr size_t kMax = 12;
  std::string text;
  for (size_t i = 0; i < std::min(names.size(), kMax); ++i) text += (i > 0 ? ", " : "") + names[i];
  return names.size() > kMax ? text_of(text, " and ", names.size() - kMax, " more") : text;
}

void add_warnings(const TeachingReport& report, std::vector<std::string>& warnings) {
  std::vector<std::string> odd, doubtful;
  std::vector<std::vector<std::string>> variants;
  for (const TeachingReport::Picture& picture : report.pictures) {
    if (picture.is_odd || picture.score >= kDoubtfulScore)
      (picture.is_odd ? odd : doubtful).push_back(picture.name);
    variants.resize(std::max<size_t>(variants.size(), picture.variant));
    if (picture.variant > 0) variants[picture.variant - 1].push_back(picture.name);
  }
  if (!odd.empty())
    warnings.push_back("teaching has left out what is unlike the other frames: " + listed(odd));
  if (!doubtful.empty())
    warnings.push_back("these frames are taught, but would otherwise fail; check that they are good: " +
                       listed(doubtful));
  if (variants.size() > 1) {
    std::string& text = warnings.emplace_back(
        text_of("the taught frames show ", variants.size(),
                " variants, and all will pass; check that none is another product, or a fault that repeats"));
    for (size_t i = 0; i < variants.size(); ++i)
      text += text_of(". Variant ", i + 1, ": ", listed(variants[i]));
  }
  const auto [size, contrast] = report.sensitivity.back();
  if (contrast == 0 || contrast > kPoorContrast)
    warnings.push_back(
        text_of("the frames differ so much that a fault of ", size, " px ",
                contrast == 0 ? "may pass at any contrast"
                              : text_of("passes if it has less contrast than ", contrast, " grey levels"),
                report.is_estimate ? " (an estimate, from under four frames)" : ""));
}

}  // namespace keen
