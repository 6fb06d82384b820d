#include "stages.hpp"

EPILOOM_PLUGIN(registrar) {
  epiloom::metrics::register_score_bundle(registrar);
  epiloom::metrics::register_score_dense(registrar);
  epiloom::metrics::register_score_disparity(registrar);
  epiloom::metrics::register_pose_scores(registrar);
}
