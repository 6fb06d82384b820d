epiloom_add_plugin(fusion SOURCES fuse_depth.cpp kernels.cu)
