epiloom_add_plugin(metrics SOURCES score_dense.cpp)
