#include "bot/web/view.h"

#include <memory>
#include <span>
#include <utility>

#include <cmark-gfm-core-extensions.h>
#include <cmark-gfm.h>
#include <fmt/core.h>
#include <kainjow/mustache.hpp>

#include "bot/web/assets.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff::web {

namespace mustache = kainjow::mustache;

struct ViewData {
  // Fills `data` in place, since the Mustache library copies whatever it is given.
  static void fill(mustache::data& data, const View& view) {
    using Kind = View::Kind;
    if (view.kind_ == Kind::Text) {
      data = mustache::data(view.text_);
    } else if (view.kind_ == Kind::List) {
      data = mustache::data(mustache::data::type::list);
      for (const View& item : view.items_) {
        mustache::data one;
        fill(one, item);
        data.push_back(one);
      }
    } else if (view.kind_ == Kind::Fields) {
      for (std::size_t at = 0; at < view.items_.size(); ++at) {
        fill(data[view.names_[at]] = mustache::data(), view.items_[at]);
      }
    } else {
      data = mustache::data(view.kind_ == Kind::Yes);
    }
  }
};

namespace {

// Returns a template with its partials inlined. The library would parse a partial again for each
// row.
std::string template_source(std::string_view name) {
  const auto found = assets().find(fmt::format("templates/{}.html", name));
  if (found == assets().end()) throw give_up("there is no template {}", name);
  constexpr std::string_view kOpening = "{{> ";
  std::string source(found->second);
  for (std::size_t at = 0; (at = source.find(kOpening, at)) != std::string::npos;) {
    const std::size_t start = at + kOpening.size();
    const std::size_t end = source.find("}}", start);
    source.replace(at, end + 2 - at, trim(template_source(source.substr(start, end - start))));
  }
  return source;
}

}  // namespace

Html escape_html(std::string_view text) {
  std::string markup;
  for (const char letter : redact(text)) {
    constexpr std::string_view kSpecial = "&<>\"'";
    constexpr auto kEntities = names("&amp;", "&lt;", "&gt;", "&quot;", "&#39;");
    if (const std::size_t at = kSpecial.find(letter); at != std::string_view::npos) {
      markup += kEntities.at(at);
    } else if (static_cast<unsigned char>(letter) < ' ' && letter != '\n' && letter != '\t') {
      markup += printable({&letter, 1});
    } else {
      markup += letter;
    }
  }
  return {std::move(markup)};
}

View::View(std::initializer_list<Field> fields) {
  for (const Field& field : fields) set(field.name, field.value);
}

View& View::set(const char* name, View value) {
  kind_ = Kind::Fields;
  names_.push_back(name);
  items_.push_back(std::move(value));
  return *this;
}

Html render_template(std::string_view name, const View& view) {
  mustache::mustache page(template_source(name));
  page.set_custom_escape([](const std::string& escaped) { return escaped; });
  mustache::data data;
  ViewData::fill(data, view);
  Html html;
  page.render(data, [&](const std::string& piece) { html.markup += piece; });
  if (!page.is_valid()) throw give_up("the template {}: {}", name, page.error_message());
  return html;
}

// Markdown to HTML. libcmark-gfm, GitHub's own parser, builds the syntax tree. Its HTML renderer is
// not used, because a page must mask secrets, show raw HTML as text, link only to the web, and have
// its own classes.

namespace {

// markdown::text() inserts this character to keep GitHub from seeing mentions. A page drops it.
constexpr std::string_view kZeroWidthSpace = "\u200B";

// The line with which markdown::details() opens a folded section.
constexpr std::string_view kOpenFold = "<details><summary>";

using SyntaxTree = std::unique_ptr<cmark_node, decltype(&cmark_node_free)>;

SyntaxTree parse_markdown(std::string_view markdown) {
  static cmark_syntax_extension* const tables = [] {
    cmark_gfm_core_extensions_ensure_registered();
    return cmark_find_syntax_extension("table");
  }();
  // Invalid UTF-8 must be replaced, or it would end a table.
  const std::unique_ptr<cmark_parser, decltype(&cmark_parser_free)> parser(
      cmark_parser_new(CMARK_OPT_VALIDATE_UTF8), cmark_parser_free);
  cmark_parser_attach_syntax_extension(parser.get(), tables);
  cmark_parser_feed(parser.get(), markdown.data(), markdown.size());
  return {cmark_parser_finish(parser.get()), cmark_node_free};
}

// The leading entity keeps the line from starting a list, a heading or any other block.
SyntaxTree parse_inline(std::string_view markdown) {
  return parse_markdown("&#8203;" + replace_all(replace_all(markdown, "\n", " "), "\r", " "));
}

bool is_right_aligned(cmark_node* cell) {
  cmark_node* table = cmark_node_parent(cmark_node_parent(cell));
  const std::span alignments(cmark_gfm_extensions_get_table_alignments(table),
                             cmark_gfm_extensions_get_table_columns(table));
  std::size_t column = 0;
  while ((cell = cmark_node_previous(cell)) != nullptr) ++column;
  return column < alignments.size() && alignments[column] == 'r';
}

class MarkdownRenderer {
 public:
  enum class Output { Blocks, Inline, PlainText };

  explicit MarkdownRenderer(Output output) : output_(output) {}

  std::string render(const SyntaxTree& tree) && {
    const std::unique_ptr<cmark_iter, decltype(&cmark_iter_free)> walk(cmark_iter_new(tree.get()),
                                                                       cmark_iter_free);
    while (cmark_iter_next(walk.get()) != CMARK_EVENT_DONE) {
      entering_ = cmark_iter_get_event_type(walk.get()) == CMARK_EVENT_ENTER;
      add_node(cmark_iter_get_node(walk.get()));
    }
    add_markup("");
    return std::move(result_);
  }

 private:
  // Called twice for a node that can have children: on entering it, and on leaving it.
  void add_node(cmark_node* node) {
    switch (cmark_node_get_type(node)) {
      case CMARK_NODE_TEXT:
      case CMARK_NODE_HTML_INLINE:
        text_ += replace_all(cmark_node_get_literal(node), kZeroWidthSpace, "");
        return;
      case CMARK_NODE_CODE:
        return add_element("<code>", cmark_node_get_literal(node), "</code>");
      case CMARK_NODE_CODE_BLOCK:
        if (std::string_view(cmark_node_get_fence_info(node)) == "mermaid") return;
        return add_element("<pre tabindex=\"0\">", cmark_node_get_literal(node), "</pre>\n");
      case CMARK_NODE_HTML_BLOCK:
        return add_raw_html(trim(cmark_node_get_literal(node)));
      case CMARK_NODE_LINK:
      case CMARK_NODE_IMAGE:
        return add_link(cmark_node_get_url(node));
      case CMARK_NODE_STRONG:
        return add_tag("<strong>", "</strong>");
      case CMARK_NODE_SOFTBREAK:
      case CMARK_NODE_LINEBREAK:
        // In an issue, GitHub shows every line break.
        return add_markup(has_paragraph_tag(cmark_node_parent(node)) ? "</p>\n<p>" : " ");
      case CMARK_NODE_PARAGRAPH:
        if (has_paragraph_tag(node)) add_tag("<p>", "</p>\n");
        return;
      case CMARK_NODE_HEADING:
        return add_tag("<h3>", "</h3>\n");
      case CMARK_NODE_BLOCK_QUOTE:
        return add_tag("<blockquote>", "</blockquote>\n");
      case CMARK_NODE_LIST:
        return add_tag("<ul>", "</ul>\n");
      case CMARK_NODE_ITEM:
        return add_tag("<li>", "</li>\n");
      default:
        return add_table_node(node);
    }
  }

  // Tables come from an extension, whose node types are known only by name.
  void add_table_node(cmark_node* node) {
    const std::string_view type = cmark_node_get_type_string(node);
    if (type == "table") {
      add_tag(R"(<div class="scroll" tabindex="0"><table>)", "</tbody>\n</table></div>\n");
    } else if (type == "table_header") {
      add_tag("<thead><tr>", "</tr>\n</thead>\n<tbody>");
    } else if (type == "table_row") {
      add_tag("<tr>", "</tr>\n");
    } else if (type == "table_cell") {
      const bool header =
          cmark_gfm_extensions_get_table_row_is_header(cmark_node_parent(node)) != 0;
      const char* tag = header ? "th" : "td";
      add_tag(fmt::format("<{}{}>", tag, is_right_aligned(node) ? " class=\"number\"" : ""),
              fmt::format("</{}>", tag));
    }
  }

  void add_link(std::string_view url) {
    if (url.starts_with("https://") || url.starts_with("http://")) {
      add_tag(fmt::format("<a href=\"{}\">", escape_html(url).markup), "</a>");
    } else {
      text_ += entering_ ? "[" : fmt::format("]({})", url);
    }
  }

  // Only the two lines that markdown::details() writes become markup.
  void add_raw_html(std::string_view html) {
    constexpr std::string_view kClose = "</summary>";
    if (html == "</details>") {
      add_markup("</details>\n");
    } else if (html.starts_with(kOpenFold) && html.ends_with(kClose)) {
      const auto summary =
          html.substr(kOpenFold.size(), html.size() - kOpenFold.size() - kClose.size());
      add_markup(
          fmt::format("{}{}{}\n", kOpenFold, inline_markdown_to_html(summary).markup, kClose));
    } else {
      add_element("<p>", html, "</p>\n");
    }
  }

  bool has_paragraph_tag(cmark_node* node) const {
    return output_ == Output::Blocks && cmark_node_get_type(node) == CMARK_NODE_PARAGRAPH &&
           cmark_node_get_type(cmark_node_parent(node)) != CMARK_NODE_ITEM;
  }

  void add_tag(std::string_view open, std::string_view close) {
    add_markup(entering_ ? open : close);
  }

  void add_element(std::string_view open, std::string_view text, std::string_view close) {
    add_markup(open);
    text_ += text;
    add_markup(close);
  }

  void add_markup(std::string_view markup) {
    const std::string text = std::exchange(text_, {});
    result_ += output_ == Output::PlainText ? text : escape_html(text).markup.append(markup);
  }

  Output output_;
  bool entering_ = true;
  // The text since the last tag. It is escaped in one piece, so that no secret is split in two.
  std::string text_;
  std::string result_;
};

}  // namespace

Html markdown_to_html(std::string_view markdown) {
  return {MarkdownRenderer(MarkdownRenderer::Output::Blocks).render(parse_markdown(markdown))};
}

FoldedHtml split_markdown_to_html(std::string_view markdown) {
  const SyntaxTree visible = parse_markdown(markdown);
  const SyntaxTree folded(cmark_node_new(CMARK_NODE_DOCUMENT), cmark_node_free);
  const auto opens_fold = [](cmark_node* block) {
    return cmark_node_get_type(block) == CMARK_NODE_HTML_BLOCK &&
           trim(cmark_node_get_literal(block)).starts_with(kOpenFold);
  };
  cmark_node* block = cmark_node_first_child(visible.get());
  while (block != nullptr && !opens_fold(block)) block = cmark_node_next(block);
  while (block != nullptr) {
    cmark_node_append_child(folded.get(), std::exchange(block, cmark_node_next(block)));
  }
  return {{MarkdownRenderer(MarkdownRenderer::Output::Blocks).render(visible)},
          {MarkdownRenderer(MarkdownRenderer::Output::Blocks).render(folded)}};
}

Html inline_markdown_to_html(std::string_view markdown) {
  return {MarkdownRenderer(MarkdownRenderer::Output::Inline).render(parse_inline(markdown))};
}

std::string inline_markdown_to_text(std::string_view markdown) {
  return MarkdownRenderer(MarkdownRenderer::Output::PlainText).render(parse_inline(markdown));
}

}  // namespace perfsheriff::web
