#pragma once

#include <optional>
#include <vector>

#include "field_reader.hpp"

// What PLY and PCD have in common: named columns of numbers, with a row for each point.

namespace epiloom::io {

inline constexpr std::uint64_t kMaxPoints = 500'000'000;

struct ScalarType {
  char kind = 'F';  ///< `I`, `U` or `F`: signed, unsigned or floating.
  int bytes = 8;
  bool is_big_endian = false;

  bool is_valid() const;
  /// Reads `count` values that lie `stride` bytes apart.
  void load(const char* first, std::size_t stride, std::size_t count, double* values) const;
};

struct Column {
  std::string name;                     ///< In lower case.
  ScalarType type;                      ///< As declared.
  std::uint32_t repeats = 1;            ///< PCD's `COUNT`.
  std::optional<ScalarType> list_size;  ///< For a list of PLY.

  ScalarType stored;  ///< As it lies at `first`.
  const char* first = nullptr;
  std::size_t stride = 0;

  std::size_t bytes() const { return std::size_t(type.bytes) * repeats; }
  /// PCD's colour: the bits 0xAARRGGBB, whatever its type.
  bool is_packed_color() const { return (name == "rgb" || name == "rgba") && type.bytes == 4; }
};

/// Its columns point into the file's content or into `storage`.
struct PointTable {
  std::string row_name = "points";
  std::uint64_t rows = 0;
  std::vector<Column> columns;
  std::vector<char> storage;

  /// Reads a line for each row.
  void read_text(FieldReader& reader);
  /// Reads packed rows, and returns what follows them.
  std::string_view read_binary(std::string_view data);
  [[noreturn]] void refuse_short(std::uint64_t found) const;
  /// Fails if a line of data follows.
  void require_end(FieldReader& reader) const;

 private:
  void store_rows(std::size_t most);
};

std::string lower_case(std::string_view word);
/// A count of points, within the limit.
std::uint64_t checked_count(const FieldReader& reader, std::uint64_t count);

/// The reader is after the line `ply`.
PointTable read_ply(FieldReader& reader);
/// The reader is in the first line, after its `keyword`.
PointTable read_pcd(FieldReader& reader, std::string keyword);

}  // namespace epiloom::io
