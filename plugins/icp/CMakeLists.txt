epiloom_add_plugin(icp SOURCES
  cloud_kernels.cu frame_kernels.cu icp.cpp plugin.cpp point_to_plane.cpp projective_icp.cpp
  scales.cpp verdict.cpp voxels.cpp)
