#include "views/gantt.h"

#include <algorithm>

#include "analysis/lanes.h"
#include "analysis/runs.h"
#include "sys/environment.h"
#include "terminal/columns.h"
#include "text/text.h"

namespace tu::profile {
namespace {

constexpr size_t kMostRows = 60;
// Where several symbols fall in one cell, the one that comes later in this list is shown.
constexpr std::string_view kSymbols = " .=#~X";

class Gantt {
 public:
  Gantt(const History& history, size_t width)
      : history_(history), layout_(lay_out(history)), critical_(history.size()) {
    for (const Run& run : find_runs(history, link_items(history))) {
      for (const PathStep& step : run.critical_path) critical_[step.item] = true;
    }
    for (Index index = 0; index < history.size(); ++index) {
      if (layout_.boxes[index].lane != kNone) drawn_.push_back(index);
    }
    if (drawn_.size() <= kMostRows) {
      list_tasks();
    } else {
      list_lanes();
    }
    for (const Row& row : rows_)
      label_width_ = std::clamp(row.label.size(), label_width_, std::max(label_width_, width / 4));
    cells_ = width - label_width_ - 11;
  }

  void write(Output& out) const {
    if (drawn_.empty()) {
      out << "No timed records.\n";
      return;
    }
    const std::string end = time_cell(layout_.end);
    out << std::string(label_width_ + 2, ' ') << '0' << std::string(cells_ - 1 - std::min(end.size(), cells_ - 1), ' ')
        << end << '\n';
    const bool colour = wants_colour(STDOUT_FILENO);
    for (const Row& row : rows_) {
      out << fitted(row.label, label_width_) << " |";
      int64_t busy = 0;
      for (const char symbol : bar_of(row, busy)) {
        const bool painted = colour && (symbol == 'X' || symbol == '#');
        out << (!painted ? "" : symbol == 'X' ? "\033[31m" : "\033[33m") << symbol << (painted ? "\033[m" : "");
      }
      out << sformat("|{:>8}\n", time_cell(busy));
    }
    if (hidden_ > 0) out << sformat("({} more lanes)\n", hidden_);
    write_wrapped("", "= running, # on the critical path, X failed, ~ cancelled, . waiting", out);
  }

 private:
  struct Row {
    std::string label;
    std::vector<Index> items;
  };

  void list_tasks() {
    for (const Index index : drawn_) {
      const Item& item = history_[index];
      rows_.push_back({sformat("{}{}{}", item.parent != kNone ? "  " : "", history_.name(item),
                               item.rank >= 0 ? sformat(" [{}]", item.rank) : ""),
                       {index}});
    }
  }

  void list_lanes() {
    std::vector<std::vector<Index>> on_lane(layout_.lanes.size());
    for (const Index index : drawn_) on_lane[layout_.boxes[index].lane].push_back(index);
    for (const uint32_t lane : layout_.lane_order()) {
      if (rows_.size() == kMostRows) {
        ++hidden_;
      } else {
        rows_.push_back({sformat("{} {}", layout_.hosts[layout_.lanes[lane].host], layout_.lane_name(lane)),
                         std::move(on_lane[lane])});
      }
    }
  }

  std::string bar_of(const Row& row, int64_t& busy) const {
    std::string bar(cells_, ' ');
    const auto cell = [this](int64_t time) {
      return std::min(cells_ - 1, static_cast<size_t>(static_cast<double>(std::max<int64_t>(time, 0)) /
                                                      static_cast<double>(layout_.end) * static_cast<double>(cells_)));
    };
    const auto paint = [&](int64_t start, int64_t end, char symbol) {
      for (size_t at = cell(start); at <= cell(end - 1); ++at) {
        if (kSymbols.find(symbol) > kSymbols.find(bar[at])) bar[at] = symbol;
      }
    };
    int64_t covered = 0;
    for (const Index index : row.items) {
      const Item& item = history_[index];
      const Box& box = layout_.boxes[index];
      if (item.wait > 0 && drawn_.size() <= kMostRows) paint(box.start - item.wait, box.start, '.');
      paint(box.start, box.end,
            is_failure(item.status)            ? 'X'
            : item.status == Status::cancelled ? '~'
            : critical_[index]                 ? '#'
                                               : '=');
      busy += std::max<int64_t>(0, box.end - std::max(covered, box.start));
      covered = std::max(covered, box.end);
    }
    return bar;
  }

  const History& history_;
  const Layout layout_;
  std::vector<bool> critical_;
  std::vector<Index> drawn_;
  std::vector<Row> rows_;
  size_t hidden_ = 0;
  size_t label_width_ = 4;
  size_t cells_ = 0;
};

}  // namespace

void write_gantt(const History& history, size_t width, Output& out) { Gantt(history, width).write(out); }

}  // namespace tu::profile
