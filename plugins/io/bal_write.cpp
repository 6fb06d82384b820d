#include <charconv>

#include "bal_file.hpp"

namespace epiloom::io {
namespace {

constexpr std::size_t kRecordsPerPiece = 8192;
constexpr std::size_t kPiecesAtOnce = 64;

/// Each number gets the fewest digits that read back as the same bits.
template <class... Numbers>
void append(std::string& text, char separator, Numbers... numbers) {
  std::array<char, 32 * sizeof...(numbers)> line;
  char* end = line.data();
  ((end = std::to_chars(end, end + 31, numbers).ptr, *end++ = separator), ...);
  end[-1] = '\n';
  text.append(line.data(), end);
}

template <class Append>
void write_section(const Device& device, std::size_t records,
                   const std::function<void(std::string_view)>& sink, const Append& append_record) {
  std::vector<std::string> pieces(kPiecesAtOnce);
  for (std::size_t done = 0; done < records; done += kPiecesAtOnce * kRecordsPerPiece) {
    device.parallel_for(kPiecesAtOnce, [&](int piece) {
      std::string text = std::move(pieces[piece]);  // Neighbours would share a cache line.
      text.clear();
      const std::size_t first = done + piece * kRecordsPerPiece;
      for (std::size_t i = first; i < std::min(records, first + kRecordsPerPiece); ++i) {
        append_record(text, i);
      }
      pieces[piece] = std::move(text);
    });
    for (const std::string& piece : pieces) sink(piece);
  }
}

}  // namespace

void write_bal(const Device& device, const BundleState& state,
               std::span<const Observation> observations,
               const std::function<void(std::string_view)>& sink) {
  std::string header;
  append(header, ' ', state.cameras.size(), state.points.size(), observations.size());
  sink(header);
  write_section(device, observations.size(), sink, [&](std::string& text, std::size_t i) {
    const Observation& seen = observations[i];
    append(text, ' ', seen.image, seen.point, seen.x_px, -seen.y_px);
  });
  write_section(device, state.cameras.size(), sink, [&](std::string& text, std::size_t i) {
    const auto [rotation, t] = flip_bal_axes(state.captures[i].rig_from_world);
    const Eigen::AngleAxisd turn(rotation);
    const Vec3d r = turn.angle() * turn.axis();
    const auto& radial = state.cameras[i].parameters;
    append(text, '\n', r.x(), r.y(), r.z(), t.x(), t.y(), t.z(), radial[0], radial[3], radial[4]);
  });
  write_section(device, state.points.size(), sink, [&](std::string& text, std::size_t i) {
    append(text, '\n', state.points[i].x(), state.points[i].y(), state.points[i].z());
  });
}

}  // namespace epiloom::io
