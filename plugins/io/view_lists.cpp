#include "view_lists.hpp"

#include <fmt/format.h>

#include "epiloom/error.hpp"
#include "field_reader.hpp"
#include "name_index.hpp"

namespace epiloom::io {
namespace {

/// Lines that name a model's views.
class NameLines {
 public:
  NameLines(std::string_view text, const Model& model) : file(text) {
    for (int view = 0; view < model.view_count(); ++view) views.add(model.views[view].name, view);
  }

  /// The next line that is neither blank nor a comment; empty after the last.
  std::string next() {
    while (!file.rest().empty()) {
      file.next_line();
      if (file.at_line_end()) continue;
      std::string line = file.name();
      if (!line.starts_with('#') || views.find(line)) return line;
    }
    return "";
  }
  int view_named(const std::string& name) const {
    const std::optional<int> view = views.find(name);
    if (!view) file.fail(fmt::format("the model has no image {:?}", name.substr(0, 200)));
    return *view;
  }

  FieldReader file;
  NameIndex<int> views;
};

/// The parts between commas and semicolons, trimmed.
std::vector<std::string> split_at_commas(std::string_view line) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; (start = line.find_first_not_of(",; \t")) != line.npos;) {
    line.remove_prefix(start);
    const std::string_view part = line.substr(0, line.find_first_of(",;"));
    parts.emplace_back(part.substr(0, part.find_last_not_of(" \t") + 1));
    line.remove_prefix(part.size());
  }
  return parts;
}

void read_sources(NameLines& lines, int index, Model& model, std::vector<bool>& named) {
  View& view = model.views[index];
  const std::string line = lines.next();
  const std::vector<std::string> parts =
      lines.views.find(line) ? std::vector{line} : split_at_commas(line);
  if (parts.empty()) lines.file.fail(fmt::format("{} needs a line of sources", view.name));
  const std::string keyword = lower_case(parts.front());
  view.source_count.reset();
  if (keyword.starts_with("__auto__")) {
    if (keyword != "__auto__" || parts.size() != 2) lines.file.fail("write \"__auto__, N\"");
    view.source_count =
        min<std::uint32_t>(lines.file.to_number<std::uint32_t>(parts[1]), kMaxSources);
  } else if (keyword != "__all__" || parts.size() > 1) {
    if (parts.size() > kMaxSources) {
      lines.file.fail(fmt::format("an image has at most {} sources", kMaxSources));
    }
    for (const std::string& name : parts) {
      const int source = lines.view_named(name);
      named[source] = true;
      if (source != index && std::ranges::count(view.sources, source) == 0)
        view.sources.push_back(source);
    }
    if (view.sources.empty()) lines.file.fail(view.name + " is its own only source");
  } else if (model.view_count() > kMaxSources + 1) {
    view.source_count = kMaxSources;
  } else {
    for (int source = 0; source < model.view_count(); ++source) {
      if (source != index) view.sources.push_back(source);
    }
  }
}

}  // namespace

ViewList parse_view_list(std::string_view text, const Model& model) {
  ViewList list{std::vector<bool>(model.views.size())};
  NameLines lines(text, model);
  for (std::string name; !(name = lines.next()).empty();) {
    if (const std::optional<int> view = lines.views.find(name)) {
      list.listed[*view] = true;
    } else {
      list.unknown.push_back(name);
    }
  }
  if (std::ranges::count(list.listed, true) == 0) {
    throw InputError(
        fmt::format("it names none of the model's images, such as {:?}", model.views.at(0).name));
  }
  return list;
}

std::vector<bool> apply_stereo_config(std::string_view text, Model& model) {
  for (View& view : model.views) {
    view.sources.clear();
    view.source_count = 0;
  }
  std::vector<bool> named(model.views.size());
  NameLines lines(text, model);
  for (std::string name; !(name = lines.next()).empty();) {
    const int view = lines.view_named(name);
    if (model.views[view].source_count != 0) lines.file.fail(name + " is listed twice");
    named[view] = true;
    read_sources(lines, view, model, named);
  }
  if (std::ranges::count(named, true) == 0) throw InputError("it lists no image");
  return named;
}

Box parse_box(std::string_view text) {
  std::vector<double> numbers;
  std::string spaced(text);  // Without blanks, no comma can be a decimal one.
  if (text.find_first_of(" \t") == text.npos && std::ranges::count(text, ',') == 5) {
    std::ranges::replace(spaced, ',', ' ');
  }
  for (FieldReader file{std::string_view(spaced)}; file.next_record();) {
    file.list([&] { numbers.push_back(file.number<double>()); });
  }
  if (numbers.size() != 6) {
    throw InputError(
        fmt::format("a box is six numbers, the lowest x y z and then the highest; this has {}",
                    numbers.size()));
  }
  Box box{{numbers[0], numbers[1], numbers[2]}, {numbers[3], numbers[4], numbers[5]}};
  if ((box.lowest.array() >= box.highest.array()).any()) {
    throw InputError("the box is empty: give the lowest x y z first, and then the highest");
  }
  return box;
}

}  // namespace epiloom::io
