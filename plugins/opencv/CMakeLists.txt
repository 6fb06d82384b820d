# OpenCV's own CMake and pkg-config files come only with all of its modules, which are huge.
find_path(OPENCV_INCLUDE_DIR opencv2/calib3d.hpp PATH_SUFFIXES opencv4 REQUIRED)
foreach(module calib3d imgproc core)
  find_library(OPENCV_${module}_LIBRARY opencv_${module} REQUIRED)
  list(APPEND opencv_libraries ${OPENCV_${module}_LIBRARY})
endforeach()

epiloom_add_plugin(opencv
  SOURCES calibration.cpp keyed_text.cpp kitti.cpp middlebury.cpp plugin.cpp read_calibration.cpp
          sgbm.cpp storage.cpp
  LIBRARIES ${opencv_libraries})
target_include_directories(epiloom_opencv SYSTEM PRIVATE ${OPENCV_INCLUDE_DIR})
