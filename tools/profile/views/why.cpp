#include "views/why.h"

#include <algorithm>
#include <unordered_set>

#include "sys/ids.h"
#include "sys/paths.h"
#include "terminal/columns.h"
#include "text/timestamps.h"
#include "why/lineage.h"

namespace tu::profile {
namespace {

using TracedFiles = std::vector<TracedFile>;

void write_json_files(std::string_view key, const TracedFiles& files, const Attempts& attempts, JsonWriter& json) {
  json.key(key).begin_array();
  for (const TracedFile& file : files) {
    const Origin& origin = file.origin;
    json.begin_object().fields(file.print).field("state", state_name(file.state));
    Strings makers;
    for (const Maker& maker : origin.makers) makers.emplace_back(attempts.name(maker.record));
    json.known("made_by", makers);
    if (origin.edited_after != kNoRecord) json.field("edited_after", attempts.name(origin.edited_after));
    if (origin.left_by != kNoRecord) json.field("left_by", attempts.name(origin.left_by));
    json.end_object();
  }
  json.end_array();
}

void write_json_task(const TracedTask& task, const Attempts& attempts, Output& out) {
  const Record& record = task.record;
  JsonWriter json(out.buffer());
  json.begin_object().field("name", record.name).field("cmd", record.cmd).known("dir", record.directory);
  json.known("attempt", record.attempt).known("ranks", record.requested.ranks).known("touched", record.touched);
  json.known("host", record.host).known("slurm_id", record.slurm_id);
  json.known("start_us", record.start).known("wall_us", record.wall).known("noted_us", record.noted);
  write_json_files("inputs", task.inputs, attempts, json);
  write_json_files("named", task.named, attempts, json);
  if (!task.reads.empty()) write_json_files("reads", task.reads, attempts, json);
  if (!task.writes.empty()) write_json_files("writes", task.writes, attempts, json);
  write_json_files("outputs", task.outputs, attempts, json);
  write_json_files("left", task.left, attempts, json);
  json.end_object();
  out << '\n';
}

class TextWriter {
 public:
  TextWriter(const Attempts& attempts, Output& out) : attempts_(attempts), out_(out) {}

  void write_opening(const std::string& file, const QueriedFile& queried) {
    out_ << printable(file);
    if (queried.write == nullptr) {
      out_ << " holds what " << counted(queried.origin.makers.size(), "task") << " made.\n";
      return;
    }
    constexpr std::array kEndings{", and is unchanged", ", and has changed since", ", and is missing", ""};
    const RecordNumber maker = queried.origin.makers.front().record;
    if (queried.is_inside) out_ << " is in " << printable(queried.write->path()) << ", which";
    out_ << (attempts_[maker].is_touched ? " was accepted by --touch for "
             : queried.other_writers > 0 ? " was last written by "
                                         : " was made by ")
         << name(maker);
    if (queried.other_writers > 0) out_ << ", after " << counted(queried.other_writers, "other task");
    out_ << kEndings[static_cast<size_t>(queried.state)] << ".\n";
  }

  void write_task(const TracedTask& task) {
    constexpr size_t kLongestCommand = 2000;
    ++tasks_;
    out_ << '\n' << printable(task.record.name) << ": " << join(facts_of(task), ", ") << '\n';
    if (!task.record.cmd.empty()) out_ << "  $ " << shortened(task.record.cmd.text(), kLongestCommand) << '\n';
    write_files("  output ", task.outputs);
    write_files("  left   ", task.left);
    write_files("  input  ", task.inputs, true);
    write_files("  named  ", task.named);
    write_files("  read   ", task.reads);
    write_files("  wrote  ", task.writes);
  }

  void write_closing() {
    Strings counts;
    if (!changed_.empty()) counts.push_back(counted(changed_.size(), "file") + " changed");
    if (!missing_.empty()) counts.push_back(counted(missing_.size(), "file") + " missing");
    if (counts.empty()) counts.emplace_back(has_unknown_ ? "no file is known to have changed" : "no file has changed");
    out_ << '\n' << counted(tasks_, "task") << "; " << join(counts, ", ") << ".\n";
  }

 private:
  std::string name(RecordNumber record) const { return printable(attempts_.name(record)); }

  static Strings facts_of(const TracedTask& task) {
    const Record& record = task.record;
    Strings facts;
    if (record.touched == true) facts.emplace_back("accepted by --touch and not run");
    if (const auto time = record.start ? record.start : record.noted) facts.push_back(format_timestamp(time->count()));
    if (record.wall) facts.push_back("took " + time_cell(record.wall->count()));
    if (record.attempt > 1) facts.push_back(sformat("attempt {}", *record.attempt));
    if (record.requested.ranks) facts.push_back(sformat("{} ranks", *record.requested.ranks));
    if (!record.host.empty()) facts.push_back("on " + shortened(record.host, 60));
    if (!record.slurm_id.empty()) facts.push_back("job " + printable(record.slurm_id));
    if (const std::string directory = file_key("", task.directory); directory != ".")
      facts.push_back("in " + printable(directory));
    return facts;
  }

  std::string origin_text(const Origin& origin, bool is_input) const {
    constexpr size_t kMostNames = 3;
    if (origin.edited_after != kNoRecord) return ", edited after " + name(origin.edited_after) + " made it";
    if (origin.makers.empty() && origin.left_by != kNoRecord)
      return ", left by a failed attempt of " + name(origin.left_by);
    if (origin.makers.empty()) return is_input ? ", raw" : "";
    Strings names;
    for (size_t i = 0; i < std::min(origin.makers.size(), kMostNames); ++i)
      names.push_back(name(origin.makers[i].record));
    const size_t more = origin.makers.size() - names.size();
    return ", from " + join(names, ", ") + (more > 0 ? sformat(" and {} more", more) : "");
  }

  static std::string state_text(const TracedFile& file) {
    if (file.state == FileState::same) return "";
    if (file.state == FileState::unknown) return file.print.written ? " (written)" : " (not compared)";
    if (file.state == FileState::changed && file.print.changed) return " (changed while it ran)";
    return sformat(" ({})", state_name(file.state));
  }

  // In a long list, the files that are no longer as they were are shown first.
  void write_files(std::string_view label, const TracedFiles& files, bool are_inputs = false) {
    constexpr size_t kMostFiles = 10;
    std::vector<const TracedFile*> shown;
    for (const TracedFile& file : files) {
      shown.push_back(&file);
      if (file.state == FileState::changed) changed_.insert(hash_bytes(file.key));
      if (file.state == FileState::missing) missing_.insert(hash_bytes(file.key));
      has_unknown_ = has_unknown_ || file.state == FileState::unknown;
    }
    if (shown.size() > kMostFiles) {
      constexpr std::array kUrgency{3, 0, 1, 2};
      std::ranges::stable_sort(shown, {}, [&](const auto* file) { return kUrgency[static_cast<size_t>(file->state)]; });
      shown.resize(kMostFiles - 1);
    }
    for (const TracedFile* file : shown)
      out_ << label << printable(file->print.path) << state_text(*file) << origin_text(file->origin, are_inputs)
           << '\n';
    if (shown.size() < files.size()) out_ << label << sformat("... and {} more\n", files.size() - shown.size());
  }

  const Attempts& attempts_;
  Output& out_;
  size_t tasks_ = 0;
  std::unordered_set<uint64_t> changed_;
  std::unordered_set<uint64_t> missing_;
  bool has_unknown_ = false;
};

Error no_maker(const std::string& file, const Origin& origin, const Attempts& attempts, Makers& makers) {
  if (origin.left_by != kNoRecord) {
    return data_error(sformat("{} was left by a failed attempt of {}; profile errors says what went wrong", quote(file),
                              quote(attempts.name(origin.left_by))));
  }
  if (const RecordNumber reader = makers.last_reader(absolute_key("", file)); reader != kNoRecord) {
    return data_error(sformat("{} is a raw input: {} read it, and no task in the log made it", quote(file),
                              quote(attempts.name(reader))));
  }
  return data_error(
      sformat("no task in the log made {}{}", quote(file), path_exists(file) ? "" : ", and there is no such file"));
}

}  // namespace

void write_why(const std::string& file, const Selection& selection, bool as_json, Output& out) {
  const Attempts attempts(selection);
  FileStates states(selection.files.front());
  Makers makers(attempts, states);
  const QueriedFile queried = makers.of_present_file(absolute_key("", file));
  if (queried.origin.makers.empty()) throw no_maker(file, queried.origin, attempts, makers);
  if (as_json) {
    walk_lineage(attempts, makers, states, queried.origin,
                 [&](const TracedTask& task) { write_json_task(task, attempts, out); });
    return;
  }
  TextWriter text(attempts, out);
  text.write_opening(file, queried);
  walk_lineage(attempts, makers, states, queried.origin, [&text](const TracedTask& task) { text.write_task(task); });
  text.write_closing();
}

}  // namespace tu::profile
