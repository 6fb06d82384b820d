#include "previews.hpp"

#include <fmt/format.h>

#include <set>

#include "../pipeline_steps.hpp"
#include "epiloom/bundle_collection.hpp"
#include "epiloom/pictures.hpp"
#include "epiloom/rgbd.hpp"
#include "epiloom/stereo_collections.hpp"
#include "page.hpp"
#include "samples.hpp"

namespace epiloom {
namespace {

using pages::Frustum;
using pages::Sample;
using pages::spread;

constexpr int kSampleLayout = 1;  // Part of the keys: raise it when a sample's layout changes.
constexpr std::size_t kMostCloudParts = 500;
constexpr std::size_t kBytesPerCamera = 36;
constexpr std::size_t kBytesPerVertex = sizeof(pages::Dot) + 3 * 6;

/// The data, a line feed, and the facts on one line.
Bytes packed(Sample sample) {
  if (sample.data.empty()) return {};
  const std::string facts = '\n' + sample.facts.dump();
  sample.data.insert(sample.data.end(), facts.begin(), facts.end());
  return std::move(sample.data);
}

template <class Collection>
const Collection* find_port(const Ports& ports) {
  for (const auto& entry : ports) {
    if (const auto* found = std::any_cast<Collection>(&entry.second)) return found;
  }
  return nullptr;
}

template <class T>
T on_host(Task& task, Pending<T> result) {
  return from_record<T>(task.get_record(result, Memory::host));
}

Frustum frustum_of(const Pinhole<double>& pinhole, Shape shape) {
  return Frustum::of(Camera::from(0, pinhole, shape.width, shape.height), {});
}

Sample cameras_of(const std::vector<BundleImage>& images, std::span<const Camera> cameras,
                  std::span<const Rigid3d> sensors, std::span<const Capture> captures,
                  std::size_t most) {
  std::vector<Frustum> chosen;
  for (const std::size_t i : spread(images.size(), most)) {
    const BundleImage& image = images[i];
    Rigid3d pose = captures[image.capture].rig_from_world;
    if (image.sensor != BundleImage::kRigOrigin) pose = sensors[image.sensor] * pose;
    chosen.push_back(Frustum::of(cameras[image.camera], pose));
  }
  return pages::sample_cameras(chosen, images.size());
}

}  // namespace

/// Plans the previews of one port. It throws nothing, and leaves faults to the stages to find.
class Previews::PortPlanner {
 public:
  PortPlanner(Previews& all, PreviewPlanner& planner, const std::string& stage,
              const std::string& port, const Ports& inputs, const Ports& outputs)
      : all_(all),
        planner_(planner),
        stage_(stage),
        port_(port),
        inputs_(inputs),
        outputs_(outputs) {}

  template <class... Collection>
  void show_one_of(const std::any& collection) {
    ((collection.type() == typeid(Collection) ? show(std::any_cast<const Collection&>(collection))
                                              : void()),
     ...);
  }

  void show_cameras(const Scene& scene) {
    std::vector<Frustum> chosen;
    const Model& model = *scene.model;
    for (const std::size_t view : spread(model.views.size(), all_.cameras_)) {
      chosen.push_back(
          Frustum::of(model.camera_of(int(view)), model.views[view].camera_from_world));
    }
    add_now("cameras", pages::sample_cameras(chosen, model.views.size()));
  }

 private:
  using Make = std::function<Sample(Task&)>;

  /// The collection that this port goes with.
  template <class Collection>
  const Collection* companion() const {
    const auto* found = find_port<Collection>(outputs_);
    return found != nullptr ? found : find_port<Collection>(inputs_);
  }

  /// Null if it passes the budget.
  Entry* entry_for(const std::string& item, const Json& caption, std::size_t bytes) {
    const std::pair name(stage_, item);
    if (!all_.by_stage_and_item_.contains(name)) {
      if (bytes > all_.bytes_left_) return nullptr;
      all_.bytes_left_ -= bytes;
      all_.by_stage_and_item_[name] = all_.entries_.size();
      Json& whole = all_.entries_.emplace_back(Entry{caption}).caption;
      whole.update({{"stage", stage_}, {"port", port_}});
    }
    return &all_.entries_[all_.by_stage_and_item_[name]];
  }

  void add_now(const std::string& kind, Sample sample) {
    if (Entry* entry = entry_for(port_ + ' ' + kind, {{"kind", kind}}, sample.data.size())) {
      *entry->packed = packed(std::move(sample));
    }
  }

  /// `bytes` is the most that it makes, and `key` covers what else it depends on.
  void add(const Json& caption, std::size_t index, const std::vector<ItemId>& needs,
           std::size_t bytes, const Make& make, Key key = {}) {
    if (std::ranges::any_of(needs, std::logical_not())) return;
    const std::string item =
        fmt::format("{} {} {}", port_, caption["kind"].get<std::string>(), index);
    const Entry* entry = entry_for(item, caption, bytes);
    if (entry == nullptr) return;
    const auto run = [make, what = fmt::format("{}.{}", stage_, port_)](Task& task) {
      try {
        return packed(make(task));
      } catch (const Cancelled&) {
        throw;
      } catch (const std::exception& error) {
        task.note(fmt::format("no preview of {}: {}", what, error.what()));
        return Bytes();
      }
    };
    planner_.add_preview({"preview", item, needs, key.add(kSampleLayout).add(bytes)},
                         all_.demands_ || caption["kind"] == "map", run, entry->packed);
  }

  /// `part` takes what to show out of the result.
  template <class T, class Sampler, class Part>
  void add_picture(const Json& caption, std::size_t index, Pending<T> result,
                   std::size_t pixel_bytes, Sampler sampler, Part part) {
    add(caption, index, {result}, all_.pixels_ * pixel_bytes,
        [=, pixels = all_.pixels_](Task& task) {
          const T value = task.get_in_place(result);
          return sampler(task.stream(), std::invoke(part, value), pixels);
        });
  }

  static Json titled(const char* kind, const std::string& name) {
    return {{"kind", kind}, {"name", name}};
  }
  std::size_t first_few(std::size_t count) const { return std::min(count, all_.views_); }

  void show(const Scene& scene) {
    show_cameras(scene);
    for (std::size_t i = 0; i < first_few(std::min(scene.photos.size(), scene.model->views.size()));
         ++i) {
      add_picture(titled("photo", scene.model->views[i].name), i, scene.photos[i], 3,
                  pages::sample_photo, &Photo::buffer);
    }
  }

  void show(const DepthMaps& depth) {
    const auto* scene = companion<Scene>();
    for (std::size_t i = 0, shown = 0; i < depth.maps.size() && shown < all_.views_; ++i) {
      if (!depth.maps[i]) continue;
      ++shown;
      const bool is_named = scene != nullptr && i < scene->model->views.size();
      const std::string name = is_named ? scene->model->views[i].name : std::to_string(i);
      add_picture(titled("depth", name), i, depth.maps[i], 4, pages::sample_map, &DepthMap::depth);
      add_picture(titled("normals", name), i, depth.maps[i], 3, pages::sample_normals,
                  &DepthMap::normals);
    }
  }

  void show(const StereoPairs& pairs) {
    for (std::size_t i = 0; i < first_few(pairs.frames.size()); ++i) {
      const StereoPairs::Frame& frame = pairs.frames[i];
      add_picture(titled("photo", frame.name), i, frame.pair, 3, pages::sample_photo,
                  [](const StereoPair& pair) { return pair.left.pixels; });
      if (i > 0 || !frame.rig) continue;
      std::vector both(2, frustum_of(frame.rig->left, frame.shape));
      both[1].world_from_camera.translation.x() = frame.rig->baseline;
      add_now("cameras", pages::sample_cameras(both, 2));
    }
  }

  void show(const DisparityMaps& disparity) {
    const auto* pairs = companion<StereoPairs>();
    for (std::size_t i = 0; i < first_few(disparity.maps.size()); ++i) {
      const bool is_named = pairs != nullptr && i < pairs->frames.size();
      add_picture(titled("disparity", is_named ? pairs->frames[i].name : std::to_string(i)), i,
                  disparity.maps[i], 4, pages::sample_map, &DisparityMap::disparity);
    }
  }

  void show(const RgbdSequence& sequence) {
    const double units = sequence.camera.units_per_metre;
    for (const std::size_t i : spread(sequence.frames.size(), all_.views_)) {
      const RgbdSequence::Frame& frame = sequence.frames[i];
      add_picture(titled("photo", frame.name), i, frame.color, 3, pages::sample_photo,
                  &Photo::buffer);
      add(
          titled("depth", frame.name), i, {frame.depth}, 4 * all_.pixels_,
          [units, depth = frame.depth, pixels = all_.pixels_](Task& task) {
            return pages::sample_depth_frame(task.stream(), task.get_in_place(depth).depth, units,
                                             pixels);
          },
          Key().add(units));
    }
  }

  void show(const Pictures& all) {
    for (std::size_t i = 0; i < first_few(all.pictures.size()); ++i) {
      Json caption = titled("map", all.pictures[i].name);
      caption.update({{"meaning", all.meaning}, {"highest", all.highest}});
      add_picture(caption, i, all.pictures[i].map, 4, pages::sample_map, std::identity());
    }
  }

  // Each part keeps the same share of its points, as far as the plan's estimates allow.
  void show(const Cloud& cloud) {
    constexpr std::size_t kMostOverFairShare = 3;
    const auto count =
        std::size_t(std::ranges::find_if(cloud.parts,
                                         [&](const Cloud::Part& part) {
                                           return part.frame != cloud.parts.front().frame;
                                         }) -
                    cloud.parts.begin());
    const std::vector<std::size_t> chosen =
        spread(count, std::min(kMostCloudParts, all_.points_ / 16 + 1));
    std::size_t expected = 1;
    for (const std::size_t i : chosen) expected += cloud.parts[i].expected_points;
    for (const std::size_t i : chosen) {
      const Cloud::Part& part = cloud.parts[i];
      const std::size_t fair = all_.points_ / chosen.size();
      const std::size_t most = std::min(all_.points_, kMostOverFairShare * fair);
      const double share = 1.5 * double(all_.points_) / double(expected);
      const auto make = [=](Task& task) {
        const CloudChunk chunk = task.get_in_place(part.chunk);
        const auto wanted = std::size_t(share * double(chunk.points.shape().count()));
        return pages::sample_points(task.stream(), chunk, part.origin,
                                    std::clamp(wanted, fair / 4, most));
      };
      add({{"kind", "points"}, {"parts", count}}, i, {part.chunk}, most * sizeof(pages::Dot), make,
          Key().add(share).add_each(part.origin));
    }
  }

  void show(const PointSet& set) {
    const std::size_t count = all_.points_ / 2;  // They come in twos and threes.
    add(
        {{"kind", "points"}}, 0, {set.data}, count * sizeof(pages::Dot),
        [=](Task& task) {
          return pages::sample_points(task.stream(), task.get_in_place(set.data), set.origin,
                                      count);
        },
        Key().add_each(set.origin));
  }

  // On the host, where writing the mesh needs it too.
  void show(const Mesh& mesh) {
    add({{"kind", "mesh"}}, 0, {mesh.surface}, all_.vertices_ * kBytesPerVertex,
        [mesh, most = all_.vertices_](Task& task) {
          return pages::coarse_mesh(on_host(task, mesh.surface), most);
        });
  }

  void show(const Trajectory& trajectory) {
    const auto* sequence = companion<RgbdSequence>();
    const Frustum lens = sequence != nullptr ? frustum_of(sequence->camera.pinhole, sequence->shape)
                                             : Frustum::of({}, {});
    std::vector<Pending<Held<FramePose>>> poses;
    for (const std::size_t i : spread(trajectory.poses.size(), all_.cameras_))
      poses.push_back(trajectory.poses[i]);
    add({{"kind", "cameras"}, {"is_path", true}}, 0, {poses.begin(), poses.end()},
        poses.size() * kBytesPerCamera, [lens, poses, total = trajectory.poses.size()](Task& task) {
          std::vector<Frustum> known;
          for (const auto pending : poses) {
            const FramePose pose = on_host(task, pending).value();
            if (pose.is_known) known.push_back({pose.world_from_camera, lens.half_size});
          }
          return pages::sample_cameras(known, total);
        });
  }

  void show(const Bundle& bundle) {
    const std::size_t points = all_.points_;
    const std::size_t cameras = all_.cameras_;
    if (!bundle.update) {
      const BundleState& start = bundle.problem->start;
      add_now("points", pages::sample_points(start.points, bundle.model.get(), points));
      add_now("cameras", cameras_of(bundle.problem->images, start.cameras, start.sensors_from_rigs,
                                    start.captures, cameras));
      return;
    }
    add({{"kind", "points"}}, 0, {bundle.update}, points * sizeof(pages::Dot), [=](Task& task) {
      return pages::sample_points(on_host(task, bundle.update).points.values(), bundle.model.get(),
                                  points);
    });
    add({{"kind", "cameras"}}, 0, {bundle.update}, cameras * kBytesPerCamera, [=](Task& task) {
      const BundleUpdate now = on_host(task, bundle.update);
      return cameras_of(bundle.problem->images, now.cameras.values(),
                        now.sensors_from_rigs.values(), now.captures.values(), cameras);
    });
  }

  Previews& all_;
  PreviewPlanner& planner_;
  const std::string& stage_;
  const std::string& port_;
  const Ports& inputs_;
  const Ports& outputs_;
};

// The divisors leave room for all that one stage and its score put out.
Previews::Previews(std::size_t bytes, std::size_t views, bool demands)
    : bytes_left_(bytes),
      views_(views),
      pixels_(std::min<std::size_t>(76'800, bytes / 14)),
      points_(std::min<std::size_t>(100'000, bytes / 64)),
      vertices_(std::min<std::size_t>(65'535, bytes / 48)),
      cameras_(std::min<std::size_t>(2'000, bytes / 400)),
      demands_(demands) {}

Previews Previews::for_run() { return {pages::kPreviewBytes, 3, false}; }

Previews Previews::for_bench(std::size_t rows) {
  return {pages::kPreviewBytes / std::max<std::size_t>(rows, 1), 1, true};
}

void Previews::add(Job& job, const std::string& stage, const Ports& inputs, const Ports& outputs) {
  if (outputs.empty()) return;
  PreviewPlanner& planner = PreviewPlanner::beside(stage, job);
  for (const auto& [port, collection] : outputs) {
    PortPlanner(*this, planner, stage, port, inputs, outputs)
        .show_one_of<Scene, DepthMaps, StereoPairs, DisparityMaps, RgbdSequence, Pictures, Cloud,
                     PointSet, Mesh, Trajectory, Bundle>(collection);
  }
  const auto* scene = find_port<Scene>(inputs);
  if (demands_ && scene != nullptr && (find_port<Cloud>(outputs) || find_port<Mesh>(outputs))) {
    const std::string port = "scene";
    PortPlanner(*this, planner, stage, port, inputs, outputs).show_cameras(*scene);
  }
}

void Previews::add(Job& job, const Pipeline& pipeline,
                   const std::map<std::string, Ports>& outputs) {
  const std::array<const std::type_info*, 3> passed_on{&typeid(Scene), &typeid(StereoPairs),
                                                       &typeid(Bundle)};
  std::map<std::string, std::set<std::string>> outdated;
  for (std::size_t i = pipeline.steps.size(); i-- > 0;) {
    const Pipeline::Step& step = pipeline.steps[i];
    Ports shown = outputs.at(step.id);
    for (const auto& [name, source] : step.inputs) {
      const std::type_info& type = outputs.at(source.stage).at(source.port).type();
      if (std::ranges::any_of(passed_on, [&](const auto* other) { return *other == type; }) &&
          std::ranges::any_of(shown,
                              [&](const auto& port) { return port.second.type() == type; })) {
        outdated[source.stage].insert(source.port);
      }
    }
    Ports companions = inputs_of(step, outputs);
    for (const std::string& port : outdated[step.id]) companions.insert(shown.extract(port));
    add(job, step.id, companions, shown);
  }
}

Json Previews::take() {
  Json list = Json::array();
  for (auto& [caption, packed] : entries_) {
    const auto line_feed = std::find(packed->rbegin(), packed->rend(), '\n');
    if (line_feed == packed->rend()) continue;
    caption.update(Json::parse(line_feed.base(), packed->end()));
    packed->erase(line_feed.base() - 1, packed->end());
    caption["data"] = Json::binary(std::move(*packed));
    list.push_back(std::move(caption));
  }
  entries_.clear();
  by_stage_and_item_.clear();
  return list;
}

}  // namespace epiloom
