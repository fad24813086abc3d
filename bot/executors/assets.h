// What the bot has that measured code must not get.
#pragma once

#include "bot/config/config.h"
#include "core/process/process.h"

namespace perfsheriff {

BotAssets find_assets(const Config& config);

// A runner is started with none of the bot's secrets, in case its commands have no sandbox.
Command without_secrets(Command command);

}  // namespace perfsheriff
