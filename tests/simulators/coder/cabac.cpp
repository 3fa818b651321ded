#include "cabac.h"

#include <utility>

namespace simulator {
namespace {

// Tables 9-44 and 9-45 of H.264.
constexpr uint8_t kUnlikelyRange[63][4] = {
    {128, 176, 208, 240}, {128, 167, 197, 227}, {128, 158, 187, 216}, {123, 150, 178, 205},
    {116, 142, 169, 195}, {111, 135, 160, 185}, {105, 128, 152, 175}, {100, 122, 144, 166},
    {95, 116, 137, 158},  {90, 110, 130, 150},  {85, 104, 123, 142},  {81, 99, 117, 135},
    {77, 94, 111, 128},   {73, 89, 105, 122},   {69, 85, 100, 116},   {66, 80, 95, 110},
    {62, 76, 90, 104},    {59, 72, 86, 99},     {56, 69, 81, 94},     {53, 65, 77, 89},
    {51, 62, 73, 85},     {48, 59, 69, 80},     {46, 56, 66, 76},     {43, 53, 63, 72},
    {41, 50, 59, 69},     {39, 48, 56, 65},     {37, 45, 54, 62},     {35, 43, 51, 59},
    {33, 41, 48, 56},     {32, 39, 46, 53},     {30, 37, 43, 50},     {29, 35, 41, 48},
    {27, 33, 39, 45},     {26, 31, 37, 43},     {24, 30, 35, 41},     {23, 28, 33, 39},
    {22, 27, 32, 37},     {21, 26, 30, 35},     {20, 24, 29, 33},     {19, 23, 27, 31},
    {18, 22, 26, 30},     {17, 21, 25, 28},     {16, 20, 23, 27},     {15, 19, 22, 25},
    {14, 18, 21, 24},     {14, 17, 20, 23},     {13, 16, 19, 22},     {12, 15, 18, 21},
    {12, 14, 17, 20},     {11, 14, 16, 19},     {11, 13, 15, 18},     {10, 12, 15, 17},
    {10, 12, 14, 16},     {9, 11, 13, 15},      {9, 11, 12, 14},      {8, 10, 12, 14},
    {8, 9, 11, 13},       {7, 9, 11, 12},       {7, 9, 10, 12},       {7, 8, 10, 11},
    {6, 8, 9, 11},        {6, 7, 9, 10},        {6, 7, 8, 9}};
constexpr uint8_t kAfterUnlikely[63] = {
    0,  0,  1,  2,  2,  4,  4,  5,  6,  7,  8,  9,  9,  11, 11, 12, 13, 13, 15, 15, 16,
    16, 18, 18, 19, 19, 21, 21, 22, 22, 23, 24, 24, 25, 26, 26, 27, 27, 28, 29, 29, 30,
    30, 30, 31, 32, 32, 33, 33, 33, 34, 34, 35, 35, 35, 36, 36, 36, 37, 37, 37, 38, 38};

}  // namespace

Context::Context(int slope, int offset, int qp) {
  const int value = std::clamp((slope * std::clamp(qp, 0, 51) >> 4) + offset, 1, 126);
  likely = value > 63;
  state = likely ? value - 64 : 63 - value;
}

void Cabac::put(bool bit) {
  if (!std::exchange(at_start_, false)) out_.flag(bit);
  for (; outstanding_ > 0; --outstanding_) out_.flag(!bit);
}

void Cabac::renormalise() {
  for (; range_ < 256; range_ *= 2, low_ *= 2) {
    if (low_ >= 256 && low_ < 512) {
      low_ -= 256;
      ++outstanding_;
    } else {
      put(low_ >= 512);
      low_ %= 512;
    }
  }
}

void Cabac::decision(Context& context, bool bin) {
  const unsigned unlikely = kUnlikelyRange[context.state][range_ >> 6 & 3];
  range_ -= unlikely;
  if (bin == context.likely) {
    context.state = std::min(context.state + 1, 62);
  } else {
    low_ += std::exchange(range_, unlikely);
    if (context.state == 0) context.likely = bin;
    context.state = kAfterUnlikely[context.state];
  }
  renormalise();
}

void Cabac::bypass(bool bin) {
  low_ = 2 * low_ + (bin ? range_ : 0);
  if (low_ >= 512 && low_ < 1024) {
    low_ -= 512;
    ++outstanding_;
  } else {
    put(low_ >= 1024);
    low_ %= 1024;
  }
}

void Cabac::terminate(bool bin) {
  range_ -= 2;
  if (bin) low_ += std::exchange(range_, 2);
  renormalise();
  if (!bin) return;
  put((low_ >> 9 & 1) != 0);
  out_.bits(low_ >> 7 | 1, 2);
  low_ = 0;
  range_ = 510;
  at_start_ = true;
}

}  // namespace simulator
