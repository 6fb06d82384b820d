#pragma once

#include "epiloom/bench.hpp"

namespace epiloom::cli {

struct RunArguments {
  PipelineRequest request;
  DeviceOptions device;
  std::optional<std::size_t> memory_bytes;
  bool traces = false;
};

void run(const RunArguments& arguments);
void plan(const RunArguments& arguments, bool as_json);
void demo(RunArguments arguments);
/// `request` gets its output and settings from `arguments`. False if every row fails, or one has
/// regressed.
bool bench(const RunArguments& arguments, BenchRequest request);

enum class Listing : std::uint8_t { text, json, schema, markdown };
/// All stage types if `type` is empty.
void stages(const std::string& type, Listing listing);
/// False if a plugin does not load.
bool doctor();

}  // namespace epiloom::cli
