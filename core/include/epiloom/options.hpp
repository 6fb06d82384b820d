#pragma once

#include <algorithm>
#include <filesystem>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace epiloom {

using Json = nlohmann::ordered_json;

enum class Affects : std::uint8_t {
  result,    ///< Changing it redoes the stage's work.
  plan_only  ///< It sets speed, or which items exist; their own keys cover the rest.
};

/// One option, free of its C++ type.
struct OptionInfo {
  std::string name;
  /// `boolean`, `integer`, `number`, `string`, `path`, a `list` of strings, or `lists` of them.
  std::string type;
  std::string help;
  Json default_value;  ///< Null if it has none.
  Json lowest;
  Json highest;
  std::vector<std::string> choices;
  bool required = false;
  bool affects_result = true;

  /// "an integer from 1 to 20", for instance.
  std::string expectation() const;
};

/// Checks `given`, and returns it with every default filled in. Throws `InputError`.
Json resolve_options(const std::vector<OptionInfo>& table, const Json& given);

using TextList = std::vector<std::string>;

/// Declares an option: a number, flag, string, path, enum, `std::optional` number, `TextList`, or a
/// vector of those lists.
/// An options struct lists its fields in a tuple returned by a static `fields()`.
template <class Options, class T>
struct Field {
  Field(const char* name, T Options::*member, const char* help, Affects affects = Affects::result)
      : member(member) {
    info.name = name;
    info.help = help;
    info.affects_result = affects == Affects::result;
  }
  Field(const char* name, T Options::*member, double lowest, double highest, const char* help,
        Affects affects = Affects::result)
      : Field(name, member, help, affects) {
    info.lowest = lowest;
    info.highest = highest;
  }
  /// For an enum: the names of its values, in order.
  Field(const char* name, T Options::*member, std::vector<std::string> choices, const char* help)
      : Field(name, member, help) {
    info.choices = std::move(choices);
  }

  T Options::*member;
  OptionInfo info;
};

namespace detail {

template <class T>
void describe(OptionInfo& info, const T& value) {
  if constexpr (requires { value.has_value(); }) {
    describe(info, value.value_or(0));
    if (!value) info.default_value = nullptr;
  } else if constexpr (std::is_enum_v<T>) {
    describe(info, info.choices.at(static_cast<std::size_t>(value)));
  } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
    info.type = "path";
    info.required = true;
  } else if constexpr (std::is_same_v<T, TextList> || std::is_same_v<T, std::vector<TextList>>) {
    info.type = std::is_same_v<T, TextList> ? "list" : "lists";
    info.default_value = value;
  } else {
    static_assert(!std::is_same_v<T, float>, "use double, which prints as it was typed");
    info.type = std::is_same_v<T, bool>       ? "boolean"
                : std::is_integral_v<T>       ? "integer"
                : std::is_floating_point_v<T> ? "number"
                                              : "string";
    info.default_value = value;
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      if (info.lowest.is_null()) {
        info.lowest = std::numeric_limits<T>::lowest();
        info.highest = std::numeric_limits<T>::max();
      }
    }
  }
}

template <class T>
void assign(T& member, const OptionInfo& info, const Json& value) {
  if constexpr (requires { member.has_value(); }) {
    if (!value.is_null()) member = value.get<typename T::value_type>();
  } else if constexpr (std::is_enum_v<T>) {
    member = static_cast<T>(std::ranges::find(info.choices, value.get<std::string>()) -
                            info.choices.begin());
  } else {
    member = value.get<T>();
  }
}

}  // namespace detail

template <class Options>
std::vector<OptionInfo> option_table() {
  std::vector<OptionInfo> table;
  [[maybe_unused]] const Options defaults{};
  std::apply(
      [&](const auto&... field) {
        (detail::describe(table.emplace_back(field.info), defaults.*field.member), ...);
      },
      Options::fields());
  return table;
}

template <class Options>
Options parse_options(const Json& given) {
  const Json resolved = resolve_options(option_table<Options>(), given);
  Options options{};
  std::apply(
      [&](const auto&... field) {
        (detail::assign(options.*field.member, field.info, resolved.at(field.info.name)), ...);
      },
      Options::fields());
  return options;
}

struct NoOptions {
  static auto fields() { return std::tuple{}; }
};

}  // namespace epiloom
