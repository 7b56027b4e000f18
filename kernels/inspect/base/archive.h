// Reads or writes the fields of a recipe's section. One list of fields, with their ranges, serves both ways.
#pragma once

#include <bit>
#include <string>
#include <utility>

#include "common/error.h"
#include "kernels/inspect/base/planes.h"

namespace keen {

class Archive {
 public:
  /// For real numbers that have no limit of their own.
  static constexpr double kLarge = 1e9;

  /// For writing, which changes no field.
  Archive() = default;
  /// For reading. Errors call the recipe by `name`.
  Archive(std::string_view bytes, std::string_view name) : is_reading_(true), unread_(bytes), name_(name) {}

  void require(bool holds, const char* otherwise = "its parts do not fit each other") const {
    if (is_reading_ && !holds)
      throw Error(Fault::decode, "the recipe \"", name_, "\" is damaged: ", otherwise);
  }
  std::string_view take(size_t count) {
    require(count <= unread_.size(), "it is cut short");
    return std::exchange(unread_, unread_.substr(count)).substr(0, count);
  }
  template <class T>
  T raw(T value = {}) {
    copy(&value, sizeof value);
    return value;
  }

  template <class T>
  void whole(T& value, int low, int high) {
    keep(value, raw<int32_t>(value), low, high);
  }
  void real(double& value, double low, double high) {
    keep(value, static_cast<double>(raw<int64_t>(std::llround(value * kRealUnit))) / kRealUnit, low, high);
  }
  /// Samples may also be `exception`.
  void plane(Samples& samples, int low, int high, int exception = 0) {
    int width = samples.width, height = samples.height;
    whole(width, 0, kMaxSide);
    whole(height, width > 0 ? 1 : 0, width > 0 ? kMaxSide : 0);
    const size_t size = sizeof(int16_t) * width * height;
    require(size <= unread_.size(), "it is cut short");
    if (is_reading_) samples = Samples(width, height);
    copy(samples.values.data(), size);
    const auto is_valid = [=](int value) { return (value >= low && value <= high) || value == exception; };
    require(std::ranges::all_of(samples.values, is_valid), "a sample is out of range");
  }

  /// Small numbers, each in a byte.
  void bytes(std::vector<int8_t>& values, int max_count, int max_magnitude) {
    list(values, max_count,
         [&](int8_t& value) { keep<int8_t, int>(value, raw(value), -max_magnitude, max_magnitude); });
  }
  /// Exactly, as IEEE's 32 bits.
  void floats(std::vector<float>& values, int max_count) {
    list(values, max_count, [&](float& value) { keep<float, float>(value, raw(value), -kLarge, kLarge); });
  }
  void text(std::string& value) {
    list(value, INT32_MAX, [&](char& letter) { keep<char, int>(letter, raw(letter), INT8_MIN, UINT8_MAX); });
  }
  /// The count, and then `fields(item)` of each, which takes a byte or more.
  void list(auto& items, int max_count, auto fields) {
    auto count = static_cast<int>(items.size());
    whole(count, 0, max_count);
    require(std::cmp_less_equal(count, unread_.size()), "it is cut short");
    resize(items, count);
    for (auto& item : items) fields(item);
  }

  /// For what a section does not store, since it follows from another.
  void set(int& field, int value) const {
    if (is_reading_) field = value;
  }
  void resize(auto& fields, int count) const {
    if (is_reading_) fields.resize(count);
  }

  bool at_end() const { return unread_.empty(); }

  std::string written;

 private:
  /// Real numbers are stored in units of 2^-16, which leaves out the last bits in which machines may differ.
  static constexpr double kRealUnit = 65536;
  static_assert(std::endian::native == std::endian::little, "numbers are copied as they lie in memory");

  void copy(void* field, size_t size) {
    is_reading_ ? void(std::ranges::copy(take(size), static_cast<char*>(field)))
                : void(written.append(static_cast<const char*>(field), size));
  }
  template <class T, class Stored>
  void keep(T& field, Stored value, Stored low, Stored high) const {
    require(value >= low && value <= high, "a number is out of range");
    if (is_reading_) field = static_cast<T>(value);
  }

  bool is_reading_ = false;
  std::string_view unread_, name_;
};

}  // namespace keen
