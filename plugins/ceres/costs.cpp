#include "costs.hpp"

#include <ceres/jet.h>
#include <ceres/normal_prior.h>
#include <ceres/rotation.h>

#include <Eigen/Eigenvalues>

namespace epiloom::reference {
namespace {

constexpr int kUsualUnknowns = 12;  // A pose, three intrinsics and a point.
constexpr int kMostUnknowns = slot::kCount + 3;

double& value_of(double& number) { return number; }
template <int kUnknowns>
double& value_of(ceres::Jet<double, kUnknowns>& number) {
  return number.a;
}

template <class T>
Placement<T> placement_at(const T* values) {
  Placement<T> placement{{}, Vec3<T>(values + 3)};
  ceres::AngleAxisToRotationMatrix(values, placement.from_world.data());
  return placement;
}

template <class T>
Placement<T> camera_placement(const ImageParameters& image, const T* values) {
  const Placement<T> rig = placement_at(values + slot::kPose);
  return image.has_sensor ? rig.carrying(placement_at(values + slot::kSensor)) : rig;
}

/// Its transpose times itself is the prior's information.
Mat3d whitening(const PositionPrior& prior) {
  const Eigen::SelfAdjointEigenSolver<Mat3d> eigen(prior.information);
  return eigen.eigenvalues().cwiseMax(0).cwiseSqrt().asDiagonal() *
         eigen.eigenvectors().transpose();
}

struct PixelResidual {
  static constexpr int kRows = 2;

  float x_px, y_px;
  double scale;

  template <class T>
  Vec2<T> operator()(const ImageParameters& image, const T* values, const Vec3<T>& point) const {
    const Vec3<T> seen =
        in_camera(camera_placement(image, values), Vec3<T>(values + slot::kVelocity),
                  T(row_time_s(image.readout_s, image.height, y_px)), point);
    return reprojection_residual(image.model, values + slot::kIntrinsics, seen, x_px, y_px) * scale;
  }
};

struct CentreResidual {
  static constexpr int kRows = 3;

  Vec3d position;
  Mat3d whitening;

  template <class T>
  Vec3<T> operator()(const ImageParameters& image, const T* values,
                     const Vec3<T>& /*point*/) const {
    return times<T>(whitening.cast<T>(),
                    camera_placement(image, values).centre - position.cast<T>());
  }
};

/// Differentiates by up to `kUnknowns` parameters in one pass, whatever blocks they are in.
template <class Residual, int kUnknowns>
class ImageCost final : public ceres::CostFunction {
 public:
  ImageCost(const ImageParameters& image, Residual residual)
      : image_(image), residual_(std::move(residual)) {
    set_num_residuals(Residual::kRows);
    std::vector<int>& sizes = *mutable_parameter_block_sizes();
    sizes.reserve(image.blocks.size() + 1);
    for (const Block* block : image.blocks) sizes.push_back(static_cast<int>(block->slots.size()));
    sizes.push_back(3);
  }

  bool Evaluate(const double* const* blocks, double* residuals, double** jacobians) const override {
    Eigen::Map<Eigen::Matrix<double, Residual::kRows, 1>> result(residuals);
    if (jacobians == nullptr) {
      result = evaluate<double>(blocks, [](double value, int) { return value; });
      return result.allFinite();
    }
    using Jet = ceres::Jet<double, kUnknowns>;
    const auto rows =
        evaluate<Jet>(blocks, [](double value, int index) { return Jet(value, index); });
    for (int row = 0; row < Residual::kRows; ++row) {
      result[row] = rows[row].a;
      const double* derivatives = rows[row].v.data();
      double** jacobian = jacobians;
      for (const int size : parameter_block_sizes()) {
        if (*jacobian != nullptr) std::copy_n(derivatives, size, *jacobian + row * size);
        derivatives += size;
        ++jacobian;
      }
    }
    return result.allFinite();
  }

 private:
  template <class T, class MakeUnknown>
  [[gnu::flatten]] auto evaluate(const double* const* blocks, const MakeUnknown& unknown) const {
    std::array<T, slot::kCount> values;
    for (int i = 0; i < slot::kCount; ++i) value_of(values[i]) = image_.start[i];
    int count = 0;
    for (const Block* block : image_.blocks) {
      const double* value = *blocks++;
      for (const int index : block->slots) values[index] = unknown(*value++, count++);
    }
    Vec3<T> point;
    for (int axis = 0; axis < 3; ++axis) point[axis] = unknown((*blocks)[axis], count++);
    return residual_(image_, values.data(), point);
  }

  const ImageParameters& image_;
  Residual residual_;
};

}  // namespace

std::unique_ptr<ceres::CostFunction> observation_cost(const ImageParameters& image,
                                                      const Observation& seen, double weight) {
  const PixelResidual residual{seen.x_px, seen.y_px, std::sqrt(weight)};
  if (image.unknown_count + 3 <= kUsualUnknowns) {
    return std::make_unique<ImageCost<PixelResidual, kUsualUnknowns>>(image, residual);
  }
  return std::make_unique<ImageCost<PixelResidual, kMostUnknowns>>(image, residual);
}

std::unique_ptr<ceres::CostFunction> centre_cost(const ImageParameters& image,
                                                 const PositionPrior& prior) {
  return std::make_unique<ImageCost<CentreResidual, kMostUnknowns>>(
      image, CentreResidual{prior.position, whitening(prior)});
}

std::unique_ptr<ceres::CostFunction> control_cost(const PositionPrior& prior) {
  return std::make_unique<ceres::NormalPrior>(whitening(prior), prior.position);
}

}  // namespace epiloom::reference
