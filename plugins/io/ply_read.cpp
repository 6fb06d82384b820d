#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "epiloom/error.hpp"
#include "point_table.hpp"

namespace epiloom::io {
namespace {

ScalarType ply_type(const FieldReader& reader, const std::string& name, bool is_big_endian) {
  static const std::map<std::string, ScalarType> kTypes{
      {"char", {'I', 1}},  {"int8", {'I', 1}},    {"uchar", {'U', 1}},  {"uint8", {'U', 1}},
      {"short", {'I', 2}}, {"int16", {'I', 2}},   {"ushort", {'U', 2}}, {"uint16", {'U', 2}},
      {"int", {'I', 4}},   {"int32", {'I', 4}},   {"uint", {'U', 4}},   {"uint32", {'U', 4}},
      {"float", {'F', 4}}, {"float32", {'F', 4}}, {"double", {'F', 8}}, {"float64", {'F', 8}},
      {"int64", {'I', 8}}, {"uint64", {'U', 8}}};
  const auto found = kTypes.find(name);
  if (found == kTypes.end()) reader.fail(fmt::format("\"{:.40}\" is not a type of PLY", name));
  return {found->second.kind, found->second.bytes, is_big_endian};
}

Column read_property(FieldReader& reader, bool is_big_endian) {
  Column column;
  std::string type = lower_case(reader.word());
  if (type == "list") {
    column.list_size = ply_type(reader, lower_case(reader.word()), is_big_endian);
    type = lower_case(reader.word());
  }
  column.type = ply_type(reader, type, is_big_endian);
  column.name = lower_case(reader.name());
  return column;
}

}  // namespace

PointTable read_ply(FieldReader& reader) {
  std::string format;
  std::vector<PointTable> elements;
  while (true) {
    if (!reader.next_record()) throw InputError("it has no end_header; is the file cut off?");
    const std::string keyword = lower_case(reader.word());
    if (keyword == "end_header") break;
    if (keyword == "format") {
      format = lower_case(reader.word());
    } else if (keyword == "element") {
      const std::string name = lower_case(reader.word());
      const auto count = reader.number<std::uint64_t>();
      elements.push_back(name == "vertex"
                             ? PointTable{.rows = checked_count(reader, count)}
                             : PointTable{fmt::format("elements \"{:.40}\"", name), count});
    } else if (keyword == "property" && !elements.empty()) {
      elements.back().columns.push_back(read_property(reader, format == "binary_big_endian"));
    } else if (keyword != "comment" && keyword != "obj_info") {
      reader.fail(fmt::format("\"{:.40}\" does not belong here in a PLY header", keyword));
    }
    reader.skip_line();
  }
  const bool is_text = format == "ascii";
  if (!is_text && format != "binary_little_endian" && format != "binary_big_endian") {
    throw InputError("its format must be ascii, binary_little_endian or binary_big_endian");
  }

  std::string_view data = reader.rest();
  for (PointTable& element : elements) {
    is_text ? element.read_text(reader) : void(data = element.read_binary(data));
    if (element.row_name != PointTable().row_name) continue;
    if (is_text && &element == &elements.back()) element.require_end(reader);
    return std::move(element);
  }
  throw InputError("it has no element \"vertex\"");
}

}  // namespace epiloom::io
