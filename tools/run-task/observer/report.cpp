#include "observer/report.h"

#include <algorithm>

#include "files/listings.h"
#include "files/observed_files.h"
#include "observer/folding.h"
#include "sys/paths.h"
#include "sys/shared_files.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

using Type = FileState::Type;

// This limits the names of all listings together, and separately the names of modules.
constexpr size_t kMostNames = 10'000;

class Reporter {
 public:
  Reporter(const ObserverSetup& setup, const Recorder& recorder, const std::function<bool()>& should_give_up)
      : setup_(setup),
        scope_(recorder.scope()),
        ledger_(recorder.ledger()),
        imports_(recorder.imports()),
        should_give_up_(should_give_up),
        files_(setup.task, setup.fingerprints, should_give_up) {}

  ObserverReport make() {
    const DirectoriesAtRest at_rest;
    observed_.directory = scope_.directory();
    observed_.escape = ledger_.escape();
    separate_writes_from_uses();
    for (const Fold& fold : fold_paths(written_, kMostObservedPaths))
      report_.writes.push_back(scope_.recorded(fold.path));
    drop_what_is_implied();
    if (used_.size() > kMostObservedPaths) shorten_absent_paths();
    find_modules();
    std::vector<std::string_view> paths;
    paths.reserve(used_.size());
    for (const Used& each : used_) paths.push_back(each.path);
    for (const Fold& fold : fold_paths(paths, kMostObservedPaths)) {
      if (should_give_up_()) break;
      fold.is_a_directory ? add_whole_directory(fold) : add(used_[fold.first]);
    }
    bound_the_listings();
    // The task's own files matter most to whoever reads the record.
    std::stable_partition(observed_.read.begin(), observed_.read.end(),
                          [](const Fingerprint& print) { return !print.path.starts_with('/'); });
    return std::move(report_);
  }

 private:
  struct Used {
    std::string_view path;
    Node number;
  };

  Type type_of(const Used& used) const { return ledger_[used.number].first.type; }
  bool was(const Used& used, Use use) const { return (ledger_[used.number].uses & use) != 0; }
  bool has_changed(const Used& used) const {
    return FileState::of(std::string(used.path)) != ledger_[used.number].first;
  }

  bool lies_in_what_was_moved_in(std::string_view path) const {
    while (!(path = directory_above(path)).empty()) {
      if ((ledger_.uses_of(path) & kMovedIn) != 0) return true;
    }
    return false;
  }

  // A file that the task made and removed again is in neither list.
  void separate_writes_from_uses() {
    bool has_moved_any = false;
    for (Node number = 0; number < ledger_.size(); ++number)
      has_moved_any = has_moved_any || (ledger_[number].uses & kMovedIn) != 0;
    for (Node number = 0; number < ledger_.size(); ++number) {
      const Used used{ledger_.path(number), number};
      if (has_moved_any && lies_in_what_was_moved_in(used.path)) continue;
      const bool may_be_written = was(used, kMayBeWritten);
      if (may_be_written && has_changed(used)) {
        written_.push_back(used.path);
        if (was(used, kRead) && type_of(used) == Type::file && !entry_exists(std::string(used.path)))
          report_.has_consumed_a_file = true;
      } else if (!may_be_written || (type_of(used) != Type::absent && (was(used, kRead) || was(used, kListed)))) {
        used_.push_back(used);
      }
    }
    std::ranges::sort(used_, comes_before, &Used::path);
    std::ranges::sort(written_, comes_before);
  }

  // Drops a directory whose existence follows from the use of something in it.
  void drop_what_is_implied() {
    std::vector<Used> kept;
    for (size_t i = 0; i < used_.size(); ++i) {
      const Used& used = used_[i];
      const bool holds_the_next = i + 1 < used_.size() && is_inside(used_[i + 1].path, used.path);
      const bool is_on_the_way = holds_the_next || is_at_or_under(scope_.directory(), used.path);
      if (type_of(used) != Type::directory || was(used, kListed) || !is_on_the_way) kept.push_back(used);
    }
    used_ = std::move(kept);
  }

  // A compiler looks for every header under every -I directory. One absent directory says the same of them all.
  void shorten_absent_paths() {
    std::vector<Used> kept;
    for (Used used : used_) {
      if (type_of(used) == Type::absent) {
        if (!kept.empty() && type_of(kept.back()) == Type::absent && is_inside(used.path, kept.back().path)) continue;
        while (!entry_exists(std::string(directory_above(used.path)))) used.path = directory_above(used.path);
      }
      if (kept.empty() || kept.back().path != used.path) kept.push_back(used);
    }
    used_ = std::move(kept);
  }

  bool was_only_searched(const Used& used) const {
    return was(used, kListed) && imports_.was_only_searched(std::string(used.path), ledger_.names(used.number));
  }

  void find_modules() {
    std::erase_if(used_,
                  [this](const Used& used) { return was_only_searched(used) && is_installed_for_python(used.path); });
    if (std::ranges::none_of(used_, [this](const Used& used) { return was_only_searched(used); })) return;
    std::set<std::string> modules = imports_.modules();
    for (const std::string& word : setup_.task.cmd.words) add_imported_words(word, modules);
    Strings sources = setup_.inputs;
    for (const Used& used : used_) {
      if (was(used, kRead) && (used.path.ends_with(".py") || scope_.is_near(used.path)))
        sources.emplace_back(used.path);
    }
    for (const std::string& source : sources) {
      if (may_be_the_users_python(source)) add_imported_words(try_read_file(source).value_or(""), modules);
    }
    if (modules.size() <= kMostNames) observed_.modules.assign(modules.begin(), modules.end());
  }

  // A script need have no suffix, and a shell script may hold a program for Python.
  static bool may_be_the_users_python(const std::string& path) {
    const bool has_a_fitting_name = path.ends_with(".py") || path.ends_with(".sh") || !mentions(base_name(path), {"."});
    if (!has_a_fitting_name || is_installed_for_python(path)) return false;
    const FileState file = FileState::of(path);
    return file.type == Type::file && file.size <= kMiB;
  }

  // The fingerprint comes before the checks, so that a later change cannot pass unseen by both.
  Fingerprint fingerprint_of_read(const Used& used, const std::string& recorded_path) {
    std::optional<Fingerprint> first = ledger_.first_print_if_current(used.number);
    Fingerprint print = first ? std::move(*first) : files_.take_read(recorded_path);
    print.path = recorded_path;
    if (has_changed(used) || ledger_.was_rewritten(used.number)) print.changed = true;
    return print;
  }

  void add(const Used& used) {
    const std::string path = scope_.recorded(used.path);
    if (type_of(used) == Type::absent) return observed_.absent.push_back(path);
    if (was(used, kListed)) return observed_.listed.push_back(listing_of(used));
    if (type_of(used) == Type::link) {
      // No link has an empty text, so a link that has been pointed elsewhere meanwhile will count as changed.
      observed_.links.emplace_back(path, has_changed(used) ? "" : text_of_link(std::string(used.path)));
    } else if (type_of(used) == Type::file && was(used, kRead)) {
      observed_.read.push_back(fingerprint_of_read(used, path));
      if (was(used, kTested) && scope_.is_near(used.path)) observed_.examined.push_back({path});
    } else if (scope_.is_near(used.path) || type_of(used) == Type::file) {
      Fingerprint& print = observed_.examined.emplace_back(files_.take_examined(path));
      if (type_of(used) == Type::file && has_changed(used)) print.changed = true;
    }
  }

  // Returns the names that the task knew of, and that are still there. Any other name will count as new.
  Strings names_known(const Used& directory) const {
    Strings names = names_listed(std::string(directory.path), setup_.log);
    std::erase_if(names, [&](const std::string& name) {
      if (std::ranges::binary_search(ledger_.names(directory.number), name)) return false;
      const std::string path = entry_of(directory.path, name);
      return (ledger_.uses_of(path) & kMayBeWritten) == 0 && !scope_.is_an_output(path);
    });
    return names;
  }

  Listing listing_of(const Used& directory) const {
    Listing listing{scope_.recorded(directory.path), names_known(directory)};
    if (observed_.modules.empty() || !was_only_searched(directory)) return listing;
    listing.for_modules = true;
    keep_only_modules(listing.names, std::string(directory.path), observed_.modules);
    return listing;
  }

  // The fingerprint comes first, so that a later change to one of the files cannot pass unseen by both.
  void add_whole_directory(const Fold& fold) {
    const std::string path = scope_.recorded(fold.path);
    if (!entry_exists(std::string(fold.path))) return observed_.absent.push_back(path);
    Fingerprint& print = observed_.read.emplace_back(files_.take_read(path));
    std::set<std::string, std::less<>> suffixes(observed_.suffixes.begin(), observed_.suffixes.end());
    for (size_t i = fold.first; i < fold.end && suffixes.size() <= kMostSuffixes; ++i) {
      if (was(used_[i], kRead) && type_of(used_[i]) == Type::file) suffixes.emplace(suffix_of(used_[i].path));
    }
    observed_.suffixes.assign(suffixes.begin(), suffixes.end());
    const auto differs = [this](const Used& used) {
      if (!was(used, kListed)) return has_changed(used) || ledger_.was_rewritten(used.number);
      return names_known(used) != names_listed(std::string(used.path), setup_.log);
    };
    if (std::any_of(used_.begin() + fold.first, used_.begin() + fold.end, differs)) print.changed = true;
  }

  void bound_the_listings() {
    std::vector<Listing*> by_size;
    for (Listing& listing : observed_.listed) by_size.push_back(&listing);
    std::ranges::stable_sort(by_size, {}, [](const Listing* listing) { return listing->names.size(); });
    size_t total = 0;
    for (Listing* listing : by_size) {
      total += listing->names.size();
      if (total > kMostNames || listing->names.size() > kMostNamesListed)
        listing->hash = hash_of_names(std::exchange(listing->names, {}));
    }
  }

  const ObserverSetup& setup_;
  const Scope& scope_;
  const Ledger& ledger_;
  const PythonImports& imports_;
  const std::function<bool()>& should_give_up_;
  ObservedFiles files_;
  std::vector<Used> used_;
  std::vector<std::string_view> written_;
  ObserverReport report_;
  Observation& observed_ = report_.observed;
};

}  // namespace

ObserverReport make_report(const ObserverSetup& setup, const Recorder& recorder,
                           const std::function<bool()>& should_give_up) {
  return Reporter(setup, recorder, should_give_up).make();
}

}  // namespace tu::run
