#include "views/table.h"

#include <algorithm>
#include <set>

#include "history.h"
#include "views/columns.h"

namespace tu::profile {
namespace {

struct Cell {
  std::string text;
  std::optional<double> number;
};

struct Row {
  Micros when{};
  Map<Cell> cells;
};

constexpr std::array<std::string_view, 10> kOwnColumns{"name", "status", "kind", "host",    "attempt",
                                                       "time", "memory", "cpu",  "gpu_mem", "gpu_busy"};

Cell time_in_seconds(Micros time) { return {time_cell(time.count()), seconds(time)}; }
Cell size_in_bytes(int64_t bytes) { return {size_cell(bytes), static_cast<double>(bytes)}; }

class Table {
 public:
  // A later attempt takes an earlier one's place. Commands that had no name of their own are each a task.
  void add(const Record& record) {
    const bool is_nameless = record.name == record.kind && record.worker.empty();
    const auto row_of = [&](const std::string& name) {
      const std::string& own = record.run.empty() ? record.id : record.run;
      const Node number = keys_.intern(sformat("{}\n{}\n{}", name, record.rank.value_or(0), is_nameless ? own : ""));
      if (number == rows_.size()) rows_.push_back({kNoRecord});
      return number;
    };
    const Node number = row_of(record.name);
    if (!record.former_name.empty()) take_over(row_of(record.former_name), number, record.name);
    const Micros when = record.start.value_or(has_run(record) ? Micros(0) : Micros(-1));
    if (when >= rows_[number].when) rows_[number] = {when, cells_of(record)};
  }

  std::vector<Row>& rows() {
    std::erase_if(rows_, [](const Row& row) { return row.when == kNoRecord; });
    return rows_;
  }

  Strings all_columns() const {
    Strings columns = Strings{"name", "status"} + parameters_ + results_ + Strings{"time", "memory"};
    for (const char* key : {"gpu_mem", "gpu_busy"}) {
      if (std::ranges::any_of(rows_, [key](const Row& row) { return lookup(row.cells, key) != nullptr; }))
        columns.emplace_back(key);
    }
    return columns;
  }

  void check_column(const std::string& key) const {
    std::vector<std::string_view> known(kOwnColumns.begin(), kOwnColumns.end());
    known.insert(known.end(), seen_.begin(), seen_.end());
    if (!rows_.empty() && std::ranges::count(known, key) == 0)
      throw data_error(sformat("no task has {}; there are {}", quote(key), printable(join(known, ", "))));
  }

 private:
  static constexpr Micros kNoRecord{-2};

  // A task that has been renamed has one row, under its new name.
  void take_over(Node former, Node number, const std::string& name) {
    Row row = std::exchange(rows_[former], {kNoRecord});
    if (row.when <= rows_[number].when) return;
    entry(row.cells, "name") = {name};
    rows_[number] = std::move(row);
  }

  Map<Cell> cells_of(const Record& record) {
    Map<Cell> cells{{"name", {record.name}},
                    {"status", {std::string(status_name(record.status))}},
                    {"kind", {record.kind}},
                    {"host", {record.host}}};
    if (record.attempt) cells.emplace_back("attempt", Cell{std::to_string(*record.attempt), *record.attempt});
    if (record.wall) cells.emplace_back("time", time_in_seconds(*record.wall));
    if (record.mem_bytes) cells.emplace_back("memory", size_in_bytes(*record.mem_bytes));
    if (record.user) cells.emplace_back("cpu", time_in_seconds(*record.user + record.sys.value_or(Micros(0))));
    if (record.gpu_mem_bytes) cells.emplace_back("gpu_mem", size_in_bytes(*record.gpu_mem_bytes));
    if (record.gpu_busy) cells.emplace_back("gpu_busy", Cell{percent_cell(record.gpu_busy), record.gpu_busy});
    const auto put = [&](Strings& columns, std::string_view prefix, std::string key, Cell cell) {
      if (std::ranges::count(kOwnColumns, key) > 0 || lookup(cells, key) != nullptr) key.insert(0, prefix);
      if (seen_.insert(key).second) columns.push_back(key);
      cells.emplace_back(key, std::move(cell));
    };
    for (const auto& [key, text] : record.categories) put(parameters_, "category.", key, {text});
    for (const auto& [key, number] : record.numerics)
      put(parameters_, "numeric.", key, {sformat("{}", number), number});
    for (const auto& [key, finding] : record.results) {
      put(results_, "result.", key, {text_of(finding), to_number(finding.json)});
    }
    return cells;
  }

  Names keys_;
  std::vector<Row> rows_;
  std::set<std::string> seen_;
  Strings parameters_;
  Strings results_;
};

// Whichever way it goes, numbers come before text, and rows that lack the key come last.
void sort_by(std::string key, std::vector<Row>& rows) {
  const bool descending = key.starts_with('-');
  if (descending) key.erase(0, 1);
  const auto sort_of = [](const Cell* cell) { return cell == nullptr ? 2 : cell->number ? 0 : 1; };
  std::ranges::stable_sort(rows, [&](const Row& first, const Row& second) {
    const Cell* a = lookup(first.cells, key);
    const Cell* b = lookup(second.cells, key);
    if (a == nullptr || b == nullptr || sort_of(a) != sort_of(b)) return sort_of(a) < sort_of(b);
    if (descending) std::swap(a, b);
    return std::tie(a->number, a->text) < std::tie(b->number, b->text);
  });
}

void write_json_lines(const std::vector<Row>& rows, const Strings& columns, Output& out) {
  for (const Row& row : rows) {
    JsonWriter json(out.buffer());
    json.begin_object();
    for (const std::string& key : columns) {
      const Cell* cell = lookup(row.cells, key);
      if (cell != nullptr) cell->number ? json.field(key, cell->number) : json.field(key, cell->text);
    }
    json.end_object();
    out << '\n';
  }
}

}  // namespace

void write_task_table(const Selection& selection, const TableOptions& options, bool json, Output& out) {
  Table table;
  read_selection(selection, [&table](const Record& record) { table.add(record); });
  const Strings columns = options.columns.empty() ? table.all_columns() : options.columns;
  for (const std::string& key : columns) table.check_column(key);
  for (const std::string& key : options.sort_keys) table.check_column(key.substr(key.starts_with('-') ? 1 : 0));
  std::vector<Row>& rows = table.rows();
  std::erase_if(rows, [&options](const Row& row) {
    const std::string& status = lookup(row.cells, "status")->text;
    const auto is_it = [&](const std::string& wanted) {
      return wanted == status || (wanted == "failed" && is_failure(status_named(status)));
    };
    return !options.statuses.empty() && std::ranges::none_of(options.statuses, is_it);
  });
  for (auto key = options.sort_keys.rbegin(); key != options.sort_keys.rend(); ++key) sort_by(*key, rows);
  if (json) return write_json_lines(rows, columns, out);
  std::vector<Strings> lines{columns};
  for (const Row& row : rows) {
    Strings& line = lines.emplace_back();
    for (const std::string& key : columns) {
      const Cell* cell = lookup(row.cells, key);
      line.push_back(cell == nullptr || cell->text.empty() ? "-" : cell->text);
    }
  }
  const auto is_text = [](const std::string& key) { return is_one_of(key, {"name", "status", "kind", "host"}); };
  write_whole_table(lines, std::ranges::find_if_not(columns, is_text) - columns.begin(), out);
}

}  // namespace tu::profile
