// Produces the dashboard's HTML: renders Mustache templates, and converts Markdown.
//
// A template gets its data as a View. Text is escaped when it enters a View, and only a value of
// type Html is not. So no template can turn untrusted text into markup.
#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace perfsheriff::web {

// Markup that is already safe to put in a page.
struct Html {
  std::string markup;
};

// Also masks secrets, and spells out control characters other than line breaks and tabs.
Html escape_html(std::string_view text);

// A template's data: text, a flag, a list or named fields. Mustache skips a section for empty text
// or an empty list. It looks a missing field up in the enclosing views, so give every row of a list
// all its fields.
class View {
 public:
  struct Field;
  using List = std::vector<View>;

  View() = default;
  View(std::same_as<bool> auto flag) : kind_(flag ? Kind::Yes : Kind::No) {}
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  View(T number) : View(Html{std::to_string(number)}) {}
  View(const char* text) : View(escape_html(text)) {}
  View(std::string_view text) : View(escape_html(text)) {}
  View(const std::string& text) : View(escape_html(text)) {}
  View(Html html)
      : kind_(html.markup.empty() ? Kind::No : Kind::Text), text_(std::move(html.markup)) {}
  View(List items) : kind_(Kind::List), items_(std::move(items)) {}
  View(std::initializer_list<Field> fields);

  View& set(const char* name, View value);

 private:
  friend struct ViewData;
  enum class Kind { No, Yes, Text, List, Fields };

  Kind kind_ = Kind::No;
  std::string text_;
  List items_;
  std::vector<const char*> names_;  // If the items are fields, their names.
};

struct View::Field {
  const char* name;
  View value;
};

// Renders bot/web/templates/NAME.html, in which "{{> OTHER}}" includes another template.
Html render_template(std::string_view name, const View& view);

// Converts the Markdown that bot/report/markdown.h writes: paragraphs, headings, quotes, lists,
// tables, code blocks and <details>. Other HTML stays text. Mermaid charts are dropped, since
// the page draws its own. A case's page is made from its issue in this way, so the two cannot
// disagree.
Html markdown_to_html(std::string_view markdown);
// The same, in two parts: up to the first folded section, and from there on.
struct FoldedHtml {
  Html visible;
  Html folded;
};
FoldedHtml split_markdown_to_html(std::string_view markdown);
// These convert one line, which may have code spans, bold text and links.
Html inline_markdown_to_html(std::string_view markdown);
std::string inline_markdown_to_text(std::string_view markdown);

}  // namespace perfsheriff::web
