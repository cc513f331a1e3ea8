// The items are read on a thread of their own, a batch at a time, and only while few tasks wait to start.
#include <set>

#include "engine/background_work.h"
#include "sources/sources.h"
#include "task/kind.h"

namespace tu::run {
namespace {

struct Incoming {
  TextInput input;
  bool null_ended;
  std::vector<std::pair<std::string, uint64_t>> items;  // each with its line
  bool ended = false;

  // Waits for one item, and then takes those that have arrived with it.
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
  ListSource(TaskList& list, TextInput items, const Amounts& needs, Examiner& examiner, Log& log, bool may_be_empty)
      : list_(list),
        incoming_(std::make_shared<Incoming>(Incoming{std::move(items), list.is_null_ended()})),
        needs_(needs),
        examiner_(examiner),
        log_(log),
        may_be_empty_(may_be_empty) {}

  std::vector<ReadyTask> take_ready() override { return std::exchange(ready_, {}); }
  Attempt first_attempt(TaskId task) const override { return examiner_.first_attempt(list_.task(task), false); }
  size_t known() const override { return list_.size(); }
  std::string name_of(TaskId task) const override { return std::string(list_.name(task)); }
  void started(TaskId task) override { unstarted_.erase(task); }

  std::vector<TaskId> finish(TaskId task, const Outcome& outcome, Skip /*skip*/) override {
    const bool names_files = outcome.basis.named && !outcome.basis.named->empty();
    if (names_files) examiner_.note_outcome(name_of(task), kind_of(list_.task(task)), outcome);
    unfinished_.erase(task);
    return {};
  }

  std::vector<TaskId> stop() override {
    stopped_ = true;
    ready_.clear();
    for (const TaskId task : unstarted_) unfinished_.erase(task);
    return {unstarted_.begin(), unstarted_.end()};
  }

  std::vector<TaskId> take_ended_in_order() override {
    std::vector<TaskId> ended;
    while (first_open_ < (unfinished_.empty() ? list_.size() : *unfinished_.begin())) ended.push_back(first_open_++);
    return ended;
  }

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
    if (const std::string line = summary_.counts(); !line.empty()) cli::say(line);
  }

  std::optional<size_t> size() const override { return ended_ ? std::optional(list_.size() - done_) : std::nullopt; }

 private:
  void take_batch(Tally& tally) {
    Node next = list_.size();
    for (const auto& [item, line] : std::exchange(incoming_->items, {})) {
      list_.add_item(item, line);
      while (next < list_.size()) take(next++, tally);
    }
    if (incoming_->ended) list_.end_items();
    while (next < list_.size()) take(next++, tally);
    examiner_.flush(log_);
    ended_ = incoming_->ended;
    if (ended_ && list_.size() == 0 && !may_be_empty_) throw no_tasks(list_.empty_list());
  }

  void take(Node number, Tally& tally) try {
    const Task task = list_.task(number);

    // No two tasks may share a redirection, and none may empty the log.
    const auto name_of = [this](Node other) { return list_.name(other); };
    if (task.has_files()) files_.add(number, task, name_of);
    if (task.has_files() && !settings_.kept_log.empty()) files_.refuse_clearing(settings_.kept_log, "the log", name_of);
    if (examiner_.resumes() && is_up_to_date(task)) {
      ++done_;
      return;
    }
    ready_.push_back({number, needs_});
    unstarted_.insert(number);
    unfinished_.insert(number);
  } catch (const Error& error) {
    tally.note_bad_input(error.what());
  }

  // The whole list is not known yet, so the first edit is said at once, and the counts at the end.
  bool is_up_to_date(const Task& task) {
    if (examiner_.has_former_names()) examiner_.take_former_name(task);
    const Verdict verdict = examiner_.examine(task, {}, false, finder_);
    const bool is_the_first_edit = verdict.why.is_an_edit() && summary_.first_edit().empty();
    summary_.add(verdict.why);
    if (is_the_first_edit) cli::say("resuming: " + summary_.first_edit());
    if (verdict.is_fresh() && examiner_.awaits_renewal(task.name))
      examiner_.renew(examiner_.first_attempt(task, false), {});
    return verdict.is_fresh();
  }

  TaskList& list_;
  std::shared_ptr<Incoming> incoming_;
  Amounts needs_;
  Examiner& examiner_;
  const Settings& settings_ = examiner_.settings();
  Log& log_;
  bool may_be_empty_;

  FactFinder finder_{settings_, examiner_.files()};
  FileLinks files_;
  BackgroundWork reading_;
  std::vector<ReadyTask> ready_;
  std::set<TaskId> unstarted_;
  std::set<TaskId> unfinished_;
  TaskId first_open_ = 0;
  size_t done_ = 0;
  Summary summary_;
  bool ended_ = false;
  bool stopped_ = false;
};

}  // namespace

std::unique_ptr<Source> list_source(TaskList& list, TextInput items, const Amounts& needs, Examiner& examiner, Log& log,
                                    bool may_be_empty) {
  return std::make_unique<ListSource>(list, std::move(items), needs, examiner, log, may_be_empty);
}

}  // namespace tu::run
