#include "bot/web/view.h"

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

}  // namespace perfsheriff::web
