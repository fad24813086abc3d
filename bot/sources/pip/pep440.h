// Moved to bot/sources/pip/packaging.h.
#pragma once

#include "bot/sources/pip/packaging.h"
