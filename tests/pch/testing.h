// Precompiled. Nearly every test reads these.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "pch/common.h"
