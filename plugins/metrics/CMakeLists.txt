find_path(NANOFLANN_INCLUDE_DIR nanoflann.hpp REQUIRED)
epiloom_add_plugin(metrics
  SOURCES cloud_figures.cpp depth_figures.cpp plugin.cpp score_bundle.cpp score_dense.cpp
          score_disparity.cpp score_poses.cpp)
target_include_directories(epiloom_metrics SYSTEM PRIVATE ${NANOFLANN_INCLUDE_DIR})
