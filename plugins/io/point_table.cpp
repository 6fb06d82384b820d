#include "point_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "epiloom/error.hpp"

namespace epiloom::io {
namespace {

template <class T>
void load_as(const char* first, std::size_t stride, std::span<double> values, bool is_big_endian) {
  for (double& value : values) {
    std::array<char, sizeof(T)> bytes{};
    std::memcpy(bytes.data(), first, sizeof(T));
    if (is_big_endian) std::ranges::reverse(bytes);
    value = static_cast<double>(std::bit_cast<T>(bytes));
    first += stride;
  }
}

/// In doubles whatever the declared type, as text with map coordinates is often declared as floats.
/// A packed colour keeps its bits: it is written as a whole number, or as the float that has them.
void parse_cell(FieldReader& reader, const Column& column, char* cell) {
  const std::string_view word = reader.word();
  if (!column.is_packed_color()) {
    const auto value = reader.to_number<double>(word);
    std::memcpy(cell, &value, sizeof value);
    return;
  }
  const std::uint32_t bits =
      word.size() <= 11 && word.find_first_not_of("-0123456789") == std::string_view::npos
          ? static_cast<std::uint32_t>(reader.to_number<std::int64_t>(word))
          : std::bit_cast<std::uint32_t>(static_cast<float>(reader.to_number<double>(word)));
  std::memcpy(cell, &bits, sizeof bits);
}

}  // namespace

bool ScalarType::is_valid() const {
  return (bytes == 4 || bytes == 8 || (kind != 'F' && (bytes == 1 || bytes == 2))) &&
         (kind == 'I' || kind == 'U' || kind == 'F');
}

void ScalarType::load(const char* first, std::size_t stride, std::size_t count,
                      double* values) const {
  constexpr std::array kSigned{load_as<std::int8_t>, load_as<std::int16_t>, load_as<std::int32_t>,
                               load_as<std::int64_t>};
  constexpr std::array kUnsigned{load_as<std::uint8_t>, load_as<std::uint16_t>,
                                 load_as<std::uint32_t>, load_as<std::uint64_t>};
  constexpr std::array kFloating{load_as<float>, load_as<double>};
  const int size = std::countr_zero(unsigned(bytes));
  const auto load_all = kind == 'F'   ? kFloating[size - 2]
                        : kind == 'I' ? kSigned[size]
                                      : kUnsigned[size];
  load_all(first, stride, {values, count}, is_big_endian);
}

// Eight bytes for each column. `most` keeps a false count from taking more than the file can fill.
void PointTable::store_rows(std::size_t most) {
  const std::size_t stride = columns.size() * sizeof(double);
  storage.resize((std::min<std::size_t>(rows, most) + 1) * stride);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i].stored = {};
    columns[i].first = storage.data() + i * sizeof(double);
    columns[i].stride = stride;
  }
}

void PointTable::read_text(FieldReader& reader) {
  if (columns.empty()) return;
  store_rows(reader.rest().size() / columns.size());
  char* cell = storage.data();
  for (std::uint64_t row = 0; row < rows; ++row) {
    if (!reader.next_record()) refuse_short(row);
    for (const Column& column : columns) {
      if (reader.rest().empty() && reader.at_line_end()) refuse_short(row);
      const auto count = column.list_size ? reader.number<std::uint32_t>() : column.repeats;
      for (std::uint32_t i = 0; i < count; ++i) parse_cell(reader, column, cell);
      cell += sizeof(double);
    }
  }
}

std::string_view PointTable::read_binary(std::string_view data) {
  if (columns.empty()) return data;
  if (std::ranges::none_of(columns,
                           [](const Column& column) { return column.list_size.has_value(); })) {
    std::size_t stride = 0;
    for (const Column& column : columns) stride += column.bytes();
    if (data.size() / stride < rows) refuse_short(data.size() / stride);
    const char* first = data.data();
    for (Column& column : columns) {
      column.stored = column.type;
      column.first = first;
      column.stride = stride;
      if (rows > 0) first += column.bytes();
    }
    return data.substr(rows * stride);
  }

  store_rows(data.size() / columns.size());
  char* cell = storage.data();
  for (std::uint64_t row = 0; row < rows; ++row) {
    for (const Column& column : columns) {
      const ScalarType& leading = column.list_size ? *column.list_size : column.type;
      if (data.size() < std::size_t(leading.bytes)) refuse_short(row);
      double value = 0;
      leading.load(data.data(), 0, 1, &value);
      std::memcpy(cell, &value, sizeof value);
      cell += sizeof value;
      const double bytes = leading.bytes + (column.list_size ? value * column.type.bytes : 0);
      if (!(bytes >= leading.bytes && bytes <= double(data.size()))) refuse_short(row);
      data.remove_prefix(static_cast<std::size_t>(bytes));
    }
  }
  return data;
}

void PointTable::refuse_short(std::uint64_t found) const {
  throw InputError(fmt::format("it declares {} {}, but ends after {}; is the file cut off?", rows,
                               row_name, found));
}

void PointTable::require_end(FieldReader& reader) const {
  if (reader.next_record())
    reader.fail(fmt::format("more than the declared {} {} follow", rows, row_name));
}

std::string lower_case(std::string_view word) {
  std::string lower(word);
  for (char& letter : lower)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::uint64_t checked_count(const FieldReader& reader, std::uint64_t count) {
  if (count > kMaxPoints)
    reader.fail(fmt::format("{} points are more than the limit of {}", count, kMaxPoints));
  return count;
}

}  // namespace epiloom::io
