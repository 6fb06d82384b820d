// Writes the manifest beside a plugin. epiloom_add_plugin() runs it after each link.

#include <iostream>

#include "epiloom/registry.hpp"

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: epiloom-manifest PLUGIN.so\n";
    return 2;
  }
  try {
    epiloom::fs::path path = argv[1];
    const std::string manifest = epiloom::make_manifest(path).dump();
    epiloom::write_file(path.replace_extension(".json"), manifest);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << argv[1] << ": " << error.what() << '\n';
    return 1;
  }
}
