#include "bot/config/yaml.h"

#include <map>
#include <optional>
#include <sstream>
#include <utility>

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

using Kind = YamlNode::Kind;

// Both limits are far above what a configuration needs, and low enough that a hostile file is
// refused quickly.
constexpr std::size_t kMostLevels = 32;
constexpr std::size_t kMostExpandedBytes = 32'000'000;

std::size_t line_of(const YAML::Mark& mark) { return static_cast<std::size_t>(mark.line) + 1; }

class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(std::string file) : file_(std::move(file)) {}

  YamlNode take_root() { return std::move(root_); }
  std::size_t last_line() const { return line_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    line_ = line_of(mark);
    // A `---` at the end of the file adds one empty document, which is allowed. After a stray
    // comma, yaml-cpp would report new documents for ever.
    if (++documents_ > 2) throw second_document();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add({.line = line_of(mark)}, anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    add(start(Kind::Scalar, mark, tag, text), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    line_ = line_of(mark);
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      throw error("this alias is inside the value that it stands for", "Move it out of there");
    }
    count_against_limits(found->second, open_.size());
    add(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open_.push_back({start(Kind::List, mark, tag), anchor});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open_.push_back({start(Kind::Map, mark, tag), anchor});
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  // A list or a map that is still being parsed.
  struct OpenNode {
    YamlNode node;
    YAML::anchor_t anchor;
    std::optional<YamlNode> key;  // A key whose value has not been read yet.
    std::map<std::string, std::size_t> key_lines;
    std::vector<YamlNode> merged;
  };

  Error error(std::string_view cause, std::string_view remedy) const {
    return bad_input_at({file_, line_}, cause, remedy);
  }

  Error second_document() const {
    return error("more follows the end of the configuration",
                 "Keep one YAML document in the file, and check the indentation here");
  }

  YamlNode start(Kind kind, const YAML::Mark& mark, const std::string& tag, std::string text = {}) {
    line_ = line_of(mark);
    if (documents_ > 1) throw second_document();
    if (tag.size() > 1 && !tag.starts_with("tag:yaml.org,2002:")) {
      throw error(fmt::format("YAML reads '{}' as a tag", printable(tag)),
                  "Put quotes around a value that starts with '!'");
    }
    if (text.find('\0') != std::string::npos) throw error("a value holds a NUL", "Remove it");
    YamlNode node{.kind = kind, .line = line_, .text = std::move(text)};
    count_against_limits(node, open_.size());
    return node;
  }

  // Counts one copy of `node`, with all its children.
  void count_against_limits(const YamlNode& node, std::size_t level) {
    if (level > kMostLevels) {
      throw error(fmt::format("values are nested more than {} deep", kMostLevels),
                  "Check the brackets and the indentation");
    }
    bytes_ += sizeof node + node.key.size() + node.text.size();
    if (bytes_ > kMostExpandedBytes) {
      throw error(fmt::format("with its aliases written out, the file is larger than {} MB",
                              kMostExpandedBytes / 1'000'000),
                  "Do not nest aliases within aliases");
    }
    for (const YamlNode& child : node.children) count_against_limits(child, level + 1);
  }

  void add(YamlNode node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      count_against_limits(node, open_.size());
      anchors_[anchor] = node;
    }
    if (open_.empty()) {
      if (documents_ == 1) root_ = std::move(node);
    } else if (OpenNode& parent = open_.back(); parent.node.kind == Kind::List) {
      parent.node.children.push_back(std::move(node));
    } else if (!parent.key) {
      add_key(parent, std::move(node));
    } else {
      add_value(parent, std::move(node));
    }
  }

  void add_key(OpenNode& map, YamlNode key) const {
    if (key.kind != Kind::Scalar) {
      throw bad_input_at({file_, key.line}, "a key is missing, or is not a plain word",
                         "Put quotes around a value that holds braces or commas");
    }
    const auto [first, is_new] = map.key_lines.emplace(key.text, key.line);
    if (!is_new) {
      throw error(
          fmt::format("'{}' is given twice, first on line {}", printable(key.text), first->second),
          "Keep one of them");
    }
    map.key = std::move(key);
  }

  void add_value(OpenNode& map, YamlNode value) const {
    value.key = std::move(map.key->text);
    value.line = map.key->line;
    map.key.reset();
    if (value.key != "<<") {
      map.node.children.push_back(std::move(value));
      return;
    }
    const std::size_t line = value.line;
    if (value.kind == Kind::List) {
      map.merged = std::move(value.children);
    } else {
      map.merged.push_back(std::move(value));
    }
    for (const YamlNode& source : map.merged) {
      if (source.kind != Kind::Map) {
        throw bad_input_at({file_, line}, "only maps can be merged", "Write `<<: *anchor`");
      }
    }
  }

  // A map's own keys win over merged ones, and earlier merged maps over later ones.
  void close() {
    OpenNode closed = std::move(open_.back());
    open_.pop_back();
    for (YamlNode& source : closed.merged) {
      for (YamlNode& entry : source.children) {
        if (closed.key_lines.emplace(entry.key, entry.line).second) {
          closed.node.children.push_back(std::move(entry));
        }
      }
    }
    add(std::move(closed.node), closed.anchor);
  }

  std::string file_;
  std::size_t line_ = 0;
  std::size_t bytes_ = 0;
  int documents_ = 0;
  std::vector<OpenNode> open_;
  std::map<YAML::anchor_t, YamlNode> anchors_;
  YamlNode root_;
};

void parse_into(const std::string& text, TreeBuilder& builder) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  while (parser.HandleNextDocument(builder)) {
  }
}

std::string_view remedy_for(const std::string& cause) {
  if (cause.starts_with(YAML::ErrorMsg::UNKNOWN_ANCHOR) ||
      cause.find("alias") != std::string::npos) {
    return "Put quotes around a value that starts with '*'";
  }
  if (cause == YAML::ErrorMsg::UNKNOWN_TOKEN) {
    return "Put quotes around a value that starts with '@', '`' or '%'";
  }
  if (cause.starts_with(YAML::ErrorMsg::INVALID_ESCAPE)) {
    return "Put a value with backslashes in single quotes";
  }
  if (cause.find("flow") != std::string::npos) {
    return "Close each '[' and '{' here or above, and put quotes around a value that holds them";
  }
  return "Check the indentation and the quotes here and above; a value that holds ': ' needs "
         "quotes";
}

// Reports characters that editors and web pages insert. yaml-cpp fails on them only some lines
// later, with a misleading message.
void refuse_stray_characters(std::string_view text, const InputLocation& failure) {
  InputLocation place{failure.file};
  for (const std::string_view line : split(text, '\n')) {
    if (++place.line > failure.line) break;
    if (line.starts_with('\t') && !trim(line).empty()) {
      throw bad_input_at(place, "this line is indented with a tab", "YAML needs spaces");
    }
    if (line.starts_with("```")) {
      throw bad_input_at(place, "this is a Markdown fence", "Remove it, and the one at the end");
    }
    if (line.substr(0, line.find('#')).find("\u00A0") != std::string_view::npos) {
      throw bad_input_at(place, "this line holds a no-break space",
                         "Type a plain one in its place");
    }
  }
}

}  // namespace

YamlNode parse_yaml(std::string text, const std::string& file) {
  if (!text.ends_with('\n')) text += '\n';
  TreeBuilder builder(file);
  try {
    parse_into(text, builder);
  } catch (const YAML::Exception& failure) {
    const InputLocation place{file, line_of(failure.mark)};
    refuse_stray_characters(text, place);
    throw bad_input_at(place, "not valid YAML: " + printable(failure.msg), remedy_for(failure.msg));
  }
  try {
    // yaml-cpp accepts an unclosed quote that runs to the end of the file, unless the file ends in
    // the middle of a line. So parse again with such an ending.
    TreeBuilder again(file);
    parse_into(text + "#", again);
  } catch (const YAML::Exception&) {
    throw bad_input_at({file, builder.last_line()}, "a quote opens here and never closes",
                       "Close it");
  }
  return builder.take_root();
}

}  // namespace perfsheriff
