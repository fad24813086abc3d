// Moved to bot/store/tasks.h.
#pragma once

#include "bot/store/tasks.h"
