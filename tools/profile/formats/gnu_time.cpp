// Imports the reports of GNU time -v from among whatever else the commands wrote, even on the same lines.
#include "formats/formats.h"
#include "formats/import_problems.h"
#include "sys/ids.h"
#include "task/kind.h"

namespace tu::profile {
namespace {

constexpr std::string_view kUserTime = "User time (seconds):";

std::optional<std::string_view> after(std::string_view label, std::string_view line) {
  const size_t at = line.find(label);
  return at == std::string_view::npos ? std::nullopt : std::optional(trim(line.substr(at + label.size())));
}

class ReportReader {
 public:
  ReportReader(const FormatOptions& options, ImportProblems& problems, const Emit& emit)
      : options_(options), problems_(problems), emit_(emit) {}

  void take(std::string_view text, uint64_t line) {
    if (const auto command = after(kTimedCommand, text)) {
      finish();
      report_ = Report{.line = line, .signal = signal_, .command = std::string(*command)};
    } else if (report_ && !report_->has_figures && !after(kUserTime, text)) {
      if (report_->command.size() < TextInput::kLongestLine) report_->command.append("\n").append(text);
    } else if (report_) {
      take_figure(*report_, text, line);
    }
    // GNU time names a signal on the line before the report, whose exit status is then 0.
    if (!trim(text).empty()) signal_ = to_integer(after("Command terminated by signal", text).value_or(""));
  }

  void finish() {
    if (report_)
      problems_.leave_out_row(
          report_->line, "the report is cut short, or mixed with another; give each report its own file with time -o");
    report_.reset();
  }

 private:
  struct Report {
    uint64_t line = 0;
    std::optional<int64_t> signal;
    std::string command;
    std::string figures;
    bool has_figures = false;
    Record record;
  };

  void take_figure(Report& report, std::string_view text, uint64_t line) {
    const auto read_time = [&](std::string_view label, std::optional<Micros>& time) {
      if (const auto value = after(label, text))
        time = problems_.value(line, label.substr(0, label.find(" (")),
                               [&] { return parse_duration(*value, Bare::allowed); });
    };
    if (after(kUserTime, text) && std::exchange(report.has_figures, true)) return finish();
    Record& record = report.record;
    read_time(kUserTime, record.user);
    read_time("System time (seconds):", record.sys);
    read_time("Elapsed (wall clock) time (h:mm:ss or m:ss):", record.wall);
    if (const auto value = after("Maximum resident set size (kbytes):", text); value && value != "0") {
      record.mem_bytes =
          problems_.value(line, "Maximum resident set size", [&] { return whole_amount(parse_number(*value) * kKiB); });
      if (record.mem_bytes) record.mem_method = "time";
    }
    if (const auto value = after(": ", text); value && report.figures.size() < 1024)
      report.figures.append(*value).append(" ");
    if (const auto exit = after("Exit status:", text)) {
      problems_.row(report.line, [&] { emit_report(report, *exit); });
      report_.reset();
    }
  }

  void emit_report(Report& report, std::string_view exit) {
    Record& record = report.record;
    if (report.signal > 0 && report.signal < 128) {
      set_signal(static_cast<int>(*report.signal), record);
    } else {
      set_shell_exit(static_cast<int>(parse_integer(exit, 0, 255)), record);
    }
    // GNU time joins the words with spaces and quotes none, so they can be a name but not a command to run again.
    const std::string_view command = unquoted(trim(report.command));
    record.name = command.empty() ? "command" : command;
    const auto words = words_of(command);
    if (options_.kind.empty()) record.kind = default_kind({Strings(words.begin(), words.end())});
    record.id = ids_.id_for(stable_id({"time", command, report.figures}));
    emit_(record);
  }

  const FormatOptions& options_;
  ImportProblems& problems_;
  const Emit& emit_;
  std::optional<Report> report_;
  std::optional<int64_t> signal_;
  ContentIds ids_;
};

}  // namespace

void import_time(TextInput& input, const FormatOptions& options, const Emit& emit) {
  ImportProblems problems(input.name());
  ReportReader reader(options, problems, emit);
  bool has_text = false;
  bool has_report = false;
  while (const auto line = input.next_line()) {
    has_text = has_text || !trim(*line).empty();
    has_report = has_report || after(kTimedCommand, *line);
    reader.take(*line, input.where().line);
  }
  reader.finish();
  if (has_text && !has_report)
    throw data_error(
        {input.name()},
        "found no report of GNU time -v; run the command under /usr/bin/time -v, not the shell's own time");
  problems.report();
}

}  // namespace tu::profile
