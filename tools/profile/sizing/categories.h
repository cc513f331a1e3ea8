// Which of a kind's categories are worth a model of their own for each value.
#pragma once

#include <set>

#include "sizing/experience.h"

namespace tu::profile {

// The keys whose values explain more of the uses than the numerics alone do, by more than chance would.
// A key that names each run, as a sample's name does, explains nothing.
std::set<std::string> telling_categories(const Uses& uses);

// The keys that have had only one value, so that nothing is known of what another would do.
std::set<std::string> constant_categories(const Uses& uses);

}  // namespace tu::profile
