#include <algorithm>

#include "analysis/lanes.h"
#include "analysis/links.h"
#include "support.h"

namespace tu::profile {
namespace {

Record task(const std::string& name, int64_t start, int64_t wall, Strings deps = {}) {
  Record record{.id = name + "@" + std::to_string(start),
                .run = "r",
                .name = name,
                .deps = std::move(deps),
                .status = Status::ok};
  record.start = Micros(start);
  record.wall = Micros(wall);
  return record;
}

History history_of(const std::vector<Record>& records) {
  History history;
  for (const Record& record : records) history.add(record);
  history.finish();
  return history;
}

TEST(Lanes, BoxesOnALaneNestOrAreDisjointAndOnlyInsideTheirOwnParent) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    std::vector<Record> records;
    for (int i = 0; i < 40; ++i) {
      Record record = task(std::to_string(i), 10'000 + dice.below(300), dice.below(100));
      if (i > 0 && dice.below(2) == 0) {
        const Record& parent = records[dice.below(records.size())];
        record.parent = parent.id;
        record.start = *parent.start + Micros(dice.below(50));
      }
      if (dice.below(4) == 0) record.events = {{"e", *record.start + Micros(dice.below(50)), Micros(dice.below(80))}};
      records.push_back(record);
    }
    const History history = history_of(records);
    const Layout layout = lay_out(history);
    std::vector<std::pair<Box, Index>> boxes;
    for (Index i = 0; i < history.size(); ++i) boxes.emplace_back(layout.boxes[i], i);
    for (const EventBox& event : layout.events) boxes.emplace_back(event.box, event.item);
    for (const auto& [outer, outer_item] : boxes) {
      ASSERT_NE(outer.lane, kNone);
      ASSERT_LT(outer.start, outer.end);
      for (const auto& [inner, inner_item] : boxes) {
        if (&inner == &outer || inner.lane != outer.lane || inner.start < outer.start || inner.start >= outer.end)
          continue;
        if (inner.start == outer.start && inner.end > outer.end) continue;  // seen the other way round
        ASSERT_LE(inner.end, outer.end) << seed;
        Index ancestor = inner_item;
        while (ancestor != kNone && ancestor != outer_item) ancestor = history[ancestor].parent;
        ASSERT_TRUE(ancestor == outer_item || (inner.start == outer.start && inner.end == outer.end)) << seed;
      }
    }
  }
}

TEST(Links, AnArrowLeadsFromTheLastAttemptToTheFirstLine) {
  std::vector<Record> records{task("a", 0, 5), task("a", 10, 5), task("b", 20, 5, {"a"}), task("b", 30, 5, {"a"})};
  records[1].attempt = 2;
  EXPECT_EQ(link_items(history_of(records)).arrows, (Edges{{1, 2}}));
}

TEST(Links, RunsKeepToThemselvesUnlessResumed) {
  std::vector<Record> records{task("a", 0, 5), task("a", 1, 5), task("b", 20, 5, {"a"}), task("b", 30, 5, {"a"})};
  records[1].run = "second";
  records[3].run = "resumed";
  EXPECT_EQ(link_items(history_of(records)).arrows, (Edges{{0, 2}, {1, 3}}));
}

}  // namespace
}  // namespace tu::profile
