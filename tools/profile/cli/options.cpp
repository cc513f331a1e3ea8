#include "cli/options.h"

#include <algorithm>

#include "cli/command.h"
#include "text/text.h"
#include "text/timestamps.h"

namespace tu::profile {

void declare_filters(cli::Command& command, Selection& selection, bool by_kind) {
  command.section("Which records");
  command.texts("--run", "ID", selection.runs,
                "only the run with this id or prefix of one; last is the latest run, and last~1 the one before");
  command.flag("--latest", selection.latest, "only each task's last attempt that ran");
  if (by_kind) command.texts("--kind", "PATTERN", selection.kinds, "only the kinds that match this shell pattern");
  command.texts("--name", "PATTERN", selection.names, "only the names that match this shell pattern");
  command.option("--since", "WHEN",
                 "only attempts that started then or later; WHEN is like 2026-12-25T14:30, or 2h for two hours ago",
                 [&selection](const std::string& text) { selection.since = parse_moment(text); });
  command.option("--until", "WHEN", "only attempts that started then or earlier",
                 [&selection](const std::string& text) { selection.until = parse_moment(text); });
  command.flag("--strict", selection.strict, "fail on a line that is not a record");
}

void declare_log_input(cli::Command& command, Options& options) {
  command.operands("[LOG...]", options.selection.files);
  declare_filters(command, options.selection);
}

void declare_risk(cli::Command& command, Options& options) {
  command.option("--risk", "P", "the accepted chance that a task exceeds its request (default: 0.05)",
                 [&risk = options.predict.risk](const std::string& text) {
                   risk = parse_number(text);
                   if (risk < 1e-6 || risk >= 1)
                     throw usage_error("the risk must be from 0.000001 to below 1; 5% is 0.05");
                 });
}

namespace {

cli::Command::Handler into_list(Strings& list) {
  return [&list](const std::string& text) {
    for (const std::string_view item : split(text, ',')) list.emplace_back(trim(item));
  };
}

void declare_analyses(cli::Command& profile, Options& options) {
  cli::Command& advise =
      profile.subcommand("advise", "Say what to change, and what that would gain.", "profile advise run.jsonl");
  advise.flag("--json", options.json, "write JSON");
  declare_log_input(advise, options);

  cli::Command& table = profile.subcommand("table", "List tasks with their parameters and results.",
                                           "profile table --sort loss sweep.jsonl");
  table.option("--sort", "KEY", "sort by KEY, least first; -KEY puts the greatest first",
               into_list(options.table.sort_keys));
  table.option("--by", "KEY,...", "show a row for each value of the keys, with means and standard deviations",
               into_list(options.table.group_keys));
  table.option("--columns", "KEY,...", "show only these columns", into_list(options.table.columns));
  table.option(
      "--status", "STATUS", "show only the tasks that ended with this status",
      [&statuses = options.table.statuses](const std::string& text) {
        into_list(statuses)(text);
        for (const std::string& status : statuses) {
          if (status_named(status) == Status::unknown)
            throw usage_error(quote(status) + " is not one of ok, failed, signaled, timeout, oom, cancelled, skipped");
        }
      });
  table.flag("--json", options.json, "write JSON");
  declare_log_input(table, options);

  cli::Command& diff =
      profile.subcommand("diff", "Compare two logs, or the last two runs of one.", "profile diff old.jsonl new.jsonl");
  diff.operands("[OLD] NEW", options.selection.files);
  diff.option("--fail-above", "PERCENT", "exit with 1 if a kind's time or memory grew by more than this",
              [&options](const std::string& text) {
                options.fail_above = parse_number(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0))) / 100;
                if (options.fail_above < 0) throw usage_error("the percentage cannot be negative");
              });
  diff.flag("--json", options.json, "write JSON");
  declare_filters(diff, options.selection);

  cli::Command& why = profile.subcommand("why", "Say which tasks made a file, and what has changed since.",
                                         "profile why calls.vcf run.jsonl");
  why.operands("FILE [LOG]", options.selection.files);
  why.flag("--json", options.json, "write JSON");
}

void declare_views(cli::Command& profile, Options& options) {
  declare_log_input(
      profile.subcommand("trace", "Write a Chrome trace, for Perfetto.", "profile trace run.jsonl >trace.json"),
      options);
  cli::Command& summary =
      profile.subcommand("summary", "Say why a run was slow, and what it needed.", "profile summary run.jsonl");
  summary.text("--by", "KEY", options.group_by, "group by kind (default), name, host, status or a key");
  summary.flag("--json", options.json, "write JSON");
  declare_log_input(summary, options);
  declare_log_input(profile.subcommand("errors", "Show what failed, and why.", "profile errors run.jsonl"), options);
  cli::Command& gantt = profile.subcommand("gantt", "Draw a timeline in the terminal.", "profile gantt run.jsonl");
  gantt.integer("--width", options.width, 40, 1000, "use N columns (default: the terminal's, or 80)");
  declare_log_input(gantt, options);
  cli::Command& report = profile.subcommand("report", "Write one HTML page that needs no network.",
                                            "profile report run.jsonl >report.html");
  declare_risk(report, options);
  declare_log_input(report, options);
  cli::Command& wait = profile.subcommand("wait", "Wait until tasks have ended; succeed if all did.",
                                          "profile wait run.jsonl align-1 align-2");
  wait.operands("LOG NAME...", options.awaited);
  wait.duration("--timeout", options.timeout, Bare::allowed, "give up after TIME, with status 124");
  declare_filters(wait, options.selection);
}

}  // namespace

std::optional<Options> parse_options(int argc, char** argv) {
  Options options;
  cli::Command profile("profile",
                       "Example: profile summary run.jsonl\n\n"
                       "Show where a run's time and memory went, and size the next run.");
  declare_views(profile, options);
  declare_analyses(profile, options);
  declare_formats(profile, options);
  declare_sizing(profile, options);
  if (!profile.parse(argc, argv)) return std::nullopt;

  const std::string& subcommand = options.subcommand = profile.chosen_subcommand();
  if (is_one_of(subcommand, {"import", "export"}) && options.format.format.empty()) {
    throw usage_error(subcommand == "import" ? "import needs --from " + join(import_formats(), "|")
                                             : "export needs --to " + join(export_formats(), "|"));
  }
  if (subcommand == "predict") check_prediction(options.selection, options.predict);
  if (subcommand == "diff" && options.selection.files.size() > 2)
    throw usage_error("diff takes one log or two; join other logs with cat");
  if (subcommand == "wait") {
    if (options.selection.latest) throw usage_error("wait always takes the latest attempts; leave out --latest");
    if (options.awaited.size() < 2)
      throw usage_error("wait needs a log and the name of a task, as in: profile wait LOG NAME");
    options.selection.files = {options.awaited.front()};
    options.awaited.erase(options.awaited.begin());
  }
  if (Strings& operands = options.selection.files; subcommand == "why") {
    if (operands.empty() || operands.size() > 2 || operands.front().empty())
      throw usage_error("why takes one file and one log, as in: profile why FILE LOG");
    options.traced_file = operands.front();
    operands.erase(operands.begin());
  }
  if (options.selection.files.empty()) options.selection.files = {"-"};
  return options;
}

}  // namespace tu::profile
