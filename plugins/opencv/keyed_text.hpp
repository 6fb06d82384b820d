#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace epiloom::opencv {

/// Lines of a key, `:` or `=`, and numbers. Failures are `InputError`s.
class KeyedText {
 public:
  /// It refers to `text`, whose lines end in `\n`.
  explicit KeyedText(std::string_view text);

  bool has(const std::string& key) const { return values_.contains(key); }
  /// Exactly `count`, between blanks, brackets or semicolons.
  std::vector<double> numbers(const std::string& key, std::size_t count) const;
  double number(const std::string& key) const { return numbers(key, 1).front(); }

 private:
  std::multimap<std::string, std::string_view> values_;
};

}  // namespace epiloom::opencv
