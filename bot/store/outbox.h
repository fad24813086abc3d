// Moved to bot/store/queues.h.
#pragma once

#include "bot/store/queues.h"
