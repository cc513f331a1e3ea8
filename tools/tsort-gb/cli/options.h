#pragma once

#include "algorithms/engine.h"
#include "algorithms/sorted.h"
#include "algorithms/transform.h"
#include "readers/readers.h"

namespace tu::tsort {

struct Options {
  std::vector<std::string> files;
  ReadOptions read;
  bool reverse = false;
  Neighbourhood around;
  bool reduce = false;
  bool critical_path = false;
  bool impact = false;
  std::string weights;  // a log
  std::string to = "names";
  Order order = Order::gnu;
  char terminator = '\n';
  bool ready = false;
  bool count_cycles = false;
  Engine::Choice engine = Engine::Choice::automatic;
  bool stats = false;
};

// Nothing when the help or the version was asked for.
std::optional<Options> parse_options(int argc, char** argv);

}  // namespace tu::tsort
