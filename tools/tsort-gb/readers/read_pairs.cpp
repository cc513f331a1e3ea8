// tsort's own format. Threads take turns to read a chunk that ends between two words, then each finds and
// interns its chunk's words by itself. One last pass numbers the names by first appearance and pairs them
// up, so the graph does not depend on which thread met a name first.
#include <algorithm>
#include <array>
#include <cstring>
#include <deque>

#include "model/dot_lexer.h"
#include "readers/readers.h"
#include "readers/shared_name_table.h"
#include "readers/tokens.h"
#include "sys/parallel.h"
#include "text/byte_scan.h"
#include "text/text.h"

namespace tu::tsort {
namespace {

constexpr size_t kChunkBytes = size_t{256} << 10;

struct Chunk {
  std::span<const uint32_t> ids;
  std::vector<uint32_t> lines;  // of each word, counted from the chunk's start; only early in the input
  uint32_t newlines = 0;
  uint32_t last_word_line = 0;
  std::string problem;  // found at `last_word_line`
};

struct Worker {
  SharedNameTable::Writer writer;
  std::string text;
  std::vector<std::string_view> words;
  std::vector<LargeVector<uint32_t>> id_blocks;

  std::span<uint32_t> allocate_ids(size_t count) {
    if (id_blocks.empty() || id_blocks.back().size() + count > id_blocks.back().capacity()) {
      const size_t usual = id_blocks.empty() ? 0 : kHugePage / sizeof(uint32_t);
      id_blocks.emplace_back().reserve(std::max(count, usual));
    }
    LargeVector<uint32_t>& block = id_blocks.back();
    block.resize(block.size() + count);
    return std::span(block).last(count);
  }
};

uint32_t count_newlines(std::string_view text) { return static_cast<uint32_t>(count_byte(text, '\n')); }

// A CR is part of a name, as in GNU tsort, unless it ends a line.
void blank_carriage_returns(std::span<char> text) {
  for (size_t end = text.size(); end > 0; --end) {
    const bool ends_line = end == text.size() || text[end] == '\n';
    for (size_t at = end; ends_line && at > 0 && text[at - 1] == '\r'; --at) text[at - 1] = ' ';
  }
}

class PairsReader {
 public:
  PairsReader(TextInput& input, Graph& graph, bool guessed) : input_(input), graph_(graph), guessed_(guessed) {}

  void read(unsigned threads) {
    workers_.resize(threads);
    // Small inputs never start a thread.
    bool more = true;
    for (int chunk = 0; chunk < 2 && more; ++chunk) more = take_chunk(workers_[0]);
    if (more) {
      run_in_parallel(threads, [this](unsigned index) {
        while (take_chunk(workers_[index])) {
        }
      });
    }
    check();
    build();
  }

 private:
  // Fills `text` with the next whole words and their padding, and returns their size.
  size_t read_words(std::string& text) {
    size_t size = carry_.size();
    text.resize(std::max(text.size(), size + kChunkBytes + kTokenPadding));
    carry_.copy(text.data(), size);
    for (const size_t wanted = size + kChunkBytes; size < wanted && !ended_;) {
      const size_t got = input_.bytes().read(text.data() + size, wanted - size);
      ended_ = got == 0;
      size += got;
    }
    const size_t whole = ended_ ? size : std::string_view(text.data(), size).find_last_of(" \t\n") + 1;
    carry_.assign(text, whole, size - whole);
    std::memset(text.data() + whole, ' ', kTokenPadding);
    return whole;
  }

  bool take_chunk(Worker& worker) {
    std::unique_lock turn(mutex_);
    if (ended_) return false;
    size_t size = 0;
    try {
      size = read_words(worker.text);
    } catch (...) {
      ended_ = true;
      throw;
    }
    Chunk& chunk = chunks_.emplace_back();
    if (carry_.size() > kLongestName) {
      chunk.problem = kNameTooLong;
      ended_ = true;
      return false;
    }
    const bool wants_lines = words_seen_ < 2 * Graph::kLocatedEdges;
    turn.unlock();

    const std::string_view text(worker.text.data(), size);
    const size_t nul = text.find('\0');
    if (const size_t fault = std::min(nul, guessed_ ? find_digraph(text) : nul); fault != std::string_view::npos) {
      chunk.last_word_line = count_newlines(text.substr(0, fault));
      chunk.problem = fault == nul ? "a NUL byte cannot be part of a name; is this a text file?"
                                   : "a DOT graph starts here, after other text; say --from dot or --from pairs";
      turn.lock();
      ended_ = true;
      return false;
    }
    if (text.find('\r') != std::string_view::npos) blank_carriage_returns({worker.text.data(), size});
    find_tokens(text, worker.words);
    const auto is_too_long = [](std::string_view word) { return word.size() > kLongestName; };
    if (const auto word = size > kLongestName ? std::ranges::find_if(worker.words, is_too_long) : worker.words.end();
        word != worker.words.end()) {
      chunk.last_word_line = count_newlines({text.data(), word->data()});
      chunk.problem = kNameTooLong;
      turn.lock();
      ended_ = true;
      return false;
    }
    note_lines(text, worker.words, wants_lines, chunk);
    const std::span<uint32_t> ids = worker.allocate_ids(worker.words.size());
    table_.intern(worker.words, ids.data(), worker.writer);
    chunk.ids = ids;
    words_seen_ += ids.size();
    return true;
  }

  static void note_lines(std::string_view text, std::span<const std::string_view> words, bool of_each, Chunk& chunk) {
    const char* counted_to = text.data();
    for (const std::string_view word : of_each || words.empty() ? words : words.last(1)) {
      chunk.last_word_line += count_newlines({counted_to, word.data()});
      counted_to = word.data() + word.size();
      if (of_each) chunk.lines.push_back(chunk.last_word_line);
    }
    chunk.newlines = chunk.last_word_line + count_newlines({counted_to, text.data() + text.size()});
  }

  // make prints its database after any number of recipes. Looking up its words spares pairs a search of their text.
  bool saw_make_database() const {
    constexpr std::array kInEveryLanguage{"#", "GNU", "Make", ":=", "MAKE_VERSION", "MAKEFILE_LIST"};
    return std::ranges::all_of(kInEveryLanguage, [this](std::string_view word) { return table_.contains(word); });
  }

  void check() const {
    uint64_t line = 1;
    uint64_t last_word_line = 1;
    uint32_t last_id = 0;
    for (const Chunk& chunk : chunks_) {
      if (!chunk.problem.empty()) throw data_error({input_.name(), line + chunk.last_word_line}, chunk.problem);
      if (!chunk.ids.empty()) {
        last_word_line = line + chunk.last_word_line;
        last_id = chunk.ids.back();
      }
      line += chunk.newlines;
    }
    if (guessed_ && saw_make_database())
      throw data_error({input_.name()},
                       "make's database comes after too much other text to be recognised; say --from make");
    if (words_seen_ % 2 == 0) return;
    std::string_view last_word;
    for (const Worker& worker : workers_) {
      table_.each_name(worker.writer, [&](uint32_t id, std::string_view name) {
        if (id == last_id) last_word = name;
      });
    }
    throw data_error({input_.name(), last_word_line},
                     "odd number of names: " + quote(last_word) + " has no partner; write a lone node twice");
  }

  void build() {
    Nodes node_of(table_.id_limit(), kNoNode);
    Node count = 0;
    Edges edges(words_seen_ / 2);
    size_t edge_count = 0;
    std::vector<Location> places;
    Node from = kNoNode;
    uint64_t line = 1;
    uint64_t from_line = 0;
    for (const Chunk& chunk : chunks_) {
      for (size_t i = 0; i < chunk.ids.size(); ++i) {
        if (i + 32 < chunk.ids.size()) __builtin_prefetch(&node_of[chunk.ids[i + 32]]);
        Node& known = node_of[chunk.ids[i]];
        const bool is_new = known == kNoNode;
        const Node node = known = is_new ? count : known;
        count += is_new ? 1 : 0;
        if (from == kNoNode) {
          from = node;
          from_line = chunk.lines.empty() ? 0 : line + chunk.lines[i];
          continue;
        }
        if (from != node) {  // "a a" only declares a
          if (edge_count < Graph::kLocatedEdges) places.push_back({graph_.files.back(), from_line});
          edges[edge_count++] = {from, node};
        }
        from = kNoNode;
      }
      line += chunk.newlines;
    }
    edges.resize(edge_count);

    LargeVector<std::string_view> names(count);
    run_in_parallel(count > 10'000 ? static_cast<unsigned>(workers_.size()) : 1, [&](unsigned index) {
      for (const Worker& worker : count > 10'000 ? std::span(workers_).subspan(index, 1) : std::span(workers_)) {
        table_.each_name(worker.writer, [&](uint32_t id, std::string_view name) { names[node_of[id]] = name; });
      }
    });
    merge(Names(std::move(names), table_.take_storage()), std::move(edges), std::move(places));
  }

  void merge(Names names, Edges edges, std::vector<Location> places) {
    if (graph_.names.size() == 0) {
      graph_.names = std::move(names);
      graph_.edges = std::move(edges);
      graph_.edge_places = std::move(places);
      return;
    }
    Nodes merged(names.size());
    for (Node node = 0; node < names.size(); ++node) merged[node] = graph_.names.intern(names[node]);
    for (size_t i = 0; i < edges.size(); ++i) {
      graph_.add_edge(merged[edges[i].from], merged[edges[i].to], i < places.size() ? places[i].line : 0);
    }
  }

  TextInput& input_;
  Graph& graph_;
  bool guessed_;  // no one said that these are pairs
  SharedNameTable table_;
  std::vector<Worker> workers_;
  std::atomic<size_t> words_seen_ = 0;

  std::mutex mutex_;  // guards the rest
  std::deque<Chunk> chunks_;
  std::string carry_;
  bool ended_ = false;
};

}  // namespace

void read_pairs(TextInput& input, const ReadOptions& options, Graph& graph) {
  PairsReader(input, graph, options.format.empty()).read(options.threads);
}

}  // namespace tu::tsort
