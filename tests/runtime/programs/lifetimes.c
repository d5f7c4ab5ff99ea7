/* A small adapter. It keeps a record and an event of its own at each thread's start and end, and prints both. */
#include <errno.h>
#include <opari_py_adapter.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void say(const char *what)
{
    /* Long enough to need more than one cell. */
    char record[300] = "";
    strcpy(record + 200, what);
    opari_py_record("life", record, sizeof record);
    opari_py_record("NODE", record, sizeof record); /* refused: the core's own tag */
    opari_py_trace(&(opari_py_event){.kind = OPARI_PY_OWN_EVENT + 1, .subject = 99999, .token = 7, .end = 1});
    dprintf(STDOUT_FILENO, "%s\n", what);
    errno = EDOM;
}

static void start(void)
{
    say("start");
}

static void end(void)
{
    say("end");
}

static opari_py_thread_hooks hooks = {start, end};

__attribute__((constructor)) static void load(void)
{
    opari_py_add_thread_hooks(&hooks);
}

#ifndef FORGETFUL
__attribute__((destructor)) static void unload(void)
{
    opari_py_remove_thread_hooks(&hooks);
}
#endif
