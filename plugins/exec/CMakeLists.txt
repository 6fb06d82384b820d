epiloom_add_plugin(exec SOURCES exec.cpp owned_folder.cpp process.cpp)
