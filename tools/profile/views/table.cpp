#include "views/table.h"

#include <algorithm>
#include <climits>

#include "cli/program.h"
#include "terminal/columns.h"
#include "views/table_cells.h"

namespace tu::profile {
namespace {

// In either direction, results go by their standing, numbers come before text, and the rows that lack the key come
// last. So a trial that diverged, was stopped or ran an older script never seems to have won.
void sort_by(std::string key, std::vector<Cells>& rows) {
  const bool descending = key.starts_with('-');
  if (descending) key.erase(0, 1);
  const auto sort_of = [](const Cell* cell) {
    if (cell == nullptr) return INT_MAX;
    // A trial that diverged comes after an incomplete mean too.
    const Standing standing = cell->number ? cell->standing : std::max(cell->standing, Standing::incomplete);
    return 2 * static_cast<int>(standing) + (cell->number ? 0 : 1);
  };
  std::ranges::stable_sort(rows, [&](const Cells& first, const Cells& second) {
    const Cell* a = lookup(first, key);
    const Cell* b = lookup(second, key);
    if (a == nullptr || b == nullptr || sort_of(a) != sort_of(b)) return sort_of(a) < sort_of(b);
    if (descending) std::swap(a, b);
    return std::tie(a->number, a->text) < std::tie(b->number, b->text);
  });
}

void keep_statuses(const Strings& statuses, std::vector<Cells>& rows) {
  std::erase_if(rows, [&statuses](const Cells& row) {
    const std::string& status = lookup(row, "status")->text;
    return std::ranges::none_of(statuses, [&status](const std::string& wanted) {
      return wanted == status || (wanted == "failed" && is_failure(status_named(status)));
    });
  });
}

// --columns may hide the columns that say why a result is not to be trusted.
void warn_of_hidden_doubts(const std::vector<Cells>& rows, const Strings& columns) {
  const std::array<std::tuple<Standing, std::string, std::string_view>, 3> doubts{
      {{Standing::incomplete, "left_out", "a mean that leaves out some of its tasks"},
       {Standing::outdated, "differs", "results from an older version of a file"},
       {Standing::unfinished, "status", "results of tasks that did not succeed"}}};
  for (const auto& [standing, column, what] : doubts) {
    const auto has_the_doubt = [&, standing = standing](const Cells& row) {
      return std::ranges::any_of(row, [&](const auto& cell) {
        return cell.second.standing == standing && std::ranges::count(columns, cell.first) > 0;
      });
    };
    const auto count = std::ranges::count(columns, column) > 0 ? 0 : std::ranges::count_if(rows, has_the_doubt);
    if (count > 0)
      cli::warn(sformat("{} {} {}; the column {} shows which", counted(count, "row"), count == 1 ? "has" : "have", what,
                        column));
  }
}

void write_json_lines(const std::vector<Cells>& rows, const Strings& columns, Output& out) {
  for (const Cells& row : rows) {
    JsonWriter json(out.spill().buffer());
    json.begin_object();
    for (const std::string& key : columns) {
      const Cell* cell = lookup(row, key);
      if (cell != nullptr) cell->number ? json.field(key, cell->number) : json.field(key, cell->text);
    }
    json.end_object();
    out << '\n';
  }
}

void write_text(const std::vector<Cells>& rows, const Strings& columns, Output& out) {
  std::vector<Strings> lines{columns};
  for (const Cells& row : rows) {
    Strings& line = lines.emplace_back();
    for (const std::string& key : columns) {
      const Cell* cell = lookup(row, key);
      line.push_back(cell == nullptr || cell->text.empty() ? "-" : cell->text);
    }
  }
  const auto is_text = [](const std::string& key) {
    return is_one_of(key, {"name", "status", "kind", "host", "differs", "cmd"});
  };
  std::vector<bool> is_on_the_left;
  for (const std::string& key : columns) is_on_the_left.push_back(is_text(key));
  write_whole_table(lines, is_on_the_left, out);
}

}  // namespace

void write_task_table(const Selection& selection, const TableOptions& options, bool json, Output& out) {
  TaskRows tasks;
  read_selection(
      selection, [&tasks](const Record& record) { tasks.add(record); }, {},
      [&tasks](const Record& record) { tasks.note_files(record); });
  Strings shown_keys = options.columns;
  for (const std::string& key : options.sort_keys) shown_keys.push_back(key.substr(key.starts_with('-') ? 1 : 0));
  Table table = table_of_tasks(tasks.finish(), shown_keys + options.group_keys);
  const auto check_columns = [&shown_keys](const Table& shown) {
    for (const std::string& key : shown_keys) shown.check_column(key);
  };
  if (options.group_keys.empty()) check_columns(table);
  if (!options.statuses.empty()) keep_statuses(options.statuses, table.rows);
  if (!options.group_keys.empty()) check_columns(table = table_of_groups(table, options.group_keys));
  for (auto key = options.sort_keys.rbegin(); key != options.sort_keys.rend(); ++key) sort_by(*key, table.rows);
  warn_of_hidden_doubts(table.rows, options.columns);
  (json ? write_json_lines : write_text)(table.rows, options.columns.empty() ? table.usual_columns : options.columns,
                                         out);
}

}  // namespace tu::profile
