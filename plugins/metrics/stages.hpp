#pragma once

#include "epiloom/plugin.hpp"

namespace epiloom::metrics {

void register_score_bundle(Registrar& registrar);
void register_score_dense(Registrar& registrar);
void register_score_disparity(Registrar& registrar);
void register_pose_scores(Registrar& registrar);

}  // namespace epiloom::metrics
