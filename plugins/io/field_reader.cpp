#include "field_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "epiloom/error.hpp"

namespace epiloom::io {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

/// kapture ends numbers with a comma and a blank. Any other comma may be a decimal one.
bool opens_with_separator(std::string_view text) {
  return is_blank(text[0]) || (text[0] == ',' && (text.size() == 1 || is_blank(text[1])));
}

}  // namespace

FieldReader::FieldReader(const fs::path& path)
    : path_(path),
      is_text_(path.extension() == ".txt"),
      content_(read_file(path)),
      rest_(content_) {
  if (is_text_) {
    with_context(path.string(), [&] { open_text(content_, content_); });
  } else {
    declared_records_ = number<std::uint64_t>();
  }
}

FieldReader::FieldReader(std::string_view text) : is_text_(true) {
  open_text(text, text.substr(0, text.find('\n')));
}

void FieldReader::open_text(std::string_view text, std::string_view without_nul) {
  rest_ = text;
  if (text.find('\n') == std::string_view::npos) line_end_ = '\r';
  if (text.starts_with("\xEF\xBB\xBF")) {
    rest_.remove_prefix(3);
  } else if (without_nul.find('\0') != std::string_view::npos) {
    throw InputError("it holds NUL bytes; save it as UTF-8 text");
  }
}

bool FieldReader::next_record() {
  if (!is_text_) {
    if (records_read_ == declared_records_ && !rest_.empty()) fail("bytes follow the last record");
    return records_read_++ < declared_records_;
  }
  if (!at_line_end() && !line_.starts_with('#')) {
    fail(fmt::format("\"{}\" is one field too many", word().substr(0, 40)));
  }
  do {
    if (rest_.empty()) return false;
    next_line();
    if (line_.starts_with("# Number of ") && line_.find(": ") != std::string_view::npos) {
      std::from_chars(line_.data() + line_.find(": ") + 2, line_.data() + line_.size(),
                      declared_records_);
    }
  } while (at_line_end() || line_.starts_with('#'));
  ++records_read_;
  return true;
}

void FieldReader::next_line() {
  if (!is_text_) return;
  line_ = rest_.substr(0, rest_.find(line_end_));
  rest_.remove_prefix(std::min(line_.size() + 1, rest_.size()));
  ++line_number_;
}

bool FieldReader::at_line_end() {
  while (!line_.empty() && opens_with_separator(line_)) line_.remove_prefix(1);
  return line_.empty();
}

std::string_view FieldReader::word() {
  if (at_line_end()) fail("the line ends early; is the file cut off?");
  const char* start = line_.data();
  while (!line_.empty() && !opens_with_separator(line_)) line_.remove_prefix(1);
  return {start, line_.data()};
}

std::string FieldReader::name() {
  if (!is_text_) {
    std::string found(take(rest_.find('\0')));
    take(1);
    return found;
  }
  if (at_line_end()) fail("the name is missing; is the file cut off?");
  while (is_blank(line_.back())) line_.remove_suffix(1);
  std::string found(line_);
  line_ = {};
  return found;
}

std::string_view FieldReader::take(std::size_t bytes) {
  if (bytes > rest_.size()) fail("the file is cut off");
  const std::string_view taken = rest_.substr(0, bytes);
  rest_.remove_prefix(bytes);
  return taken;
}

std::string FieldReader::place() const {
  if (path_.empty()) return fmt::format("line {}", line_number_);
  if (is_text_) return fmt::format("{}, line {}", path_.string(), line_number_);
  return fmt::format("{}, record {} of {}", path_.string(), records_read_, declared_records_);
}

void FieldReader::fail(const std::string& cause) const { throw InputError(place() + ": " + cause); }

void FieldReader::fail_number(std::string_view found, bool integral) const {
  fail(fmt::format("expected {}, found \"{}\"", integral ? "a whole number in range" : "a number",
                   found.substr(0, 40)));
}

}  // namespace epiloom::io
