#include "writers/ready.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "io/source.h"
#include "text/text.h"

namespace tu::tsort {
namespace {

class Coprocess {
 public:
  Coprocess(const Names& names, const Adjacency& successors, Order order, char terminator)
      : names_(names),
        successors_(successors),
        order_(order),
        terminator_(terminator),
        waiting_(successors.in_degrees()),
        done_(names.size()),
        left_(names.size()) {}

  // Reads and writes as each becomes possible: a caller that answers before it has read everything must not
  // find us stuck in a write.
  void run(std::span<const Node> roots) {
    announce(roots);
    while (left_ > 0) {
      std::array<pollfd, 2> watched{
          {{STDIN_FILENO, POLLIN, 0}, {sent_ < unsent_.size() ? STDOUT_FILENO : -1, POLLOUT, 0}}};
      poll(watched.data(), watched.size(), -1);
      if (watched[1].revents != 0) {
        send(PIPE_BUF);
      } else if (watched[0].revents != 0) {
        receive();
      }
    }
    send(SIZE_MAX);
  }

  void send(size_t most) {
    const std::string_view piece = std::string_view(unsent_).substr(sent_, most);
    sent_ += piece.size();
    write_all(STDOUT_FILENO, piece, "stdout");
    if (sent_ == unsent_.size()) unsent_.erase(0, std::exchange(sent_, 0));
  }

 private:
  void announce(std::span<const Node> nodes) {
    for (const Node node : nodes) unsent_.append(names_[node]).append(1, terminator_);
  }

  void receive() {
    const bool more = input_.fill();
    for (size_t end = 0; (end = input_.buffered().find(terminator_)) != std::string_view::npos;
         input_.consume(end + 1)) {
      finish(input_.buffered().substr(0, end));
    }
    if (more) return;
    finish(input_.buffered());
    if (left_ > 0) throw data_error("stdin ended with " + counted(left_, "node") + " not done");
  }

  void finish(std::string_view name) {
    ++line_;
    auto node = names_.find(name);
    if (!node && name.ends_with('\r')) node = names_.find(name = name.substr(0, name.size() - 1));
    if (name.empty()) return;
    const auto refuse = [&](const char* why) { return data_error({"stdin", line_}, quote(name) + why); };
    if (!node) throw refuse(" is no node of the graph");
    if (waiting_[*node] > 0) throw refuse(" is not ready yet");
    if (done_[*node]) throw refuse(" is done already");
    done_[*node] = true;
    --left_;
    Groups released;
    const std::span<const Node> row = successors_[*node];
    for (auto next = row.rbegin(); next != row.rend(); ++next) {
      if (--waiting_[*next] == 0) released.nodes.push_back(*next);
    }
    released.end_group();
    order_levels(released, order_, names_);
    announce(released.nodes);
  }

  const Names& names_;
  const Adjacency& successors_;
  Order order_;
  char terminator_;
  LargeVector<uint32_t> waiting_;
  std::vector<bool> done_;
  size_t left_;
  BufferedSource input_{std::make_unique<FileSource>("-")};
  uint64_t line_ = 0;
  std::string unsent_;
  size_t sent_ = 0;
};

}  // namespace

void serve_ready(const Names& names, const Adjacency& successors, std::span<const Node> roots, Order order,
                 char terminator) {
  Coprocess coprocess(names, successors, order, terminator);
  try {
    coprocess.run(roots);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::data) coprocess.send(SIZE_MAX);
    throw;
  }
}

}  // namespace tu::tsort
