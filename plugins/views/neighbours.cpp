#include "neighbours.hpp"

#include <nanoflann.hpp>
#include <numeric>

#include "epiloom/random.hpp"

namespace epiloom::views {

constexpr std::size_t kNearestPerLevel = 64;

class Neighbours::Level {
 public:
  Level(const std::vector<Vec3d>& places, const std::vector<int>& members)
      : members_(members), places_(rows_of(places, members)), tree_(3, std::cref(places_)) {}

  void add_nearest(const Vec3d& place, std::vector<int>& found) const {
    std::array<Eigen::Index, kNearestPerLevel> rows{};
    std::array<double, kNearestPerLevel> distances{};
    const std::size_t count =
        tree_.index->knnSearch(place.data(), kNearestPerLevel, rows.data(), distances.data());
    for (std::size_t i = 0; i < count; ++i) found.push_back(members_[rows[i]]);
  }

 private:
  using Rows = Eigen::Matrix<double, Eigen::Dynamic, 3, Eigen::RowMajor>;

  static Rows rows_of(const std::vector<Vec3d>& places, const std::vector<int>& members) {
    Rows rows(members.size(), 3);
    for (int row = 0; row < rows.rows(); ++row) rows.row(row) = places[members[row]];
    return rows;
  }

  std::vector<int> members_;
  Rows places_;
  nanoflann::KDTreeEigenMatrixAdaptor<Rows, 3, nanoflann::metric_L2_Simple> tree_;
};

Neighbours::Neighbours(const std::vector<Vec3d>& places) {
  std::vector<int> members(places.size());
  std::iota(members.begin(), members.end(), 0);
  // Shuffled, as every second view might be the same camera of a rig.
  std::ranges::sort(members, {}, [](int member) { return Random(member).bits(); });
  levels_.push_back(std::make_unique<Level>(places, members));
  while (members.size() > kNearestPerLevel) {
    members.resize(members.size() / 2);
    levels_.push_back(std::make_unique<Level>(places, members));
  }
}

Neighbours::~Neighbours() = default;

std::vector<int> Neighbours::around(const Vec3d& place) const {
  std::vector<int> found;
  for (const auto& level : levels_) level->add_nearest(place, found);
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

}  // namespace epiloom::views
