// A table of GObject properties that are stored as the members of a struct. A property's default is
// the initial value of its member, unless the table is given other defaults.
#pragma once

#include <functional>
#include <type_traits>
#include <vector>

#include "gst/gpu/core/element_class.h"
#include "gst/gpu/core/geometry.h"
#include "gst/gpu/core/handles.h"

namespace gstgpu {

template <typename Struct, int Mutability = GST_PARAM_MUTABLE_PLAYING>
class PropertyTable {
 public:
  static constexpr auto kFlags = static_cast<GParamFlags>(kReadWrite | Mutability);

  PropertyTable() = default;
  explicit PropertyTable(Struct defaults) : defaults_(std::move(defaults)) {}

  const Struct& defaults() const { return defaults_; }

  // `member` is a pointer to a member, or a function from the struct to a reference into it.
  template <typename Member>
  void add_number(const char* name, const char* nick, const char* blurb, Member member, gint64 min,
                  gint64 max) {
    const auto initial = initial_value(member);
    if constexpr (std::is_floating_point_v<decltype(initial)>) {
      add(
          name, member,
          [=] {
            return g_param_spec_double(name, nick, blurb, static_cast<double>(min),
                                       static_cast<double>(max), initial, kFlags);
          },
          g_value_get_double, g_value_set_double);
    } else if constexpr (std::is_unsigned_v<decltype(initial)>) {
      add(
          name, member,
          [=] {
            return g_param_spec_uint(name, nick, blurb, static_cast<guint>(min),
                                     static_cast<guint>(max), initial, kFlags);
          },
          g_value_get_uint, g_value_set_uint);
    } else {
      add(
          name, member,
          [=] {
            return g_param_spec_int(name, nick, blurb, static_cast<gint>(min),
                                    static_cast<gint>(max), initial, kFlags);
          },
          g_value_get_int, g_value_set_int);
    }
  }

  template <typename Member>
  void add_bool(const char* name, const char* nick, const char* blurb, Member member) {
    const bool initial = initial_value(member);
    add(
        name, member, [=] { return g_param_spec_boolean(name, nick, blurb, initial, kFlags); },
        g_value_get_boolean, g_value_set_boolean);
  }

  template <typename Member>
  void add_enum(const char* name, const char* nick, const char* blurb, Member member, GType type) {
    const int initial = static_cast<int>(initial_value(member));
    add(
        name, member, [=] { return g_param_spec_enum(name, nick, blurb, type, initial, kFlags); },
        g_value_get_enum, g_value_set_enum);
  }

  template <typename Member>
  void add_flags(const char* name, const char* nick, const char* blurb, Member member, GType type) {
    const unsigned initial = initial_value(member);
    add(
        name, member, [=] { return g_param_spec_flags(name, nick, blurb, type, initial, kFlags); },
        g_value_get_flags, g_value_set_flags);
  }

  // The property is a fraction that is not negative.
  void add_fraction(const char* name, const char* nick, const char* blurb, Ratio Struct::* member) {
    const Ratio initial = initial_value(member);
    entries_.push_back(
        {name,
         [=] {
           return gst_param_spec_fraction(name, nick, blurb, 0, 1, G_MAXINT, 1, initial.numerator,
                                          initial.denominator, kFlags);
         },
         [=](Struct& target, const GValue* value) {
           target.*member = {gst_value_get_fraction_numerator(value),
                             gst_value_get_fraction_denominator(value)};
         },
         [=](Struct& source, GValue* value) {
           gst_value_set_fraction(value, (source.*member).numerator, (source.*member).denominator);
         }});
  }

  // Setting the property to null restores its default.
  void add_string(const char* name, const char* nick, const char* blurb,
                  std::string Struct::* member) {
    const std::string initial = initial_value(member);
    entries_.push_back(
        {name, [=] { return g_param_spec_string(name, nick, blurb, initial.c_str(), kFlags); },
         [=](Struct& target, const GValue* value) {
           const char* text = g_value_get_string(value);
           target.*member = text ? text : initial;
         },
         [=](Struct& source, GValue* value) {
           g_value_set_string(value, (source.*member).c_str());
         }});
  }

  // The property is a GstValueArray of doubles, and is empty by default.
  void add_double_array(const char* name, const char* nick, const char* blurb,
                        std::vector<double> Struct::* member, double min, double max) {
    const auto make_spec = [=] {
      return gst_param_spec_array(
          name, nick, blurb, g_param_spec_double(name, nick, blurb, min, max, 1, kFlags), kFlags);
    };
    const auto set = [=](Struct& target, const GValue* array) {
      (target.*member).clear();
      for (guint index = 0; index < gst_value_array_get_size(array); ++index)
        (target.*member).push_back(g_value_get_double(gst_value_array_get_value(array, index)));
    };
    const auto get = [=](Struct& source, GValue* array) {
      for (const double number : source.*member) {
        Value item(G_TYPE_DOUBLE);
        g_value_set_double(item.get(), number);
        gst_value_array_append_value(array, item.get());
      }
    };
    entries_.push_back({name, make_spec, set, get});
  }

  // The table's properties get the ids from kFirstId on. A class's other properties take lower
  // ones.
  static constexpr guint kFirstId = 100;
  void install(GObjectClass* klass) const {
    guint id = kFirstId;
    for (const Entry& entry : entries_)
      g_object_class_install_property(klass, id++, entry.make_spec());
  }
  void set(Struct& target, guint id, const GValue* value) const {
    entries_.at(id - kFirstId).set(target, value);
  }
  void get(Struct source, guint id, GValue* value) const {
    entries_.at(id - kFirstId).get(source, value);
  }
  // Sets all the table's properties on another object that has them too.
  void set_all(GObject* object, Struct source) const {
    for (const Entry& entry : entries_) {
      Value value(g_object_class_find_property(G_OBJECT_GET_CLASS(object), entry.name)->value_type);
      entry.get(source, value.get());
      g_object_set_property(object, entry.name, value.get());
    }
  }

 private:
  struct Entry {
    const char* name;
    std::function<GParamSpec*()> make_spec;
    std::function<void(Struct&, const GValue*)> set;
    std::function<void(Struct&, GValue*)> get;
  };

  auto initial_value(auto member) { return std::invoke(member, defaults_); }

  template <typename Member, typename Plain>
  void add(const char* name, Member member, std::function<GParamSpec*()> make_spec,
           Plain (*read)(const GValue*), void (*write)(GValue*, Plain)) {
    using Stored = decltype(initial_value(member));
    entries_.push_back({name, std::move(make_spec),
                        [=](Struct& target, const GValue* value) {
                          std::invoke(member, target) = static_cast<Stored>(read(value));
                        },
                        [=](Struct& source, GValue* value) {
                          write(value, static_cast<Plain>(std::invoke(member, source)));
                        }});
  }

  Struct defaults_{};
  std::vector<Entry> entries_;
};

}  // namespace gstgpu
