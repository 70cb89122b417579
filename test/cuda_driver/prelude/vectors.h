// CUDA's vector types, with the alignments that decide how wide their loads are.
#pragma once

#define SIMULATOR_VECTORS(name, T)                                   \
  struct name##1 {                                                   \
    T x;                                                             \
  };                                                                 \
  struct alignas(2 * sizeof(T)) name##2 {                            \
    T x, y;                                                          \
  };                                                                 \
  struct name##3 {                                                   \
    T x, y, z;                                                       \
  };                                                                 \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 {       \
    T x, y, z, w;                                                    \
  };                                                                 \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }         \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

SIMULATOR_VECTORS(char, signed char)
SIMULATOR_VECTORS(uchar, unsigned char)
SIMULATOR_VECTORS(short, short)
SIMULATOR_VECTORS(ushort, unsigned short)
SIMULATOR_VECTORS(int, int)
SIMULATOR_VECTORS(uint, unsigned)
SIMULATOR_VECTORS(long, long)
SIMULATOR_VECTORS(ulong, unsigned long)
SIMULATOR_VECTORS(longlong, long long)
SIMULATOR_VECTORS(ulonglong, unsigned long long)
SIMULATOR_VECTORS(float, float)
SIMULATOR_VECTORS(double, double)

struct dim3 {
  unsigned x = 1, y = 1, z = 1;
};
