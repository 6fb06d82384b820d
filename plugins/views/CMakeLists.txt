find_path(NANOFLANN_INCLUDE_DIR nanoflann.hpp REQUIRED)
epiloom_add_plugin(views
  SOURCES faces.cpp kernels.cu neighbours.cpp pinhole_model.cpp probes.cpp sources.cpp undistort.cpp)
target_include_directories(epiloom_views SYSTEM PRIVATE ${NANOFLANN_INCLUDE_DIR})
