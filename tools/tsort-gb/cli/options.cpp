#include "cli/options.h"

#include <algorithm>

#include "cli/command.h"
#include "sys/environment.h"
#include "writers/writers.h"

namespace tu::tsort {
namespace {

// Options as they were typed, where Options holds them in another form.
struct Typed {
  std::string direction;
  std::string dot_names;
  bool header = false;
  bool no_header = false;
  std::string order;
  bool nul = false;
  std::string ready;
  std::string engine;
  // Reading is serial, and more threads than this only wait for it.
  int threads = std::min(static_cast<int>(allowed_cpus().size()), 8);
};

void declare(cli::Command& command, Options& options, Typed& typed) {
  command.operands("[FILE...]", options.files);
  command.section("Input");
  command.choice("--from", input_formats(), options.read.format, "default: by content, then by extension");
  command.choice("--direction", {"forward", "backward"}, typed.direction, "in DOT and CSV, a -> b puts a first, or b");
  command.choice("--dot-names", {"id", "label"}, typed.dot_names, "default: labels where ids are serial numbers");
  command.flag("--header", typed.header, "CSV starts with a header");
  command.flag("--no-header", typed.no_header, "CSV starts with an edge");
  command.section("Questions");
  command.flag("--reverse", options.reverse, "flip every edge");
  command.texts("--ancestors", "NODE", options.around.ancestors_of, "keep NODE and what it depends on");
  command.texts("--descendants", "NODE", options.around.descendants_of, "keep NODE and what depends on it");
  command.integer("--depth", options.around.depth, 0, INT32_MAX, "only up to N edges away");
  command.flag("--reduce", options.reduce, "drop each edge that a longer path implies");
  command.flag("--critical-path", options.critical_path, "keep the heaviest chain, by the tasks' time");
  command.flag("--impact", options.impact, "print how much follows from each node");
  command.text("--weights", "LOG", options.weights, "weigh nodes by their tasks' measured times");
  command.section("Output");
  command.choice("--to", output_formats(), options.to, "default: names");
  command.choice("--order", {"input", "name"}, typed.order, "within a level (default: as GNU tsort)");
  command.flag("-0,--null", typed.nul, "end each name or level with NUL");
  command.flag("-w,--count-cycles", options.count_cycles, "exit with the number of cycles, at most 124");
  command.text("--ready", "FILE", typed.ready,
               "print FILE's nodes as they become ready, and read finished ones on stdin");
  command.section("Other");
  command.choice("--engine", {"auto", "graphblas", "queue"}, typed.engine, "all give the same bytes (default: auto)");
  command.integer("--threads", typed.threads, 1, 256, "default: the allowed CPUs, up to 8");
  command.flag("--stats", options.stats, "show the time of each phase on stderr");
}

}  // namespace

std::optional<Options> parse_options(int argc, char** argv) {
  Options options;
  Typed typed;
  cli::Command command("tsort-gb",
                       "Example: tsort-gb --to tasks deps.txt | run-task --graph - -- ./step {}\n\n"
                       "Sort a dependency graph, or ask questions of it. With no options this is tsort.");
  declare(command, options, typed);
  if (!command.parse(argc, argv)) return std::nullopt;

  options.ready = !typed.ready.empty();
  if (options.ready) options.files.insert(options.files.begin(), typed.ready);
  if (options.files.empty()) options.files = {"-"};
  if (!typed.direction.empty()) options.read.backward = typed.direction == "backward";
  if (!typed.dot_names.empty()) options.read.labels = typed.dot_names == "label";
  if (typed.header || typed.no_header) options.read.header = typed.header;
  options.read.threads = static_cast<unsigned>(typed.threads);
  if (!typed.order.empty()) options.order = typed.order == "name" ? Order::name : Order::input;
  if (typed.nul) options.terminator = '\0';
  if (typed.engine == "graphblas") options.engine = Engine::Choice::graphblas;
  if (typed.engine == "queue") options.engine = Engine::Choice::queue;

  if (typed.header && typed.no_header) throw usage_error("give --header or --no-header, not both");
  if (options.around.depth && !options.around.wanted())
    throw usage_error("--depth goes with --ancestors or --descendants");
  if (typed.nul && options.to != "names" && options.to != "levels")
    throw usage_error("-0 goes with --to names or --to levels");
  if (options.impact && (command.given("--to") || command.given("--order") || options.ready))
    throw usage_error("--impact prints lines of its own, so it does not go with --to, --order or --ready");
  if (!options.weights.empty() && !options.impact && !options.critical_path)
    throw usage_error("--weights goes with --impact or --critical-path");
  if (options.weights == "-" && std::ranges::count(options.files, "-") > 0)
    throw usage_error("the graph and --weights cannot both come from stdin");
  if (options.ready && options.to != "names") throw usage_error("--ready prints only names");
  if (options.ready && std::ranges::count(options.files, "-") > 0) {
    throw usage_error("--ready reads finished nodes on stdin, so the graph must be in a file");
  }
  return options;
}

}  // namespace tu::tsort
