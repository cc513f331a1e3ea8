// The items are read on a thread of their own, a batch at a time, and only while few tasks wait to start.
#include <set>

#include "engine/background_work.h"
#include "sources/sources.h"

namespace tu::run {
namespace {

struct Incoming {
  TextInput input;
  bool null_ended;
  std::vector<std::pair<std::string, uint64_t>> items;  // each with its line
  bool ended = false;

  // Waits only for the first.
  void read_batch() {
    constexpr size_t kBatch = 1024;
    do {
      const auto item = input.next_item(null_ended);
      ended = !item;
      if (item) items.emplace_back(*item, input.where().line);
    } while (!ended && items.size() < kBatch &&
             input.bytes().buffered().find(null_ended ? '\0' : '\n') != std::string_view::npos);
  }
};

class ListSource : public Source {
 public:
  ListSource(TaskList& list, TextInput items, const Amounts& needs, const std::string& log_path, bool may_be_empty)
      : list_(list),
        incoming_(std::make_shared<Incoming>(Incoming{std::move(items), list.is_null_ended()})),
        needs_(needs),
        may_be_empty_(may_be_empty) {
    if (log_path.empty()) return;
    history_ = History::read(log_path, [this](std::string_view name) { return logged_names_.intern(name); });
  }

  std::vector<ReadyTask> take_ready() override { return std::exchange(ready_, {}); }
  Attempt first_attempt(TaskId task) const override { return {list_.task(task)}; }
  size_t known() const override { return list_.size(); }
  std::string name_of(TaskId task) const override { return std::string(list_.name(task)); }
  void started(TaskId task) override { unstarted_.erase(task); }

  std::vector<TaskId> finish(TaskId task, const Outcome& /*outcome*/, Skip /*skip*/) override {
    unfinished_.erase(task);
    return {};
  }

  std::vector<TaskId> stop() override {
    stopped_ = true;
    ready_.clear();
    for (const TaskId task : unstarted_) unfinished_.erase(task);
    return {unstarted_.begin(), unstarted_.end()};
  }

  TaskId first_unfinished() override { return unfinished_.empty() ? list_.size() : *unfinished_.begin(); }

  void advance(Tally& tally, size_t /*running*/) override {
    constexpr size_t kMostWaiting = 100'000;
    if (stopped_ || ended_) return;
    try {
      if (reading_.collect()) take_batch(tally);
      if (!ended_ && !reading_.busy() && unstarted_.size() < kMostWaiting) {
        reading_.start([incoming = incoming_] { incoming->read_batch(); });
      }
    } catch (const Error& error) {
      ended_ = true;
      tally.note_read_error(error);
    }
  }

  std::vector<int> awaited() const override {
    return reading_.busy() && !stopped_ && !ended_ ? std::vector{reading_.fd()} : std::vector<int>();
  }

  void close(Tally& /*tally*/) override {
    if (const std::string line = sum_up(done_, reasons_); !line.empty()) cli::say(line);
  }

  std::optional<size_t> size() const override { return ended_ ? std::optional(list_.size() - done_) : std::nullopt; }

 private:
  void take_batch(Tally& tally) {
    for (const auto& [item, line] : std::exchange(incoming_->items, {})) {
      const Node first = list_.size();
      list_.add_item(item, line);
      for (Node number = first; number < list_.size(); ++number) take(number, tally);
    }
    ended_ = incoming_->ended;
    if (ended_ && list_.size() == 0 && !may_be_empty_) throw no_tasks(incoming_->input.name());
  }

  void take(Node number, Tally& tally) try {
    const Task task = list_.task(number);
    const auto logged = logged_names_.find(task.name);
    const Reason reason = logged ? reason_in_record(task, history_.of(*logged)) : Reason::never_ran;
    if (reason == Reason::none) {
      ++done_;
      return;
    }
    ++reasons_[reason];
    ready_.push_back({number, needs_});
    unstarted_.insert(number);
    unfinished_.insert(number);
  } catch (const Error& error) {
    tally.note_bad_input(error.what());
  }

  TaskList& list_;
  std::shared_ptr<Incoming> incoming_;
  Amounts needs_;
  bool may_be_empty_;
  Names logged_names_;
  History history_;
  BackgroundWork reading_;
  std::vector<ReadyTask> ready_;
  std::set<TaskId> unstarted_;
  std::set<TaskId> unfinished_;
  size_t done_ = 0;
  std::map<Reason, size_t> reasons_;
  bool ended_ = false;
  bool stopped_ = false;
};

}  // namespace

std::unique_ptr<Source> list_source(TaskList& list, TextInput items, const Amounts& needs, const std::string& log_path,
                                    bool may_be_empty) {
  return std::make_unique<ListSource>(list, std::move(items), needs, log_path, may_be_empty);
}

}  // namespace tu::run
