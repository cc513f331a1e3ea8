// Imports a Nextflow trace, whether raw (bytes and milliseconds) or readable ("1.2 GB", "1m 3s").
#include <algorithm>
#include <csignal>

#include "cli/program.h"
#include "formats/formats.h"
#include "formats/sheet.h"
#include "formats/unquoted_rows.h"
#include "sys/ids.h"
#include "text/timestamps.h"

namespace tu::profile {
namespace {

bool is_header(const Strings& keys) {
  return keys.size() > 1 && std::ranges::count(keys, "name") + std::ranges::count(keys, "process") > 0;
}

ColumnShape shape_of(std::string_view key) {
  using Holds = ColumnShape::Holds;
  if (key == "script" || key == "env") return {.holds = Holds::text};
  if (key == "name" || key == "tag") return {.holds = Holds::name, .is_read = key == "name"};
  if (is_one_of(key, {"module", "queue", "container", "cpumodel"})) return {.holds = Holds::list};
  if (key == "taskid")
    return {.fits = [](std::string_view cell) { return to_integer(cell).has_value(); }, .is_key = true};
  if (key == "hash")
    return {.fits = [](std::string_view cell) { return cell == "-" || cell.find('/') == 2; }, .is_key = true};
  if (key == "status") {
    const auto is_upper_case = [](std::string_view cell) {
      return !cell.empty() && std::ranges::all_of(cell, [](char c) { return c >= 'A' && c <= 'Z'; });
    };
    return {.fits = is_upper_case, .is_key = true};
  }
  if (is_one_of(key, {"exit", "submit", "start", "complete", "duration", "realtime", "%cpu", "%mem", "rss", "vmem",
                      "peakrss", "peakvmem", "rchar", "wchar", "attempt", "cpus", "memory", "time"}))
    return {.fits = [](std::string_view cell) { return is_missing(cell) || is_digit(cell[0]) || cell[0] == '-'; }};
  return {};
}

// Whether a field opens with a quote, and the rows have as many fields as the header when they are read as CSV.
bool is_quoted(std::string_view rows, char separator, size_t columns) {
  if (!mentions(rows, {sformat("{}\"", separator), "\n\""}) && !rows.starts_with('"')) return false;
  const NextLine next_line = [&rows] { return rows.empty() ? std::nullopt : std::optional(take_line(rows)); };
  size_t fitting = 0;
  size_t others = 0;
  for (Strings fields; const auto line = next_line();) {
    try {
      split_csv_row(*line, separator, next_line, {}, fields);
    } catch (const Error&) {
      fields.clear();
    }
    // `rows` is only the head of the file, so its last row may be cut short.
    if (fields.size() == columns) ++fitting;
    if (fields.size() != columns && !trim(*line).empty() && !rows.empty()) ++others;
  }
  return fitting > 0 && others == 0;
}

// Nextflow quotes nothing, not even a script of many lines. A trace that a spreadsheet has saved is read as any table.
std::optional<char> separator_of_unquoted(std::string_view head) {
  std::string_view rows = head;
  std::string_view header;
  while (header.empty() && !rows.empty()) header = take_line(rows);
  const size_t first = header.find_first_of("\t,;|");
  if (first == std::string_view::npos || mentions(header, {"\"", " "})) return std::nullopt;
  const char separator = header[first];
  Strings keys;
  std::ranges::transform(split(header, separator), std::back_inserter(keys), heading_key);
  if (!is_header(keys)) return std::nullopt;
  const bool has_text = std::ranges::count(keys, "script") + std::ranges::count(keys, "env") > 0;
  const bool is_a_plain_table =
      is_quoted(rows, separator, keys.size()) || (!has_text && (separator == '\t' || mentions(rows, {"\""})));
  return is_a_plain_table ? std::nullopt : std::optional(separator);
}

Sheet read_unquoted(TextInput& input, char separator, const FormatOptions& options, ImportProblems& problems) {
  std::string header;
  while (header.empty()) header = trim(input.next_line().value_or("name"));
  Strings headings;
  std::vector<ColumnShape> shapes;
  for (const std::string_view heading : split(header, separator)) {
    headings.emplace_back(heading);
    shapes.push_back(shape_of(heading_key(heading)));
  }
  Sheet::Rows rows;
  const UnquotedRows::Visit keep = [&](uint64_t line, const UnquotedRows::Cells& cells) {
    Strings& kept = rows.emplace_back(Sheet::Row{line, Strings(cells.size())}).cells;
    for (size_t at = 0; at < cells.size(); ++at) {
      if (shapes[at].holds != ColumnShape::Holds::text) kept[at] = unquoted(trim(cells[at]));
    }
  };
  UnquotedRows reader(shapes, std::string(1, separator), problems);
  while (const auto line = input.next_line()) {
    if (trim(*line) != header) reader.add(*line, input.where().line, keep);
  }
  reader.finish(keep);
  return {input.name(), std::move(headings), std::move(rows), options.decimal_mark};
}

std::optional<int64_t> size(const SheetRow& row, std::string_view key) {
  return row.get(key, [](std::string_view value) { return parse_size(value, Bare::allowed); });
}

std::optional<Micros> duration(const SheetRow& row, std::string_view key) {
  return row.get(key, [](std::string_view value) {
    return to_number(value) ? from_seconds(parse_number(value) / 1000) : parse_duration(value, Bare::refused);
  });
}

std::optional<Micros> moment(const SheetRow& row, std::string_view key) {
  if (row.text(key) == "0") return std::nullopt;  // A raw trace writes 0 for never.
  return row.get(key, [](std::string_view value) {
    const auto time =
        to_integer(value) ? Micros(1000 * parse_integer(value, 0, int64_t{1} << 48)) : to_timestamp(value);
    if (!time) throw data_error(quote(value) + " is not a time like 2026-12-25 14:30:00.000");
    return *time;
  });
}

// Returns false for a task that has not ended.
bool read_outcome(const SheetRow& row, Record& record) {
  // Nextflow writes INT32_MAX for none.
  if (const auto exit = row.count("exit"); exit != INT32_MAX) record.exit = exit;
  const std::string status = lower_case(row.text("status"));
  if (is_one_of(status, {"new", "submitted", "running"})) return false;
  if (is_one_of(status, {"completed", "cached"})) {
    record.status = Status::ok;
  } else if (status == "aborted") {
    record.set_outcome(Status::cancelled, "cancelled", "Nextflow aborted it");
  } else if (status == "failed" && record.exit.value_or(0) == 0) {
    record.set_outcome(Status::failed, "exit", record.exit ? "it failed, though it exited with status 0" : "it failed");
  } else if (status != "failed" && !status.empty()) {
    throw data_error(quote(row.text("status")) + " is not a status of Nextflow's");
  } else if (record.exit) {
    set_shell_exit(*record.exit, record);
  }
  return true;
}

void read_times(const SheetRow& row, Record& record) {
  const auto submitted = moment(row, "submit");
  const auto since_submission = duration(row, "duration");
  record.wall = duration(row, "realtime");
  record.start = moment(row, "start");
  if (const auto end = moment(row, "complete"); !row.has("realtime") && record.start && end >= record.start)
    record.wall = *end - *record.start;
  // The default fields have no start.
  if (!record.start && submitted)
    record.start = *submitted + (since_submission && record.wall ? std::max(Micros(0), *since_submission - *record.wall)
                                                                 : Micros(0));
  if (submitted && record.start >= submitted) record.wait = *record.start - *submitted;
  const auto cpu = row.get("%cpu", [&record](std::string_view text) {
    return from_seconds(parse_number(text.substr(0, text.find('%'))) / 100 * seconds(record.wall.value_or(Micros(0))));
  });
  if (record.wall) record.user = cpu;
}

// The trace has only the signal with which a scheduler or a container ended a task. The task's limits show why.
void explain_a_kill(Record& record) {
  const Resources& asked = record.requested;
  if (record.status != Status::signaled) return;
  // Nextflow has Slurm send a warning, which ends the task, 30 seconds before its limit or up to a minute sooner.
  const Micros warning = std::min<Micros>(std::chrono::seconds(100), asked.time.value_or(Micros(0)) / 2);
  const bool could_have_filled = asked.mem && record.mem_bytes.value_or(*asked.mem) >= *asked.mem / 2;
  if (asked.time && record.wall >= *asked.time - warning) {
    record.set_outcome(Status::timeout, "timeout", record.error.message + ", at its time limit");
  } else if (record.signal == SIGKILL && could_have_filled) {
    record.set_outcome(Status::oom, "oom", record.error.message + ", most likely for using too much memory");
  }
}

// A resumed pipeline lists a cached task again, with the same hash, times and figures, but perhaps with another number.
class TaskIds {
 public:
  std::string id_for(const SheetRow& row, const Record& record) {
    const std::string attempt = std::to_string(record.attempt.value_or(1));
    if (const std::string_view hash = row.text("hash"); !hash.empty())
      return stable_id({"nextflow", record.name, hash, "", attempt});
    const std::string look = sformat("{} {} {} {} {} {}", record.start.value_or(Micros(0)).count() / 1'000'000,
                                     record.wall.value_or(Micros(0)).count(), record.mem_bytes.value_or(0),
                                     status_name(record.status), attempt, record.name);
    // Tasks of one trace may look alike, so they are numbered. Cached tasks are numbered apart from those that ran.
    const uint64_t alike = hash_bytes(look) + (lower_case(row.text("status")) == "cached" ? 1 : 0);
    const std::string_view number = row.text("taskid");
    const auto [count, is_new] = counts_by_number_.try_emplace(alike * 31 + hash_bytes(number));
    if (is_new || number.empty()) count->second = counts_[alike]++;
    return stable_id({"nextflow", look, std::to_string(count->second)});
  }

 private:
  std::unordered_map<uint64_t, int> counts_;
  std::unordered_map<uint64_t, int> counts_by_number_;
};

void read_task(const SheetRow& row, Record& record) {
  record.name = row.text("name");
  record.kind = row.text("process");
  if (record.name.empty()) record.name = record.kind;
  if (record.name.empty()) throw data_error("the task has no name");
  if (record.kind.empty()) record.kind = record.name.substr(0, record.name.find(" ("));
  record.attempt = row.count("attempt");
  record.host = row.text("hostname");
  read_times(row, record);
  // A task too short to be sampled shows 0.
  if (const auto memory = size(row, row.has("peakrss") ? "peakrss" : "rss"); memory > 0) {
    record.mem_bytes = memory;
    record.mem_method = row.has("peakrss") ? "nextflow" : "nextflow-rss";
  }
  record.read_bytes = size(row, "rchar");
  record.write_bytes = size(row, "wchar");
  record.requested = {.cpus = row.count("cpus"), .mem = size(row, "memory"), .time = duration(row, "time")};
  explain_a_kill(record);
}

}  // namespace

void import_nextflow(TextInput& input, const FormatOptions& options, const Emit& emit) {
  ImportProblems problems(input.name());
  const auto separator = separator_of_unquoted(head_of(input));
  const Sheet sheet = separator ? read_unquoted(input, *separator, options, problems)
                                : Sheet(input, is_header, "a name or a process column", options.decimal_mark, problems);
  TaskIds ids;
  size_t unfinished = 0;
  bool has_no_peaks = false;
  for (const Sheet::Row& cells : sheet.rows()) {
    const SheetRow row(sheet, cells, problems);
    problems.row(cells.line, [&] {
      Record record;
      if (!read_outcome(row, record)) {
        ++unfinished;
        return;
      }
      read_task(row, record);
      record.id = ids.id_for(row, record);
      has_no_peaks = has_no_peaks || record.mem_method == "nextflow-rss";
      emit(record);
    });
  }
  problems.report();
  if (unfinished > 0)
    cli::warn(sformat("{}: left out {} with no end yet; import again when they have ended", input.name(),
                      counted(unfinished, "task")));
  if (has_no_peaks)
    cli::warn(input.name() +
              ": with no peak_rss field, memory is rss, which may be less than the peak; add peak_rss to trace.fields");
}

}  // namespace tu::profile
