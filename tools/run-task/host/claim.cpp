#include "host/claim.h"

#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "sys/fd.h"
#include "sys/ids.h"
#include "sys/paths.h"
#include "sys/shared_files.h"
#include "text/text.h"
#include "text/units.h"

namespace tu::run {
namespace {

int claims_held = 0;

// Joins the owner's fields with commas. The text is not JSON, because run-task itself is linked without a parser.
std::string text_of(const Owner& owner) {
  return sformat("{},{},{},{},{},{},{},{},{},{},{}", owner.boot, owner.pid, owner.born, owner.machine,
                 owner.pid_namespace.value_or(0), owner.lock_reach, owner.cluster, owner.job, owner.step,
                 owner.restarts, random_id().substr(0, 12));
}

Owner owner_in(std::string_view text) {
  std::vector<std::string_view> fields = split(text, ',');
  fields.resize(10);
  const auto number = [&fields](size_t place) { return to_integer(fields[place]).value_or(0); };
  return {.boot = std::string(fields[0]),
          .pid = static_cast<int>(number(1)),
          .born = number(2),
          .machine = std::string(fields[3]),
          .pid_namespace = number(4),
          .lock_reach = static_cast<int>(number(5)),
          .cluster = std::string(fields[6]),
          .job = std::string(fields[7]),
          .step = std::string(fields[8]),
          .restarts = number(9)};
}

std::string directory_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

}  // namespace

Claim::Claim(std::string path, LockReach reach, Span span) : path_(std::move(path)), reach_(reach), span_(span) {}

Claim::Claim(Claim&& other) noexcept { *this = std::move(other); }

Claim& Claim::operator=(Claim&& other) noexcept {
  release();
  path_ = std::move(other.path_);
  reach_ = other.reach_;
  span_ = other.span_;
  text_ = std::move(other.text_);
  held_by_ = std::exchange(other.held_by_, 0);
  return *this;
}

std::optional<Claim::Holder> Claim::holder_of(const std::string& path) {
  const std::string text = link_target(path);
  return text.empty() ? std::nullopt : std::optional(Holder{owner_in(text), text});
}

bool Claim::is_any_held() { return claims_held > 0; }

// Whoever leaves the directory empty removes it, perhaps just after we have made it.
bool Claim::make_link() const {
  for (int tries = 0; tries < 100; ++tries) {
    refresh_directories_of(path_);
    const bool has_target = span_ == Span::moment || try_open(directory_of(path_) + '/' + text_, O_WRONLY | O_CREAT);
    if (has_target && symlink(text_.c_str(), path_.c_str()) == 0) return true;
    if (errno != ENOENT && errno != ESTALE) return false;
    if (mkdir(directory_of(path_).c_str(), 0777) != 0 && errno != EEXIST) return false;
  }
  return false;
}

std::optional<Claim::Holder> Claim::try_take(const HasEnded& has_ended) {
  if (path_.empty() || held_by_ != 0) return std::nullopt;
  if (text_.empty()) text_ = replace_all(text_of(Owner::ourselves(reach_)), "/", "_");
  std::optional<Holder> holder;
  // Each further try follows the end of another holder. If something other than a link has the name, every try fails.
  for (int tries = 0; !holder && tries < 1000; ++tries) {
    const bool is_made = make_link();
    if (!is_made && errno != EEXIST) break;
    // NFS may send a request twice, and then refuses the second.
    if (is_made || link_target(path_) == text_) {
      held_by_ = getpid();
      ++claims_held;
      return std::nullopt;
    }
    holder = living_holder(has_ended);
  }
  if (span_ == Span::lasting) remove_target(text_);
  return holder;
}

void Claim::remove_target(const std::string& text) const {
  if (text.find('/') == std::string::npos) unlink((directory_of(path_) + '/' + text).c_str());
}

// Two that both removed a dead holder's link could each remove the other's new one. So the right to remove it is a
// claim too, named after the dead one.
// NOLINTNEXTLINE(misc-no-recursion)
std::optional<Claim::Holder> Claim::living_holder(const HasEnded& has_ended) const {
  std::optional<Holder> holder = holder_of(path_);
  if (!holder || !has_ended(*holder)) return holder;
  Claim right(sformat("{}/removal-{}", directory_of(path_), stable_id({holder->text})), reach_, Span::moment);
  if (auto remover = right.try_take(has_ended)) return remover;
  if (link_target(path_) == holder->text) unlink(path_.c_str());
  remove_target(holder->text);
  return std::nullopt;
}

void Claim::release() {
  if (held_by_ == 0 || std::exchange(held_by_, 0) != getpid()) return;
  --claims_held;
  if (link_target(path_) == text_) unlink(path_.c_str());
  if (span_ == Span::lasting) remove_target(text_);
  rmdir(directory_of(path_).c_str());
}

}  // namespace tu::run
