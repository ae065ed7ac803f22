// What uses.txt passes its constants to.
#pragma once
#include <algorithm>
#include <array>
#include <cstdio>

#define BOTH __host__ __device__

constexpr int K = 1;
enum { E1 = 1 };
static __device__ int global;
template <int N> struct Int {
  static constexpr int value = N;
};
BOTH constexpr int one() { return 1; }
BOTH inline int val(int v) { return v; }
BOTH inline int ref(const int &v) { return v; }
BOTH inline int dref(const double &v) { return v; }
BOTH constexpr int cref(const int &v) { return v; }
BOTH constexpr int cref2(const int &v, int w) { return v + w; }
template <class T> BOTH inline int tref(const T &v) { return 1; }
template <class T> BOTH inline int tfwd(T &&v) { return 1; }
template <class T> BOTH inline int tval(T v) { return 1; }
BOTH inline int first(const int *p) { return *p; }
BOTH constexpr int cfirst(const int *p) { return *p; }
BOTH constexpr int cat(const int *p, int i) { return p[i]; }
struct Holder {
  const int &r;
};
struct Boxed {
  int v;
  BOTH Boxed(const int &a) : v(a) {}
  BOTH void operator+=(const int &a) { v += a; }
  BOTH void operator=(const int &a) { v = a; }
  BOTH Boxed operator*(const int &a) const { return v * a; }
  BOTH int operator[](const int &a) const { return a; }
  BOTH int operator()(const int &a) const { return a; }
  BOTH int add(const int &a) const { return a; }
  BOTH operator long() const { return v; }
};
BOTH inline int unbox(Boxed b) { return b.v; }
struct P {
  int x, y, all[2];
  static constexpr int sv = 1;
  BOTH int sum() const { return x + y; }
  BOTH constexpr int csum() const { return x + y; }
  BOTH constexpr int cplus(int i) const { return x + i; }
  BOTH static int stat() { return 1; }
  BOTH constexpr int operator()(int i) const { return i; }
  BOTH constexpr int operator[](int i) const { return all[i]; }
};
BOTH constexpr P operator+(const P &a, const P &b) { return {a.x + b.x}; }
BOTH inline P operator-(P a, P b) { return {a.x - b.x}; }
struct Outer {
  P p;
  int i;
};
BOTH inline int pval(P p) { return p.x; }
BOTH inline int pref(const P &p) { return p.x; }
BOTH constexpr int cpref(const P &p) { return p.x; }
BOTH constexpr int cpref2(const P &p, int i) { return p.x + i; }
BOTH constexpr int cpval2(P p, int i) { return p.x + i; }
struct Tag {
  BOTH constexpr int operator()(int i) const { return i; }
  BOTH constexpr operator int() const { return 1; }
};
BOTH inline int tag(Tag) { return 1; }
struct Own {
  int x;
  BOTH constexpr Own(int a) : x(a) {}
  BOTH constexpr Own(const Own &o) : x(o.x) {}
};
struct Num {
  int x;
  BOTH operator int() const { return x; }
};
BOTH inline bool operator==(const Boxed &a, const int &b) { return a.v == b; }
BOTH inline int operator-(const int &a, const Boxed &b) { return a - b.v; }
BOTH inline void operator<<(Boxed &a, const int &b) { a.v = b; }
BOTH inline bool operator==(const P &a, const P &b) { return a.x == b.x; }
using Ref = const int &;
BOTH inline int aref(Ref v) { return v; }
BOTH inline int uref(const unsigned int &v) { return v; }
BOTH inline int over(int v) { return v; }
template <class T> BOTH inline int over(const T &v) { return 1; }
BOTH inline int pover(P v) { return v.x; }
template <class T> BOTH inline int pover(const T &v) { return 1; }
