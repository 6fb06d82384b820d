#include "survey_files.hpp"

#include <fmt/format.h>

#include "../io/field_reader.hpp"
#include "epiloom/error.hpp"

namespace epiloom::geo {
namespace {

/// The fields of one line. Names may hold spaces where tabs separate the fields.
class Fields {
 public:
  Fields(io::FieldReader& reader, std::size_t fewest, const char* layout) : reader_(reader) {
    const std::string line = reader.name();
    split(line, "\t");
    if (words_.size() < fewest) split(line, " \t");
    if (words_.size() < fewest) reader.fail(fmt::format("a row is \"{}\"", layout));
  }

  std::string text(std::size_t i) const { return i < words_.size() ? words_[i] : ""; }
  /// NaN if it is absent.
  double optional_number(std::size_t i) const {
    const double value = i < words_.size() ? reader_.to_number<double>(words_[i]) : NAN;
    if (std::abs(value) > 1e10) reader_.fail(fmt::format("{} is too large", value));
    return value;
  }
  double number(std::size_t i) const {
    const double value = optional_number(i);
    if (std::isnan(value)) reader_.fail("only a height may be NaN");
    return value;
  }
  Vec3d position(std::size_t first) const {
    const double height = optional_number(first + 2);
    return {number(first), number(first + 1), height == 0 ? NAN : height};
  }

 private:
  void split(const std::string& line, const char* separators) {
    words_.clear();
    for (std::size_t next = 0; (next = line.find_first_not_of(" \t", next)) != std::string::npos;) {
      if (!words_.empty() && line[next] == '#') break;
      std::string& word =
          words_.emplace_back(line, next, line.find_first_of(separators, next) - next);
      next += word.size();
      word.erase(word.find_last_not_of(' ') + 1);
    }
  }

  const io::FieldReader& reader_;
  std::vector<std::string> words_;
};

SurveyRow photo_row(io::FieldReader& reader) {
  const Fields fields(reader, 3, "image x y [z [yaw pitch roll [horizontal vertical]]]");
  const auto accuracy = [&](std::size_t i) { return std::max(0.0, fields.optional_number(i)); };
  return {fields.text(0), fields.position(1), {accuracy(7), accuracy(8)}};
}

SurveyRow point_row(io::FieldReader& reader) {
  const Fields fields(reader, 6, "x y z pixel_x pixel_y image [label]");
  return {.image = fields.text(5),
          .position = fields.position(0),
          .pixel = {fields.number(3) + 0.5, fields.number(4) + 0.5},
          .label = fields.text(6)};
}

SurveyFile read_rows(const fs::path& path, SurveyRow (*read_row)(io::FieldReader&)) {
  const std::string text = read_file(path);
  return with_context(path, [&] {
    io::FieldReader reader{std::string_view(text)};
    if (!reader.next_record()) throw InputError("it is empty");
    SurveyFile file{path, reader.name()};
    while (reader.next_record()) file.rows.push_back(read_row(reader));
    if (file.rows.empty()) throw InputError("no row follows the coordinate system");
    return file;
  });
}

}  // namespace

SurveyFile read_photo_positions(const fs::path& path) { return read_rows(path, photo_row); }
SurveyFile read_control_points(const fs::path& path) { return read_rows(path, point_row); }

}  // namespace epiloom::geo
