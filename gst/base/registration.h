// All the GObject code that an element needs.
//
// A class `E` derives from Source, Sink or Transform through WithSettings, from a filter base through
// Configured, or from Analyser. It has:
//   static constexpr ElementInfo kInfo;
//   static void describe(PropertyTable<E>&);
//   static RecordKind record_kind();   // if it gives records
#pragma once

#include "gst/base/properties.h"

namespace keen {

template <class E>
class Registration {
 public:
  static bool add_to(GstPlugin* plugin) {
    Log::named(E::kInfo.name, E::kInfo.title);
    if constexpr (requires { E::record_kind(); }) register_record_kind(E::record_kind());
    static const GType type = g_type_register_static_simple(
        E::gst_type(), E::kInfo.type_name, sizeof(typename E::GstClass), init_class,
        sizeof(Instance<typename E::Gst>), init_instance, GTypeFlags{});
    return gst_element_register(plugin, E::kInfo.name, GST_RANK_NONE, type);
  }

  static const auto& properties() {
    // Never destroyed: an element may outlive static destructors.
    static const auto* const table = [] {
      auto* made = new PropertyTable<E>;
      E::describe(*made);
      return made;
    }();
    return table->properties;
  }

 private:
  static void init_class(gpointer klass, gpointer /*data*/) {
    auto* object_class = G_OBJECT_CLASS(klass);
    object_class->get_property = [](GObject* object, guint id, GValue* value, GParamSpec*) {
      const E& element = object_of<E>(object);
      element.guard(false, [&] { return properties()[id - 1].get(element, value), true; });
    };
    object_class->set_property = [](GObject* object, guint id, const GValue* value, GParamSpec*) {
      E& element = object_of<E>(object);
      const auto set = [&, &property = properties()[id - 1]](typename E::Settings& settings) {
        property.set(settings, value);
        if (property.adjust) property.adjust(settings);
        if constexpr (requires { settings.note_set(""); }) settings.note_set(property.spec->name);
      };
      element.guard(false, [&] { return element.change_settings(set), true; });
    };
    object_class->finalize = [](GObject* object) {
      delete &object_of<E>(object);
      G_OBJECT_CLASS(g_type_class_peek(E::gst_type()))->finalize(object);
    };
    guint id = 0;
    for (const auto& property : properties())
      g_object_class_install_property(object_class, ++id, property.spec);

    auto* element_class = GST_ELEMENT_CLASS(klass);
    gst_element_class_set_static_metadata(element_class, E::kInfo.title, E::kInfo.classification,
                                          E::kInfo.description, "The gst-keen developers");
    const CapsPtr caps = E::template_caps();
    GST_MINI_OBJECT_FLAG_SET(caps.get(), GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
    const auto add_pad = [&](const char* name, GstPadDirection direction) {
      gst_element_class_add_pad_template(element_class,
                                         gst_pad_template_new(name, direction, GST_PAD_ALWAYS, caps.get()));
    };
    if (E::kHasSourcePad) add_pad("src", GST_PAD_SRC);
    if (E::kHasSinkPad) add_pad("sink", GST_PAD_SINK);
    E::install(static_cast<typename E::GstClass*>(klass));
  }

  static void init_instance(GTypeInstance* instance, gpointer /*klass*/) {
    reinterpret_cast<Instance<typename E::Gst>*>(instance)->object = new E(GST_ELEMENT(instance));
  }
};

/// Each element's file instantiates this, for gst/elements/list.cpp to call.
template <class E>
bool register_element(GstPlugin* plugin) {
  return Registration<E>::add_to(plugin);
}

}  // namespace keen
