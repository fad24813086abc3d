// The schedulers that the tests run for themselves, on loopback.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "tests/support/fake_github.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {

class Fleet {
 public:
  virtual ~Fleet() = default;

  // How many jobs it was ever given, and how many of them wait or run.
  virtual std::size_t submitted() = 0;
  virtual std::size_t alive() = 0;
  // Takes the machine away from the job that runs, and then gives it to the next.
  virtual void lose_machine() = 0;
};

// A real cluster of one node, n1, with two made-up GPUs. Its partitions are `main`, the default,
// and `short`, which allows five minutes. The box's programs reach it.
class SlurmCluster final : public Fleet {
 public:
  static bool is_installed();
  explicit SlurmCluster(Sandbox& box);
  ~SlurmCluster() override;

  std::size_t submitted() override;
  std::size_t alive() override;
  void lose_machine() override;
  // Runs one of Slurm's commands, and returns its output.
  std::string ask(std::vector<std::string> arguments) const;

 private:
  void start(std::vector<std::string> arguments);

  std::filesystem::path directory_;
  std::vector<std::unique_ptr<Running>> daemons_;
};

// One self-hosted runner of the stand-in. It takes each dispatched run through the steps of
// .github/workflows/perfsheriff-job.yml. Those that use an action are played by their effect.
std::unique_ptr<Fleet> start_actions_runner(FakeGitHub& github, const Sandbox& box);

}  // namespace perfsheriff
