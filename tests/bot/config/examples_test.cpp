// The configurations that we show to people must load.
#include "bot/config/load.h"
#include "bot/config/yaml.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/paths.h"

namespace perfsheriff {
namespace {

std::vector<fs::path> files_in(std::string_view folder, std::string_view extension) {
  std::vector<fs::path> files;
  for (const fs::path& file : fs::recursive_directory_iterator(source_path(folder))) {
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

TEST(ConfigExamples, InTheExamplesFolderLoad) {
  const std::vector<fs::path> files = files_in("examples", ".yaml");
  EXPECT_THAT(files, Not(IsEmpty()));
  for (const fs::path& file : files) EXPECT_NO_THROW(load_config(file));
}

TEST(ConfigExamples, OurOwnLoadsWithAndWithoutItsGpuSuite) {
  const fs::path file = source_path("config.yaml");
  EXPECT_EQ(load_config(file).suites.at(0).workloads.size(), 4U);

  const std::string uncommented =
      replace_all(replace_all(read_file(file), "\n  # - ", "\n  - "), "\n  #   ", "\n    ");
  const SuiteConfig gpu = parse_config(uncommented, file).suites.at(1);
  EXPECT_EQ(gpu.workloads.size(), 4U);
  EXPECT_EQ(gpu.workloads[0].gpus, 1);
  EXPECT_THAT(gpu.recipe.command, Not(HasSubstr("CUDA=OFF")));
}

}  // namespace
}  // namespace perfsheriff
