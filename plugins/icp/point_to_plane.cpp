#include "epiloom/linear_system_builder.hpp"
#include "given_matches.hpp"
#include "stages.hpp"

namespace epiloom::icp {
namespace {

class PointToPlane final : public LinearSystemBuilder {
 public:
  using Options = NoOptions;

  explicit PointToPlane(const Options&) {}

 protected:
  LinearSystem build(const Stream& stream, const PlaneMatches& matches,
                     const BasicLoss<float>& loss) const override {
    stream.device().throw_if_interrupted();
    return unpack_equations(
        sum_of(stream, GivenMatches{matches.source.view().data, matches.target.view().data,
                                    matches.normals.view().data, matches.weights.view().data,
                                    static_cast<int>(matches.source.shape().count()), loss}));
  }
};

}  // namespace

void register_point_to_plane(Registrar& registrar) {
  registrar.add<PointToPlane>("point_to_plane", RunsOn::cpu_and_cuda,
                              "Adds up the normal equations of point-to-plane matches.");
}

}  // namespace epiloom::icp
