find_package(BZip2 REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF REQUIRED)
find_library(TIFFXX_LIBRARY tiffxx REQUIRED)
pkg_check_modules(exif REQUIRED IMPORTED_TARGET libexif)
pkg_check_modules(lzf REQUIRED IMPORTED_TARGET liblzf)

# Apart from the stages, so that the tests can link the formats.
add_library(epiloom_formats OBJECT
  bal_read.cpp bal_write.cpp bzip2.cpp colmap_bundle.cpp colmap_map.cpp colmap_read.cpp
  colmap_write.cpp disparity_files.cpp field_reader.cpp jpeg.cpp photo_file.cpp png.cpp
  pcd_read.cpp ply_read.cpp point_file.cpp point_table.cpp tum_lists.cpp
  stereo_folder.cpp stereo_images.cpp tiff.cpp truth_files.cpp
  mvsnet_read.cpp thinning.cpp transforms_read.cpp transforms_write.cpp view_lists.cpp)
set_target_properties(epiloom_formats PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_link_libraries(epiloom_formats
  PUBLIC epiloom::core
  PRIVATE BZip2::BZip2 JPEG::JPEG PNG::PNG TIFF::TIFF ${TIFFXX_LIBRARY} PkgConfig::exif
          PkgConfig::lzf)

epiloom_add_plugin(io
  SOURCES bundle_stages.cpp checked_photo.cpp depth_stages.cpp model_folder.cpp plugin.cpp
          point_stages.cpp pose_stages.cpp read_rgbd.cpp truth_stages.cpp
          read_scene.cpp read_stereo.cpp write_cloud.cpp write_disparity.cpp write_scene.cpp
          masks.cpp write_masks.cpp write_splat.cpp
  LIBRARIES epiloom_formats)
