#include <fmt/format.h>

#include "bal_file.hpp"
#include "colmap_bundle.hpp"
#include "epiloom/bundle_collection.hpp"
#include "epiloom/error.hpp"
#include "model_folder.hpp"
#include "stages.hpp"

namespace epiloom::io {
namespace {

class ReadBundle final : public Stage {
 public:
  struct Options {
    fs::path path;
    bool largest_model = false;

    static auto fields() {
      return std::tuple{
          Field{"path", &Options::path,
                "A BAL file, plain or .bz2; or a folder with a COLMAP model, or with one in "
                "sparse/ or "
                "sparse/0/.",
                Affects::plan_only},
          Field{"largest_model", &Options::largest_model,
                "Of a mapper's sparse/0, sparse/1 and so on, take the one with most images.",
                Affects::plan_only}};
    }
  };

  explicit ReadBundle(Options options)
      : path_(std::move(options.path)), takes_largest_(options.largest_model) {}
  static Interface interface() { return {.outputs = {Port::of<Bundle>("bundle")}}; }

  Ports plan(Planner& planner, const Ports& /*inputs*/) const override {
    const auto start = std::chrono::steady_clock::now();
    const Bundle bundle = fs::is_directory(path_) ? from_model(planner) : from_bal(planner);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

    const BundleProblem& problem = *bundle.problem;
    planner.count("images", static_cast<double>(problem.images.size()));
    planner.count("points", static_cast<double>(problem.start.points.size()));
    planner.count("observations", static_cast<double>(problem.observations.size()));
    planner.count("read_seconds", elapsed.count());
    planner.note(fmt::format("problem in {}: {} images, {} points, {} observations", path_.string(),
                             problem.images.size(), problem.start.points.size(),
                             problem.observations.size()));
    return {{"bundle", bundle}};
  }

 private:
  Bundle from_bal(Planner& planner) const {
    if (std::ranges::count(kModelParts, path_.stem().string()) > 0 && fs::exists(path_) &&
        find_model(path_.parent_path())) {
      throw InputError(path_.string() + ": it is part of a COLMAP model; give its folder");
    }
    return {std::make_shared<BundleProblem>(read_bal(planner.device(), path_)),
            planner.inspect(path_)};
  }

  Bundle from_model(Planner& planner) const {
    const fs::path folder = takes_largest_      ? find_largest_model(planner, path_)
                            : find_model(path_) ? path_
                                                : find_sparse_folder(path_).value_or(path_);
    const auto model = std::make_shared<Model>(read_model(folder));
    const auto problem =
        std::make_shared<BundleProblem>(with_context(folder, [&] { return to_problem(*model); }));
    if (problem->observations.empty()) {
      throw InputError(folder.string() + ": the model has no observed point");
    }
    return {problem, inspect_model(planner, folder), model,
            find_model(folder) == ModelFormat::text};
  }

  fs::path path_;
  bool takes_largest_;
};

/// In two parts, as an array's length is an `int`.
struct FileContent {
  using Block = std::array<char, 4096>;

  Array<Block> blocks;
  Array<char> rest;

  auto parts() { return std::tie(blocks, rest); }
  static FileContent of(const Stream& stream, std::string_view text) {
    const std::span whole(reinterpret_cast<const Block*>(text.data()), text.size() / sizeof(Block));
    return {Array<Block>::copy_of(stream, whole),
            Array<char>::copy_of(stream, text.substr(whole.size_bytes()))};
  }
};

class WriteBundle final : public Stage {
 public:
  struct Options {
    fs::path path;
    bool as_colmap = false;
    bool model_only = false;

    static auto fields() {
      return std::tuple{Field{"path", &Options::path,
                              "The folder that gets adjusted.bal or sparse/, and adjustment.json.",
                              Affects::plan_only},
                        Field{"as_colmap", &Options::as_colmap,
                              "Write a BAL problem as a COLMAP model.", Affects::plan_only},
                        Field{"model_only", &Options::model_only,
                              "Write a binary COLMAP model straight into path, and no report."}};
    }
  };

  explicit WriteBundle(Options options)
      : folder_(std::move(options.path)),
        as_colmap_(options.as_colmap),
        model_only_(options.model_only) {}
  static Interface interface() { return {.inputs = {Port::of<Bundle>("bundle")}}; }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    auto bundle = port<Bundle>(inputs, "bundle");
    if (!bundle.update) {
      bundle.update = add_start(planner, bundle);
    } else if (!model_only_) {
      planner.add_file({.phase = "report", .needs = {bundle.update}}, folder_ / "adjustment.json",
                       [update = bundle.update](Task& task, OutputFile& file) {
                         file.write(task.get(update).report.buffer().bytes());
                       });
    }
    bundle.model || as_colmap_ || model_only_ ? add_model(planner, bundle)
                                              : add_bal(planner, bundle);
    return {};
  }

 private:
  static std::size_t expected_bytes(const BundleProblem& problem) {
    return 32 * problem.observations.size() + 60 * problem.start.points.size();
  }

  static Pending<BundleUpdate> add_start(Planner& planner, const Bundle& bundle) {
    return planner.add({.phase = "start", .key = bundle.key}, [bundle](Task& task) {
      const auto hold = [&]<class T>(const std::vector<T>& list) {
        return Array<T>::copy_of(task.stream(), list);
      };
      const auto& [cameras, sensors, captures, points] = bundle.problem->start;
      return BundleUpdate{hold(cameras), hold(sensors), hold(captures), hold(points)};
    });
  }

  void add_bal(Planner& planner, const Bundle& bundle) const {
    const Work work{
        .phase = "bal", .needs = {bundle.update}, .bytes = expected_bytes(*bundle.problem)};
    planner.add_file(work, folder_ / "adjusted.bal", [bundle](Task& task, OutputFile& file) {
      const BundleUpdate update = task.get(bundle.update);
      const std::vector<Observation>& all = bundle.problem->observations;
      const std::span<const std::uint8_t> removed = update.removed.values();
      std::vector<Observation> kept;
      for (std::size_t i = 0; i < removed.size(); ++i) {
        if (!removed[i]) kept.push_back(all[i]);
      }
      write_bal(task.stream().device(), update.state(), removed.empty() ? all : kept,
                [&](std::string_view text) { file.write(text); });
    });
  }

  void add_model(Planner& planner, const Bundle& bundle) const {
    const ModelFormat format =
        bundle.model_is_text && !model_only_ ? ModelFormat::text : ModelFormat::binary;
    const fs::path sparse = model_only_ ? folder_ : folder_ / "sparse";
    refuse_hidden_model(sparse, format);
    const std::size_t bytes = expected_bytes(*bundle.problem);
    const auto encoded = planner.add(
        {.phase = "encode", .needs = {bundle.update}, .bytes = bytes},
        [bundle, format](Task& task) {
          const BundleUpdate update = task.get(bundle.update);
          const auto removed = update.removed.values();
          const Model model =
              bundle.model ? adjusted_model(*bundle.model, *bundle.problem, update.state(), removed)
                           : bal_to_model(*bundle.problem, update.state(), removed);
          std::array<FileContent, kModelParts.size()> files;
          task.stream().device().parallel_for(files.size(), [&](int part) {
            files[part] =
                FileContent::of(task.stream(), encode_model_part(model, kModelParts[part], format));
          });
          return files;
        });
    const std::size_t parts =
        model_only_ ? needed_parts(bundle.model.get(), sparse, format).size() : kModelParts.size();
    for (std::size_t part = 0; part < parts; ++part) {
      const fs::path path = model_file(sparse, kModelParts[part], format);
      planner.add_file({.phase = "model",
                        .name = path.filename(),
                        .needs = {encoded},
                        .bytes = bytes / kModelParts.size()},
                       path, [encoded, part](Task& task, OutputFile& file) {
                         const FileContent content = task.get(encoded)[part];
                         file.write(content.blocks.buffer().bytes());
                         file.write(content.rest.buffer().bytes());
                       });
    }
  }

  fs::path folder_;
  bool as_colmap_;
  bool model_only_;
};

}  // namespace

void register_bundle_stages(Registrar& registrar) {
  registrar.add<ReadBundle>("read_bundle", RunsOn::cpu,
                            "Reads a BAL file or a COLMAP model as a problem to adjust.");
  registrar.add<WriteBundle>(
      "write_bundle", RunsOn::cpu,
      "Writes a problem in the form of its input, and its adjustment's report.");
}

}  // namespace epiloom::io
