// One line for a property gives its GParamSpec, its default, its getter and its setter.
#pragma once

#include <functional>
#include <vector>

#include "gst/base/element.h"

namespace keen {

struct EnumChoice {
  const char* nick;
  const char* description;
};

/// Registers an enumeration whose values count from 0, in the order of `choices`.
GType enum_type(const char* type_name, const std::vector<EnumChoice>& choices);

template <class Settings>
struct Property {
  GParamSpec* spec;
  std::function<void(const Element&, GValue*)> get;
  std::function<void(Settings&, const GValue*)> set;
  void (*adjust)(Settings&) = nullptr;
};

template <class E>
class PropertyTable {
 public:
  using Settings = typename E::Settings;

  /// Properties added after this call take effect at the next start, not on the next frame.
  void from_here_on_only_at_start() { flags_ = number_flags_ = writable(GST_PARAM_MUTABLE_READY); }

  void add(const char* name, int Settings::*member, int low, int high, const char* blurb) {
    bind(g_param_spec_int(name, name, blurb, low, high, defaults_.*member, number_flags_), member,
         g_value_get_int, g_value_set_int);
  }
  void add(const char* name, unsigned Settings::*member, const char* blurb) {
    bind(g_param_spec_uint(name, name, blurb, 0, G_MAXUINT, defaults_.*member, number_flags_), member,
         g_value_get_uint, g_value_set_uint);
  }
  void add(const char* name, uint64_t Settings::*member, const char* blurb) {
    bind(g_param_spec_uint64(name, name, blurb, 0, G_MAXUINT64, defaults_.*member, number_flags_), member,
         g_value_get_uint64, g_value_set_uint64);
  }
  void add(const char* name, double Settings::*member, double low, double high, const char* blurb) {
    bind(g_param_spec_double(name, name, blurb, low, high, defaults_.*member, number_flags_), member,
         g_value_get_double, g_value_set_double);
  }
  void add(const char* name, bool Settings::*member, const char* blurb) {
    bind(g_param_spec_boolean(name, name, blurb, defaults_.*member, flags_), member, g_value_get_boolean,
         g_value_set_boolean);
  }
  void add(const char* name, std::string Settings::*member, const char* blurb) {
    bind(
        g_param_spec_string(name, name, blurb, (defaults_.*member).c_str(), flags_), member,
        [](const GValue* value) { return g_value_get_string(value) ? g_value_get_string(value) : ""; },
        [](GValue* value, const std::string& text) { g_value_set_string(value, text.c_str()); });
  }
  template <class Enum, class Owner>
  void add(const char* name, Enum Owner::*member, GType type, const char* blurb) {
    bind(
        g_param_spec_enum(name, name, blurb, type, static_cast<int>(defaults_.*member), flags_), member,
        [](const GValue* value) { return static_cast<Enum>(g_value_get_enum(value)); },
        [](GValue* value, Enum choice) { g_value_set_enum(value, static_cast<int>(choice)); });
  }

  void add_read_only(const char* name, std::string (E::*read)() const, const char* blurb) {
    properties.push_back({g_param_spec_string(name, name, blurb, "", kReadable),
                          [read](const Element& element, GValue* value) {
                            g_value_set_string(value, (own(element).*read)().c_str());
                          }});
  }
  void add_read_only(const char* name, StructurePtr (E::*read)() const, const char* blurb) {
    properties.push_back({g_param_spec_boxed(name, name, blurb, GST_TYPE_STRUCTURE, kReadable),
                          [read](const Element& element, GValue* value) {
                            g_value_take_boxed(value, (own(element).*read)().release());
                          }});
  }

  /// Runs `adjust` whenever the property that was added last is set, for one that clears others.
  void when_set(void (*adjust)(Settings&)) { properties.back().adjust = adjust; }

  std::vector<Property<Settings>> properties;

 private:
  static constexpr auto kReadable = static_cast<GParamFlags>(G_PARAM_READABLE | G_PARAM_STATIC_STRINGS);
  static const E& own(const Element& element) { return static_cast<const E&>(element); }
  static GParamFlags writable(int more) {
    return static_cast<GParamFlags>(kReadable | G_PARAM_WRITABLE | more);
  }

  void bind(GParamSpec* spec, auto member, auto read, auto write) {
    properties.push_back(
        {spec,
         [=](const Element& element, GValue* value) { write(value, (*own(element).settings()).*member); },
         [=](Settings& settings, const GValue* value) { settings.*member = read(value); }});
  }

  Settings defaults_;
  GParamFlags flags_ = writable(GST_PARAM_MUTABLE_PLAYING);
  GParamFlags number_flags_ = writable(GST_PARAM_MUTABLE_PLAYING | GST_PARAM_CONTROLLABLE);
};

}  // namespace keen
