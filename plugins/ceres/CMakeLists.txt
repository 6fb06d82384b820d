find_package(Ceres REQUIRED)

epiloom_add_plugin(ceres SOURCES blocks.cpp ceres_adjuster.cpp costs.cpp LIBRARIES Ceres::ceres)
