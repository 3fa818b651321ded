// Includes the program of each of GST_GPU_H265_KERNELS.
#pragma once

#include "../kernel/kernel_list.h"
#include "ctu_bins.h"
#include "deblock.h"
#include "derive_qps.h"
#include "encode_intra.h"
#include "store_picture.h"
