#include "views/table_cells.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "analysis/spread.h"
#include "history/grouped.h"
#include "record/record_reader.h"
#include "terminal/columns.h"
#include "text/timestamps.h"

namespace tu::profile {
namespace {

constexpr std::array<std::string_view, 10> kOwnColumns{"name", "status", "kind", "host",    "attempt",
                                                       "time", "memory", "cpu",  "gpu_mem", "gpu_busy"};

Cell time_in_seconds(Micros time) { return {time_cell(time.count()), seconds(time)}; }
Cell size_in_bytes(int64_t bytes) { return {size_cell(bytes), static_cast<double>(bytes)}; }
Cell counted_cell(int64_t count) { return {std::to_string(count), count}; }

Standing standing_of(const TaskRow& task) {
  if (!counts_as_success(task.status)) return Standing::unfinished;
  return task.is_outdated ? Standing::outdated : Standing::current;
}

Cells own_cells(const TaskRow& task) {
  Cells cells{{"name", {task.name}},
              {"status", {std::string(status_name(task.status))}},
              {"kind", {task.kind}},
              {"host", {task.host}}};
  if (task.attempt) cells.emplace_back("attempt", counted_cell(*task.attempt));
  if (task.wall) cells.emplace_back("time", time_in_seconds(*task.wall));
  if (task.mem) cells.emplace_back("memory", size_in_bytes(*task.mem));
  if (task.cpu) cells.emplace_back("cpu", time_in_seconds(*task.cpu));
  if (task.gpu_mem) cells.emplace_back("gpu_mem", size_in_bytes(*task.gpu_mem));
  if (task.gpu_busy) cells.emplace_back("gpu_busy", Cell{percent_cell(task.gpu_busy), task.gpu_busy});
  return cells;
}

bool has_column(const Table& table, std::string_view key) {
  return std::ranges::any_of(table.rows, [key](const Cells& row) { return lookup(row, key) != nullptr; });
}

Strings present_columns(const Table& table, Strings keys) {
  std::erase_if(keys, [&table](const std::string& key) { return !has_column(table, key); });
  return keys;
}

using Group = std::vector<const Cells*>;

Spread spread_in(const Group& group, std::string_view key) {
  Spread numbers;
  for (const Cells* row : group) {
    if (const Cell* cell = lookup(*row, key); cell != nullptr && cell->number) numbers.add(*cell->number);
  }
  return numbers;
}

bool has_diverged(std::string_view text) { return is_one_of(text, {"NaN", "Infinity", "-Infinity"}); }

// A seed that diverged must not drop out of the mean, so a group with a NaN or an infinity has that for its mean.
void add_mean(const Group& group, const std::string& key, const std::string& column, Standing standing, Cells& cells) {
  std::set<std::string_view> texts;
  for (const Cells* row : group) {
    const Cell* cell = lookup(*row, key);
    if (cell != nullptr && !cell->number) texts.insert(cell->text);
    if (cell != nullptr) standing = std::max(standing, cell->standing);
  }
  const Spread numbers = spread_in(group, key);
  if (!texts.empty()) {
    const bool all_diverged = std::ranges::all_of(texts, has_diverged);
    const bool is_one_value = texts.size() == 1 && (numbers.count() == 0 || all_diverged);
    cells.emplace_back(column, Cell{std::string(is_one_value   ? *texts.begin()
                                                : all_diverged ? "NaN"
                                                               : "various"),
                                    {},
                                    standing});
  } else if (numbers.count() > 0) {
    cells.emplace_back(column, Cell{sformat("{:.6g}", numbers.mean()), numbers.mean(), standing});
    if (numbers.count() == 1) return;
    const double deviation = std::sqrt(numbers.sample_variance());
    cells.emplace_back(column + "_sd", Cell{sformat("{:.3g}", deviation), deviation, standing});
  }
}

// The results of a task that was stopped cannot be compared with those of tasks that ended, so they are left out of a
// mean. A task that failed because it diverged has ended, and counts.
Group tasks_to_average(Group group, const StringMap& columns_by_result) {
  const auto has_a_result = [&](const Cells& row, const auto& test) {
    return std::ranges::any_of(columns_by_result, [&](const auto& result) {
      const Cell* cell = lookup(row, result.first);
      return cell != nullptr && test(cell->text);
    });
  };
  const auto keep_if_any = [&group](const auto& counts) {
    if (std::ranges::any_of(group, counts)) std::erase_if(group, std::not_fn(counts));
  };
  keep_if_any([&](const Cells* row) { return has_a_result(*row, [](std::string_view /*any*/) { return true; }); });
  keep_if_any([&](const Cells* row) {
    return counts_as_success(status_named(lookup(*row, "status")->text)) || has_a_result(*row, has_diverged);
  });
  return group;
}

Cells figures_of(const Group& all, const StringMap& columns_by_result) {
  const Group group = tasks_to_average(all, columns_by_result);
  Cells cells{{"count", counted_cell(std::ssize(group))},
              {"left_out", counted_cell(std::ssize(all) - std::ssize(group))}};
  const auto is_a_success = [](const Cells* row) {
    return counts_as_success(status_named(lookup(*row, "status")->text));
  };
  const auto success = std::ranges::find_if(group, is_a_success);
  cells.emplace_back("status", *lookup(success != group.end() ? **success : *group.front(), "status"));
  const Standing at_best = group.size() < all.size() ? Standing::incomplete : Standing::current;
  for (const auto& [key, column] : columns_by_result) add_mean(group, key, column, at_best, cells);
  if (const Spread times = spread_in(group, "time"); times.count() > 0)
    cells.emplace_back("time", time_in_seconds(Micros(std::llround(times.mean() * 1e6))));
  if (const Spread sizes = spread_in(group, "memory"); sizes.count() > 0)
    cells.emplace_back("memory", size_in_bytes(std::llround(sizes.mean())));
  return cells;
}

std::vector<Group> groups_by(const Table& tasks, const Strings& keys) {
  Group rows;
  for (const Cells& row : tasks.rows) rows.push_back(&row);
  return grouped(std::move(rows), [&keys](const Cells* row) {
    std::string values;
    for (const std::string& key : keys) {
      const Cell* cell = lookup(*row, key);
      values.append(cell == nullptr ? "" : cell->text).append(1, '\0');
    }
    return values;
  });
}

}  // namespace

void Table::check_column(std::string_view key) const {
  if (!rows.empty() && std::ranges::count(columns, key) == 0)
    throw data_error(
        sformat("no task has {}; choose among the columns {}", quote(key), printable(join(columns, ", "))));
}

Table table_of_tasks(std::vector<TaskRow> tasks, const Strings& asked_for) {
  Table table;
  Strings parameters;
  std::set<std::string, std::less<>> users_keys;
  for (TaskRow& task : tasks) {
    Cells& cells = table.rows.emplace_back(own_cells(task));
    const auto put = [&](Strings& columns, std::string_view prefix, std::string key, Cell cell) {
      if (std::ranges::count(kOwnColumns, key) > 0 || lookup(cells, key) != nullptr) key.insert(0, prefix);
      if (users_keys.insert(key).second) columns.push_back(key);
      cells.emplace_back(key, std::move(cell));
    };
    for (const auto& [key, text] : task.categories) put(parameters, "category.", key, {text});
    for (const auto& [key, number] : task.numerics) put(parameters, "numeric.", key, {sformat("{}", number), number});
    for (const auto& [key, finding] : task.results)
      put(table.results, "result.", key, {text_of(finding), to_number(finding.json), standing_of(task)});
    cells.shrink_to_fit();
  }
  const bool wants_commands = std::ranges::count(asked_for, "cmd") > 0;
  const bool wants_starts = std::ranges::count(asked_for, "start") > 0;
  // A parameter or a result may well be called start, and then keeps that name.
  for (size_t i = 0; i < tasks.size(); ++i) {
    const TaskRow task = std::move(tasks[i]);
    const auto put = [&](const char* key, Cell cell) {
      if (!users_keys.contains(key)) table.rows[i].emplace_back(key, std::move(cell));
    };
    if (!task.differs.empty()) put("differs", {task.differs});
    if (wants_commands && !task.cmd.empty()) put("cmd", {task.cmd.text()});
    if (wants_starts && task.start) put("start", {format_timestamp(task.start->count()), seconds(*task.start)});
  }
  const Strings differs = users_keys.contains("differs") ? Strings() : present_columns(table, {"differs"});
  table.usual_columns = Strings{"name", "status"} + differs + parameters + table.results + Strings{"time", "memory"} +
                        present_columns(table, {"gpu_mem", "gpu_busy"});
  table.columns = Strings(kOwnColumns.begin(), kOwnColumns.end());
  users_keys.insert({"cmd", "differs", "start"});
  table.columns.insert(table.columns.end(), users_keys.begin(), users_keys.end());
  return table;
}

Table table_of_groups(const Table& tasks, const Strings& keys) {
  for (const std::string& key : keys) tasks.check_column(key);
  const Strings labels =
      keys + (std::ranges::count(keys, "differs") == 0 ? present_columns(tasks, {"differs"}) : Strings());
  const auto column_for = [](std::string_view prefix, const std::string& key) {
    return is_one_of(key, {"count", "left_out"}) ? sformat("{}.{}", prefix, key) : key;
  };
  StringMap columns_by_result;
  for (const std::string& key : tasks.results) {
    if (std::ranges::count(keys, key) == 0) columns_by_result.emplace_back(key, column_for("result", key));
  }
  Table table;
  bool any_left_out = false;
  bool any_without_a_success = false;
  for (const Group& group : groups_by(tasks, labels)) {
    Cells& cells = table.rows.emplace_back();
    for (const std::string& key : labels) {
      if (const Cell* cell = lookup(*group.front(), key)) cells.emplace_back(column_for("by", key), *cell);
    }
    for (auto& cell : figures_of(group, columns_by_result)) cells.push_back(std::move(cell));
    any_left_out = any_left_out || lookup(cells, "left_out")->number > 0;
    any_without_a_success = any_without_a_success || !counts_as_success(status_named(lookup(cells, "status")->text));
  }
  for (const std::string& key : labels) table.columns.push_back(column_for("by", key));
  const bool adds_status = std::ranges::count(keys, "status") == 0;
  if (adds_status) table.columns.emplace_back("status");
  table.columns = table.columns + Strings{"count", "left_out"};
  for (const auto& [key, column] : columns_by_result) table.columns = table.columns + Strings{column, column + "_sd"};
  table.columns = table.columns + Strings{"time", "memory"};
  table.usual_columns = table.columns;
  if (std::ranges::count(labels, "differs") == 0) table.columns.emplace_back("differs");
  if (adds_status && !any_without_a_success) std::erase(table.usual_columns, "status");
  if (!any_left_out) std::erase(table.usual_columns, "left_out");
  return table;
}

}  // namespace tu::profile
