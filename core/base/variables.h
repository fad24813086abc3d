// Environment variables: reading ours, and naming those of a command.
#pragma once

#include <string>
#include <string_view>

namespace perfsheriff {

// An empty variable counts as unset: Actions and systemd pass one for a value that is missing.
std::string read_variable(const std::string& name, std::string_view otherwise = {});

// The form that a name takes in a variable's: "batch-size" is BATCH_SIZE.
std::string variable_form(std::string_view name);

}  // namespace perfsheriff
