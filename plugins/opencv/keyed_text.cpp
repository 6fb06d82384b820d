#include "keyed_text.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "epiloom/error.hpp"

namespace epiloom::opencv {
namespace {

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (std::size_t end = 0, start = 0;
       (start = text.find_first_not_of(separators, end)) != std::string_view::npos;) {
    end = text.find_first_of(separators, start);
    words.push_back(text.substr(start, end - start));
  }
  return words;
}

}  // namespace

KeyedText::KeyedText(std::string_view text) {
  for (const std::string_view line : split(text, "\n")) {
    const std::size_t mark = line.find_first_of(":=");
    const std::vector<std::string_view> key = split(line.substr(0, mark), " ");
    if (mark == std::string_view::npos || key.size() != 1) continue;
    const std::string_view value = line.substr(mark + 1);
    values_.emplace(key.front(), value.substr(0, value.find('#')));
  }
}

std::vector<double> KeyedText::numbers(const std::string& key, std::size_t count) const {
  const auto [first, end] = values_.equal_range(key);
  if (first == end) throw InputError(key + " is missing");
  if (std::next(first) != end) throw InputError(key + " is given twice");
  std::vector<double> numbers;
  for (std::string_view word : split(first->second, " [];")) {
    if (word.starts_with('+')) word.remove_prefix(1);
    if (word.ends_with(',')) word.remove_suffix(1);  // Any other comma may be a decimal one.
    double& number = numbers.emplace_back();
    const auto [stop, error] = std::from_chars(word.begin(), word.end(), number);
    if (error != std::errc() || stop != word.end() || !std::isfinite(number)) {
      throw InputError(fmt::format("{}: expected a number, found \"{}\"", key, word.substr(0, 40)));
    }
  }
  if (numbers.size() != count) {
    throw InputError(fmt::format("{} has {} numbers, not {}", key, numbers.size(), count));
  }
  return numbers;
}

}  // namespace epiloom::opencv
