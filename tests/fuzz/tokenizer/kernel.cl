#define N 4
typedef struct { int a, b[N]; } s;
kernel void k(global int *p, int n) {
  for (int i = 0; i < n; i++) { if (p[i] > 1) p[i] = (int)f(i, "x") ? -1 : 2; else break; }
  do n--; while (n); /* c */ // d
}
