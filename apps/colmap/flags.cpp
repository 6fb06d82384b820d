#include "flags.hpp"

#include <fmt/format.h>

#include <cmath>

#include "epiloom/error.hpp"

namespace epiloom::cli::colmap {
namespace {

using Flags = std::vector<Flag>;
using Words = std::vector<std::string>;
using Text = const std::string&;

/// COLMAP's versions write both `soft-link` and `SOFT_LINK`.
std::string folded(std::string text) {
  for (char& letter : text) {
    letter = letter == '-' ? '_' : char(std::tolower(static_cast<unsigned char>(letter)));
  }
  return text;
}

Flags join(std::initializer_list<Flags> groups) {
  Flags all;
  for (const Flags& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

Flags under(Text prefix, Flags flags) {
  for (Flag& flag : flags) flag.name.insert(0, prefix + '.');
  return flags;
}

Flag required(Flag flag) {
  flag.required = true;
  return flag;
}

Flag path_flag(Text name, Text help, fs::path PipelineRequest::*path) {
  return required(
      {name, help, [path](Translation& t, Text, Text text) { t.request.*path = text; }});
}

Flag option(Text name, Text stage, Text key) {
  return {name, fmt::format("sets {}.{}", stage, key), [=](Translation& t, Text flag, Text text) {
            t.settings.push_back({flag, stage, key, text});
          }};
}

/// Flags that are named as the stage's options are.
Flags options_of(Text stage, const Words& names) {
  Flags flags;
  for (Text name : names) flags.push_back(option(name, stage, name));
  return flags;
}

Flags ignored(const Words& names) {
  Flags flags;
  for (Text name : names) {
    flags.push_back({name, "has no meaning here",
                     [](Translation& t, Text flag, Text) { t.ignored.push_back(flag); }});
  }
  return flags;
}

/// We do only what the first of `values` asks for; the others are its other spellings.
Flag only(Text name, const Words& values) {
  return {name, fmt::format("other than {} goes to the installed colmap", values.front()),
          [values](Translation& t, Text flag, Text text) {
            if (std::ranges::count(values, folded(text), folded) > 0) return;
            t.needs_colmap = fmt::format("--{} {}", flag, text);
          }};
}

Flag num_threads() {
  return {"num_threads", "CPU threads; -1 is one for each core",
          [](Translation& t, Text, Text text) {
            t.device.threads = static_cast<int>(std::clamp(to_number(text), 0.0, 1024.0));
          }};
}

Flag gpu_index() {
  return {"gpu_index", "the GPU, or the first of a list; -1 chooses one, or else the CPU",
          [](Translation& t, Text flag, Text text) {
            const std::string first = text.substr(0, text.find(','));
            if (first != text) t.ignored.push_back(flag + " after its first GPU");
            if (const double index = to_number(first); index >= 0) {
              t.device.name = fmt::format("cuda:{:g}", index);
            }
          }};
}

Flag cache_size() {
  return {"cache_size", "GB of host memory for results that wait for their next use",
          [](Translation& t, Text, Text text) {
            if (const double size = to_number(text); size > 0)
              t.memory_bytes = std::ldexp(size, 30);
          }};
}

/// Those of every command. Ours come last, so that they win.
Flags with_common(const Flags& own) {
  return join({own,
               ignored({"random_seed", "default_random_seed", "log_to_stderr", "log_level",
                        "log_target", "log_path", "log_severity", "log_color"}),
               {{"project_path", "an INI file of flags", [](Translation&, Text, Text) {}},
                {"device", "not COLMAP's: auto, cpu, cuda or cuda:N",
                 [](Translation& t, Text, Text text) { t.device.name = text; }},
                {"set", "not COLMAP's: STAGE.KEY=VALUE, as for `epiloom run`; repeatable",
                 [](Translation& t, Text, Text text) { t.request.settings.push_back(text); }}}});
}

Flags workspace_flags() {
  return join(
      {{path_flag("workspace_path", "what image_undistorter wrote", &PipelineRequest::input),
        only("workspace_format", {"COLMAP"})},
       ignored({"pmvs_option_name"})});
}

/// Flags override it.
void read_if_present(Translation& t, Text key, const fs::path& file) {
  if (const fs::path path = t.request.input / file; fs::exists(path)) {
    t.settings.insert(t.settings.begin(), {"workspace_path", "scene", key, path});
  }
}

fs::path finish_undistorter(Translation& t) {
  for (const auto& [flag, stage, key, text] : t.settings) {
    const fs::path written = t.request.output / (key == "image_path" ? "images" : "sparse");
    if (std::error_code absent;
        (key == "image_path" || key == "model_path") && fs::equivalent(text, written, absent)) {
      throw InputError(
          fmt::format("--{} is {}, whose originals would be lost; choose another "
                      "--output_path",
                      flag, written.string()));
    }
    if (key == "model_path") t.request.input = text;
  }
  return t.request.output;
}

Command image_undistorter() {
  const Flag copy_policy{"copy_policy", "copy, soft-link or hard-link",
                         [](Translation& t, Text flag, Text text) {
                           t.settings.push_back({flag, "save", flag, folded(text)});
                         }};
  return {
      "image_undistorter",
      with_common(join(
          {{required(option("image_path", "scene", "image_path")),
            required(option("input_path", "scene", "model_path")),
            path_flag("output_path", "the workspace", &PipelineRequest::output),
            only("output_type", {"COLMAP"}), option("image_list_path", "scene", "image_list_path"),
            copy_policy, option("num_patch_match_src_images", "save", "num_sources"),
            option("mask_path", "scene", "mask_path"),
            option("jpeg_quality", "save", "jpeg_quality"), num_threads()},
           options_of("views", {"blank_pixels", "min_scale", "max_scale", "max_image_size",
                                "roi_min_x", "roi_min_y", "roi_max_x", "roi_max_y"})})),
      finish_undistorter};
}

Command patch_match_stereo() {
  const Flag geom_consistency{
      "geom_consistency", "0 names the maps .photometric.bin",
      [](Translation& t, Text flag, Text text) {
        t.settings.push_back({flag, "save", "as_photometric", to_boolean(text) ? "0" : "1"});
        t.settings.push_back({"", "depth", "geom_consistency", text});
      }};
  const Flag filter{"filter", "0 keeps the pixels that no source confirms",
                    [](Translation& t, Text flag, Text text) {
                      if (to_boolean(text)) return;
                      t.settings.push_back({flag, "depth", "filter_min_num_consistent", "0"});
                    }};
  const Flags stereo = join(
      {options_of("views", {"max_image_size", "depth_min", "depth_max", "min_triangulation_angle"}),
       options_of("depth", {"window_radius", "window_step", "sigma_spatial", "sigma_color",
                            "num_samples", "ncc_sigma", "incident_angle_sigma", "num_iterations",
                            "geom_consistency_regularizer", "geom_consistency_max_cost",
                            "filter_min_ncc", "filter_min_triangulation_angle",
                            "filter_min_num_consistent", "filter_geom_consistency_max_cost"}),
       options_of("scene", {"allow_missing_files"}),
       options_of("save", {"write_consistency_graph"}),
       {geom_consistency, filter, gpu_index(), num_threads(), cache_size()}});
  return {"patch_match_stereo",
          with_common(join({workspace_flags(),
                            {option("config_path", "scene", "stereo_config_path")},
                            under("PatchMatchStereo", stereo)})),
          [](Translation& t) {
            read_if_present(t, "stereo_config_path", "stereo/patch-match.cfg");
            return t.request.input;
          }};
}

void set_output_type(Translation& t, Text /*flag*/, Text text) {
  const std::string type = folded(text);
  if (type == "ply") return;
  if (type != "bin" && type != "txt") {
    throw InputError(unknown_name("type", text, {"PLY", "BIN", "TXT"}));
  }
  Json& save = t.request.changes.emplace_back()["save"];
  save["type"] = "write_cloud_model";
  save["inputs"]["scene"] = "scene";
  save["format"] = type == "bin" ? "binary" : "text";
}

Command stereo_fusion() {
  const Flag input_type{"input_type", "geometric or photometric",
                        [](Translation& t, Text flag, Text text) {
                          t.settings.push_back({flag, "depth", flag, folded(text)});
                        }};
  const Flags fusion =
      join({options_of("scene", {"mask_path"}),
            options_of("depth", {"max_image_size"}),
            options_of("fuse", {"min_num_pixels", "max_reproj_error", "max_depth_error",
                                "max_normal_error", "check_num_images"}),
            {num_threads(), cache_size()},
            ignored({"max_num_pixels", "max_traversal_depth", "use_cache"})});
  return {"stereo_fusion",
          with_common(join({workspace_flags(),
                            {path_flag("output_path", "the PLY file, or a model's folder",
                                       &PipelineRequest::output),
                             input_type,
                             {"output_type", "PLY, BIN or TXT", set_output_type},
                             option("bbox_path", "scene", "bbox_path")},
                            under("StereoFusion", fusion)})),
          [](Translation& t) {
            if (t.request.changes.empty() && fs::is_directory(t.request.output)) {
              throw InputError("--output_path is a folder; with --output_type PLY it names a file");
            }
            read_if_present(t, "fusion_config_path", "stereo/fusion.cfg");
            return t.request.input;
          }};
}

Command bundle_adjuster() {
  const Flag refine_extrinsics{
      "refine_extrinsics", "sets adjust.refine_rig_from_world and adjust.refine_sensor_from_rig",
      [](Translation& t, Text flag, Text text) {
        t.settings.push_back({flag, "adjust", "refine_rig_from_world", text});
        t.settings.push_back({flag, "adjust", "refine_sensor_from_rig", text});
      }};
  const Flag use_gpu{"use_gpu", "0 takes the CPU", [](Translation& t, Text, Text text) {
                       if (!to_boolean(text)) t.device.name = "cpu";
                     }};
  const Flags problem = join(
      {{refine_extrinsics, only("min_track_length", {"0", "1", "2"}),
        only("constant_rig_from_world_rotation", {"0", "false", "off", "no"})},
       options_of("adjust", {"refine_focal_length", "refine_principal_point", "refine_extra_params",
                             "refine_rig_from_world", "refine_sensor_from_rig", "refine_points3D"}),
       ignored({"backend"})});
  const Flags solver = join(
      {options_of("adjust",
                  {"max_num_iterations", "max_linear_solver_iterations", "function_tolerance"}),
       {gpu_index(), use_gpu},
       ignored({"gradient_tolerance", "parameter_tolerance", "min_num_images_gpu_solver",
                "min_num_residuals_for_cpu_multi_threading",
                "max_num_images_direct_dense_cpu_solver", "max_num_images_direct_sparse_cpu_solver",
                "max_num_images_direct_dense_gpu_solver",
                "max_num_images_direct_sparse_gpu_solver"})});
  return {
      "bundle_adjuster",
      with_common(
          join({{path_flag("input_path", "the model's folder", &PipelineRequest::input),
                 path_flag("output_path", "the folder for the binary model; it may be the same",
                           &PipelineRequest::output)},
                under("BundleAdjustment", join({problem, solver})),
                under("BundleAdjustmentCeres", solver),
                ignored({"BundleAdjustmentCaspar.*"})})),
      [](Translation& t) {
        if (!fs::is_directory(t.request.input)) {
          throw InputError(t.request.input.string() + ": --input_path must be a model's folder");
        }
        return fs::path();
      }};
}

}  // namespace

std::vector<Command> commands() {
  return {image_undistorter(), patch_match_stereo(), stereo_fusion(), bundle_adjuster()};
}

bool to_boolean(const std::string& text) {
  const std::string word = folded(text);
  if (word == "1" || word == "true" || word == "on" || word == "yes") return true;
  if (word == "0" || word == "false" || word == "off" || word == "no") return false;
  throw InputError(fmt::format("\"{}\" is not one of 1, 0, true, false, on, off", text));
}

double to_number(const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  if (text.empty() || *end != '\0' || !std::isfinite(number)) {
    throw InputError(fmt::format("\"{}\" is not a number", text));
  }
  return number;
}

}  // namespace epiloom::cli::colmap
