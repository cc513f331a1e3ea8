#include "resume/file_history.h"

#include <algorithm>
#include <set>

#include "fingerprint/log_places.h"
#include "resume/log_reader.h"
#include "sys/ids.h"
#include "task/task_paths.h"

namespace tu::run {

constexpr size_t kTooManyForEdits = 3;

static uint64_t role_of(const std::string& kind, const Fingerprints& named, size_t place) {
  return hash_bytes(sformat("{} {} {}/{}", place, named.size(), kind, named[place].path));
}

// A record's directory is as seen from the log. An earlier release recorded none.
std::string directory_from_here(const Record& record, const Settings& settings, const std::string& log_directory) {
  if (record.directory.empty() || record.directory == settings.directory) return "";
  return normal_path(from_cwd(log_directory, record.directory));
}

void FileHistory::read() {
  std::call_once(once_, [this] {
    const std::string base = directory_holding_log(settings_.kept_log);
    each_record(settings_.kept_log, [&](const Record& record) {
      const std::string cwd = directory_from_here(record, settings_, base);
      const bool is_of_a_graph = !record.worker.empty() || record.touched;
      for (const Fingerprints* prints : {&record.outputs, &record.left}) {
        for (const Fingerprint& print : *prints)
          outputs_[file_key(cwd, print.path)] = {print, is_of_a_graph ? hash_bytes(record.run) : 0,
                                                 record.gathered.has_value(), record.origin};
      }
      if (!record.named && record.start)
        busy_.emplace_back(*record.start, *record.start + record.wall.value_or(Micros(0)));
      for (const std::string& path : record.writes) written_.insert(file_key(cwd, path));
      if (!record.named || record.status != Status::ok) return;
      note_roles(record.kind, *record.named, !record.touched);
      for (const Fingerprint& print : *record.named) {
        if (print.written) written_.insert(file_key(cwd, print.path));
      }
    });
    std::ranges::sort(busy_);
    for (size_t i = 1; i < busy_.size(); ++i) busy_[i].second = std::max(busy_[i].second, busy_[i - 1].second);
    is_read_ = true;
  });
}

void FileHistory::note_roles(const std::string& kind, const Fingerprints& named, bool has_run) {
  for (size_t place = 0; place < named.size(); ++place) {
    const Fingerprint& print = named[place];
    Role& role = roles_[role_of(kind, named, place)];
    role.is_read = role.is_read || (!print.written && has_run);
    role.is_made = role.is_made || (print.written && !print.bytes);
    const uint64_t state = hash_bytes(print.hash) + print.bytes.value_or(0);
    const bool is_news =
        print.written && role.states.size() < kTooManyForEdits && std::ranges::count(role.states, state) == 0;
    if (is_news) role.states.push_back(state);
  }
}

void FileHistory::note(const std::string& kind, const Basis& basis) {
  if (is_read_ && basis.named) note_roles(kind, *basis.named, !basis.touched);
}

FileHistory::Use FileHistory::use_by_like_tasks(const std::string& kind, const Fingerprints& named, size_t place) {
  read();
  const auto found = roles_.find(role_of(kind, named, place));
  if (found == roles_.end()) return Use::none;
  const Role& role = found->second;
  if (role.is_made || role.states.size() == kTooManyForEdits) return Use::surely_written;
  return role.is_read ? Use::read : role.states.empty() ? Use::none : Use::written;
}

bool FileHistory::was_made_in_our_graph(const std::string& key, const std::function<bool(std::string_view)>& is_ours) {
  read();
  const Output& output = outputs_.at(key);
  if (!output.origin.empty() && is_ours(output.origin)) return true;
  if (output.is_gathered || (output.run == 0 && output.origin.empty())) return output.is_gathered;
  if (!our_runs_) {
    std::unordered_set<uint64_t>& runs = our_runs_.emplace();
    std::set<std::pair<uint64_t, uint64_t>> origins_in_runs;
    each_record(settings_.kept_log, [&](const Record& record) {
      if (record.run.empty()) return;
      const std::string& origin = record.origin.empty() ? record.name : record.origin;
      if (is_ours(origin)) {
        runs.insert(hash_bytes(record.run));
      } else {
        origins_in_runs.emplace(hash_bytes(origin), hash_bytes(record.run));
      }
    });
    for (const auto& [origin, run] : origins_in_runs) {
      if (runs.contains(run)) our_former_tasks_.insert(origin);
    }
  }
  // The record that stands in for an attempt of a killed run names no run.
  return our_runs_->contains(output.run) ||
         (!output.origin.empty() && our_former_tasks_.contains(hash_bytes(output.origin)));
}

const Fingerprint* FileHistory::output(const std::string& key) {
  read();
  const auto found = outputs_.find(key);
  return found != outputs_.end() ? &found->second.print : nullptr;
}

Strings FileHistory::outputs_inside(const std::string& directory) {
  read();
  Strings keys;
  const std::string start = directory == "." ? "" : directory + '/';
  for (auto output = outputs_.lower_bound(start); output != outputs_.end() && output->first.starts_with(start);
       ++output) {
    if (is_inside(output->first, directory)) keys.push_back(output->first);
  }
  return keys;
}

bool FileHistory::was_written(const std::string& key) {
  read();
  return written_.contains(key) || !nearest_among(outputs_, key).empty();
}

bool FileHistory::was_a_task_running(Micros time) {
  read();
  const auto later = std::ranges::upper_bound(busy_, time, {}, &std::pair<Micros, Micros>::first);
  return later != busy_.begin() && later[-1].second >= time;
}

}  // namespace tu::run
