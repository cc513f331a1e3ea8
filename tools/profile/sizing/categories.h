// Decides which of a kind's categories are worth a separate model for each value.
#pragma once

#include <set>

#include "sizing/usage_history.h"

namespace tu::profile {

// Returns the keys whose values predict use better than the numerics alone do, by more than chance would. A key with a
// different value in each run, such as a sample's name, is never among them.
std::set<std::string> predictive_categories(const Uses& uses);

// Returns the keys that have had only one value, so that the effect of another value is unknown.
std::set<std::string> constant_categories(const Uses& uses);

}  // namespace tu::profile
