epiloom_add_plugin(synthetic SOURCES kernels.cu synthetic.cpp)
