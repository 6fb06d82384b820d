#include "epiloom/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "epiloom/error.hpp"

namespace epiloom {
namespace {

bool is_text_list(const Json& value) {
  return value.is_array() && std::all_of(value.begin(), value.end(), std::mem_fn(&Json::is_string));
}

bool accepts(const OptionInfo& option, const Json& value) {
  if (value.is_null()) return option.default_value.is_null() && !option.required;
  if (option.type == "boolean") return value.is_boolean() || value == 0 || value == 1;
  if (option.type == "list") return is_text_list(value);
  if (option.type == "lists") {
    return value.is_array() && std::all_of(value.begin(), value.end(), is_text_list);
  }
  if (option.type == "path") return value.is_string() && !value.get<std::string>().empty();
  if (option.type == "string") {
    return value.is_string() && (option.choices.empty() ||
                                 std::ranges::count(option.choices, value.get<std::string>()) > 0);
  }
  if (!value.is_number()) return false;
  const auto number = value.get<double>();
  return (option.type == "number" || std::trunc(number) == number) &&
         (option.lowest.is_null() || (number >= option.lowest && number <= option.highest));
}

/// One spelling for each value, so that 2 and 2.0 give the same key.
Json canonical(const OptionInfo& option, const Json& value) {
  if (!value.is_number()) return value;
  if (option.type == "boolean") return value == 1;
  return option.type == "integer" ? Json(value.get<std::int64_t>()) : Json(value.get<double>());
}

}  // namespace

std::string OptionInfo::expectation() const {
  if (!choices.empty()) return fmt::format("one of {}", fmt::join(choices, ", "));
  if (type == "boolean") return "true or false";
  if (type == "list") return "a list of strings";
  if (type == "lists") return "a list of lists of strings";
  std::string kind = (type == "integer" ? "an " : "a ") + type;
  if (lowest.is_null()) return kind;
  return fmt::format("{} from {} to {}", kind, lowest.get<double>(), highest.get<double>());
}

Json resolve_options(const std::vector<OptionInfo>& table, const Json& given) {
  std::vector<std::string> names;
  names.reserve(table.size());
  for (const OptionInfo& option : table) names.push_back(option.name);
  for (const auto& entry : given.items()) {
    if (std::ranges::count(names, entry.key()) == 0) {
      throw InputError(unknown_name("option", entry.key(), names));
    }
  }

  Json resolved = Json::object();
  for (const OptionInfo& option : table) {
    if (option.required && !given.contains(option.name)) {
      throw InputError(fmt::format("option \"{}\" is required: {}", option.name, option.help));
    }
    const Json& value = given.contains(option.name) ? given[option.name] : option.default_value;
    if (!accepts(option, value)) {
      throw InputError(fmt::format("option \"{}\" is {}; it must be {}", option.name,
                                   value.dump(-1, ' ', false, Json::error_handler_t::replace),
                                   option.expectation()));
    }
    resolved[option.name] = canonical(option, value);
  }
  return resolved;
}

}  // namespace epiloom
