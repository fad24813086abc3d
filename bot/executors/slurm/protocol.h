// Moved to bot/executors/slurm/commands.h.
#pragma once

#include "bot/executors/slurm/commands.h"
