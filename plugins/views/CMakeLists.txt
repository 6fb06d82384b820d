epiloom_add_plugin(views SOURCES kernels.cu pinhole_camera.cpp sources.cpp undistort.cpp)
