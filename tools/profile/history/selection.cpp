#include "history/selection.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>

#include "cli/program.h"
#include "history/id_table.h"
#include "record/record_reader.h"
#include "sys/ids.h"
#include "task/kind.h"

namespace tu::profile {
namespace {

bool matches(const Strings& patterns, const std::string& text) {
  return patterns.empty() || std::any_of(patterns.begin(), patterns.end(), [&text](const std::string& pattern) {
           return pattern == text || fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
         });
}

// A program's name stands for all of its subcommands.
bool is_of_kinds(const Strings& patterns, const Record& record) {
  if (matches(patterns, record.kind)) return true;
  if (record.kind.find(' ') == std::string::npos) return false;
  const MainProgram program = main_program(record.cmd);
  return program.kind() == record.kind && matches(patterns, program.name);
}

}  // namespace

bool is_selected(const Selection& selection, const Record& record) {
  if (!selection.runs.empty() &&
      std::none_of(selection.runs.begin(), selection.runs.end(),
                   [&record](const std::string& run) { return record.run.starts_with(run); })) {
    return false;
  }
  if (selection.since || selection.until) {
    const auto start = record.start ? record.start : record.noted;
    if (!start || *start < selection.since.value_or(*start) || *start > selection.until.value_or(*start)) return false;
  }
  if (selection.latest_attempts) {
    const auto latest = selection.latest_attempts->find(hash_bytes(record.name));
    if (latest == selection.latest_attempts->end() || !has_run(record)) return false;
    if (latest->second.run != hash_bytes(record.run) || latest->second.attempt != record.attempt.value_or(1))
      return false;
    // Records with no run have only their times to tell them apart.
    if (record.run.empty() && record.start.value_or(Micros(0)) != latest->second.start) return false;
  }
  return is_of_kinds(selection.kinds, record) && matches(selection.names, record.name);
}

size_t likely_records(const Selection& selection) {
  const bool by_text = !selection.runs.empty() || !selection.kinds.empty() || !selection.names.empty();
  if (by_text || selection.since || selection.until) return 0;
  off_t bytes = 0;
  for (const std::string& file : selection.files) {
    if (struct stat info{}; stat(file.c_str(), &info) == 0) bytes += info.st_size;
  }
  return std::min<size_t>(static_cast<size_t>(bytes) / 400, 20'000'000);
}

void read_selection(const Selection& selection, const std::function<void(Record&)>& visit,
                    const std::function<void(const Record&)>& preview,
                    const std::function<void(const Record&)>& visit_unselected) {
  RecordReader reader(selection.strict);
  IdTable seen;
  seen.reserve(likely_records(selection));
  reader.preview_with([&](const Record& record) {
    seen.prefetch_slot(hash_bytes(record.id));
    if (preview) preview(record);
  });
  for (const std::string& file : selection.files) {
    reader.read(file, [&](Record& record) {
      if (!is_selected(selection, record)) return visit_unselected ? visit_unselected(record) : void();
      const auto number = static_cast<uint32_t>(seen.size());
      if (record.id.empty() || seen.emplace(hash_bytes(record.id), number) == number) visit(record);
    });
  }
  if (const std::string warning = reader.warning(); !warning.empty()) cli::warn(warning);
}

std::vector<Record> read_records(const Selection& selection) {
  std::vector<Record> records;
  read_selection(selection, [&records](Record& record) { records.push_back(std::move(record)); });
  return records;
}

}  // namespace tu::profile
