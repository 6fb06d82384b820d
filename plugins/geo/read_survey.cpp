#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "coordinate_system.hpp"
#include "epiloom/error.hpp"
#include "exif_position.hpp"
#include "survey.hpp"

namespace epiloom::geo {
namespace {

std::string folded(std::string text) {
  for (char& letter : text) letter = char(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

/// Finds views by their exact names, or else without case, or else without folders.
class ViewFinder {
 public:
  explicit ViewFinder(const Model& model) {
    for (int view = 0; view < model.view_count(); ++view) {
      const auto forms = forms_of(model.views[view].name);
      for (std::size_t i = 0; i < forms.size(); ++i) views_[i].emplace(forms[i], view);
    }
  }

  /// Calls `use` with each row that names one view, and lists the others.
  void match(Planner& planner, const SurveyFile& file,
             const std::function<void(const SurveyRow&, int)>& use) const {
    std::set<std::string> unmatched;
    bool any = false;
    for (const SurveyRow& row : file.rows) {
      const std::optional<int> view = find(row.image);
      view ? use(row, *view) : void(unmatched.insert(row.image));
      any |= view.has_value();
    }
    if (unmatched.empty()) return;
    const std::string message = fmt::format("{}: no single photo with a pose is named {}",
                                            file.source, fmt::join(unmatched, ", "));
    if (!any) throw InputError(message);
    planner.warn(message);
  }

 private:
  static std::array<std::string, 3> forms_of(const std::string& name) {
    return {name, folded(name), folded(name.substr(name.find_last_of("/\\") + 1))};
  }
  std::optional<int> find(const std::string& name) const {
    const auto forms = forms_of(name);
    for (std::size_t i = 0; i < forms.size(); ++i) {
      if (views_[i].count(forms[i]) == 1) return views_[i].find(forms[i])->second;
    }
    return std::nullopt;
  }

  std::array<std::multimap<std::string, int>, 3> views_;
};

/// Also refuses values that cannot be of the declared system.
CoordinateSystem system_of(const SurveyFile& file) {
  CoordinateSystem system(file.system);
  Eigen::AlignedBox2d box;
  for (const SurveyRow& row : file.rows) box.extend(Eigen::Vector2d(row.position.head<2>()));
  const Vec2d largest = box.min().cwiseAbs().cwiseMax(box.max().cwiseAbs());
  const bool may_be_degrees = largest.maxCoeff() <= 360;
  if (!system.is_geographic()) {
    if (may_be_degrees && box.sizes().maxCoeff() < 0.5) {
      throw InputError(
          "its values look like degrees, and its first line names a map; is that EPSG:4326?");
    }
  } else if (!may_be_degrees) {
    throw InputError("its values are not degrees, as its first line says; are they UTM?");
  } else if (largest.y() > 90) {
    throw InputError("a latitude is over 90 degrees; longitude comes first");
  }
  return system;
}

/// The one in the middle by each axis, which a stray position does not move.
Vec3d middle_of(std::vector<SurveyRow> rows) {
  Vec3d middle = Vec3d::Zero();
  for (const int axis : {0, 1}) {
    const auto nth = rows.begin() + std::ssize(rows) / 2;
    std::ranges::nth_element(rows, nth, {}, [&](const auto& row) { return row.position[axis]; });
    middle[axis] = nth->position[axis];
  }
  return middle;
}

class ReadSurvey final : public Stage {
 public:
  struct Options {
    fs::path path;
    std::string geo_path;
    std::string gcp_path;
    std::string coordinate_system;
    bool use_exif = true;
    double gps_accuracy = 3;
    TextList check_points;

    static auto fields() {
      using O = Options;
      return std::tuple{
          Field{"path", &O::path, "The photos, perhaps with geo.txt and gcp_list.txt.",
                Affects::plan_only},
          Field{"geo_path", &O::geo_path, "The photos' positions, instead of geo.txt there."},
          Field{"gcp_path", &O::gcp_path, "The control points, instead of gcp_list.txt there."},
          Field{"coordinate_system", &O::coordinate_system,
                "Of the results. If not set, that of the files, or the UTM zone for degrees."},
          Field{"use_exif", &O::use_exif, "Take the photos' GPS tags if there is no geo.txt."},
          Field{"gps_accuracy", &O::gps_accuracy, 1e-4, 1e4,
                "Of positions that state none, in metres; twice that for heights."},
          Field{"check_points", &O::check_points,
                "Labels of points that only measure the result, like those that start with CHK."}};
    }
  };

  explicit ReadSurvey(Options options) : options_(std::move(options)) {}
  static Interface interface() {
    return {.inputs = {Port::of<Bundle>("bundle")}, .outputs = {Port::of<Survey>("survey")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto& model = port<Bundle>(inputs, "bundle").model;
    if (!model) throw InputError("it needs a COLMAP model, whose images have names");
    SurveyFile points = read(planner, options_.gcp_path, "gcp_list.txt", read_control_points);
    SurveyFile photos = read(planner, options_.geo_path, "geo.txt", read_photo_positions);
    Survey survey{.photos_file = photos.source, .points_file = points.source};
    if (photos.rows.empty() && options_.use_exif) photos = read_tags(planner.device(), *model);

    std::optional<CoordinateSystem> map;
    if (!options_.coordinate_system.empty()) map.emplace(options_.coordinate_system);
    if (map && map->is_geographic())
      throw InputError("coordinate_system must be a map, not degrees");
    for (SurveyFile* file : {&points, &photos}) {
      if (!file->rows.empty()) with_context(file->source, [&] { convert(*file, map); });
    }
    if (map) survey.system = map->definition();
    if (map) survey.metres_per_unit = map->metres_per_unit();
    const ViewFinder finder(*model);
    add_photos(planner, finder, photos, survey);
    add_points(planner, finder, points, *model, survey);
    survey.key = key_of(survey);
    planner.count("positions", double(survey.photos.size()));
    planner.count("points", double(survey.points.size()));
    return {{"survey", survey}};
  }

 private:
  SurveyFile read(Planner& planner, const std::string& given, const char* usual_name,
                  SurveyFile (*read_rows)(const fs::path&)) const {
    fs::path path = given;
    if (given.empty()) {
      for (const fs::directory_entry& entry : fs::directory_iterator(options_.path)) {
        if (folded(entry.path().filename()) != usual_name) continue;
        if (!path.empty()) throw InputError(path.string() + " has a twin in another letter case");
        path = entry;
      }
      if (path.empty()) return {};
    }
    planner.inspect(path);
    return read_rows(path);
  }

  SurveyFile read_tags(const Device& device, const Model& model) const {
    std::vector<std::optional<Vec3d>> positions(model.views.size());
    device.parallel_for(model.view_count(), [&](int view) {
      positions[view] = exif_position(options_.path / model.views[view].name);
    });
    SurveyFile tags{"the photos' GPS tags", "EPSG:4326"};
    for (int view = 0; view < model.view_count(); ++view) {
      if (positions[view]) tags.rows.push_back({model.views[view].name, *positions[view]});
    }
    return tags;
  }

  /// The first file decides the map, if the user has not.
  static void convert(SurveyFile& file, std::optional<CoordinateSystem>& map) {
    const CoordinateSystem own = system_of(file);
    if (!map) map = own.is_geographic() ? CoordinateSystem::utm_around(middle_of(file.rows)) : own;
    own.convert(file.rows, *map);
  }

  void add_photos(Planner& planner, const ViewFinder& finder, const SurveyFile& file,
                  Survey& survey) const {
    std::set<int> placed;
    finder.match(planner, file, [&](const SurveyRow& row, int view) {
      if (!placed.insert(view).second) {
        throw InputError(fmt::format("{}: {} is listed twice", file.source, row.image));
      }
      const Vec2d usual = options_.gps_accuracy * Vec2d(1, 2);
      survey.photos.push_back(
          {view, row.position, (row.accuracy_m.array() > 0).select(row.accuracy_m, usual)});
    });
  }

  void add_points(Planner& planner, const ViewFinder& finder, const SurveyFile& file,
                  const Model& model, Survey& survey) const {
    std::map<std::string, std::size_t> by_position;
    finder.match(planner, file, [&](const SurveyRow& row, int view) {
      const Camera& camera = model.camera_of(view);
      if (row.pixel.minCoeff() < 0 || row.pixel.x() > camera.width ||
          row.pixel.y() > camera.height) {
        throw InputError(fmt::format("{}: pixel {} {} is outside {}, which is {}x{} as stored",
                                     file.source, row.pixel.x() - 0.5, row.pixel.y() - 0.5,
                                     row.image, camera.width, camera.height));
      }
      const std::string place = fmt::format("{}", fmt::join(row.position, " "));
      const auto [entry, is_new] = by_position.emplace(place, survey.points.size());
      if (is_new) survey.points.push_back({row.label.empty() ? place : row.label, row.position});
      survey.points[entry->second].sightings.push_back(
          {std::uint32_t(view), 0, float(row.pixel.x()), float(row.pixel.y())});
    });
    std::vector<std::string> labels;
    for (Survey::Point& point : survey.points) {
      labels.push_back(point.label);
      point.is_check = folded(point.label).starts_with("chk") ||
                       std::ranges::count(options_.check_points, point.label) > 0;
    }
    for (const std::string& label : options_.check_points) {
      if (std::ranges::count(labels, label) == 0)
        throw InputError(unknown_name("point", label, labels));
    }
  }

  static Key key_of(const Survey& survey) {
    Key key = Key().add(survey.system);
    for (const auto& [view, position, accuracy_m] : survey.photos) {
      key.add(view).add_each(position).add_each(accuracy_m);
    }
    for (const auto& [label, position, sightings, is_check] : survey.points) {
      key.add(label)
          .add_each(position)
          .add_bytes(std::as_bytes(std::span(sightings)))
          .add(is_check);
    }
    return key;
  }

  Options options_;
};

}  // namespace

void register_read_survey(Registrar& registrar) {
  registrar.add<ReadSurvey>("read_survey", RunsOn::cpu,
                            "Reads the photos' positions and control points, onto one map.");
}

}  // namespace epiloom::geo
