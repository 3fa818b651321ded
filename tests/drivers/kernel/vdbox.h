// Stands in for VDBox, Intel's video engine. It writes the headers of H.264 and H.265 that ANV
// inserts, and puts filler in place of the coded blocks.
#pragma once

#include <cstdint>

namespace stand_in {

// Runs the batch buffer at a GPU address.
void run_on_vdbox(uint64_t address);

}  // namespace stand_in
