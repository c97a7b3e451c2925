/* Ends in a chosen way, for the monitor's tests: mishap LIBMISHAPS STEP...
   It begins once its standard input is closed. A step is one of the words below or a function of the
   library, which "thread:" before it runs on a thread of its own. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static sigjmp_buf recovery;
static int* volatile nowhere = (int*)8;

static void recover(int number) { siglongjmp(recovery, 1); }
static void raise_again(int number) { signal(number, SIG_DFL), raise(number); }
static void abort_instead(int number) { abort(); }
static void exit_instead(int number) { _exit(9); }

static void* own_fault(void* unused) {
  *nowhere = 1;
  return NULL;
}

static void survive_a_fault(void) {
  signal(SIGSEGV, recover);
  if (!sigsetjmp(recovery, 1)) own_fault(NULL);
  signal(SIGSEGV, SIG_DFL);
}

static char* page;
/* NOLINTNEXTLINE(bugprone-signal-handler): on Linux it is a bare system call */
static void open_page(int signal) { mprotect(page, 1, PROT_READ | PROT_WRITE); }
__attribute__((noinline)) static void touch_page(void) { *(volatile char*)page = 1; }
__attribute__((noinline)) static void first_caller(void) {
  touch_page();
  __asm__ volatile("");
}
__attribute__((noinline)) static void second_caller(void) {
  touch_page();
  __asm__ volatile("nop");
}

/* Survives many faults, and dies of one at the same instruction under another caller. */
static void migrate_a_page(void) {
  page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  signal(SIGSEGV, open_page);
  for (int i = 0; i < 1000; i++) {
    first_caller();
    mprotect(page, 1, PROT_NONE);
  }
  signal(SIGSEGV, SIG_DFL);
  second_caller();
}

static void lose_a_child(void) {
  int status = 0;
  if (fork() == 0) abort();
  wait(&status);
  if (!WIFSIGNALED(status)) exit(1);
}

static void run(void* library, const char* step) {
  const int threaded = !strncmp(step, "thread:", 7);
  const char* name = threaded ? step + 7 : step;
  void* (*function)(void*) = strcmp(name, "own_fault") ? dlsym(library, name) : (void*)own_fault;
  pthread_t thread;
  if (!threaded)
    function(NULL);
  else if (pthread_create(&thread, NULL, function, NULL) == 0)
    pthread_join(thread, NULL);
}

int main(int argc, char** argv) {
  void* library = dlopen(argv[1], RTLD_NOW);
  char byte;
  while (read(0, &byte, 1) > 0) continue;
  for (int i = 2; i < argc; i++) {
    if (!strcmp(argv[i], "reraising"))
      signal(SIGSEGV, raise_again);
    else if (!strcmp(argv[i], "aborting"))
      signal(SIGSEGV, abort_instead);
    else if (!strcmp(argv[i], "exiting"))
      signal(SIGSEGV, exit_instead);
    else if (!strcmp(argv[i], "survive"))
      survive_a_fault();
    else if (!strcmp(argv[i], "migrate"))
      migrate_a_page();
    else if (!strcmp(argv[i], "child"))
      lose_a_child();
    else if (!strcmp(argv[i], "sleep"))
      pause();
    else if (!strcmp(argv[i], "stop"))
      raise(SIGSTOP);
    else if (!strcmp(argv[i], "exec"))
      execlp("sh", "sh", "-c", "exit 5", NULL);
    else
      run(library, argv[i]);
  }
  return 0;
}
