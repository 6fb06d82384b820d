#include <fmt/format.h>

#include <charconv>
#include <numeric>

#include "bal_file.hpp"
#include "epiloom/error.hpp"

namespace epiloom::io {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{1} << 18U;

bool is_space(char c) { return c == ' ' || static_cast<unsigned char>(c - '\t') < 5; }

/// Reads the numbers of one piece of a file.
class NumberReader {
 public:
  NumberReader(std::string_view file, std::string_view piece)
      : file_(file), word_(piece.data()), next_(word_), end_(word_ + piece.size()) {}

  bool at_end() {
    while (next_ != end_ && is_space(*next_)) ++next_;
    return next_ == end_;
  }
  std::string_view rest() const { return {next_, end_}; }

  double number() {
    if (at_end()) throw InputError("the file ends within its header");
    word_ = next_;
    double value = 0;
    const bool has_plus = *word_ == '+' && !rest().starts_with("+-");
    const auto [stop, error] = std::from_chars(word_ + (has_plus ? 1 : 0), end_, value);
    if (error != std::errc() || (stop != end_ && !is_space(*stop)) || !std::isfinite(value)) {
      fail("a finite number");
    }
    next_ = stop;
    return value;
  }
  float pixel() {
    const double value = number();
    if (std::abs(value) > 1e30) fail("a pixel");
    return static_cast<float>(value);
  }
  std::uint32_t whole(const char* kind, std::uint32_t lowest, std::uint32_t highest) {
    const double value = number();
    if (value < lowest || value > highest || static_cast<std::uint32_t>(value) != value) {
      fail(fmt::format("{} from {} to {}", kind, lowest, highest));
    }
    return static_cast<std::uint32_t>(value);
  }

 private:
  [[noreturn]] void fail(const std::string& expected) const {
    const std::string_view word(word_, std::find_if(word_, end_, is_space));
    throw InputError(fmt::format("line {}: expected {}, found {:?}",
                                 1 + std::count(file_.data(), word_, '\n'), expected,
                                 word.substr(0, 40)));
  }

  std::string_view file_;
  const char* word_;
  const char* next_;
  const char* end_;
};

/// `text` is empty or opens with a space, and so does each piece.
std::vector<std::string_view> split_between_words(std::string_view text) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const auto end =
        std::find_if(text.begin() + std::min(text.size(), kPieceBytes), text.end(), is_space);
    text.remove_prefix(pieces.emplace_back(text.begin(), end).size());
  }
  return pieces;
}

std::uint32_t count_words(std::string_view piece) {
  std::uint32_t count = 0;
  for (std::size_t i = 1; i < piece.size(); ++i) {
    count += unsigned{is_space(piece[i - 1])} & unsigned{!is_space(piece[i])};
  }
  return count;
}

/// Where the numbers after the header go, by their position.
struct Sections {
  std::span<Observation> observations;
  std::span<double> cameras;
  std::span<Vec3d> points;

  void read(NumberReader& reader, std::size_t position) const {
    const std::size_t first_camera = 4 * observations.size();
    const std::size_t first_point = first_camera + cameras.size();
    for (; !reader.at_end(); ++position) {
      if (position < first_camera) {
        read_field(reader, observations[position / 4], position % 4);
      } else if (position < first_point) {
        cameras[position - first_camera] = reader.number();
      } else {
        const auto [point, axis] = std::ldiv(static_cast<long>(position - first_point), 3);
        points[point][axis] = reader.number();
      }
    }
  }

  void read_field(NumberReader& reader, Observation& seen, std::size_t field) const {
    if (field == 0)
      seen.image = reader.whole("a camera", 0, cameras.size() / kBalCameraNumbers - 1);
    if (field == 1) seen.point = reader.whole("a point", 0, points.size() - 1);
    if (field == 2) seen.x_px = reader.pixel();
    if (field == 3) seen.y_px = -reader.pixel();
  }
};

void add_camera(BundleProblem& problem, const double* numbers) {
  const auto index = static_cast<int>(problem.images.size());
  const Vec3d turn(numbers);
  const Rotation rotation(Eigen::AngleAxisd(turn.norm(), turn.normalized()));
  problem.start.captures.push_back({flip_bal_axes({rotation, Vec3d(numbers + 3)})});
  problem.start.cameras.push_back({.id = static_cast<std::uint32_t>(index),
                                   .model = CameraModel::radial,
                                   .parameters = {numbers[6], 0, 0, numbers[7], numbers[8]}});
  problem.freedom.cameras.push_back({.principal_point = false});
  problem.images.push_back({index, index});
}

}  // namespace

BundleProblem parse_bal(const Device& device, std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  NumberReader header(text, text);
  const std::size_t cameras = header.whole("BAL's count of cameras", 1, INT32_MAX);
  const std::size_t points = header.whole("BAL's count of points", 1, INT32_MAX);
  const std::size_t observations = header.whole("BAL's count of observations", 1, INT32_MAX);

  const std::vector<std::string_view> pieces = split_between_words(header.rest());
  const auto piece_count = static_cast<int>(pieces.size());
  std::vector<std::size_t> positions(pieces.size() + 1);
  device.parallel_for(piece_count, [&](int i) { positions[i + 1] = count_words(pieces[i]); });
  std::partial_sum(positions.begin(), positions.end(), positions.begin());
  const std::size_t promised = 4 * observations + kBalCameraNumbers * cameras + 3 * points;
  if (positions.back() != promised) {
    throw InputError(fmt::format(
        "its header counts {} cameras, {} points and {} observations, which take {} numbers, but "
        "{} follow{}",
        cameras, points, observations, promised, positions.back(),
        positions.back() < promised ? "; is the file cut off?" : ""));
  }

  BundleProblem problem;
  problem.observations.resize(observations);
  problem.start.points.resize(points);
  std::vector<double> camera_numbers(kBalCameraNumbers * cameras);
  const Sections sections{problem.observations, camera_numbers, problem.start.points};
  const auto read_piece = [&](int i) {
    NumberReader reader(text, pieces[i]);
    sections.read(reader, positions[i]);
  };
  try {
    device.parallel_for(piece_count, read_piece);
  } catch (const InputError&) {
    for (int i = 0; i < piece_count; ++i) read_piece(i);  // Throws for the first fault.
    throw;
  }
  for (std::size_t i = 0; i < cameras; ++i)
    add_camera(problem, &camera_numbers[kBalCameraNumbers * i]);
  return problem;
}

BundleProblem read_bal(const Device& device, const fs::path& path) {
  InputFile file(path);
  if (path.extension() == ".bz2") {
    std::string packed = file.read();
    return with_context(path, [&] { return parse_bal(device, unpack_bzip2(std::move(packed))); });
  }
  // Unlike a string, this is not cleared first, and has huge pages.
  const Buffer text = Stream(device, Backend::cpu).allocate({1}, file.size(), Memory::host);
  file.read(text.bytes());
  return with_context(path, [&] {
    return parse_bal(device, {reinterpret_cast<const char*>(text.data.get()), file.size()});
  });
}

}  // namespace epiloom::io
