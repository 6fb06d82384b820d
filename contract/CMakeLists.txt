add_library(epiloom_scenes STATIC
  scenes/bundle.cpp scenes/plane.cpp scenes/room.cpp scenes/stereo.cpp)
target_include_directories(epiloom_scenes PUBLIC .)
target_link_libraries(epiloom_scenes PUBLIC epiloom::core)

add_library(epiloom_contract STATIC
  bundle_trial.cpp contract.cpp dense_trial.cpp registration_trials.cpp stereo_trial.cpp)
target_link_libraries(epiloom_contract PUBLIC epiloom_scenes)

# The scenes are small, so more optimisation only slows the build.
foreach(target epiloom_contract epiloom_scenes)
  target_compile_options(${target} PRIVATE -O1)
endforeach()
