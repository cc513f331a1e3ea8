// Imports GNU parallel's --joblog. The command is the last field, so it may hold tabs. Its line ends are NULs.
#include <algorithm>

#include "formats/formats.h"
#include "formats/import_problems.h"
#include "sys/ids.h"
#include "task/kind.h"

namespace tu::profile {
namespace {

enum Field { kSeq, kHost, kStart, kRuntime, kSend, kReceive, kExit, kSignal, kCommand };

void read_outcome(std::string_view exit_text, std::string_view signal_text, Record& record) {
  const auto exit = static_cast<int>(parse_integer(exit_text, -2, 255));
  const auto signal = static_cast<int>(parse_integer(signal_text, 0, 255) & 127);
  if (exit == -1) {
    record.set_outcome(Status::timeout, "timeout", "parallel ended it at its time limit");
  } else if (exit == -2) {
    record.set_outcome(Status::skipped, "skipped", "parallel skipped it");
  } else if (signal != 0) {
    set_signal(signal, record);
  } else {
    set_shell_exit(exit, record);
  }
}

Record read_job(std::string_view text, uint64_t line, ImportProblems& problems) {
  const auto fields = split(text, '\t');
  if (fields.size() <= kCommand || !to_integer(trim(fields[kSeq])))
    throw data_error("expected nine fields with tabs between them, as in the --joblog of GNU parallel");
  const std::string_view logged(fields[kCommand].begin(), text.end());
  const std::string command = replace_all(trim(logged), std::string_view("\0", 1), "\n");
  Record record{.name = command.empty() ? std::string(trim(fields[kSeq])) : command};
  if (!command.empty()) record.cmd = {{command}, true};
  read_outcome(fields[kExit], fields[kSignal], record);
  if (trim(fields[kHost]) != ":") record.host = trim(fields[kHost]);
  record.start = problems.value(line, "Starttime", [&] { return from_seconds(parse_number(fields[kStart])); });
  record.wall = problems.value(line, "JobRuntime", [&] { return from_seconds(parse_number(fields[kRuntime])); });
  record.id = stable_id({"parallel", trim(fields[kSeq]), record.host, trim(fields[kStart]), command});
  return record;
}

}  // namespace

bool is_parallel_header(std::string_view line) {
  return lower_case(line.substr(0, 29)) == "seq\thost\tstarttime\tjobruntime";
}

void import_parallel(TextInput& input, const FormatOptions& options, const Emit& emit) {
  ImportProblems problems(input.name());
  while (const auto text = input.next_line()) {
    if (trim(*text).empty() || is_parallel_header(*text)) continue;
    const uint64_t line = input.where().line;
    problems.row(line, [&] {
      Record record = read_job(*text, line, problems);
      if (options.kind.empty() && !record.cmd.empty()) record.kind = default_kind(record.cmd);
      emit(record);
    });
  }
  problems.report();
}

}  // namespace tu::profile
