// Imports the file that a Snakemake rule's `benchmark:` names. It is a table or JSON lines, with a row for each repeat
// of one job and sizes in MiB. It names the rule only under --benchmark-extended.
#include <algorithm>

#include "formats/formats.h"
#include "formats/sheet.h"
#include "io/compression.h"
#include "json/json_reader.h"
#include "sys/ids.h"

namespace tu::profile {
namespace {

Sheet read_json_lines(TextInput& input, ImportProblems& problems) {
  const Strings headings{"s",         "max_rss",   "io_in",   "io_out",    "cpu_time",
                         "rule_name", "wildcards", "threads", "resources", "input_size_mb"};
  Sheet::Rows rows;
  JsonParser parser;
  while (const auto line = input.next_line()) {
    if (trim(*line).empty()) continue;
    try {
      const Json object = parser.parse(*line);
      Strings cells;
      for (const std::string& heading : headings) {
        const auto value = object.find(heading);
        cells.push_back(!value ? "" : value->is_string() ? value->scalar_text() : value->minified());
      }
      rows.push_back({input.where().line, std::move(cells)});
    } catch (const Error& error) {
      problems.leave_out_row(input.where().line, error.what());
    }
  }
  return {input.name(), headings, std::move(rows), '.'};
}

// Returns the members of a flat dictionary, as Python or JSON writes one.
StringMap members_of(std::string_view dictionary) {
  const auto bare = [](std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of("{ '\""), text.size()));
    return std::string(text.substr(0, text.find_last_not_of("} '\"") + 1));
  };
  StringMap members;
  for (const std::string_view member : split(dictionary, ',')) {
    const size_t key_end = std::min(member.find("':"), member.find("\":"));  // A key or a value may hold a colon.
    const size_t colon = member.find(':', key_end == std::string_view::npos ? 0 : key_end);
    if (colon != std::string_view::npos)
      members.emplace_back(bare(member.substr(0, colon)), bare(member.substr(colon + 1)));
  }
  return members;
}

int64_t mebibytes(std::string_view text) { return whole_amount(parse_number(text) * kMiB); }

Micros in_seconds(std::string_view text) { return from_seconds(parse_number(text)); }

void read_use(const SheetRow& row, Record& record) {
  if (row.text("s").empty()) throw data_error("the row has no time under s");
  record.wall = row.get("s", in_seconds);
  // A job too short to be sampled shows 0 for all.
  if (const auto memory = row.get("maxrss", mebibytes); memory > 0) {
    record.mem_bytes = memory;
    record.mem_method = "snakemake";
    record.read_bytes = row.get("ioin", mebibytes);
    record.write_bytes = row.get("ioout", mebibytes);
  }
  if (const auto cpu = row.get("cputime", in_seconds); cpu > Micros(0)) record.user = cpu;
}

void read_extended(const SheetRow& row, Record& record) {
  if (const std::string_view rule = row.text("rulename"); !rule.empty()) {
    Strings values;
    for (const auto& [key, value] : members_of(row.text("wildcards"))) values.push_back(value);
    record.kind = rule;
    record.name = values.empty() ? record.kind : sformat("{} ({})", rule, join(values, "_"));
  }
  record.requested.cpus = row.count("threads");
  for (const auto& [key, value] : members_of(row.text("resources"))) {
    const double amount = to_number(value).value_or(0);
    if (key == "mem_mb" && amount > 0) record.requested.mem = to_amount(amount * kMiB);
    if (const auto time = to_amount(amount * 60e6); key == "runtime" && time > 0) record.requested.time = Micros(*time);
  }
  for (const auto& [path, size] : members_of(row.text("inputsizemb"))) {
    if (const auto bytes = to_amount(to_number(size).value_or(-1) * kMiB))
      entry(record.numerics, "input_bytes") += static_cast<double>(*bytes);
  }
}

// Turns "./benchmarks/align/a.tsv" into "benchmarks/align/a".
std::string_view job_name(std::string_view path) {
  path = without_compression_suffix(path);
  if (path.starts_with("./")) path.remove_prefix(2);
  for (const std::string_view suffix : {".tsv", ".txt", ".jsonl", ".csv", ".log", ".benchmark", ".bench"}) {
    if (path.ends_with(suffix) && base_name(path) != suffix) path.remove_suffix(suffix.size());
  }
  return path;
}

// An id includes the file's folder, which often names the rule. The path above that depends on where the import ran.
std::string with_its_folder(std::string_view path) {
  const auto parts = split(path, '/');
  return join(std::span(parts).last(std::min<size_t>(parts.size(), 2)), "/");
}

}  // namespace

bool is_snakemake_header(const Strings& keys) {
  return std::ranges::count(keys, "s") > 0 && std::ranges::count(keys, "hms") > 0;
}

void import_snakemake(TextInput& input, const FormatOptions& options, const Emit& emit) {
  ImportProblems problems(input.name());
  const Sheet sheet =
      trim(head_of(input)).starts_with('{')
          ? read_json_lines(input, problems)
          : Sheet(input, is_snakemake_header, "the columns s and h:m:s", options.decimal_mark, problems);
  const std::string_view name = job_name(input.name());
  ContentIds ids;
  for (const Sheet::Row& cells : sheet.rows()) {
    problems.row(cells.line, [&] {
      const SheetRow row(sheet, cells, problems);
      Record record{.name = std::string(name), .status = Status::ok};
      if (options.kind.empty() && name != "stdin") record.kind = base_name(name);
      read_use(row, record);
      read_extended(row, record);
      std::string figures;
      append_record(figures, {.wall = record.wall, .user = record.user, .mem_bytes = record.mem_bytes});
      record.id = ids.id_for(stable_id({"snakemake", with_its_folder(record.name), figures}));
      emit(record);
    });
  }
  problems.report();
}

}  // namespace tu::profile
