#include "scenes.h"

#include <algorithm>
#include <cmath>

namespace gstgpu::test {
namespace {

// Returns a hash from 0 to 255.
int random_at(uint32_t seed, int x, int y) {
  uint32_t mixed = seed * 0x9E3779B1U + x * 0x85EBCA77U + y * 0xC2B2AE3DU;
  for (int round = 0; round < 2; ++round) mixed = (mixed ^ mixed >> 15) * 0x2C1B3C6DU;
  return static_cast<int>(mixed >> 24);
}

// Returns a value from -1 to 1 that varies over distances of about one unit.
double smooth_noise(uint32_t seed, double x, double y) {
  const auto column = static_cast<int>(std::floor(x));
  const auto row = static_cast<int>(std::floor(y));
  const auto along = [&](int line) {
    const int left = random_at(seed, column, line);
    return left + (random_at(seed, column + 1, line) - left) * (x - column);
  };
  return (along(row) + (along(row + 1) - along(row)) * (y - row)) / 128 - 1;
}

double landscape(const Scene& scene, int number, int plane, double x, double y) {
  uint32_t seed = 8 * scene.seed + plane;
  const double object_x = x - 3.7 * number;
  const double object_y = y + 2.2 * number;
  if (smooth_noise(scene.seed, object_x / 23, object_y / 19) > 0.5) {
    x = object_x;
    y = object_y;
    seed += 4;
  } else {
    const double zoom = 1 + 0.01 * std::sin(number / 4.0);
    x = x * zoom + scene.pan[0] * number;
    y = y * zoom + scene.pan[1] * number;
  }
  const double broad = smooth_noise(seed, x / 37, y / 31);
  const double detail =
      30 * smooth_noise(seed, x / 9, y / 7) + 22 * smooth_noise(seed, x / 2.5, y / 2.5);
  return 128 + (70 * broad + (broad > -0.3 ? detail : 0)) * (plane == 0 ? 1 : 0.5);
}

}  // namespace

Bytes Scene::frame(int number) const {
  Bytes bytes;
  for (int row = 0; row < size.height * 3 / 2; ++row) {
    for (int x = 0; x < size.width; ++x) {
      const int noise = random_at(seed * 1000 + number, x, row);
      const bool luma = row < size.height;
      switch (content) {
        case Content::Noise: bytes.push_back(noise); break;
        case Content::BlackAndWhite:
          bytes.push_back(random_at(seed + number, x >> seed % 5, row >> seed % 5) < 128 ? 0 : 255);
          break;
        case Content::Flat: bytes.push_back(random_at(seed, number / 2, luma ? 2 : x % 2)); break;
        case Content::Landscape:
          bytes.push_back(static_cast<uint8_t>(
              luma ? landscape(*this, number, 0, x, row) + (noise & 3)
                   : landscape(*this, number, 1 + x % 2, x - x % 2, 2 * (row - size.height))));
      }
    }
  }
  return bytes;
}

std::vector<Bytes> varied_clip(Size size) {
  using enum Content;
  const std::pair<Scene, int> shots[] = {
      {{Landscape, size, 1}, 80},          {{Flat, size, 2}, 20},
      {{Landscape, size, 3, {9, 4}}, 70},  {{Noise, size}, 5},
      {{Landscape, size, 4, {0, 0}}, 120}, {{Landscape, size, 5}, 5}};
  std::vector<Bytes> frames;
  for (const auto& [scene, count] : shots) {
    for (int number = 0; number < count; ++number) frames.push_back(scene.frame(number));
  }
  return frames;
}

Bytes faded(Bytes nv12, double gain) {
  for (size_t i = 0; i < nv12.size(); ++i) {
    const double black = i < nv12.size() * 2 / 3 ? 16 : 128;
    nv12[i] = static_cast<uint8_t>(std::clamp(black + (nv12[i] - black) * gain + 0.5, 0.0, 255.0));
  }
  return nv12;
}

Bytes deepened(ByteSpan nv12) {
  Bytes p010;
  for (size_t i = 0; i < nv12.size(); ++i)
    append(p010, Bytes{static_cast<uint8_t>((nv12[i] + i / 64) << 6), nv12[i]});
  return p010;
}

std::vector<int8_t> random_offsets(Size size, std::mt19937& random, int block_size) {
  std::vector<int8_t> offsets(static_cast<size_t>(divide_up(size.width, block_size)) *
                              divide_up(size.height, block_size));
  for (int8_t& offset : offsets)
    offset = static_cast<int8_t>(random() % 3 == 0 ? random() % 103 - 51 : 0);
  return offsets;
}

}  // namespace gstgpu::test
