// An edge list with one edge a row. A header is known by its words, which also tell which column comes first.
#include <algorithm>

#include "io/csv_reader.h"
#include "readers/readers.h"
#include "text/text.h"

namespace tu::tsort {
namespace {

using Row = std::vector<std::string>;

struct Columns {
  size_t before = 0;
  size_t after = 1;
};

bool names_earlier(std::string_view key) {
  return is_one_of(
      key, {"from", "source", "src", "parent", "before", "predecessor", "upstream", "input", "tail", "prerequisite",
            "prerequisites", "prereq", "dependency", "dependencies", "dep", "deps", "dependson", "requires", "needs"});
}

bool names_later(std::string_view key) {
  return is_one_of(key, {"to", "target", "dst", "dest", "destination", "child", "after", "successor", "downstream",
                         "output", "head", "dependent", "dependant"});
}

bool names_either(std::string_view key) {
  return is_one_of(key, {"task", "name", "node", "job", "package", "id", "step"});
}

std::optional<Columns> as_header(const Row& row) {
  const auto column = [&row](bool (*names)(std::string_view)) {
    return static_cast<size_t>(
        std::ranges::find_if(row, [names](const std::string& field) { return names(heading_key(field)); }) -
        row.begin());
  };
  Columns columns{column(names_earlier), column(names_later)};
  const bool both = columns.before < row.size() && columns.after < row.size();
  if (!both) (columns.before == row.size() ? columns.before : columns.after) = column(names_either);
  if (columns.before == row.size() || columns.after == row.size()) return std::nullopt;
  // "task,after" lists what each task comes after, and "task,before" likewise.
  if (!both && (heading_key(row[columns.after]) == "after" || heading_key(row[columns.before]) == "before")) {
    std::swap(columns.before, columns.after);
  }
  return columns;
}

size_t filled(const Row& row) {
  return static_cast<size_t>(std::ranges::count_if(row, [](const std::string& field) { return !field.empty(); }));
}

class EdgeList {
 public:
  EdgeList(const ReadOptions& options, Graph& graph) : options_(options), graph_(graph) {}

  // The first rows are held back until one with two fields shows whether they were titles above a header.
  void add(const Row& row, uint64_t line) {
    if (started_) return add_edge(row, line);
    if (filled(row) < 2 && held_.size() < 20) {
      held_.emplace_back(row, line);
      return;
    }
    const auto header = options_.header.value_or(true) ? as_header(row) : std::nullopt;
    has_header_ = header || options_.header.value_or(false);
    columns_ = header.value_or(Columns());
    if (options_.backward && *options_.backward != (columns_.before > columns_.after))
      std::swap(columns_.before, columns_.after);
    if (has_header_) {
      if (!held_.empty()) graph_.warn(held_[0].second, "skipped the text above the header");
      held_.clear();
    } else if (!options_.header) {
      warn_of_doubt(row, line);
    }
    finish();
    if (!has_header_) add_edge(row, line);
  }

  void finish() {
    started_ = true;
    for (const auto& [row, line] : std::exchange(held_, {})) add_edge(row, line);
  }

 private:
  void warn_of_doubt(const Row& row, uint64_t line) {
    const auto is_heading = [](const std::string& field) {
      const std::string key = heading_key(field);
      return names_earlier(key) || names_later(key) || names_either(key);
    };
    if (!held_.empty()) {
      graph_.warn(held_[0].second, "taken as a node with no edge, not as a title; say --no-header if that is right");
    } else if (std::ranges::any_of(row, is_heading)) {
      graph_.warn(line, "taken as an edge; say --header or --no-header");
    }
  }

  void add_edge(const Row& row, uint64_t line) {
    const auto field = [&row](size_t column) { return column < row.size() ? std::string_view(row[column]) : ""; };
    const std::string_view before = field(columns_.before);
    const std::string_view after = field(columns_.after);
    if (!has_header_ && filled(row) > (before.empty() ? 0U : 1U) + (after.empty() ? 0U : 1U)) {
      throw data_error({graph_.files.back(), line},
                       "more than two columns; add a header such as from,to to say which hold the edge");
    }
    if (before.empty() && after.empty()) throw data_error({graph_.files.back(), line}, "the row names no node");
    // Numbered as they stand in the row.
    const bool in_order = columns_.before < columns_.after;
    for (const std::string_view name : {in_order ? before : after, in_order ? after : before}) {
      if (!name.empty()) graph_.add_node(name, line);
    }
    if (!before.empty() && !after.empty())
      graph_.add_edge(graph_.names.intern(before), graph_.names.intern(after), line);
  }

  const ReadOptions& options_;
  Graph& graph_;
  std::vector<std::pair<Row, uint64_t>> held_;
  Columns columns_;
  bool has_header_ = false;
  bool started_ = false;
};

}  // namespace

void read_csv(TextInput& input, const ReadOptions& options, Graph& graph) {
  CsvReader csv(input);
  EdgeList list(options, graph);
  const size_t edges_before = graph.edges.size();
  size_t rows = 0;
  for (Row row; csv.next(row); ++rows) list.add(row, csv.where().line);
  list.finish();
  if (rows > 1 && graph.edges.size() == edges_before)
    graph.warn(0, "no row holds an edge; fields are separated by commas, semicolons or tabs");
}

}  // namespace tu::tsort
