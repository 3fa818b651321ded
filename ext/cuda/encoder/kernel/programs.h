// All that list.h names.
#pragma once

#include "cabac_bins.h"
#include "cabac_ranges.h"
#include "cavlc.h"
#include "deblock.h"
#include "inter.h"
#include "intra.h"
#include "links.h"
#include "list.h"
#include "output.h"
#include "reference.h"
#include "search.h"
#include "source.h"
