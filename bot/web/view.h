// What a template shows. Text is escaped as it enters a View, and only Html is not, so no template
// can turn other people's text into markup.
#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace perfsheriff::web {

struct Html {
  std::string markup;
};

// Also hides secrets, and spells out control characters other than line breaks and tabs.
Html escape_html(std::string_view text);

// Text, a flag, a list, or fields. A section is skipped for empty text and for an empty list.
// Mustache seeks a missing field in the enclosing ones, so give each row of a list all its fields.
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
  std::vector<const char*> names_;  // One for each item, if they are fields.
};

struct View::Field {
  const char* name;
  View value;
};

// Fills bot/web/templates/NAME.html. "{{> OTHER}}" includes another of them.
Html render_template(std::string_view name, const View& view);

// Paragraphs, headings, quotes, lists, tables, code blocks and folded sections. A Mermaid chart is
// left out, since the page draws its own.
Html markdown_to_html(std::string_view markdown);
// Code spans, bold text and links.
Html inline_markdown_to_html(std::string_view markdown);
std::string inline_markdown_to_text(std::string_view markdown);

}  // namespace perfsheriff::web
