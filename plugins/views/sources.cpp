#include "sources.hpp"

#include <algorithm>
#include <map>

#include "probes.hpp"

namespace epiloom::views {
namespace {

constexpr std::size_t kMaxPointsPerView = 2000;
constexpr std::size_t kMaxOverlapping = 1024;

/// Another view, by the points of the reference view that it also sees.
struct Candidate {
  struct Shared {
    int point;  ///< Index among the reference view's points.
    float worth;
  };

  int view = 0;
  std::vector<Shared> shared;
  std::vector<double> angles_rad;
};

/// Narrow angles fix depth poorly; wide angles and other scales change how a patch looks.
double worth_of(double angle_rad, double scale_ratio) {
  const double precision = std::min(1.0, angle_rad / radians(8));
  const double likeness = 1 / (1 + square(square(angle_rad / radians(35))));
  return square(precision) * likeness * std::min(1.0, 1.6 * std::min(scale_ratio, 1 / scale_ratio));
}

/// Greedy. A point counts for less with each source that sees it, so that all parts get some.
std::vector<int> pick_sources(std::vector<Candidate> candidates, std::size_t point_count,
                              int count) {
  std::vector<float> demand(point_count, 1);
  const auto gain = [&](const Candidate& candidate) {
    double sum = 0;
    for (const auto& [point, worth] : candidate.shared) sum += demand[point] * worth;
    return sum;
  };
  std::vector<int> sources;
  while (std::ssize(sources) < count && !candidates.empty()) {
    std::vector<double> gains(candidates.size());
    std::ranges::transform(candidates, gains.begin(), gain);
    const auto best = candidates.begin() + (std::ranges::max_element(gains) - gains.begin());
    for (const auto& [point, worth] : best->shared) demand[point] *= 1 - 0.3F * worth;
    sources.push_back(best->view);
    candidates.erase(best);
  }
  return sources;
}

class SourceChooser {
 public:
  SourceChooser(const Model& model, const std::vector<Origin>& origins, const SourceRules& rules)
      : origins_(origins), rules_(rules), points_by_view_(model.views.size()) {
    for (int view = 0; view < model.view_count(); ++view) {
      centres_.push_back(model.views[view].centre());
      focals_px_.push_back(model.camera_of(view).parameters[0]);
    }
    for (const SparsePoint& point : model.points) {
      for (const Sighting& sighting : point.track) points_by_view_[sighting.view].push_back(&point);
    }
  }

  /// False, with the view as it was, if it shares no sparse point with another.
  bool choose_by_tracks(int index, View& view) const {
    std::vector<double> depths;
    std::vector<const SparsePoint*> points;
    const std::size_t stride = 1 + points_by_view_[index].size() / kMaxPointsPerView;
    for (const SparsePoint* point : points_by_view_[index]) {
      const double depth = (view.camera_from_world * point->position).z();
      if (!(depth > 0)) continue;
      if (depths.size() % stride == 0) points.push_back(point);
      depths.push_back(depth);
    }
    std::vector<Candidate> candidates = candidates_for(index, points);
    if (candidates.empty()) return false;
    view.depth_range = rules_.range_for(view, range_around(depths));
    choose(index, view, std::move(candidates), points.size());
    return true;
  }

  void choose_by_probes(int index, View& view, const Probes& probes) const {
    std::vector<const SparsePoint*> points;
    points.reserve(probes.points.size());
    for (const SparsePoint& point : probes.points) points.push_back(&point);
    view.depth_range = probes.depth_range;
    choose(index, view, candidates_for(index, points), points.size());
  }

 private:
  void choose(int index, View& view, std::vector<Candidate> candidates,
              std::size_t point_count) const {
    view.overlapping.clear();
    for (const Candidate& candidate : candidates) view.overlapping.push_back(candidate.view);
    if (origins_[index].sources_were_split) {
      std::erase_if(view.sources,
                    [&](int source) { return std::ranges::count(view.overlapping, source) == 0; });
    } else if (view.sources.empty()) {
      std::erase_if(candidates, [&](Candidate& candidate) {
        return percentile(candidate.angles_rad, 0.75) < std::max(rules_.min_angle_rad, 1e-9);
      });
      view.sources = pick_sources(std::move(candidates), point_count,
                                  view.source_count.value_or(rules_.count));
    }
  }

  /// Those that share most points first.
  std::vector<Candidate> candidates_for(int view,
                                        const std::vector<const SparsePoint*>& points) const {
    std::map<int, Candidate> by_view;
    for (int i = 0; i < std::ssize(points); ++i) {
      const Vec3d ray = points[i]->position - centres_[view];
      for (const auto& [other, keypoint] : points[i]->track) {
        if (origins_[other].photo == origins_[view].photo) continue;
        const Vec3d other_ray = points[i]->position - centres_[other];
        const double angle_rad = angle_between_rad(ray, other_ray);
        const double scale_ratio =
            other_ray.norm() * focals_px_[view] / (ray.norm() * focals_px_[other]);
        Candidate& candidate = by_view[other];
        candidate.view = other;
        candidate.shared.push_back({i, static_cast<float>(worth_of(angle_rad, scale_ratio))});
        candidate.angles_rad.push_back(angle_rad);
      }
    }
    std::vector<Candidate> candidates;
    candidates.reserve(by_view.size());
    for (auto& entry : by_view) candidates.push_back(std::move(entry.second));
    std::ranges::stable_sort(candidates, std::greater(),
                             [](const Candidate& c) { return c.shared.size(); });
    candidates.resize(std::min(candidates.size(), kMaxOverlapping));
    return candidates;
  }

  const std::vector<Origin>& origins_;
  SourceRules rules_;
  std::vector<std::vector<const SparsePoint*>> points_by_view_;
  std::vector<Vec3d> centres_;
  std::vector<double> focals_px_;
};

}  // namespace

DepthRange SourceRules::range_for(const View& view, DepthRange found) const {
  if (view.depth_range.far > 0) found = view.depth_range;
  DepthRange range{depth_min.value_or(found.near), depth_max.value_or(found.far)};
  if (range.near >= range.far && depth_min) range.far = 2 * range.near;
  if (range.near >= range.far || range.near <= 0) range.near = range.far / 2;
  return range;
}

std::vector<Evidence> choose_sources(const Device& device, const SourceRules& rules,
                                     const std::vector<Origin>& origins, Model& model) {
  const SourceChooser chooser(model, origins, rules);
  std::vector<Evidence> evidence(model.views.size(), Evidence::poses);
  device.parallel_for(model.view_count(), [&](int view) {
    if (chooser.choose_by_tracks(view, model.views[view])) evidence[view] = Evidence::tracks;
  });
  if (std::ranges::count(evidence, Evidence::poses) == 0) return evidence;

  const Prober prober(model, rules, evidence);
  device.parallel_for(model.view_count(), [&](int view) {
    if (evidence[view] == Evidence::tracks) return;
    const Probes probes = prober.probe(view);
    evidence[view] = probes.evidence;
    chooser.choose_by_probes(view, model.views[view], probes);
  });
  return evidence;
}

}  // namespace epiloom::views
