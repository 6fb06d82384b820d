#include "stage_reference.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace epiloom::cli {
namespace {

/// In a pipeline that extends another, null removes a key.
Json or_null(const char* type) { return Json::array({type, "null"}); }

Json option_schema(const OptionInfo& option) {
  Json schema{{"description", option.help}};
  if (option.type == "boolean") {
    schema["enum"] = {true, false, 1, 0, nullptr};
  } else if (option.type == "list" || option.type == "lists") {
    const Json text{{"type", "string"}};
    schema["type"] = or_null("array");
    schema["items"] = option.type == "list" ? text : Json{{"type", "array"}, {"items", text}};
  } else if (!option.choices.empty()) {
    (schema["enum"] = option.choices).push_back(nullptr);
  } else {
    schema["type"] = or_null(option.type == "path" ? "string" : option.type.c_str());
  }
  if (!option.lowest.is_null())
    schema.update({{"minimum", option.lowest}, {"maximum", option.highest}});
  if (!option.default_value.is_null()) schema["default"] = option.default_value;
  return schema;
}

Json closed_object(const Json& properties) {
  return {{"type", or_null("object")},
          {"properties", properties},
          {"additionalProperties", {{"type", "null"}}}};
}

Json stage_schema(const StageType& type) {
  Json inputs = Json::object();
  for (const Port& port : type.interface.inputs) {
    inputs[port.name] = {{"type", or_null("string")},
                         {"description", "STAGE or STAGE.PORT that gives " + port.type}};
  }
  Json properties{{"type", {{"description", type.help}}},
                  {"inputs", closed_object(inputs)},
                  {"after", option_schema({"after", "list", "The stages whose files it reads."})}};
  for (const OptionInfo& option : type.options) properties[option.name] = option_schema(option);
  return closed_object(properties);
}

/// Keeps a plugin's text from breaking a table or becoming markup.
std::string as_markdown_text(std::string_view text) {
  std::string escaped;
  bool is_code = false;
  for (const char letter : text) {
    is_code ^= letter == '`';
    if (letter == '|' ||
        (!is_code && std::string_view("<[*\\").find(letter) != std::string_view::npos))
      escaped += '\\';
    escaped += letter == '\n' ? ' ' : letter;
  }
  return escaped;
}

}  // namespace

std::string describe_ports(const std::vector<Port>& ports) {
  std::vector<std::string> texts;
  texts.reserve(ports.size());
  for (const Port& port : ports) texts.push_back(fmt::format("{} ({})", port.name, port.type));
  return texts.empty() ? "none" : fmt::format("{}", fmt::join(texts, ", "));
}

std::string describe_default(const OptionInfo& option) {
  if (option.required) return "required";
  return option.default_value.is_null() ? "not set by default"
                                        : "default " + option.default_value.dump();
}

Json pipeline_schema(const std::vector<StageType>& types) {
  Json names = Json::array();
  Json by_type = Json::array();
  for (const StageType& type : types) {
    names.push_back(type.name);
    const Json has_type{{"properties", {{"type", {{"const", type.name}}}}},
                        {"required", Json::array({"type"})}};
    by_type.push_back({{"if", has_type}, {"then", stage_schema(type)}});
  }
  const Json text{{"type", "string"}};
  const Json stage{{"type", or_null("object")},
                   {"properties", {{"type", {{"enum", names}}}}},
                   {"allOf", by_type}};
  return {
      {"$schema", "http://json-schema.org/draft-07/schema#"},
      {"title", "epiloom pipeline"},
      {"type", "object"},
      {"required", Json::array({"version", "stages"})},
      {"properties",
       {{"$schema", text},
        {"version", {{"const", 1}}},
        {"description", text},
        {"extends", text},
        {"stages", {{"type", "object"}, {"minProperties", 1}, {"additionalProperties", stage}}}}},
      {"additionalProperties", false}};
}

std::string reference_page(const std::vector<StageType>& types) {
  std::string page =
      "# Stage reference\n\nThe ports and options of every stage type, as `epiloom stages "
      "--markdown` "
      "writes them.\n";
  for (const StageType& type : types) {
    page +=
        fmt::format("\n## {}\n\n{}\n\n- Interface: {}\n- Inputs: {}\n- Outputs: {}\n", type.name,
                    as_markdown_text(type.help), type.interface.name,
                    describe_ports(type.interface.inputs), describe_ports(type.interface.outputs));
    if (!type.options.empty()) page += "\n| Option | Values | Meaning |\n|---|---|---|\n";
    for (const OptionInfo& option : type.options) {
      page += fmt::format("| `{}` | {} | {} |\n", option.name,
                          as_markdown_text(option.expectation() + "; " + describe_default(option)),
                          as_markdown_text(option.help));
    }
  }
  return page;
}

}  // namespace epiloom::cli
