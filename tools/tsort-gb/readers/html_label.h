// Graphviz's HTML-like labels.
#pragma once

#include <string>
#include <string_view>

namespace tu::tsort {

// The text that the label shows, with one space between its lines and cells.
std::string html_label_text(std::string_view markup);

}  // namespace tu::tsort
