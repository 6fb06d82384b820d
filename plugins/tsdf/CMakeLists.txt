find_package(meshoptimizer REQUIRED)
pkg_check_modules(tinygltf REQUIRED IMPORTED_TARGET tinygltf)

epiloom_add_plugin(tsdf
  SOURCES cube_cases.cpp decimation.cpp extract_surface.cpp glb_file.cpp integrate.cpp
          integration_kernels.cu marching.cpp marching_kernels.cu plugin.cpp ply_file.cpp
          volume_builder.cpp write_mesh.cpp
  LIBRARIES meshoptimizer::meshoptimizer PkgConfig::tinygltf)
set_source_files_properties(integration_kernels.cu PROPERTIES
  COMPILE_OPTIONS "--prec-div=false;--prec-sqrt=false")
