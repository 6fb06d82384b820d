#include "icp/tree.hpp"

#include "support/checks.hpp"
#include "support/property.hpp"

namespace epiloom::test {

TEST_CASE("the tree finds the nearest point, also from what it remembers", "[icp]") {
  check_property(
      [] {
        using namespace icp;
        std::vector<Vec3f> points(any_int(1, 700));
        for (Vec3f& point : points) point = any_vector(1).cast<float>();
        std::ranges::sort(points, {}, [](const Vec3f& point) { return point.x(); });
        const auto count = static_cast<int>(points.size());
        std::vector<Leaf> leaves(divide_up(count, kFan));
        for (int i = 0; i < std::ssize(leaves) * kFan; ++i)
          leaves[i / kFan].set(i % kFan, i < count ? points[i] : Vec3f::Constant(kNowhere));
        Tree tree = Tree::for_points(count);
        std::vector<Boxes> nodes(tree.node_count());
        tree.leaves = leaves.data();
        tree.nodes = nodes.data();
        bound_nodes(tree, [](int items, const BoundChildren& kernel) {
          for (int item = 0; item < items; ++item) kernel(item);
        });

        Search last{Vec3f::Constant(NAN), NAN, -1};
        Vec3f query = any_vector(1.5).cast<float>();
        for (int step = 0; step < 30; ++step) {
          query += any_vector(step % 5 == 0 ? 0.3 : 0.02).cast<float>();
          const auto reach = static_cast<float>(any_real(0.05, 1));
          float least = INFINITY;
          for (const Vec3f& point : points) least = std::min(least, (point - query).norm());
          const int found = tree.nearest(query, reach, last);
          RC_ASSERT((found >= 0) == (least <= reach));
          if (found >= 0) RC_ASSERT((points[found] - query).norm() == least);
        }
      },
      25);
}

}  // namespace epiloom::test
