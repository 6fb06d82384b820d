#include "model_folder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "epiloom/error.hpp"

namespace epiloom::io {

std::optional<fs::path> find_sparse_folder(const fs::path& workspace) {
  for (const char* folder : {"sparse", "sparse/0"}) {
    if (find_model(workspace / folder)) return workspace / folder;
  }
  return std::nullopt;
}

void add_known_file(Planner& planner, const fs::path& path, std::string content) {
  const Work work{.phase = "model",
                  .name = path.filename(),
                  .key = Key().add(content),
                  .bytes = content.size()};
  planner.add_file(work, path,
                   [shared = std::make_shared<std::string>(std::move(content))](
                       Task&, OutputFile& file) { file.write(*shared); });
}

fs::path find_largest_model(Planner& planner, const fs::path& workspace) {
  std::vector<std::size_t> views;
  const auto folder = [&](auto index) { return workspace / "sparse" / std::to_string(index); };
  while (find_model(folder(views.size())))
    views.push_back(read_model(folder(views.size())).views.size());
  if (views.empty()) {
    throw InputError(folder(0).string() +
                     " holds no model; do the photos overlap, and show texture?");
  }
  fs::path largest = folder(std::ranges::max_element(views) - views.begin());
  if (views.size() > 1) {
    planner.warn(fmt::format("the photos fall into models of {} images; only {} is used",
                             fmt::join(views, ", "), largest.string()));
  }
  return largest;
}

Key inspect_model(Planner& planner, const fs::path& folder) {
  Key key;
  for (const std::string_view part : kModelParts) {
    for (const ModelFormat format : {ModelFormat::binary, ModelFormat::text}) {
      const fs::path path = model_file(folder, part, format);
      key.add(fs::exists(path) ? planner.inspect(path) : Key());
    }
  }
  return key;
}

std::span<const std::string_view> needed_parts(const Model* model, const fs::path& folder,
                                               ModelFormat format) {
  const bool has_frames = (model != nullptr && !model->frames.empty()) ||
                          fs::exists(model_file(folder, "frames", format)) ||
                          fs::exists(model_file(folder, "rigs", format));
  return std::span(kModelParts).first(has_frames ? kModelParts.size() : 3);
}

void refuse_hidden_model(const fs::path& folder, ModelFormat format) {
  if (format == ModelFormat::text && find_model(folder) == ModelFormat::binary) {
    throw InputError(folder.string() +
                     " holds a binary model, which would hide a text one; remove it");
  }
}

}  // namespace epiloom::io
