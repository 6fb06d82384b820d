#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/bal_file.hpp"
#include "io/colmap_map.hpp"
#include "io/colmap_model.hpp"
#include "parsers.hpp"

namespace epiloom::fuzz {
namespace {

const std::array kTextModel{
    "# Number of cameras: 2\n1 PINHOLE 64 48 50 50 32 24\n2 SIMPLE_RADIAL 64 48 50 32 24 0.1\n",
    "5 1 0 0 0 0 0 0 1 a.jpg\n1.5 2 9 3 4 -1\n7 1 0 0 0 1, 0, 0, 2 sub/b 2.jpg\r\n5 6 9\r\n",
    "# Number of points: 1\n9 0 0 4 10 20 30 0.5 5 0 7 0\n",
    "1 2 CAMERA 1 CAMERA 2 1 1 0 0 0 1 0 0\n", "3 1 1 0 0 0 0 0 0 2 CAMERA 1 5 CAMERA 2 7\n"};

Model parse_model(std::string_view input, io::ModelFormat format) {
  std::vector<std::string> names;
  names.reserve(io::kModelParts.size());
  for (const auto part : io::kModelParts) names.push_back(io::model_file("", part, format));
  return io::read_model(unpack_files(input, names));
}

std::string pack_model(const Model& model, io::ModelFormat format) {
  std::string input;
  for (const auto part : io::kModelParts) {
    input.append(io::encode_model_part(model, part, format)).append(kNextFile);
  }
  return input;
}

template <io::ModelFormat Format>
Parser colmap_model() {
  const std::string typed = fmt::format("{}", fmt::join(kTextModel, kNextFile));
  Parser parser{{pack_model(parse_model(typed, io::ModelFormat::text), Format)},
                [](std::string_view input) { pack_model(parse_model(input, Format), Format); }};
  if (Format == io::ModelFormat::text) parser.seeds.push_back(typed);
  return parser;
}

Parser colmap_map() {
  return {{"2&1&1&12345678", "1&1&3&123456789012"}, [stream = Stream()](std::string_view input) {
            io::read_map(stream, unpack_files(input, {"map.bin"}) / "map.bin");
          }};
}

Parser bal() {
  return {{"1 2 2\n0 0 -3.5 4e1\n0 1 +1 2\n0.1 0 0\n0 0 -5\n500 0 0\n\n1 2 3\r\n4 5 6\n"},
          [device = Device({"cpu", 1})](std::string_view input) { io::parse_bal(device, input); }};
}

const bool kModelParsers = add_parser("colmap_text", colmap_model<io::ModelFormat::text>) &&
                           add_parser("colmap_binary", colmap_model<io::ModelFormat::binary>) &&
                           add_parser("colmap_map", colmap_map) && add_parser("bal", bal);

}  // namespace
}  // namespace epiloom::fuzz
