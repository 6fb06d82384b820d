#pragma once

#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <string>
#include <string_view>

#include "epiloom/files.hpp"

namespace epiloom::io {

static_assert(std::endian::native == std::endian::little);

/// Reads records field by field: lines of text, or those of a binary COLMAP file, so that one
/// description of a record serves both forms. Failures are `InputError`s that name the file and the
/// place.
class FieldReader {
 public:
  /// The extension, `.txt` or `.bin`, decides the form.
  explicit FieldReader(const fs::path& path);
  /// For text that the caller holds and names. Binary data may follow its lines.
  explicit FieldReader(std::string_view text);

  bool is_text() const { return is_text_; }
  /// Moves to the next record; false after the last.
  bool next_record();
  /// In text, moves to the line that follows, even if it is empty or missing.
  void next_line();
  bool at_line_end();
  void skip_line() { line_ = {}; }
  /// What follows this line.
  std::string_view rest() const { return rest_; }
  /// Whether the header comment of a text file counts more records than were read.
  bool is_shorter_than_declared() const { return is_text_ && records_read_ < declared_records_; }

  template <class T>
  T number() {
    const T value = unchecked_number<T>();
    if (!std::isfinite(static_cast<double>(value))) fail("a number is not finite");
    return value;
  }
  /// NaN and infinity pass.
  template <class T>
  T unchecked_number() {
    if (is_text_) return to_number<T>(word());
    T value{};
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }
  template <class T>
  T to_number(std::string_view digits) const {
    T value{};
    if (digits.starts_with('+')) digits.remove_prefix(1);
    const char* end = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data(), end, value);
    const std::string_view rest(stop, end);  // Scripts write whole numbers as 640.0.
    const bool is_whole = std::is_integral_v<T> && rest.starts_with('.') &&
                          rest.find_first_not_of('0', 1) == std::string_view::npos;
    if (error != std::errc() || !(rest.empty() || is_whole)) {
      fail_number(digits, std::is_integral_v<T>);
    }
    return value;
  }
  /// Text only.
  std::string_view word();
  /// The rest of the line, or a string that ends in NUL.
  std::string name();

  /// Calls `read_element` for each element of a list: one that fills the line, or has a count.
  template <class ReadElement>
  void list(ReadElement read_element) {
    if (is_text_) {
      while (!at_line_end()) read_element();
    } else {
      for (auto count = number<std::uint64_t>(); count > 0; --count) read_element();
    }
  }

  /// The file, and the line or record.
  std::string place() const;
  [[noreturn]] void fail(const std::string& cause) const;

 private:
  void open_text(std::string_view text, std::string_view without_nul);
  std::string_view take(std::size_t bytes);
  [[noreturn]] void fail_number(std::string_view found, bool integral) const;

  fs::path path_;
  bool is_text_;
  std::string content_;
  char line_end_ = '\n';
  std::string_view rest_;
  std::string_view line_;
  std::size_t line_number_ = 0;
  std::uint64_t declared_records_ = 0;
  std::uint64_t records_read_ = 0;
};

}  // namespace epiloom::io
