# OpenCV's own CMake and pkg-config files come only with all of its modules, which are huge.
find_path(OPENCV_INCLUDE_DIR opencv2/calib3d.hpp PATH_SUFFIXES opencv4 REQUIRED)
foreach(module calib3d imgproc core)
  find_library(OPENCV_${module}_LIBRARY opencv_${module} REQUIRED)
  list(APPEND opencv_libraries ${OPENCV_${module}_LIBRARY})
endforeach()

# Apart from the stages, so that the fuzzer can link the parsers.
add_library(epiloom_calibrations OBJECT calibration.cpp keyed_text.cpp kitti.cpp middlebury.cpp)
set_target_properties(epiloom_calibrations PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_include_directories(epiloom_calibrations SYSTEM PUBLIC ${OPENCV_INCLUDE_DIR})
target_link_libraries(epiloom_calibrations PUBLIC epiloom::core ${opencv_libraries})

epiloom_add_plugin(opencv
  SOURCES plugin.cpp read_calibration.cpp sgbm.cpp storage.cpp
  LIBRARIES epiloom_calibrations)
