#include "kernels/inspect/recipe/recipe.h"

#include <zlib.h>

#include <bit>
#include <fstream>

#include "common/error.h"
#include "common/file.h"
#include "kernels/lattice/lattice.h"

namespace keen {
namespace {

constexpr std::string_view kMagic = "KEENRCP\n";
constexpr int kVersion = 2;
/// The magic, the version and the length come before the fields, and the checksum after them.
constexpr size_t kHeaderBytes = 20, kChecksumBytes = 4;
/// Real numbers are stored in units of 2^-16, which leaves out the last bits in which machines may differ.
constexpr double kRealUnit = 65536;
constexpr int kMaxMebibytes = 2047;
static_assert(std::endian::native == std::endian::little, "numbers are copied as they lie in memory");

class Writer {
 public:
  void whole(int value, int /*low*/ = 0, int /*high*/ = 0) { raw(value); }
  void real(double value, double /*low*/, double /*high*/) { raw<int64_t>(std::llround(value * kRealUnit)); }
  void samples(const Samples& plane, int /*low*/, int /*high*/, bool /*may_be_unknown*/ = false) {
    raw(plane.width), raw(plane.height);
    bytes.append(reinterpret_cast<const char*>(plane.values.data()), plane.values.size() * sizeof(int16_t));
  }
  template <class T>
  void raw(T value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  std::string bytes;
};

class Reader {
 public:
  Reader(std::string_view bytes, const std::string& name) : bytes_(bytes), name_(name) {}

  void require(bool holds, const char* otherwise) const {
    if (!holds) throw Error(Fault::decode, "the recipe \"", name_, "\" is damaged: ", otherwise);
  }
  template <class T>
  void whole(T& value, int low, int high) {
    const auto stored = raw<int32_t>();
    require(stored >= low && stored <= high, "a number is out of range");
    value = static_cast<T>(stored);
  }
  void real(double& value, double low, double high) {
    value = static_cast<double>(raw<int64_t>()) / kRealUnit;
    require(value >= low && value <= high, "a number is out of range");
  }
  void samples(Samples& plane, int low, int high, bool may_be_unknown = false) {
    int width = 0, height = 0;
    whole(width, 0, kMaxSide), whole(height, width > 0 ? 1 : 0, width > 0 ? kMaxSide : 0);
    const std::string_view stored = take(sizeof(int16_t) * width * height);
    plane = Samples(width, height);
    std::ranges::copy(stored, reinterpret_cast<char*>(plane.values.data()));
    require(std::ranges::all_of(plane.values,
                                [=](int value) {
                                  return (value >= low && value <= high) ||
                                         (may_be_unknown && value == kUnknownLevel);
                                }),
            "a sample is out of range");
  }
  template <class T>
  T raw() {
    T value{};
    std::ranges::copy(take(sizeof value), reinterpret_cast<char*>(&value));
    return value;
  }
  bool at_end() const { return bytes_.empty(); }

 private:
  std::string_view take(size_t count) {
    require(count <= bytes_.size(), "it is cut short");
    return std::exchange(bytes_, bytes_.substr(count)).substr(0, count);
  }

  std::string_view bytes_;
  const std::string& name_;
};

/// The fields in their order, with their ranges, for reading and for writing.
template <class Archive, class AnyModel>
void visit_fields(Archive& archive, AnyModel& model, uint32_t version) {
  constexpr double kLarge = 1e9;
  int method = static_cast<int>(model.method), channels = model.channel_count();
  archive.whole(method, 1, 3);
  archive.whole(channels, 1, kMaxChannels);
  if constexpr (!std::is_const_v<AnyModel>)
    model.method = static_cast<Method>(method), model.channels.resize(channels);
  archive.whole(model.taught_frames, 1, INT32_MAX);
  for (auto* side : {&model.width, &model.height}) archive.whole(*side, 0, kMaxSide);
  archive.whole(model.depth, 8, 16);
  archive.whole(model.noise_range.minimum, 1, 256);
  archive.whole(model.noise_range.maximum, 256, static_cast<int>(256 * kMaxUntaughtChange));
  archive.real(model.edge_tolerance, -1, kMaxEdgeTolerance);

  archive.real(model.max_strain, 0, kMaxStrain + 1 / kRealUnit);

  auto& [lattice, strength, misfit, ranking] = model.pattern;
  for (auto* part : {&lattice.a.x, &lattice.a.y, &lattice.b.x, &lattice.b.y})
    archive.real(*part, -kMaxSide, kMaxSide);
  for (auto* figure : {&strength, &misfit}) archive.real(*figure, 0, kLarge);
  auto& [usual, light, detail, noise, clipped, trait_tolerances] = model.baseline;
  for (auto* figure : {&usual.light, &usual.across, &usual.down, &usual.clipped, &usual.noise, &light,
                       &detail, &noise, &clipped})
    archive.real(*figure, -1, kLarge);
  archive.whole(usual.width, 0, kMaxSide);

  archive.samples(ranking, -kWhole, kWhole);
  archive.samples(model.column_gains, -kWhole / 2, kWhole / 2);
  for (auto* weights : {&model.column_weights, &model.row_weights, &model.weights})
    archive.samples(*weights, 0, kWhole);
  for (auto& channel : model.channels) {
    for (auto& tap : channel.whitening.taps) archive.whole(tap, -kWhole, kWhole);
    for (auto* share : {&channel.whitening.rim_gain, &channel.trust}) archive.whole(*share, 0, kWhole);
    auto& calibration = channel.calibration;
    for (auto* pooling : {&calibration.pooling, &calibration.energy_pooling})
      archive.whole(*pooling, 1, kWhole);
    for (auto& size : calibration.usual_sizes) archive.whole(size, 0, kMaxLimit);
    for (auto& limit : calibration.limits) archive.whole(limit, 0, kMaxLimit);
    const bool luma = &channel == model.channels.data();
    archive.samples(channel.shading, luma ? 0 : -kWhite, kWhite, true);
    archive.samples(channel.picture, luma ? 0 : -kWhite, kWhite);
  }
  // Version 1 holds no traits.
  for (int i = 0; version >= 2 && i < kTraits; ++i)
    archive.real(usual.traits[i], -kLarge, kLarge), archive.real(trait_tolerances[i], 0, kLarge);
}

/// A measured vector may be shorter than a given one: a diagonal pattern can repeat in under two pixels.
bool is_lattice(const Lattice& lattice) {
  const double a = lattice.a.length(), b = lattice.b.length();
  return a >= 1 && (lattice.stripes() || (b >= 1 && 2 * std::abs(cross(lattice.a, lattice.b)) >= a * b));
}

/// Whether the parts of a model fit each other.
bool is_consistent(const Model& model) {
  const bool part = model.method == Method::part_template;
  const auto has_size = [](const Samples& plane, int width, int height) {
    return plane.width == width && plane.height == height;
  };
  const auto is_line = [&](const Samples& plane, int length) {
    return plane.empty() || (!part && has_size(plane, length, 1));
  };
  const auto is_picture = [&](const Samples& plane) {
    return part ? !plane.empty() && has_size(plane, model.width, model.height) : plane.empty();
  };
  const auto fits = [&](const ChannelModel& channel) {
    const bool has_shading = !channel.shading.empty();
    for (int i = 0; i < kDetectors; ++i) {
      const bool fed = (&channel == model.channels.data() || judges_colour(kDetectorSpecs[i])) &&
                       (part || has_shading || !is_shade(kDetectorSpecs[i].map));
      if ((channel.calibration.limits[i] > 0) != fed) return false;
    }
    return is_picture(channel.picture) && has_shading == !model.channels[0].shading.empty() &&
           (!has_shading || has_size(channel.shading, ceil_div(model.width, kBackgroundSide),
                                     std::max(1, ceil_div(model.height, kBackgroundSide))));
  };
  return model.channel_count() != 2 && (model.method != Method::pitch || is_lattice(model.pattern.lattice)) &&
         (model.pattern.ranking.empty() ||
          (model.pattern.ranking.width == 3 && model.pattern.ranking.height <= kMaxRanked)) &&
         is_line(model.column_gains, model.width) && is_line(model.column_weights, model.width) &&
         is_line(model.row_weights, model.height) && is_picture(model.weights) &&
         std::ranges::all_of(model.channels, fits);
}

uint32_t checksum_of(std::string_view bytes) {
  return static_cast<uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

}  // namespace

const char* name_of(Method method) {
  constexpr const char* kNames[] = {"auto", "pitch", "texture", "template"};
  return kNames[static_cast<int>(method)];
}

std::string encode_recipe(const Model& model) {
  Writer fields, file;
  visit_fields(fields, model, kVersion);
  file.bytes = kMagic;
  file.raw<int32_t>(kVersion);
  file.raw<uint64_t>(kHeaderBytes + fields.bytes.size() + kChecksumBytes);
  file.bytes += fields.bytes;
  file.raw(checksum_of(file.bytes));
  if (file.bytes.size() >> 20 >= kMaxMebibytes)
    throw Error(Fault::settings, "teach: the recipe would be over the limit of ", kMaxMebibytes, " MiB");
  return std::move(file.bytes);
}

Model decode_recipe(std::string_view bytes, const std::string& name) {
  if (!bytes.starts_with(kMagic))
    throw Error(Fault::decode, "\"", name, "\" is not a recipe; make one with the property teach");
  Reader header(bytes.substr(kMagic.size()), name);
  const auto version = header.raw<uint32_t>();
  const auto length = header.raw<uint64_t>();
  header.require(bytes.size() >= std::max<uint64_t>(length, kHeaderBytes + kChecksumBytes),
                 "it is cut short");
  header.require(bytes.size() == length, "it is longer than it says");
  const std::string_view checked = bytes.substr(0, bytes.size() - kChecksumBytes);
  header.require(Reader(bytes.substr(checked.size()), name).raw<uint32_t>() == checksum_of(checked),
                 "its checksum is wrong");
  if (version < 1 || version > kVersion)
    throw Error(Fault::format, "the recipe \"", name, "\" has version ", version,
                ", and this release reads only up to version ", kVersion, "; upgrade, or teach again");

  Reader fields(checked.substr(kHeaderBytes), name);
  Model model;
  visit_fields(fields, model, version);
  fields.require(fields.at_end() && is_consistent(model), "its parts do not fit each other");
  return model;
}

Model read_recipe(const std::string& path) {
  return decode_recipe(read_file(path, "recipe", kMaxMebibytes), path);
}

void check_recipe_path(const std::string& path) {
  const ReplacingFile trial(path);
  std::string start(kMagic.size(), '\0');
  start.resize(std::ifstream(path, std::ios::binary).readsome(start.data(), std::ssize(start)));
  if (!kMagic.starts_with(start))
    throw Error(Fault::write, "teaching would replace \"", path, "\", which is not a recipe");
}

void write_recipe(const std::string& path, std::string_view bytes) {
  ReplacingFile file(path);
  file.write(0, std::as_bytes(std::span(bytes)));
  file.commit();
}

}  // namespace keen
