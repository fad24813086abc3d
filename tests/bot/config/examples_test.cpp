// The configurations that we show to people must load.
#include "bot/config/config.h"
#include "bot/config/yaml.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/model/job.h"
#include "tests/support/expect.h"
#include "tests/support/paths.h"

namespace perfsheriff {
namespace {

std::vector<fs::path> files_in(std::string_view directory, std::string_view extension) {
  std::vector<fs::path> files;
  for (const fs::path& file : fs::recursive_directory_iterator(source_path(directory))) {
    if (file.extension() == extension) files.push_back(file);
  }
  return files;
}

// A page's `yaml` blocks. Each has an empty line for every line above it, so errors name the
// page's.
std::vector<std::string> yaml_blocks(const std::string& page) {
  std::vector<std::string> blocks;
  bool inside = false;
  std::size_t number = 0;
  for (const std::string_view line : split(page, '\n')) {
    ++number;
    if (trim(line).starts_with("```")) {
      inside = trim(line) == "```yaml" || trim(line) == "```yml";
      if (inside) blocks.emplace_back(number, '\n');
    } else if (inside) {
      blocks.back().append(line) += '\n';
    }
  }
  return blocks;
}

// An example may show some sections only. The required ones are added.
void load_example(std::string text, const fs::path& page) {
  const YamlNode root = parse_yaml(text, page);
  const auto has = [&](std::string_view key) {
    return std::ranges::count(root.children, key, &YamlNode::key) > 0;
  };
  if (has("jobs")) return;  // A workflow for GitHub Actions.
  if (!has("project")) text += "project: {repo: .}\n";
  if (!has("suites")) text += "suites: [{name: example, run: example}]\n";
  parse_config(text, page);
}

TEST(ConfigExamples, InTheDocsLoad) {
  std::vector<fs::path> pages = files_in("docs", ".md");
  for (const fs::path& file : fs::directory_iterator(source_path(""))) {
    if (file.filename() == "README.md" || file.filename() == "ARCHITECTURE.md")
      pages.push_back(file);
  }
  int examples = 0;
  for (const fs::path& page : pages) {
    for (const std::string& block : yaml_blocks(read_file(page))) {
      EXPECT_NO_THROW(load_example(block, page));
      ++examples;
    }
  }
  EXPECT_GE(examples, 5);
}

TEST(ConfigExamples, InTheExamplesDirectoryLoad) {
  const std::vector<fs::path> files = files_in("examples", ".yaml");
  EXPECT_THAT(files, Not(IsEmpty()));
  for (const fs::path& file : files) EXPECT_NO_THROW(load_config(file));
}

TEST(ConfigExamples, OurOwnNeedsNoGpuAndUsesOneThatIsThere) {
  const Config config = load_config(source_path("config.yaml"));
  ASSERT_EQ(config.suites.size(), 2U);
  EXPECT_EQ(config.suites[0].workloads.at(3).gpus, 0);
  EXPECT_EQ(config.suites[1].workloads.at(3).gpus, kGpuIfAny);
}

}  // namespace
}  // namespace perfsheriff
