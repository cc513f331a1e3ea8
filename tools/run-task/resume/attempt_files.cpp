#include "resume/attempt_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "cli/program.h"
#include "files/observed_files.h"
#include "fingerprint/file_clock.h"
#include "model/expand.h"
#include "model/reason.h"
#include "sys/paths.h"
#include "sys/shared_files.h"
#include "task/task_paths.h"

namespace tu::run {

using namespace std::chrono_literals;

constexpr Micros kFileSystemPatience = 3s;

static bool sleep_for(Micros time) {
  std::this_thread::sleep_for(time);
  return false;
}

static std::string directory_of(const File& file) {
  std::string place = file.place;
  while (place.size() > 1 && place.ends_with('/')) place.pop_back();
  return std::filesystem::path(place).parent_path();
}

static std::string first_of(const Strings& paths) {
  return quote(paths.front()) + (paths.size() > 1 ? sformat(" (and {} more)", paths.size() - 1) : "");
}

// Returns the text of the link, or nothing if the file is no symbolic link. The key is used because a path that ends in
// a slash would lead through the link.
static std::string link_of(const File& file) { return link_target(file.key); }

static Fingerprint written_file(const std::string& path) { return {.path = path, .written = true}; }

// NFS reports a full disk or quota only at close(), which few programs check. The next fsync() reports it again.
static std::optional<Error> error_in_storing(const File& output) {
  std::optional<Error> error;
  const auto check = [&error](const std::string& place) {
    const Fd file = error ? Fd() : try_open(place, O_RDONLY | O_NONBLOCK);
    if (!file || fdatasync(file.get()) == 0) return;
    const int code = errno;
    if (code == EDQUOT || code == ENOSPC || code == EIO) error = os_error(quote(place) + " could not be stored", code);
  };
  struct stat info {};
  if (!status_of(output.place, info) || !is_shared(output.place, info)) return error;
  if (S_ISREG(info.st_mode)) check(output.place);
  if (!S_ISDIR(info.st_mode)) return error;
  walk_directory(output, {}, {}, [&check](const DirectoryEntry& entry) {
    if (entry.type == DirectoryEntry::Type::file) check(entry.place);
  });
  return error;
}

AttemptFiles::AttemptFiles(const Attempt& attempt, const Settings& settings, Pause pause)
    : attempt_(attempt),
      settings_(settings),
      pause_(pause ? std::move(pause) : sleep_for),
      fingerprinter_(settings, [this] { return pause_(0us); }),
      clearing_(attempt, settings, fingerprinter_),
      inputs_(inputs_of(task_, attempt.files.promised)),
      outputs_(outputs_of(task_)),
      redirections_(redirections_of(task_, outputs_)),
      own_(with_redirections(task_, outputs_)) {}

LogLock AttemptFiles::await_turn() const {
  if (outputs_.empty() || settings_.kept_log.empty()) return {};
  const File& first = outputs_.front();
  return lock_output(settings_.kept_log, {task_.name, first.path, absolute_path(first.key), settings_.parent}, pause_);
}

Strings AttemptFiles::missing_after_a_wait(const Files& files) const {
  const Clock::time_point deadline = Clock::now() + kFileSystemPatience;
  Strings missing;
  for (const File& file : files) {
    bool exists = file.is_implied || path_exists(file.place);
    while (!exists && Clock::now() < deadline && !pause_(50ms)) exists = path_exists(file.place);
    if (!exists) missing.push_back(file.path);
  }
  return missing;
}

void AttemptFiles::await_inputs(Record& record) const {
  const Strings missing = missing_after_a_wait(inputs_);
  if (!missing.empty()) record.warnings.push_back("it started without its input " + first_of(missing));
}

void AttemptFiles::note_inputs(Record& record) {
  noted_at_ = since_epoch();
  record.inputs.clear();
  int64_t bytes = 0;
  for (const File& input : inputs_) {
    bytes = capped_sum(bytes, record.inputs.emplace_back(fingerprinter_.take(input, own_)).bytes.value_or(0));
  }
  record.numerics = task_.numerics;
  if (!task_.inputs.empty() || !inputs_.empty()) entry(record.numerics, "input_bytes") += static_cast<double>(bytes);
  if (!settings_.notes_named_files) return;

  // Named files that are absent keep their places until the end, when some may have been made.
  named_ = NamedFiles(settings_.kept_log).candidates(task_, inputs_, own_);
  Fingerprints& prints = record.named.emplace();
  for (const NamedFile& each : named_) {
    const bool is_read = each.use != Mention::Use::target && is_regular_file(each.file.place);
    const bool is_worth_hashing = std::ranges::count(attempt_.files.written, each.file.path) == 0;
    Fingerprint& print = prints.emplace_back(Fingerprint{each.file.path});
    if (is_read) print = is_worth_hashing ? fingerprinter_.take(each.file) : fingerprinter_.look_at(each.file).print;
    print.link = each.is_on_path ? each.file.key : "";
  }
}

void AttemptFiles::clear_outputs() {
  // A script may build a program and then run it, but a plain command needs its own from the start.
  for (const Mention& mention :
       outputs_.empty() || task_.cmd.is_script ? std::vector<Mention>() : words_mentioned(task_)) {
    if (mention.use != Mention::Use::script && mention.word != task_.cmd.words.front()) continue;
    const File code(task_.cwd, mention.word);
    const auto holds_it = [&code](const File& output) { return !output.is_kept && is_inside(code.key, output.key); };
    if (std::ranges::none_of(outputs_, holds_it) || !is_regular_file(code.place)) continue;
    throw data_error(
        sformat("its output holds its own program {}, which would be cleared with it; name the files that it makes",
                quote(code.path)));
  }
  clearing_.clear();
  for (const File& file : own_) {
    if (clearing_.is_prepared(file)) prepared_links_[file.key] = link_of(file);
  }
}

void AttemptFiles::make_output_directories() {
  if (!task_.cwd.empty() && !is_directory(task_.cwd)) return;  // the launch will say so
  for (const File& output : outputs_) {
    std::error_code absent;
    const bool is_empty = !path_exists(output.place) || std::filesystem::is_empty(output.place, absent);
    if (!absent && !is_empty && (!output.is_implied || output.is_kept)) found_.insert(output.key);
  }
  // With no log, a file's time alone may have to tell whether this run wrote it.
  if (!found_.empty() && settings_.began >= file_clock()) await_the_file_clock();
  for (const File& output : outputs_) {
    const std::string directory = output.path.ends_with('/') ? output.place : directory_of(output);
    if (!directory.empty()) make_directories(directory);
  }
}

CommandLine AttemptFiles::command(size_t cpus) const {
  if (!task_.declares_files()) return task_.wrapped(task_.cmd);
  Files present = inputs_;
  std::erase_if(present, [](const File& input) { return input.is_match && !path_exists(input.place); });
  return final_command(task_, present, attempt_.files.promised, cpus);
}

// After `gzip a` or `mv inbox/* archive`, the outputs hold the only copy of what the user had.
bool AttemptFiles::has_consumed_an_input(const Record& record) {
  const auto is_gone = [this](const Fingerprint& then, const File& file) {
    if (!then.mtime || (then.listing.empty() ? path_exists(file.place)
                                             : fingerprinter_.look_at(file, own_).print.listing == then.listing))
      return false;
    const auto holds_it = [&file](const std::string& temp) { return is_inside(file.key + '/', temp); };
    return std::ranges::none_of(attempt_.files.temps_read, holds_it);
  };
  for (size_t i = 0; i < record.inputs.size() && i < inputs_.size() && !outputs_.empty(); ++i) {
    if (is_gone(record.inputs[i], inputs_[i])) return true;
  }
  for (size_t i = 0; record.named && i < named_.size() && !outputs_.empty(); ++i) {
    if (is_gone((*record.named)[i], named_[i].file)) return true;
  }
  return false;
}

void AttemptFiles::note_changes(Record& record) {
  if (has_consumed_an_input(record)) holds_the_users_data_ = true;
  if (record.status != Status::ok) return;
  Strings changed;
  for (size_t i = 0; i < record.inputs.size(); ++i) {
    Fingerprint& then = record.inputs[i];
    // A program such as gzip consumes its input.
    if (!path_exists(inputs_[i].place) || !fingerprinter_.has_changed_since(then, noted_at_, inputs_[i], own_))
      continue;
    then.changed = true;
    changed.push_back(then.path);
  }
  note_named_changes(record);
  for (const Fingerprint& print : record.named.value_or(Fingerprints())) {
    if (print.changed) changed.push_back(print.path);
  }
  if (changed.empty()) return;
  std::erase(record.warnings, changed_while_running(quote(changed.front())));  // --observe may have seen it too
  record.warnings.push_back(changed_while_running(first_of(changed)));
}

void AttemptFiles::note_named_changes(Record& record) {
  if (!record.named) return;
  Fingerprints& prints = *record.named;
  for (size_t i = 0; i < prints.size(); ++i) {
    const NamedFile& each = named_[i];
    const bool is_a_target = each.use == Mention::Use::target;
    if (!is_a_target && !is_regular_file(each.file.place)) continue;
    if (!prints[i].bytes) {
      prints[i] = written_file(each.file.path);
    } else if (fingerprinter_.has_changed_since(prints[i], noted_at_, each.file) &&
               !fingerprinter_.is_unchanged(prints[i], each.file)) {
      (is_its_own_code(task_, each) ? prints[i].changed : prints[i].written) = true;
    }
  }
  std::erase_if(prints, [](const Fingerprint& print) { return !print.bytes && !print.written; });
}

Fingerprint AttemptFiles::take_output(const File& file, bool with_content) {
  const Files kept = task_.keep.empty() ? Files() : kept_inside(file, outputs_);
  Fingerprint print = with_content ? fingerprinter_.take(file, kept) : fingerprinter_.look_at(file, kept).print;

  // Where only kept files were there, the rest is the task's work.
  if (found_.contains(file.key) && (kept.empty() || settings_.kept_log.empty())) print.found = true;
  if (holds_the_users_data_) print.found = true;
  if (clearing_.is_prepared(file) && link_of(file) == prepared_links_[file.key]) print.prepared = true;
  return print;
}

void AttemptFiles::assume_outputs_were_found() {
  for (const File& output : outputs_) found_.insert(output.key);
}

void AttemptFiles::fail_unless_stored(Record& record) const {
  for (const File& file : own_) {
    if (const std::optional<Error> error = error_in_storing(file))
      return record.set_outcome(Status::failed, "output", sformat("exited with status 0, but {}", error->what()));
  }
}

void AttemptFiles::note_outputs(Record& record) {
  if (const Strings missing = missing_after_a_wait(outputs_); !missing.empty()) {
    record.set_outcome(Status::failed, "missing_output",
                       "exited with status 0, but did not make its output " + first_of(missing));
    return note_what_is_left(record);
  }
  Files read_inside;
  for (const std::string& key : attempt_.files.read_inside) read_inside.emplace_back("", key);
  if (const Strings missing = missing_after_a_wait(read_inside); !missing.empty()) {
    record.set_outcome(Status::failed, "missing_output",
                       sformat("did not make {}, which another task reads; an output may not hold a raw input, so name "
                               "the files that it makes",
                               first_of(missing)));
    return note_what_is_left(record);
  }
  fail_unless_stored(record);
  if (record.error.type == "output") return note_what_is_left(record);
  for (const File& output : outputs_) record.outputs.push_back(take_output(output, true));
  for (const File& file : redirections_) record.left.push_back(take_output(file, true));
  clearing_.delete_failed_outputs();
}

// A failure's files are not hashed, so that an interrupted run ends at once.
void AttemptFiles::note_what_is_left(Record& record) {
  record.named.reset();
  if (clearing_.put_back_inputs()) holds_the_users_data_ = true;
  for (const File& file : own_) {
    Fingerprint print = take_output(file, false);

    if (print.mtime || !print.link.empty()) record.left.push_back(std::move(print));
  }
  if (settings_.delete_on_error) clearing_.discard(record.left);
}

std::optional<std::string> AttemptFiles::accept(Record& record) {
  std::map<std::string_view, const Fingerprint*> before;
  for (const Fingerprint& print : attempt_.files.made) before[print.path] = &print;
  for (size_t i = 0; i < own_.size(); ++i) {
    const File& file = own_[i];
    const Fingerprint* then = before[file.path];
    Fingerprint print = take_output(file, true);
    if (!print.bytes && i >= outputs_.size()) continue;
    if (!print.bytes && !file.is_temp) return file.path;
    // What the task did not write is never deleted, even once it has been accepted.
    if (print.bytes && (then == nullptr || then->found || !has_same_content(*then, print))) print.found = true;
    if (then != nullptr) print.prepared = then->prepared;
    (i < outputs_.size() ? record.outputs : record.left).push_back(print.bytes || then == nullptr ? print : *then);
  }
  note_inputs(record);
  for (const Fingerprint& then : attempt_.files.unless_unchanged.value_or(Basis()).named.value_or(Fingerprints())) {
    for (size_t i = 0; then.written && !then.bytes && i < named_.size(); ++i) {
      if (record.named && named_[i].file.path == then.path) (*record.named)[i] = then;
    }
  }
  note_named_changes(record);
  accept_observation(record);
  record.status = Status::ok;
  record.touched = true;
  record.requested = {};
  record.noted = since_epoch();
  return std::nullopt;
}

// With --observe, the user also accepts that some of the task's files may be unknown.
void AttemptFiles::accept_observation(Record& record) const {
  const Basis then = attempt_.files.unless_unchanged.value_or(Basis());
  if (!then.observed && !task_.observe) return;
  Observation now = ObservedFiles(task_, settings_).as_they_are(then.observed.value_or(Observation()));
  if (task_.observe && (!then.observed || !now.escape.empty())) {
    now.escape.clear();
    record.warnings.emplace_back(kAcceptedUnobserved);
  }
  record.reads = paths_read(now);
  record.writes = then.writes;
  record.observed = std::move(now);
}

CommandLine planned_command(const Attempt& attempt) {
  const Task& task = attempt.task;
  if (!task.declares_files()) return task.wrapped(task.cmd);
  const Strings& promised = attempt.files.promised;
  return final_command(task, inputs_of(task, promised), promised, task.resources.cpus.value_or(1));
}

}  // namespace tu::run
