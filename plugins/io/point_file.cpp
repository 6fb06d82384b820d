#include "point_file.hpp"

#include "epiloom/error.hpp"
#include "ply_header.hpp"
#include "point_table.hpp"

namespace epiloom::io {
namespace {

constexpr std::size_t kRowsAtOnce = 4096;

using Triple = std::array<Column, 3>;

PointTable read_table(std::string_view content) {
  FieldReader reader(content);
  if (!reader.next_record()) throw InputError("the file is empty");
  const std::string keyword = lower_case(reader.word());
  if (keyword == "ply") return read_ply(reader);
  if (keyword == "version" || keyword == "fields" || keyword == "columns")
    return read_pcd(reader, keyword);
  throw InputError("it is not a PLY or PCD file");
}

/// The first of the spellings that the table has all three columns of.
std::optional<Triple> find_triple(const PointTable& table,
                                  std::initializer_list<std::array<const char*, 3>> spellings) {
  for (const auto& names : spellings) {
    Triple triple;
    int found = 0;
    for (const char* name : names) {
      const auto column = std::ranges::find(table.columns, name, &Column::name);
      if (column != table.columns.end() && !column->list_size && column->repeats == 1)
        triple[found++] = *column;
    }
    if (found == 3) return triple;
  }
  return std::nullopt;
}

std::optional<Triple> find_colors(const PointTable& table) {
  const auto packed = std::ranges::find_if(table.columns, &Column::is_packed_color);
  if (packed == table.columns.end()) {
    return find_triple(table, {{"red", "green", "blue"},
                               {"diffuse_red", "diffuse_green", "diffuse_blue"},
                               {"r", "g", "b"}});
  }
  Triple bytes{*packed, *packed, *packed};
  for (int channel = 0; channel < 3; ++channel) {
    bytes[channel].type = bytes[channel].stored = {'U', 1};
    bytes[channel].first += packed->stored.is_big_endian ? 1 + channel : 2 - channel;
  }
  return bytes;
}

/// Calls `visit(row, values)` for each row in [begin, end).
template <class Visit>
void for_each_row(const Triple& columns, std::size_t begin, std::size_t end, const Visit& visit) {
  std::array<std::array<double, kRowsAtOnce>, 3> values;
  for (; begin < end; begin += kRowsAtOnce) {
    const std::size_t count = min(kRowsAtOnce, end - begin);
    for (int axis = 0; axis < 3; ++axis) {
      const Column& column = columns[axis];
      column.stored.load(column.first + begin * column.stride, column.stride, count,
                         values[axis].data());
    }
    for (std::size_t i = 0; i < count; ++i)
      visit(begin + i, Vec3d(values[0][i], values[1][i], values[2][i]));
  }
}

/// The median of a sample, rounded to a power of two near its spread. So a few stray points do not
/// move it, and a cloud around zero keeps its coordinates.
Vec3d choose_origin(const Triple& positions, std::size_t rows) {
  constexpr std::size_t kSampleSize = 1000;
  std::array<std::vector<double>, 3> sample;
  for (std::size_t step = divide_up(rows, kSampleSize); step > 0 && sample[0].empty(); step /= 2) {
    for (std::size_t row = 0; row < rows; row += step) {
      for_each_row(positions, row, row + 1, [&](std::size_t, const Vec3d& point) {
        if (!point.allFinite()) return;
        for (int axis = 0; axis < 3; ++axis) sample[axis].push_back(point[axis]);
      });
    }
  }
  const std::size_t count = sample[0].size();
  if (count == 0) throw InputError("none of its points is finite");
  Vec3d median;
  double spread = 0;
  for (int axis = 0; axis < 3; ++axis) {
    std::ranges::sort(sample[axis]);
    median[axis] = sample[axis][count / 2];
    spread = max(spread, sample[axis][count * 3 / 4] - sample[axis][count / 4]);
  }
  const double step = std::exp2(std::floor(std::log2(spread)));
  const Vec3d rounded = (median / step).array().round() * step;
  return rounded.allFinite() ? rounded : median;
}

/// Channels run to 1, 255 or 65535, and the declared type alone does not say which.
double color_scale(const Triple& colors, std::size_t rows) {
  if (colors[0].type.bytes == 1) return 1;
  double peak = 0;
  for_each_row(colors, 0, rows,
               [&](std::size_t, const Vec3d& rgb) { peak = max(rgb.maxCoeff(), peak); });
  return peak > 255 ? 1.0 / 257 : peak <= 1 && colors[0].type.kind == 'F' ? 255 : 1;
}

template <class T, class Convert>
Array<T> convert_rows(const Stream& stream, const Triple& columns, std::size_t rows,
                      const Convert& convert) {
  constexpr std::size_t kRowsPerTask = 16 * kRowsAtOnce;
  Array<T> converted(stream, {static_cast<int>(rows)});
  stream.device().parallel_for(static_cast<int>(divide_up(rows, kRowsPerTask)), [&](int task) {
    for_each_row(columns, task * kRowsPerTask, min(rows, (task + 1) * kRowsPerTask),
                 [&, to = converted.writable().data](std::size_t row, const Vec3d& values) {
                   to[row] = convert(values);
                 });
  });
  return converted;
}

/// Moves the finite points to the front of each array, and shortens it.
void drop_non_finite(PointData& data) {
  const ImageView<Vec3f> points = data.points.writable();
  int kept = 0;
  for (int row = 0; row < points.width; ++row) {
    if (!points[row].allFinite()) continue;
    if (kept < row) {
      points[kept] = points[row];
      if (!data.normals.empty()) data.normals.writable()[kept] = data.normals.view()[row];
      if (!data.colors.empty()) data.colors.writable()[kept] = data.colors.view()[row];
    }
    ++kept;
  }
  detail::for_each_buffer(
      data, [&](Buffer& buffer) { buffer.shape.width = min(buffer.shape.width, kept); });
}

}  // namespace

PointFile decode_points(const Stream& stream, std::string_view content) {
  const PointTable table = read_table(content);
  if (table.rows == 0) throw InputError("it has no points");
  const std::optional<Triple> positions = find_triple(table, {{"x", "y", "z"}});
  if (!positions) throw InputError("its points need the coordinates x, y and z");

  PointFile file{choose_origin(*positions, table.rows)};
  PointData& data = file.data;
  data.points = convert_rows<Vec3f>(
      stream, *positions, table.rows,
      [&](const Vec3d& point) -> Vec3f { return (point - file.origin).cast<float>(); });
  if (const auto normals = find_triple(table, {{"nx", "ny", "nz"},
                                               {"normal_x", "normal_y", "normal_z"},
                                               {"normalx", "normaly", "normalz"}})) {
    data.normals = convert_rows<Vec3f>(stream, *normals, table.rows, [](const Vec3d& normal) {
      const Vec3f unit = (normal / normal.norm()).cast<float>();
      return unit.allFinite() ? unit : Vec3f(0, 0, 0);
    });
  }
  if (const auto colors = find_colors(table)) {
    data.colors = convert_rows<Color>(stream, *colors, table.rows,
                                      [scale = color_scale(*colors, table.rows)](const Vec3d& rgb) {
                                        return Color::from((scale * rgb).cast<float>());
                                      });
  }
  drop_non_finite(data);
  if (data.points.empty()) throw InputError("its coordinates are too far apart to be a cloud");
  file.dropped = table.rows - data.points.width();
  // Some programs write the columns whether or not they have normals.
  if (std::ranges::all_of(data.normals.values(),
                          [](const Vec3f& normal) { return normal.isZero(0); }))
    data.normals = {};
  return file;
}

void write_points(const Vec3d& origin, const PointData& data, OutputFile& file) {
  const std::span<const Vec3f> points = data.points.values();
  Eigen::AlignedBox3f box;
  for (const Vec3f& point : points) box.extend(point);
  const PlyVertices vertices{points.size(),
                             floats_would_show(origin + box.center().cast<double>(),
                                               box.sizes().cast<double>().norm() / 2),
                             !data.normals.empty(), !data.colors.empty()};
  file.write(ply_header(vertices));

  std::vector<std::byte> packed(kRowsAtOnce * (sizeof(Vec3d) + sizeof(Vec3f) + 3));
  for (std::size_t begin = 0; begin < points.size(); begin += kRowsAtOnce) {
    std::byte* out = packed.data();
    const auto put = [&](const void* value, std::size_t bytes) {
      std::memcpy(out, value, bytes);
      out += bytes;
    };
    for (std::size_t i = begin; i < min(begin + kRowsAtOnce, points.size()); ++i) {
      const Vec3d position = origin + points[i].cast<double>();
      vertices.doubles ? put(position.data(), sizeof(Vec3d))
                       : put(Vec3f(position.cast<float>()).data(), sizeof(Vec3f));
      if (vertices.normals) put(data.normals.values()[i].data(), sizeof(Vec3f));
      if (vertices.colors) put(&data.colors.values()[i], 3);
    }
    file.write(std::span(packed.data(), out));
  }
}

}  // namespace epiloom::io
