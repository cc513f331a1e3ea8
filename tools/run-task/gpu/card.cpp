#include "gpu/card.h"

#include <algorithm>

namespace tu::run {

const Card* CardList::find(std::string_view name) const {
  const auto index = to_integer(name);
  const std::string start = lower_case(name);
  const auto begins = [&start](const std::string& id) { return start.size() > 4 && lower_case(id).starts_with(start); };
  const auto card = std::ranges::find_if(cards, [&](const Card& each) {
    if (index) return each.index == *index && each.lost_before == 0;
    return begins(each.id) || begins(each.parent) || each.mig_path == name;
  });
  return card != cards.end() ? &*card : nullptr;
}

bool CardList::has_several_models() const {
  return std::ranges::any_of(cards, [this](const Card& card) { return card.model != cards[0].model; });
}

}  // namespace tu::run
