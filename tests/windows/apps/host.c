/* A program that does not link OpenCL.

     host plugin DLL ARGUMENT...   loads the library late, and runs it
     host child COMMAND_LINE       starts that, and waits for it
     host launcher COMMAND_LINE    starts that, and leaves at once
     host echo ARGUMENT...         prints each in UTF-8, between brackets */
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

static char* narrow(const wchar_t* text) {
  char* bytes = calloc(1, 4096);
  WideCharToMultiByte(CP_UTF8, 0, text, -1, bytes, 4096, NULL, NULL);
  return bytes;
}

static int run_plugin(int count, wchar_t** words) {
  char* arguments[16] = {NULL};
  for (int i = 0; i < count && i < 15; i++) arguments[i] = narrow(words[i]);
  void* const run = (void*)GetProcAddress(LoadLibraryW(words[0]), "run_plugin");
  return run ? ((int (*)(int, char**))run)(count, arguments) : 2;
}

static int start(wchar_t* line, BOOL waits) {
  STARTUPINFOW startup = {.cb = sizeof startup};
  PROCESS_INFORMATION child;
  DWORD code = 0;
  if (!CreateProcessW(NULL, line, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &child)) return 2;
  if (waits && WaitForSingleObject(child.hProcess, INFINITE) == WAIT_OBJECT_0)
    GetExitCodeProcess(child.hProcess, &code);
  return (int)code;
}

int wmain(int count, wchar_t** words) {
  if (count < 3) return 2;
  if (!wcscmp(words[1], L"plugin")) return run_plugin(count - 2, words + 2);
  if (wcscmp(words[1], L"echo") != 0) return start(words[2], !wcscmp(words[1], L"child"));
  for (int i = 2; i < count; i++) printf("[%s]", narrow(words[i]));
  return 0;
}
