#pragma once

#include "isa/machine/rtl_sources.h"

// Each of these adds to a block's sources. A path is relative to the file that it is `named_in`.
namespace hexlane {

// A source file, or all that a .f list names.
void add_rtl_file(RtlSource& source, const std::string& path, const std::string& named_in);
void add_include_folder(RtlSource& source, const std::string& path, const std::string& named_in);

// NAME or NAME=VALUE.
void add_define(RtlSource& source, const std::string& assignment);
void add_parameter(RtlSource& source, const std::string& assignment);

}  // namespace hexlane
