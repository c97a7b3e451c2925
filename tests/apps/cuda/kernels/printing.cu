// The text would cost nothing if the macro did not print it.
#define DEBUG(...) printf(__VA_ARGS__)
extern "C" __global__ void describe(const float *samples, int count, float *out, int size) {
  char text[400000];
  text[count] = 0;
  text[0] = samples[0];
  DEBUG("%s\n", text);
}
