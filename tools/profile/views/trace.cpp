#include "views/trace.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/lanes.h"
#include "analysis/load.h"
#include "analysis/runs.h"
#include "cli/program.h"
#include "sys/parallel.h"
#include "text/text.h"
#include "views/trace_events.h"

namespace tu::profile {
namespace {

constexpr size_t kCounterPoints = 20'000;
constexpr uint32_t kMostWaitingLanes = 8;
constexpr int64_t kShortestWaitDrawn = 10'000;

// chrome://tracing knows only its own names for colours.
std::string_view colour_of(Status status) {
  if (status == Status::ok) return "good";
  if (status == Status::cancelled) return "bad";
  return is_failure(status) ? "terrible" : "generic_work";
}

// Makes the lanes beside the tasks' own as they are needed. Their slices have longer labels, so that a task's bare name
// belongs to one slice only.
class SideLanes {
 public:
  SideLanes(TraceEvents& events, uint32_t pid, std::string title, std::string_view category, uint32_t most = UINT32_MAX)
      : events_(events), pid_(pid), title_(std::move(title)), category_(category), most_(most) {}

  // The slices must come in order of start.
  void add(std::string_view name, int64_t start, int64_t end) {
    if (!pool_.has_room(start, most_)) return;
    const uint32_t lane = pool_.take(start, end);
    if (lane == tracks_.size())
      tracks_.push_back(events_.add_thread(pid_, lane == 0 ? title_ : sformat("{} ({})", title_, lane + 1)));
    events_.slice(tracks_[lane], category_, name, start, end);
  }

 private:
  TraceEvents& events_;
  uint32_t pid_;
  std::string title_;
  std::string_view category_;
  uint32_t most_;
  LanePool pool_;
  std::vector<Track> tracks_;
};

struct HostLoad {
  Index some_item;
  std::vector<Load> points;
  std::vector<Load> gpu_points;
};

class Trace {
 public:
  Trace(const History& history, Output& out)
      : history_(history), events_(out), critical_(history.size()), has_contents_(history.size()) {}

  void write() {
    Links links;
    run_in_parallel(2, [&](unsigned half) {
      if (half == 0) return arrange();
      links = link_items(history_);
      for (const Run& run : find_runs(history_, links)) {
        for (const PathStep& step : run.critical_path) critical_[step.item] = run.critical_path.size() > 1;
      }
    });
    for (const std::string& host : layout_.hosts) pids_.push_back(events_.add_process(host));
    tracks_.resize(layout_.lanes.size());
    for (const uint32_t lane : layout_.lane_order())
      tracks_[lane] = events_.add_thread(pids_[layout_.lanes[lane].host], layout_.lane_name(lane));
    events_.write_many(history_.size(),
                       [this](TraceEvents& events, size_t index) { write_task(events, static_cast<Index>(index)); });
    for (const EventBox& event : layout_.events) {
      events_.slice(tracks_[event.box.lane], "event", history_.text(event.name), event.box.start, event.box.end);
    }
    events_.write_many(links.arrows.size(),
                       [&](TraceEvents& events, size_t i) { write_arrow(events, links.arrows[i]); });
    write_side_lanes();
    write_counters();
    events_.finish(layout_.origin);
    if (events_.bytes() > 256 * kMiB) {
      cli::warn(
          sformat("the trace has {}; chrome://tracing opens about 256 MB and Perfetto about 900 MB. Narrow it with "
                  "--run, --kind, --name, --since or --until",
                  human_size(static_cast<int64_t>(events_.bytes()))));
    }
  }

 private:
  void arrange() {
    layout_ = lay_out(history_);
    for (const auto& [host, items] : outermost_by_host(history_))
      loads_.push_back({items[0], load_over_time(history_, items, kCounterPoints)});
    for (const auto& [host, items] : gpu_users_by_host(history_)) {
      const auto is_of_host = [&, host = host](const HostLoad& load) { return history_[load.some_item].host == host; };
      const auto load = std::ranges::find_if(loads_, is_of_host);
      if (load != loads_.end()) load->gpu_points = load_over_time(history_, items, kCounterPoints, kOnGpus);
    }
    for (Index index = 0; index < history_.size(); ++index) {
      if (history_[index].events.count > 0) has_contents_[index] = true;
      if (history_[index].parent != kNone) has_contents_[history_[index].parent] = true;
    }
  }

  uint32_t pid_of(Index index) const { return pids_[layout_.lanes[layout_.boxes[index].lane].host]; }

  void write_task(TraceEvents& events, Index index) const {
    const Item& item = history_[index];
    const Box& box = layout_.boxes[index];
    if (box.lane == kNone) return;
    EventText& json = events.begin_slice(tracks_[box.lane], "task", history_.name(item), box.start, box.end);
    json.field("cname", colour_of(item.status)).raw(kArgs);
    json.known("status", status_name(item.status)).known("error", history_.text(item.message));
    json.known("kind", history_.text(item.kind))
        .known("cmd", item.command)
        .known("run", history_.text(item.run).substr(0, 8));
    if (critical_[index]) json.field("critical", true);
    if (item.attempt != 1) json.field("attempt", item.attempt);
    if (item.rank >= 0) json.field("rank", item.rank);
    if (item.wait > 0) json.field("wait_us", item.wait);
    if (item.cpu != kUnknown) json.field("cpu_us", item.cpu);
    if (item.mem != kUnknown) json.field("mem_bytes", item.mem);
    if (item.gpu_mem != kUnknown) json.field("gpu_mem_bytes", item.gpu_mem);
    if (const auto busy = item.gpu_busy()) json.field("gpu_busy", *busy);
    json.known("gpus", history_.text(item.gpus)).raw("}}");
  }

  // Perfetto binds an arrow to the slice last opened on the lane, even if that has ended. So an arrow can touch a task
  // that has others inside it only in the task's first microsecond.
  void write_arrow(TraceEvents& events, const Edge& arrow) const {
    if (!history_[arrow.from].has_times() || !history_[arrow.to].has_times()) return;
    const Box& from = layout_.boxes[arrow.from];
    const Box& to = layout_.boxes[arrow.to];
    const int64_t tail = from.end <= to.start && !has_contents_[arrow.from] ? from.end - 1 : from.start;
    const int64_t head = tail < to.start || has_contents_[arrow.to] ? to.start : to.end - 1;
    if (tail < head) events.arrow(tracks_[from.lane], tail, tracks_[to.lane], head);
  }

  struct Mark {
    uint32_t pid;
    int64_t start;
    int64_t end;
    Index item;
    auto operator<=>(const Mark&) const = default;
  };

  template <class Label>
  void write_marks(std::vector<Mark>& marks, const std::string& title, std::string_view category, const Label& label,
                   uint32_t most = UINT32_MAX) {
    std::sort(marks.begin(), marks.end());
    std::optional<SideLanes> lanes;
    for (size_t i = 0; i < marks.size(); ++i) {
      if (i == 0 || marks[i].pid != marks[i - 1].pid) lanes.emplace(events_, marks[i].pid, title, category, most);
      lanes->add(label(history_[marks[i].item]), marks[i].start, marks[i].end);
    }
  }

  void write_side_lanes() {
    std::vector<Mark> critical;
    std::vector<Mark> failures;
    std::vector<Mark> waits;
    std::map<std::string_view, std::vector<Mark>> gpus;
    std::vector<bool> has_critical_inside(history_.size());
    for (Index index = 0; index < history_.size(); ++index) {
      if (critical_[index] && history_[index].parent != kNone) has_critical_inside[history_[index].parent] = true;
    }
    for (Index index = 0; index < history_.size(); ++index) {
      const Item& item = history_[index];
      if (!item.has_times()) continue;
      const Mark mark{pid_of(index), layout_.boxes[index].start, layout_.boxes[index].end, index};
      if (critical_[index] && !has_critical_inside[index]) critical.push_back(mark);
      if (is_failure(item.status)) failures.push_back(mark);
      if (item.wait >= kShortestWaitDrawn && mark.start > 0)
        waits.push_back({mark.pid, std::max<int64_t>(0, mark.start - item.wait), mark.start, index});
      if (item.gpus == 0 || (item.parent != kNone && history_[item.parent].gpus != 0)) continue;
      for (const std::string_view gpu : split(history_.text(item.gpus), ',')) gpus[gpu].push_back(mark);
    }
    const auto prefixed = [this](std::string_view prefix) {
      return [this, prefix](const Item& item) { return std::string(prefix).append(history_.name(item)); };
    };
    write_marks(critical, "critical path", "critical", prefixed("critical: "));
    write_marks(failures, "failures", "failure", [this](const Item& item) {
      const std::string_view reason = split(history_.text(item.message), '\n').front();
      return sformat("{} {}{}{}", history_.name(item), status_name(item.status), reason.empty() ? "" : ": ", reason);
    });
    for (auto& [gpu, marks] : gpus)
      write_marks(marks, sformat("GPU {}", gpu), "gpu", prefixed(sformat("GPU {}: ", gpu)));
    write_marks(waits, "waiting", "wait", prefixed("waiting: "), kMostWaitingLanes);
  }

  void write_counters() {
    for (const HostLoad& host : loads_) {
      const auto series = [&, pid = pid_of(host.some_item)](const std::vector<Load>& points, std::string_view name,
                                                            std::string_view unit, const auto& value_of) {
        if (std::ranges::all_of(points, [&](const Load& point) { return value_of(point) == 0; })) return;
        for (size_t i = 0; i < points.size(); ++i) {
          if (i == 0 || value_of(points[i]) != value_of(points[i - 1]))
            events_.counter(pid, name, unit, points[i].time - layout_.origin, value_of(points[i]));
        }
      };
      const auto mebibytes = [](const Load& load) { return std::round(load.memory / kMiB * 10) / 10; };
      const auto cores = [](const Load& load) { return std::round(static_cast<double>(load.cores) * 100) / 100; };
      series(host.points, "running", "tasks", [](const Load& load) { return load.running; });
      series(host.points, "waiting", "tasks", [](const Load& load) { return load.waiting; });
      series(host.points, "memory", "MiB", mebibytes);
      series(host.points, "CPU", "cores", cores);
      series(host.gpu_points, "GPU memory", "MiB", mebibytes);
      series(host.gpu_points, "GPU use", "GPUs", cores);
    }
  }

  const History& history_;
  Layout layout_;
  TraceEvents events_;
  std::vector<bool> critical_;
  std::vector<bool> has_contents_;
  std::vector<HostLoad> loads_;
  std::vector<uint32_t> pids_;  // by host
  std::vector<Track> tracks_;   // by lane
};

}  // namespace

void write_trace(const History& history, Output& out) { Trace(history, out).write(); }

}  // namespace tu::profile
