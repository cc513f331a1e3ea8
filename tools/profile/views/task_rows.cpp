#include "views/task_rows.h"

#include <algorithm>

#include "history/grouped.h"
#include "history/selection.h"
#include "sys/ids.h"
#include "views/differences.h"

namespace tu::profile {
namespace {

uint64_t mixed(uint64_t hash, std::string_view text) { return hash * 0x9E3779B97F4A7C15 + hash_bytes(text); }

// The size of a task's inputs is measured, and is no setting.
uint64_t hash_of_settings(const TaskRow& row) {
  uint64_t sum = 0;
  for (const auto& [key, text] : row.categories) sum += hash_bytes(sformat("{}={}", key, text));
  for (const auto& [key, number] : row.numerics)
    sum += key == "input_bytes" ? 0 : hash_bytes(sformat("{}={}", key, number));
  for (const std::string& variable : row.variables) sum += hash_bytes('$' + variable);
  return sum;
}

template <class Amount>
void add_to(std::optional<Amount>& sum, const std::optional<Amount>& more) {
  if (more) sum = capped_sum(sum.value_or(Amount()), *more);
}

void add_line(TaskRow& recipe, const TaskRow& line) {
  const double before = seconds(recipe.wall.value_or(Micros(0)));
  const double added = seconds(line.wall.value_or(Micros(0)));
  if (line.gpu_busy || recipe.gpu_busy)
    recipe.gpu_busy =
        (recipe.gpu_busy.value_or(0) * before + line.gpu_busy.value_or(0) * added) / std::max(before + added, 1e-6);
  add_to(recipe.wall, line.wall);
  add_to(recipe.cpu, line.cpu);
  recipe.mem = std::max(recipe.mem, line.mem);
  recipe.gpu_mem = std::max(recipe.gpu_mem, line.gpu_mem);
  recipe.attempt = std::max(recipe.attempt, line.attempt);
  recipe.status = line.status;
  for (const auto& [key, finding] : line.results) entry(recipe.results, key) = finding;
}

}  // namespace

std::vector<TaskRows::ReadFile> TaskRows::files_read(const Record& record) {
  std::vector<ReadFile> files;
  if (!record.named || (record.results.empty() && !record.touched)) return files;
  const auto add = [&](const Fingerprint& print) {
    if (!print.written && !print.hash.empty())
      files.push_back({print.path, mixed(hash_bytes(record.directory), print.path), hash_bytes(print.hash)});
  };
  std::ranges::for_each(*record.named, add);
  // Of what --observe saw, only the task's own directory counts: an installed library has thousands of files.
  for (const Fingerprint& print : record.observed ? record.observed->read : Fingerprints()) {
    if (!print.path.starts_with('/') && std::ranges::count(*record.named, print.path, &Fingerprint::path) == 0)
      add(print);
  }
  return files;
}

TaskRows::Entry TaskRows::entry_of(const Record& record) {
  Entry entry{.row = {.name = record.name,
                      .kind = record.kind,
                      .host = record.host,
                      .run = record.run,
                      .status = record.status,
                      .attempt = record.attempt,
                      .start = record.start,
                      .wall = record.wall,
                      .mem = record.mem_bytes,
                      .gpu_mem = record.gpu_mem_bytes,
                      .gpu_busy = record.gpu_busy,
                      .cmd = record.cmd,
                      .variables = record.variables,
                      .categories = record.categories,
                      .numerics = record.numerics,
                      .results = record.results},
              .when = record.start.value_or(has_run(record) ? Micros(0) : Micros(-1)),
              .rank = record.rank.value_or(0),
              .spec = hash_bytes(record.spec.empty() ? record.cmd.text() : record.spec),
              .has_directory = !record.directory.empty(),
              .has_outputs = !record.outputs.empty(),
              .files = files_read(record)};
  entry.settings = hash_of_settings(entry.row);
  if (record.user) entry.row.cpu = *record.user + record.sys.value_or(Micros(0));
  for (const std::string& dep : record.deps) entry.row.deps.push_back(hash_bytes(dep));
  if (record.name == record.kind && record.worker.empty())
    entry.own_task = mixed(entry.spec, record.run.empty() ? record.id : record.run);
  return entry;
}

void TaskRows::note_files(const Record& record, const std::vector<ReadFile>& files) {
  const Micros when = record.start.value_or(record.noted.value_or(Micros(0)));
  for (const ReadFile& file : files) {
    auto& newest = newest_contents_[file.place];
    newest = std::max(newest, std::pair(when, file.content));
  }
  if (record.touched && !files.empty() && when >= accepted_[record.name].first) accepted_[record.name] = {when, files};
}

void TaskRows::add(const Record& record) {
  if (!record.former_name.empty())
    renamings_[record.former_name] = {record.name, record.start.value_or(record.noted.value_or(Micros::max()))};
  Entry entry = entry_of(record);
  entry.position = position_++;
  note_files(record, entry.files);
  // A recipe's lines share a name and a run. Unlike the records of other tasks, theirs have no `worker` and no `dir`.
  const bool may_be_a_line = has_run(record) && !record.run.empty() && record.worker.empty() && !entry.has_directory;
  if (!may_be_a_line) return keep_if_latest(std::move(entry));
  const uint64_t recipe = mixed(mixed(mixed(entry.rank + entry.settings, record.name), record.run), record.parent);
  recipes_[recipe].push_back(std::move(entry));
}

TaskRows::Entry TaskRows::joined(std::vector<Entry> lines) {
  std::ranges::stable_sort(lines, {}, &Entry::when);
  std::vector<Entry> last_attempts;
  for (Entry& line : lines) {
    if (line.row.attempt > 1 && !last_attempts.empty() && last_attempts.back().row.attempt < line.row.attempt)
      last_attempts.pop_back();
    last_attempts.push_back(std::move(line));
  }
  if (last_attempts.size() == 1) return std::move(last_attempts.front());
  Strings commands;
  for (const Entry& line : last_attempts) commands.push_back(line.row.cmd.text());
  std::string kind =
      std::ranges::max_element(last_attempts, {}, [](const Entry& line) { return line.row.wall; })->row.kind;
  Entry recipe = std::move(last_attempts.front());
  for (const Entry& line : std::span(last_attempts).subspan(1)) add_line(recipe.row, line.row);
  recipe.row.kind = std::move(kind);
  recipe.row.cmd = {{join(commands, "; ")}, true};
  recipe.spec = hash_bytes(recipe.row.cmd.text());
  recipe.own_task = 0;
  return recipe;
}

void TaskRows::keep_if_latest(Entry entry) {
  const uint64_t variant = mixed(mixed(entry.own_task + entry.rank, entry.row.name) + entry.spec, "") + entry.settings;
  const auto [known, is_new] = latest_.try_emplace(variant);
  Entry& kept = known->second;
  const size_t first = is_new ? entry.position : std::min(kept.position, entry.position);
  if (is_new || std::tie(entry.when, entry.position) >= std::tie(kept.when, kept.position)) kept = std::move(entry);
  kept.position = first;
}

std::vector<std::vector<TaskRows::Entry*>> TaskRows::entries_by_task() {
  for (auto& [key, lines] : std::exchange(recipes_, {})) keep_if_latest(joined(std::move(lines)));
  std::vector<Entry*> in_order;
  in_order.reserve(latest_.size());
  for (auto& [variant, entry] : latest_) {
    const auto renaming = renamings_.find(entry.row.name);
    if (renaming != renamings_.end() && entry.when <= renaming->second.when) entry.row.name = renaming->second.name;
    in_order.push_back(&entry);
  }
  std::ranges::sort(in_order, {}, &Entry::position);
  return grouped(std::move(in_order),
                 [](const Entry* entry) { return mixed(entry->own_task + entry->rank, entry->row.name); });
}

// An earlier variant keeps its row if it has results. So does a success with no outputs and no prerequisites, since its
// time may be what the user compares.
void TaskRows::drop_superseded(std::vector<Entry*>& of_task) {
  std::ranges::stable_sort(of_task, {}, &Entry::when);
  std::erase_if(of_task, [last = of_task.back()](const Entry* variant) {
    if (variant == last) return false;
    // An earlier release had no directories, and hashed some commands differently.
    if (!variant->has_directory && last->has_directory && variant->row.cmd.words == last->row.cmd.words) return true;
    const bool stands_alone = variant->when >= Micros(0) && counts_as_success(variant->row.status) &&
                              !variant->has_outputs && variant->row.deps.empty();
    return variant->row.results.empty() && !stands_alone;
  });
}

std::string TaskRows::older_files_of(const Entry& entry) const {
  if (entry.files.empty()) return "";
  const auto accepted = accepted_.find(entry.row.name);
  const bool was_accepted = accepted != accepted_.end() && accepted->second.first >= entry.when;
  Strings paths;
  for (const ReadFile& file : was_accepted ? accepted->second.second : entry.files) {
    if (newest_contents_.at(file.place).second != file.content) paths.push_back(file.path);
  }
  return paths.empty() ? "" : "older " + join(paths, " ");
}

std::vector<TaskRow> TaskRows::finish() {
  std::vector<TaskRow> rows;
  rows.reserve(latest_.size() + recipes_.size());
  Strings older_files;
  std::vector<Variants> variants;
  for (std::vector<Entry*>& of_task : entries_by_task()) {
    if (of_task.size() > 1) drop_superseded(of_task);
    if (of_task.size() > 1) variants.push_back({rows.size(), of_task.size()});
    for (Entry* variant : of_task) {
      older_files.push_back(older_files_of(*variant));
      rows.push_back(std::move(variant->row));
    }
  }
  latest_.clear();
  note_differences(rows, variants);
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i].is_outdated = !older_files[i].empty();
    if (rows[i].is_outdated) rows[i].differs += (rows[i].differs.empty() ? "" : ", ") + older_files[i];
  }
  return rows;
}

}  // namespace tu::profile
