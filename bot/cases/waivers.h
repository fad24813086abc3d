// Moved to bot/cases/triage.h.
#pragma once

#include "bot/cases/triage.h"
