// The functions of DirectXMath that GStreamer calls. MinGW's header has only the types that store
// values, and Debian does not package Microsoft's. Vectors are rows, and space is left-handed.
#pragma once

#include <directxmath.h>

#include <array>
#include <cmath>
#include <cstring>

namespace DirectX {

using XMVECTOR = std::array<float, 4>;
using XMMATRIX = std::array<XMVECTOR, 4>;

// MinGW declares this constructor, and does not define it.
inline XMFLOAT4X4::XMFLOAT4X4(const float* values) {
  std::memcpy(m, values, sizeof m);
}

inline float XMConvertToRadians(float degrees) {
  return degrees * std::acos(-1.F) / 180;
}

inline bool XMScalarNearEqual(float a, float b, float epsilon) {
  return std::abs(a - b) <= epsilon;
}

inline XMVECTOR XMVectorSet(float x, float y, float z, float w) {
  return {x, y, z, w};
}

inline float XMVector3Dot(const XMVECTOR& a, const XMVECTOR& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

inline XMVECTOR XMVector3Cross(const XMVECTOR& a, const XMVECTOR& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0], 0};
}

inline XMVECTOR XMVector3Normalize(const XMVECTOR& v) {
  const float length = std::sqrt(XMVector3Dot(v, v));
  return {v[0] / length, v[1] / length, v[2] / length, 0};
}

inline XMMATRIX XMLoadFloat4x4A(const XMFLOAT4X4* stored) {
  XMMATRIX matrix;
  std::memcpy(&matrix, stored->m, sizeof matrix);
  return matrix;
}

inline void XMStoreFloat4x4(XMFLOAT4X4* stored, const XMMATRIX& matrix) {
  std::memcpy(stored->m, &matrix, sizeof matrix);
}

inline void XMStoreFloat4x4A(XMFLOAT4X4A* stored, const XMMATRIX& matrix) {
  XMStoreFloat4x4(stored, matrix);
}

inline XMMATRIX XMMatrixScaling(float x, float y, float z) {
  return {{{x, 0, 0, 0}, {0, y, 0, 0}, {0, 0, z, 0}, {0, 0, 0, 1}}};
}

inline XMMATRIX XMMatrixIdentity() {
  return XMMatrixScaling(1, 1, 1);
}

// Turns axis `from` towards axis `to`.
inline XMMATRIX rotation(int from, int to, float angle) {
  XMMATRIX matrix = XMMatrixIdentity();
  matrix[from][from] = matrix[to][to] = std::cos(angle);
  matrix[from][to] = std::sin(angle);
  matrix[to][from] = -std::sin(angle);
  return matrix;
}

inline XMMATRIX XMMatrixRotationX(float angle) {
  return rotation(1, 2, angle);
}

inline XMMATRIX XMMatrixRotationY(float angle) {
  return rotation(2, 0, angle);
}

inline XMMATRIX XMMatrixRotationZ(float angle) {
  return rotation(0, 1, angle);
}

inline XMMATRIX XMMatrixLookAtLH(const XMVECTOR& eye, const XMVECTOR& focus, const XMVECTOR& up) {
  const XMVECTOR z = XMVector3Normalize({focus[0] - eye[0], focus[1] - eye[1], focus[2] - eye[2]});
  const XMVECTOR x = XMVector3Normalize(XMVector3Cross(up, z));
  const XMVECTOR y = XMVector3Cross(z, x);
  return {{{x[0], y[0], z[0], 0},
           {x[1], y[1], z[1], 0},
           {x[2], y[2], z[2], 0},
           {-XMVector3Dot(x, eye), -XMVector3Dot(y, eye), -XMVector3Dot(z, eye), 1}}};
}

inline XMMATRIX XMMatrixOrthographicOffCenterLH(float left, float right, float bottom, float top,
                                                float near_z, float far_z) {
  XMMATRIX matrix = XMMatrixScaling(2 / (right - left), 2 / (top - bottom), 1 / (far_z - near_z));
  matrix[3] = {(left + right) / (left - right), (top + bottom) / (bottom - top),
               near_z / (near_z - far_z), 1};
  return matrix;
}

inline XMMATRIX XMMatrixPerspectiveFovLH(float fov_y, float aspect, float near_z, float far_z) {
  const float height = 1 / std::tan(fov_y / 2);
  const float range = far_z / (far_z - near_z);
  return {{{height / aspect, 0, 0, 0},
           {0, height, 0, 0},
           {0, 0, range, 1},
           {0, 0, -range * near_z, 0}}};
}

inline XMMATRIX operator*(const XMMATRIX& a, const XMMATRIX& b) {
  XMMATRIX product{};
  for (int row = 0; row < 4; ++row) {
    for (int column = 0; column < 4; ++column) {
      for (int i = 0; i < 4; ++i) product[row][column] += a[row][i] * b[i][column];
    }
  }
  return product;
}

inline bool XMVerifyCPUSupport() {
  return true;
}

}  // namespace DirectX
