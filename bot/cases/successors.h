// Moved to bot/cases/follow_up.h.
#pragma once

#include "bot/cases/follow_up.h"
