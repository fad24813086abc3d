// This has moved. Include bot/analysis/case_report.h instead.
#pragma once

#include "bot/analysis/case_report.h"
