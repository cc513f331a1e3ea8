// Recognises a file's format from its first lines, so that a wrong --from is refused.
#include <algorithm>

#include "formats/formats.h"
#include "formats/sacct_table.h"
#include "io/csv_reader.h"

namespace tu::profile {
namespace {

Strings keys_of(std::string_view header) {
  const size_t first = header.find_first_of("\t,;");
  Strings keys;
  if (first != std::string_view::npos)
    std::ranges::transform(split(header, header[first]), std::back_inserter(keys), heading_key);
  return keys;
}

bool is_nextflow_header(const Strings& keys) {
  const auto has_any = [&keys](std::initializer_list<std::string_view> wanted) {
    return std::ranges::any_of(keys, [wanted](const std::string& key) { return is_one_of(key, wanted); });
  };
  return has_any({"name", "process"}) && has_any({"taskid", "hash", "nativeid"}) &&
         has_any({"realtime", "%cpu", "nativeid"});
}

// A table that someone has made of jobs may have sacct's headings, but has no rows for steps.
bool is_from_sacct(std::string_view header, std::string_view rows) {
  return is_sacct_header(header) && (keys_of(header).empty() || mentions(rows, {".batch", ".extern"}));
}

std::string_view json_format(std::string_view head, std::string_view first_line) {
  if (mentions(first_line, {"\"h:m:s\""})) return "snakemake";
  if (mentions(head, {"\"event_type\""}) && mentions(head, {"\"start_time\""})) return "ray";
  return mentions(first_line, {"\"wall_us\""}) ? kOwnRecords : "";
}

}  // namespace

std::string_view recognise_format(std::string_view head) {
  if (head.starts_with("\x89HDF\r\n")) return "slurmise";
  std::string_view rest = trim(head);
  const std::string_view line = take_line(rest);
  if (line.starts_with(kNinjaLogMark)) return "ninja";
  if (is_parallel_header(line)) return "parallel";
  if (line.starts_with('{') || line.starts_with("[{") || line == "[") return json_format(head, line);
  if (is_snakemake_header(keys_of(line))) return "snakemake";
  if (is_nextflow_header(keys_of(line))) return "nextflow";
  if (is_from_sacct(line, rest)) return "sacct";
  return mentions(head, {kTimedCommand}) && mentions(head, {"\tUser time (seconds):"}) ? "time" : "";
}

}  // namespace tu::profile
