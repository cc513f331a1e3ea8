// A claim excludes other processes on file systems that have no locks, or that grant each machine its own. It is a
// symbolic link whose text names its owner. Making a link is atomic on every file system, so only one process can hold
// a name.
#pragma once

#include <functional>
#include <vector>

#include "host/owner.h"

namespace tu::run {

class Claim {
 public:
  struct Holder {
    Owner owner;
    std::string text;  // No two claims have the same text.
  };
  using HasEnded = std::function<bool(const Holder&)>;

  // This claim holds nothing, and never will.
  Claim() = default;
  // A dangling link would trip a task's `grep -R` or `cp -rL`, so a lasting claim leads to an empty file.
  enum class Span { moment, lasting };
  // The claim is not taken yet. `reach` is that of a lock which this process holds for as long as the claim.
  Claim(std::string path, LockReach reach, Span span = Span::lasting);
  Claim(Claim&& other) noexcept;
  Claim& operator=(Claim&& other) noexcept;
  ~Claim() { release(); }

  // Returns nothing once the claim is ours, or else its holder. The claim of a holder that `has_ended` is taken over.
  // Where no link can be made, as in a directory that we may not write, this returns nothing and is_held() is false.
  std::optional<Holder> try_take(const HasEnded& has_ended);
  // Returns the holder without taking the claim. The claim of a holder that `has_ended` is removed.
  std::optional<Holder> living_holder(const HasEnded& has_ended) const;
  bool is_held() const { return held_by_ != 0; }
  const std::string& path() const { return path_; }

  static std::optional<Holder> holder_of(const std::string& path);
  static bool is_any_held();

 private:
  bool make_link() const;
  void remove_target(const std::string& text) const;
  void release();

  std::string path_;
  LockReach reach_ = LockReach::nowhere;
  Span span_ = Span::lasting;
  std::string text_;
  int held_by_ = 0;  // This is a pid, because a fork of the holder does not hold the claim.
};

}  // namespace tu::run
