epiloom_add_plugin(rig SOURCES kernels.cu plugin.cpp rectify.cpp triangulate.cpp)
