// Writes the built-in stereo pair as left.png and right.png in the working folder.

#include "io/photo_file.hpp"
#include "scenes/stereo.hpp"

int main() {
  const auto [left, right] = epiloom::make_stereo_pair().pair;
  epiloom::write_file("left.png", epiloom::io::encode_png(left.pixels));
  epiloom::write_file("right.png", epiloom::io::encode_png(right.pixels));
}
