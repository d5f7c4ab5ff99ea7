#include <setjmp.h>
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>
static jmp_buf back; static ucontext_t m, f; static char st[65536];
__attribute__((noinline)) void fail(void) { usleep(10000); longjmp(back, 1); }
__attribute__((noinline)) void attempt(void) { fail(); }
__attribute__((noinline)) void after(void) { usleep(30000); }
__attribute__((noinline)) void retry(void) { for (volatile int i = 0; i < 3; i++) { if (!setjmp(back)) attempt(); after(); } }
void fiber(void) { usleep(10000); swapcontext(&f, &m); usleep(10000); }
void resume(void) { swapcontext(&m, &f); }
int main(void) { retry();
  getcontext(&f); f.uc_stack.ss_sp = st; f.uc_stack.ss_size = sizeof st; f.uc_link = &m; makecontext(&f, fiber, 0);
  resume(); usleep(50000); resume(); puts("ok"); }
