#include "epiloom/transform_text.hpp"

#include <fmt/format.h>

#include <charconv>
#include <vector>

#include "epiloom/error.hpp"

namespace epiloom {
namespace {

constexpr double kRounding = 3e-3;  // What three decimals can do to a product of two rows.
constexpr std::size_t kEntries = 16;

/// Up to one too many. Commas and brackets are how spreadsheets and NumPy print a matrix.
std::vector<double> numbers_in(std::string_view text) {
  constexpr std::string_view kSeparators = " \t\r\n,;[]";
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.find('\0') != std::string_view::npos) {
    throw InputError("it holds NUL bytes; save it as UTF-8 text");
  }
  std::vector<double> numbers;
  while (numbers.size() <= kEntries) {
    text.remove_prefix(min(text.find_first_not_of(kSeparators), text.size()));
    if (text.empty()) break;
    std::string_view word =
        text.substr(0, text.find_first_of(text[0] == '#' ? "\r\n" : kSeparators));
    text.remove_prefix(word.size());
    if (word[0] == '#') continue;
    if (word[0] == '+') word.remove_prefix(1);
    const auto [stop, error] = std::from_chars(word.begin(), word.end(), numbers.emplace_back());
    if (error != std::errc() || stop != word.end() || !std::isfinite(numbers.back())) {
      throw InputError(fmt::format("expected a number, found \"{}\"", word.substr(0, 40)));
    }
  }
  return numbers;
}

}  // namespace

Rigid3d parse_transform(std::string_view text, const Vec3d& anchor) {
  const std::vector<double> numbers = numbers_in(text);
  if (numbers.size() != kEntries) {
    throw InputError(fmt::format("a transform is 4 rows of 4 numbers, and it has {}",
                                 numbers.size() > kEntries
                                     ? "more; the decimal mark must be a point"
                                     : std::to_string(numbers.size())));
  }
  const Eigen::Matrix<double, 4, 4, Eigen::RowMajor> matrix(numbers.data());
  if ((matrix.row(3) - Eigen::RowVector4d::UnitW()).norm() > 1e-6) {
    throw InputError("its last row must be 0 0 0 1; is the matrix transposed?");
  }
  const Mat3d linear = matrix.topLeftCorner<3, 3>();
  if (!(linear * linear.transpose()).isIdentity(kRounding) || linear.determinant() < 0) {
    throw InputError(
        "it is not rigid: it scales, shears or mirrors, or has fewer than three decimals");
  }
  const Rotation rotation = Rotation(linear).normalized();
  return {rotation, matrix.topRightCorner<3, 1>() + (linear * anchor - rotation * anchor)};
}

}  // namespace epiloom
