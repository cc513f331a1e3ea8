#include "graph/cycles.h"

namespace tu {

// Tarjan's algorithm, with the recursion on an explicit stack.
Groups strong_components(const Adjacency& graph, std::span<const Node> settled) {
  constexpr uint32_t kUnseen = 0;
  constexpr uint32_t kFinished = UINT32_MAX;
  struct Frame {
    uint32_t place;  // on the stack of open nodes, from 1
    uint32_t lowest;
    uint32_t next_edge;
    uint32_t end_edge;
  };
  LargeVector<uint32_t> place(graph.size(), kUnseen);
  for (const Node node : settled) place[node] = kFinished;
  const size_t left = graph.size() - settled.size();
  Groups components;
  components.nodes.reserve(left);
  Nodes open;
  open.reserve(left);
  LargeVector<Frame> frames;
  frames.reserve(left);
  const auto enter = [&](Node node) {
    open.push_back(node);
    place[node] = static_cast<uint32_t>(open.size());
    frames.push_back({place[node], place[node], graph.offsets()[node], graph.offsets()[node + 1]});
  };

  // From the last node back, so that unrelated components come out in reverse input order.
  for (Node root = graph.size(); root-- > 0;) {
    if (place[root] == kUnseen) enter(root);
    while (!frames.empty()) {
      Frame& frame = frames.back();
      if (frame.next_edge < frame.end_edge) {
        const Node next = graph.targets()[frame.next_edge++];
        if (place[next] == kUnseen) {
          enter(next);
        } else {
          frame.lowest = std::min(frame.lowest, place[next]);
        }
        continue;
      }
      const Frame done = frame;
      frames.pop_back();
      if (done.lowest < done.place) {
        frames.back().lowest = std::min(frames.back().lowest, done.lowest);
        continue;
      }
      for (size_t i = done.place - 1; i < open.size(); ++i) {
        place[open[i]] = kFinished;
        components.nodes.push_back(open[i]);
      }
      components.end_group();
      open.resize(done.place - 1);
    }
  }
  return components;
}

Groups closed_walks(const Adjacency& graph, const Groups& components) {
  std::vector<std::pair<Node, size_t>> starts;
  for (size_t i = 0; i < components.size(); ++i) {
    const Node lowest = *std::ranges::min_element(components[i]);
    if (components[i].size() > 1 || std::ranges::count(graph[lowest], lowest) > 0) starts.emplace_back(lowest, i);
  }
  std::sort(starts.begin(), starts.end());

  struct Step {
    Node node;
    uint32_t previous;
  };
  Groups walks;
  std::vector<bool> unvisited(graph.size());
  LargeVector<Step> queue;
  queue.reserve(components.nodes.size());
  for (const auto& [start, component] : starts) {
    for (const Node node : components[component]) unvisited[node] = node != start;
    queue.assign(1, {start, 0});
    uint32_t head = 0;
    for (; std::ranges::count(graph[queue[head].node], start) == 0; ++head) {
      for (const Node next : graph[queue[head].node]) {
        if (unvisited[next]) queue.push_back({next, head});
        unvisited[next] = false;
      }
    }
    for (; head != 0; head = queue[head].previous) walks.nodes.push_back(queue[head].node);
    walks.nodes.push_back(start);
    walks.end_group();
    std::ranges::reverse(walks[walks.size() - 1]);
    for (const Node node : components[component]) unvisited[node] = false;
  }
  return walks;
}

}  // namespace tu
