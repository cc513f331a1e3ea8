// A log of records: as a graph of its tasks, or as the weights of another graph's nodes.
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "readers/readers.h"
#include "record/record_reader.h"
#include "sys/ids.h"

namespace tu::tsort {
namespace {

// How long a task takes, from its records in the log's order.
class MeasuredTime {
 public:
  // The latest run counts, but not its failures where an earlier one has succeeded. The lines of a recipe of make have
  // one name, and so add up. Ranks run side by side, so the first stands for all.
  void note(const Record& record) {
    if (!record.wall || record.rank > 0) return;
    const bool is_success = counts_as_success(record.status);
    if (!is_success && has_succeeded_) return;
    const uint64_t run = hash_bytes(record.run);
    const bool is_a_further_line = is_success && has_succeeded_ && run == run_ && !record.run.empty() &&
                                   record.directory.empty() && record.worker.empty();
    time_ = is_a_further_line ? Micros(capped_sum(time_.count(), record.wall->count())) : *record.wall;
    run_ = run;
    has_succeeded_ = is_success;
  }

  Micros time() const { return time_; }

 private:
  Micros time_{-1};
  uint64_t run_ = 0;
  bool has_succeeded_ = false;
};

// Reads one log into the times of a graph's nodes.
class Weigher {
 public:
  explicit Weigher(Graph& graph) : graph_(graph) { graph.is_measured = true; }

  void note(Node node, const Record& record) {
    if (!record.id.empty() && !ids_.insert(hash_bytes(record.id)).second) return;
    MeasuredTime& measured = times_[node];
    measured.note(record);
    if (graph_.tasks.size() <= node) graph_.tasks.resize(graph_.names.size(), TaskText());
    graph_.tasks[node].time = measured.time();
  }

  bool has_weighed_any() const { return !times_.empty(); }

 private:
  Graph& graph_;
  std::unordered_map<Node, MeasuredTime> times_;
  std::unordered_set<uint64_t> ids_;
};

}  // namespace

// A task may have any keys of its user's, so one with a command is taken for a record only if it also has a status.
bool looks_like_a_log(std::string_view head) {
  const std::string_view line = head.substr(0, head.find('\n'));
  if (line.starts_with(R"({"v":1,"id":)")) return true;
  try {
    JsonParser parser;
    const Json object = parser.parse(line);
    const bool has_times = object.find("wall_us") || object.find("start_us");
    return object.find("status") ? has_times || object.find("v") : has_times && !object.find("cmd");
  } catch (const Error&) {
    return false;
  }
}

// A pipeline changes over the life of its log, so each task has the prerequisites of its last run. Its last record
// stands for it in --to tasks.
void read_log(TextInput& input, const ReadOptions& /*options*/, Graph& graph) {
  struct LastRun {
    uint64_t run = 0;
    std::vector<Node> nodes;
    std::string record;
  };
  std::map<Node, LastRun> last_runs;
  Weigher weigher(graph);
  RecordReader reader;
  std::optional<std::string_view> line;
  const RecordReader::Visit note = [&](const Record& record) {
    const Node node = graph.add_node(record.name, 0);
    weigher.note(node, record);
    LastRun& its = last_runs[node];
    its.record = trim(*line);
    if (const uint64_t run = hash_bytes(record.run); std::exchange(its.run, run) != run) its.nodes.clear();
    for (const std::string& dep : record.deps) its.nodes.push_back(graph.add_node(dep, 0));
  };
  while ((line = input.next_line())) reader.read_line(*line, input.where(), note);
  if (!reader.warning().empty() && last_runs.empty())
    throw data_error({input.name()}, "no line is a valid record; " + reader.warning());
  if (!reader.warning().empty()) graph.warnings.push_back(reader.warning());
  graph.tasks.resize(graph.names.size(), TaskText());
  for (const auto& [node, its] : last_runs) {
    graph.join(its.nodes, std::array{node}, 0);
    if (graph.tasks[node].json.empty()) graph.tasks[node].json = graph.task_storage.keep(its.record);
  }
}

void read_weights(const std::string& log, Graph& graph) {
  for (TaskText& task : graph.tasks) task.time = Micros(-1);
  Weigher weigher(graph);
  RecordReader reader;
  reader.read(log, [&](const Record& record) {
    if (const std::optional<Node> node = graph.names.find(record.name)) weigher.note(*node, record);
  });
  if (!reader.warning().empty()) graph.warnings.push_back(reader.warning());
  if (!weigher.has_weighed_any() && graph.names.size() > 0) {
    throw data_error({log == "-" ? "stdin" : log.c_str()},
                     sformat("no task in this log has the name of a node, such as {}, so nothing would weigh anything",
                             quote(graph.names[0])));
  }
}

}  // namespace tu::tsort
