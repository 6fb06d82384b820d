#pragma once

#include <rapidcheck.h>

#include <functional>
#include <string>

#include "epiloom/geometry.hpp"

namespace epiloom::test {

/// Runs `property` on the same seeded cases each time, and reports the smallest that fails.
/// It draws its values with the functions below or `rc::gen`, and asserts with `RC_ASSERT`.
void check_property(const std::function<void()>& property, int cases = 100);

/// Both ends are included.
int any_int(int lowest, int highest);
double any_real(double lowest, double highest);
/// Each coordinate, or that of the translation, is within `reach` of 0.
Vec3d any_vector(double reach);
Rigid3d any_pose(double reach);
/// `content` with a few bytes replaced, removed or added.
std::string any_damage(std::string content);

}  // namespace epiloom::test
