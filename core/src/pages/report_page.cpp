#include "report_page.hpp"

#include "page.hpp"

namespace epiloom {

void write_report_page(const fs::path& path, const Json& record, const JobStatus& status,
                       const Json& previews) {
  constexpr std::size_t kWarningsShown = 100;
  const std::size_t shown = std::min(status.warnings.size(), kWarningsShown);
  Json facts{{"output", fs::absolute(path).lexically_normal().parent_path().filename().string()},
             {"warning_count", status.warnings.size()},
             {"warnings", std::span(status.warnings).first(shown)}};
  for (const char* key : {"versions", "device", "seconds", "pipeline", "stages"}) {
    facts[key] = record[key];
  }
  for (const StageStatus& stage : status.stages) {
    for (const std::size_t i : pages::spread(stage.convergence.size(), pages::kCurveSamples)) {
      const auto [seconds, cost] = stage.convergence[i];
      facts["stages"][stage.id]["convergence"].push_back({{"seconds", seconds}, {"cost", cost}});
    }
  }
  OutputFile file(path);
  pages::write_page("report", facts, previews, [&](std::string_view text) { file.write(text); });
  file.commit();
}

}  // namespace epiloom
