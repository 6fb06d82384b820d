find_package(Ceres REQUIRED)

epiloom_add_plugin(ceres SOURCES blocks.cpp ceres_adjuster.cpp costs.cpp LIBRARIES Ceres::ceres)
# With sanitizers, its automatic derivatives take longer to compile than all else together.
set_source_files_properties(costs.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
