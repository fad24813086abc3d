// Moved to bot/report/markdown.h.
#pragma once

#include "bot/report/markdown.h"
