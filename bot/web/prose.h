// The Markdown that bot/report/markdown.h writes, as HTML. A case's page is made from its issue, so
// the two cannot say different things. Only our own constructs are known; all else stays text.
#pragma once

#include <string>
#include <string_view>

#include "bot/web/view.h"

namespace perfsheriff::web {

// Paragraphs, headings, quotes, lists, tables, code blocks and folded sections. A Mermaid chart is
// left out, since the page draws its own.
Html html_of_markdown(std::string_view markdown);
// Code spans, bold text and links.
Html html_of_line(std::string_view markdown);
std::string text_of_line(std::string_view markdown);

}  // namespace perfsheriff::web
