#include <algorithm>

#include "algorithms/queries.h"
#include "cli/options.h"
#include "cli/program.h"
#include "cli/progress.h"
#include "cli/stats.h"
#include "writers/ready.h"
#include "writers/writers.h"

namespace tu::tsort {
namespace {

// POSIX gives -w every status up to its limit, so errors must lie above.
constexpr int kMostCycles = 124;

void read_files(const Options& options, Graph& graph) {
  const auto warn = [&graph] { std::ranges::for_each(graph.warnings, cli::warn); };
  try {
    for (const std::string& file : options.files) {
      TextInput input(file);
      read_input(input, options.read, graph);
    }
    if (!options.weights.empty()) read_weights(options.weights, graph);
  } catch (const Error&) {
    warn();  // a hint may explain the error
    throw;
  }
  warn();
  check_prerequisites(graph);
  link_declared_files(graph);
}

void write(const Options& options, const Graph& graph, const Adjacency& successors, const Sorted& sorted) {
  const bool cyclic = sorted.cycles.size() > 0;
  const Document document{graph, sorted.levels, options.terminator};
  if (options.ready) {
    if (cyclic || sorted.levels.size() == 0) return;
    check_names_fit_lines(document);
    serve_ready(graph.names, successors, sorted.levels[0], options.order, options.terminator);
  } else if (const Writer& writer = writer_for(options.to); !cyclic || writer.writes_cyclic_graphs) {
    Output out;
    writer.write(document, out);
    out.flush();
  }
}

LargeVector<int64_t> find_impact(const Graph& graph, const Adjacency& successors, unsigned threads) {
  const LargeVector<int64_t> weights =
      graph.is_measured ? times_of(graph, Micros(0)) : LargeVector<int64_t>(successors.size(), 1);
  int64_t total = 0;
  for (const int64_t weight : weights) total = capped_sum(total, weight);
  if (total >= kLargestAmount) throw data_error("the times add up to more than the limit of 2^60 microseconds");
  cli::Progress progress;
  const auto show = [&progress](size_t done, size_t all) {
    if (progress.due()) progress.show(sformat("tsort-gb: --impact: block {} of {}", done + 1, all));
  };
  return impact(successors, weights, threads, {.on_progress = show});
}

int run(const Options& options) {
  Stats stats;
  Engine engine(options.engine, options.read.threads);
  Graph graph;
  read_files(options, graph);
  stats.lap("read");
  if (options.reverse) reverse_edges(graph);
  if (options.around.wanted()) {
    keep_neighbourhood(graph, options.around, engine);
    stats.lap("search");
  }

  Adjacency successors;
  Sorted sorted;
  const auto sort = [&] {
    successors = Adjacency(graph.names.size(), graph.edges, Adjacency::Rows::successors, engine.threads());
    stats.lap("index");
    sorted = sort_graph(successors, graph.names, engine);
    stats.lap("sort");
  };
  sort();
  const int cycles = static_cast<int>(std::min<size_t>(sorted.cycles.size(), options.count_cycles ? kMostCycles : 1));
  if (cycles > 0) report_cycles(graph, sorted.cycles);
  if (options.reduce || options.critical_path) {
    if (cycles > 0) {
      cli::say(options.critical_path ? "a graph with a cycle has no critical path"
                                     : "a graph with a cycle has no one reduction");
      return cycles;
    }
    (options.critical_path ? keep_critical_path : keep_needed_edges)(graph, successors, sorted.levels, engine);
    stats.lap("query");
    sort();
  }
  if (options.impact) {
    check_names_fit_lines({graph, sorted.levels, options.terminator});
    const LargeVector<int64_t> amounts = find_impact(graph, successors, engine.threads());
    stats.lap("impact");
    Output out;
    write_impact(graph, amounts, options.terminator, out);
    out.flush();
  } else {
    order_levels(sorted.levels, options.order, graph.names);
    write(options, graph, successors, sorted);
  }
  stats.lap("write");
  if (options.stats) cli::say(stats.text(graph.names.size(), graph.edges.size(), sorted.levels.size(), engine));
  return cycles;
}

}  // namespace
}  // namespace tu::tsort

int main(int argc, char** argv) {
  bool errors_above_counts = false;
  const int status = tu::cli::run_program("tsort-gb", [&] {
    const auto options = tu::tsort::parse_options(argc, argv);
    if (!options) return 0;
    errors_above_counts = options->count_cycles;
    const int result = tu::tsort::run(*options);
    errors_above_counts = false;
    return result;
  });
  return errors_above_counts ? tu::tsort::kMostCycles + 1 : status;
}
