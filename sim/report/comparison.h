#pragma once

#include "sim/report/saved_report.h"

namespace hexlane::sim {

// Where two runs differ, for a terminal: settings, headline figures, layers, and the time of each unit.
std::string format_comparison(const SavedReport& a, const SavedReport& b);

}  // namespace hexlane::sim
