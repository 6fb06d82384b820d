epiloom_add_plugin(matches SOURCES match_pixels.cpp)
