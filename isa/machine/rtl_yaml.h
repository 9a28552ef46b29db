#pragma once

#include "isa/machine/rtl_sources.h"

namespace hexlane {

// The config's `rtl` section, for these blocks; the files of the others need not be there.
RtlSources load_rtl_sources(const std::string& config, const std::vector<std::string>& overrides,
                            const std::vector<std::string>& amendments, const std::set<RtlBlock>& blocks);

}  // namespace hexlane
