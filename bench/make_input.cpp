// Writes the benchmark's inputs, the same on every machine: make-input SHAPE COUNT [EDGES]
#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "cli/program.h"
#include "error/error.h"
#include "io/output.h"
#include "record/record.h"
#include "sys/ids.h"
#include "text/text.h"
#include "text/units.h"

namespace tu {
namespace {

class Maker {
 public:
  explicit Maker(size_t count) : shuffled_(count) {
    std::iota(shuffled_.begin(), shuffled_.end(), 0);
    shuffle(shuffled_);
  }

  void write(std::string_view shape, size_t edges) {
    const size_t count = shuffled_.size();
    if (shape == "dag" || shape == "dot") {
      random_dag(edges, shape == "dot");
    } else if (shape == "layers") {  // ten levels of equal width
      const size_t width = count / 10;
      for (size_t i = 0; i < edges; ++i) {
        const size_t to = width + i % (count - width);
        pair((to / width - 1) * width + below(width), to);
      }
    } else if (shape == "skips") {  // ten levels of equal width, and edges between any two of them
      const size_t width = count / 10;
      for (size_t i = 0; i < edges; ++i) {
        const size_t to = width + i % (count - width);
        pair(below(to / width * width), to);
      }
    } else if (shape == "deep") {  // each edge leads to one of the next 2,000 nodes
      for (size_t i = 0; i < edges; ++i) {
        const size_t from = below(count - 1);
        pair(from, from + 1 + below(std::min<size_t>(count - from - 1, 2000)));
      }
    } else if (shape == "chain" || shape == "ring") {
      std::vector<size_t> links(shape == "ring" ? count : count - 1);
      std::iota(links.begin(), links.end(), 0);
      shuffle(links);
      for (const size_t link : links) pair(link, (link + 1) % count);
    } else if (shape == "two-cycles") {
      for (size_t i = 0; i < count; ++i) pair(i, i ^ 1);
    } else if (shape == "records" || shape == "records-with-files") {
      records(shape != "records");
    } else {
      throw usage_error("unknown shape");
    }
    out_.flush();
  }

 private:
  size_t below(size_t limit) { return random_() % limit; }

  void shuffle(std::vector<size_t>& items) {
    for (size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

  std::string name(size_t rank) const {
    constexpr std::array kTops{"src", "lib", "tests", "build/obj"};
    constexpr std::array kEndings{"c", "cpp", "o"};
    const size_t id = shuffled_[rank];
    return sformat("{}/module{}/file_{}.{}", kTops[id % 4], id % 997, id, kEndings[id % 3]);
  }

  void pair(size_t from, size_t to) { out_ << name(from) << ' ' << name(to) << '\n'; }

  void random_dag(size_t edges, bool as_dot) {
    if (as_dot) out_ << "digraph {\n";
    while (edges > 0) {
      const size_t a = below(shuffled_.size());
      const size_t b = below(shuffled_.size());
      if (a == b) continue;
      --edges;
      if (as_dot) {
        out_ << sformat("\"{}\" -> \"{}\"\n", name(std::min(a, b)), name(std::max(a, b)));
      } else {
        pair(std::min(a, b), std::max(a, b));
      }
    }
    if (as_dot) out_ << "}\n";
  }

  static Fingerprint fingerprint(const std::string& path) {
    const uint64_t hash = hash_bytes(path);
    return {.path = path,
            .bytes = hash % 1'000'000'000,
            .mtime = Micros(1'700'000'000'000'000 + hash % 1'000'000'000),
            .stamp = hash >> 12,
            .hash = stable_id({path})};
  }

  // Each batch of 16,000 tasks starts from raw files. The last output of a batch has 1,000 tasks behind it.
  static void add_files(Record& record, size_t task) {
    const auto output_of = [](size_t maker) { return fingerprint(sformat("out/{}/{}.bam", maker / 1000, maker)); };
    const size_t in_batch = task % 16'000;
    record.directory = ".";
    for (const size_t back : {16, 64})
      record.inputs.push_back(in_batch >= back ? output_of(task - back)
                                               : fingerprint(sformat("raw/{}.{}", task, back)));
    record.named = {fingerprint("./step")};
    record.outputs = {output_of(task)};
  }

  // One run on 16 slots of 4 hosts, in which each task has two prerequisites.
  void records(bool with_files) {
    std::array<Micros, 16> free_at;
    free_at.fill(Micros(1'700'000'000'000'000));
    for (size_t i = 0; i < shuffled_.size(); ++i) {
      const auto size = static_cast<int64_t>(1000 + below(9000));
      Record record{.id = sformat("{:016x}{:016x}", random_(), i),
                    .run = std::string(32, 'a'),
                    .name = sformat("step-{}", i),
                    .kind = "step",
                    .cmd = {{"./step", std::to_string(i)}},
                    .attempt = 1,
                    .numerics = {{"size", size}},
                    .spec = std::string(32, 'b'),
                    .status = Status::ok,
                    .exit = 0,
                    .host = sformat("n{}", i % 4),
                    .ip = "192.0.2.1",
                    .pid = 1000,
                    .worker = "slot-1"};
      if (i >= 64) record.deps = {sformat("step-{}", i - 16), sformat("step-{}", i - 64)};
      record.start = free_at[i % 16];
      record.user = record.wall = Micros(size * static_cast<int64_t>(100 + below(30)));
      record.sys = record.wait = Micros(0);
      record.mem_bytes = size * static_cast<int64_t>(100'000 + below(20'000));
      record.mem_method = "pss";
      free_at[i % 16] += *record.wall;
      if (with_files) add_files(record, i);
      append_record(out_.spill().buffer(), record);
    }
  }

  std::mt19937_64 random_{1};
  std::vector<size_t> shuffled_;
  Output out_;
};

}  // namespace
}  // namespace tu

int main(int argc, char** argv) {
  return tu::cli::run_program("make-input", [&] {
    if (argc < 3) throw tu::usage_error("usage: make-input SHAPE COUNT [EDGES]");
    const auto number = [&](int index) { return static_cast<size_t>(tu::parse_integer(argv[index], 2, INT32_MAX)); };
    tu::Maker(number(2)).write(argv[1], argc > 3 ? number(3) : 0);
    return 0;
  });
}
