#include <fmt/format.h>
#include <lzf.h>

#include <array>

#include "epiloom/error.hpp"
#include "point_table.hpp"

namespace epiloom::io {
namespace {

/// Reads the rest of a line that has an entry for each field.
void describe_fields(FieldReader& reader, const std::string& keyword,
                     std::vector<Column>& columns) {
  for (Column& column : columns) {
    if (reader.at_line_end())
      reader.fail(fmt::format("it needs an entry for each of the {} fields", columns.size()));
    if (keyword == "size") column.type.bytes = reader.number<int>();
    if (keyword == "type")
      column.type.kind =
          static_cast<char>(std::toupper(static_cast<unsigned char>(reader.word()[0])));
    if (keyword == "count") column.repeats = reader.number<std::uint32_t>();
  }
}

/// Two sizes, and then LZF data that unpacks to one whole field after another.
void unpack_fields(std::string_view data, PointTable& table) {
  constexpr std::uint64_t kBestRatio = 88;  // LZF's longest match: 264 bytes from 3.
  std::array<std::uint32_t, 2> sizes{};
  if (data.size() < sizeof sizes) table.refuse_short(0);
  std::memcpy(sizes.data(), data.data(), sizeof sizes);
  data.remove_prefix(sizeof sizes);
  const auto [packed, unpacked] = sizes;
  if (data.size() < packed) {
    throw InputError(fmt::format(
        "it declares {} points in {} compressed bytes, but ends after {}; is the file cut off?",
        table.rows, packed, data.size()));
  }
  std::size_t row_bytes = 0;
  for (const Column& column : table.columns) row_bytes += column.bytes();
  const bool fits = unpacked % row_bytes == 0 && unpacked / row_bytes == table.rows &&
                    unpacked <= kBestRatio * packed;
  if (fits) table.storage.resize(unpacked);
  if (!fits || lzf_decompress(data.data(), packed, table.storage.data(), unpacked) != unpacked) {
    throw InputError(
        fmt::format("its compressed data does not unpack to the declared {} points", table.rows));
  }
  const char* first = table.storage.data();
  for (Column& column : table.columns) {
    column.stored = column.type;
    column.first = first;
    column.stride = column.bytes();
    first += table.rows * column.stride;
  }
}

}  // namespace

PointTable read_pcd(FieldReader& reader, std::string keyword) {
  PointTable table;
  std::optional<std::uint64_t> points;
  std::optional<std::uint64_t> width;
  std::uint64_t height = 1;
  for (; keyword != "data"; keyword = lower_case(reader.word())) {
    if (keyword == "fields" || keyword == "columns") {
      reader.list([&] { table.columns.push_back({lower_case(reader.word()), {'F', 4}}); });
    } else if (keyword == "size" || keyword == "type" || keyword == "count") {
      describe_fields(reader, keyword, table.columns);
    } else if (keyword == "points") {
      points = checked_count(reader, reader.number<std::uint64_t>());
    } else if (keyword == "width") {
      width = checked_count(reader, reader.number<std::uint64_t>());
    } else if (keyword == "height") {
      height = checked_count(reader, reader.number<std::uint64_t>());
    } else if (keyword == "version" || keyword == "viewpoint") {
      reader.skip_line();
    } else {
      reader.fail(fmt::format("\"{:.40}\" does not belong in a PCD header", keyword));
    }
    if (!reader.next_record()) throw InputError("it has no DATA line; is the file cut off?");
  }
  if (table.columns.empty() || !(points || width)) reader.fail("FIELDS and POINTS must come first");
  table.rows = points ? *points : checked_count(reader, *width * height);
  for (const Column& column : table.columns) {
    if (column.type.is_valid() && column.repeats > 0) continue;
    throw InputError(
        fmt::format("field \"{:.40}\" has an impossible TYPE, SIZE or COUNT", column.name));
  }

  const std::string form = lower_case(reader.word());
  if (table.rows == 0) return table;
  if (form == "ascii") {
    table.read_text(reader);
    table.require_end(reader);
  } else if (form == "binary") {
    table.read_binary(reader.rest());
  } else if (form == "binary_compressed") {
    unpack_fields(reader.rest(), table);
  } else {
    reader.fail("DATA must be ascii, binary or binary_compressed");
  }
  return table;
}

}  // namespace epiloom::io
