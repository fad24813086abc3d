// What the bot has that measured code must not get.
#pragma once

#include "bot/config/config.h"
#include "core/process/process.h"

namespace perfsheriff {

// Lists the bot's secrets and files that the runner's sandbox must protect from measured code.
BotAssets find_assets(const Config& config);

// Removes the bot's secrets from a runner's environment, in case its commands run without a
// sandbox.
Command without_secrets(Command command);

}  // namespace perfsheriff
