epiloom_add_plugin(synthetic
  SOURCES bundle.cpp kernels.cu pair.cpp plugin.cpp room.cpp synthetic.cpp
  LIBRARIES epiloom_scenes)
target_link_options(epiloom_synthetic PRIVATE LINKER:--exclude-libs,ALL)
