#pragma once
#ifdef LAB
constexpr unsigned tune_hash(const char* s) { unsigned h = 0; for (; *s; ++s) h = h * 131 + *s; return h % 8191; }
template <unsigned N> struct TuneIndex { static constexpr unsigned v = N; };
extern short host_tune[8191];
#ifdef __CUDACC__
extern "C" { __constant__ short device_tune[8191]; }
#endif
#ifdef __CUDA_ARCH__
#define TUNE(name, value) ((value) + device_tune[TuneIndex<tune_hash(#name)>::v])
#else
#define TUNE(name, value) ((value) + host_tune[TuneIndex<tune_hash(#name)>::v])
#endif
#else
#define TUNE(name, value) (value)
#endif
