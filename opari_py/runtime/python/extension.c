/* opari_py.python._probes: the probes as functions of CPython's stable ABI, with a copy of the core.
 *
 * A generator or coroutine must leave its open regions when it is suspended, and find them again. While it runs, the
 * thread has a journal: a list of (id, descriptor) that entries push and exits pop.
 */
#include <Python.h>
#include <signal.h>
#include <stdlib.h>

/* Calls go straight to this module's copy of the core, and a missing one fails the link, not the import. */
#pragma GCC visibility push(protected)
#include "opari_py_adapter.h"
#pragma GCC visibility pop

#define TEAM_CAPSULE "opari_py.team"

typedef struct {
    PyObject_HEAD
    uint64_t id;
    PyObject *descriptor;
    const char *text; /* owned by `descriptor` */
    PyObject *code;   /* of the function that it is in */
} Region;

static _Thread_local PyObject *journal;
/* Spares a program without coroutines the look at thread-local storage. */
static int journals_are_used;

static PyObject *current_journal(void)
{
    return __atomic_load_n(&journals_are_used, __ATOMIC_RELAXED) ? journal : NULL;
}

static int read_id(PyObject *number, uint64_t *id)
{
    *id = PyLong_AsUnsignedLongLongMask(number);
    return *id != UINT64_MAX || !PyErr_Occurred();
}

static int has_arguments(Py_ssize_t given, Py_ssize_t wanted)
{
    if (given != wanted)
        PyErr_Format(PyExc_TypeError, "the probe takes %zd arguments, not %zd", wanted, given);
    return given == wanted;
}

/* Returns the descriptor of a call with the arguments (id, descriptor). */
static const char *read_region(PyObject *const *arguments, Py_ssize_t count, uint64_t *id)
{
    Py_ssize_t length;
    return has_arguments(count, 2) && read_id(arguments[0], id) ? PyUnicode_AsUTF8AndSize(arguments[1], &length) : NULL;
}

static const char *read_entry(PyObject *list, Py_ssize_t index, uint64_t *id)
{
    unsigned long long number;
    const char *descriptor;
    PyObject *entry = PyList_GetItem(list, index);
    if (!entry || !PyArg_ParseTuple(entry, "Ks", &number, &descriptor))
        return NULL;
    *id = number;
    return descriptor;
}

static PyObject *note_entry(uint64_t id, PyObject *descriptor)
{
    PyObject *list = current_journal();
    if (list) {
        PyObject *entry = Py_BuildValue("(KO)", (unsigned long long)id, descriptor);
        int failed = !entry || PyList_Append(list, entry);
        Py_XDECREF(entry);
        if (failed)
            return NULL;
    }
    Py_RETURN_NONE;
}

/* As in the core, an exit also closes whatever was left open inside the region. */
static PyObject *note_exit(uint64_t id)
{
    PyObject *list = current_journal();
    for (Py_ssize_t index = list ? PyList_Size(list) : 0; index-- > 0;) {
        uint64_t open;
        if (!read_entry(list, index, &open) || (open == id && PyList_SetSlice(list, index, PY_SSIZE_T_MAX, NULL)))
            return NULL;
        if (open == id)
            break;
    }
    Py_RETURN_NONE;
}

#define OPENING(name, result)                                                                                          \
    static PyObject *probe_##name(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count)           \
    {                                                                                                                  \
        uint64_t id;                                                                                                   \
        const char *descriptor = read_region(arguments, count, &id);                                                   \
        if (!descriptor)                                                                                               \
            return NULL;                                                                                               \
        opari_py_##name(id, descriptor);                                                                               \
        return result;                                                                                                 \
    }

#define BY_ID(name, result)                                                                                            \
    static PyObject *probe_##name(PyObject *Py_UNUSED(module), PyObject *number)                                       \
    {                                                                                                                  \
        uint64_t id;                                                                                                   \
        if (!read_id(number, &id))                                                                                     \
            return NULL;                                                                                               \
        opari_py_##name(id);                                                                                           \
        return result;                                                                                                 \
    }

#define PLAIN(name)                                                                                                    \
    static PyObject *probe_##name(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))                           \
    {                                                                                                                  \
        opari_py_##name();                                                                                             \
        Py_RETURN_NONE;                                                                                                \
    }

#define NONE Py_NewRef(Py_None)
OPENING(enter, note_entry(id, arguments[1]))
OPENING(enter_waiting, note_entry(id, arguments[1]))
OPENING(count, NONE)
OPENING(task_begin, NONE)
BY_ID(exit, note_exit(id))
BY_ID(wait, NONE)
BY_ID(work, NONE)
BY_ID(arrive, NONE)
BY_ID(join, NONE)
BY_ID(task_end, NONE)
PLAIN(on)
PLAIN(off)
PLAIN(finish)

static PyObject *probe_team_fork(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count)
{
    uint64_t id;
    const char *descriptor = read_region(arguments, count, &id);
    if (!descriptor)
        return NULL;
    opari_py_team *team = opari_py_team_fork(id, descriptor);
    return team ? PyCapsule_New(team, TEAM_CAPSULE, NULL) : NONE;
}

static PyObject *probe_team_begin(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *handle;
    unsigned long long id;
    int member;
    if (!PyArg_ParseTuple(arguments, "OKi", &handle, &id, &member))
        return NULL;
    if (PyCapsule_IsValid(handle, TEAM_CAPSULE))
        opari_py_team_begin(PyCapsule_GetPointer(handle, TEAM_CAPSULE), id, member, 0);
    Py_RETURN_NONE;
}

static PyObject *probe_place(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    unsigned long long id;
    unsigned first_line, last_line;
    if (!PyArg_ParseTuple(arguments, "KII", &id, &first_line, &last_line))
        return NULL;
    opari_py_place(id, first_line, last_line);
    Py_RETURN_NONE;
}

static int is_journal(PyObject *object)
{
    if (!PyList_Check(object))
        PyErr_SetString(PyExc_TypeError, "a journal is a list");
    return PyList_Check(object);
}

static PyObject *probe_resume(PyObject *Py_UNUSED(module), PyObject *list)
{
    if (!is_journal(list))
        return NULL;
    for (Py_ssize_t index = 0; index < PyList_Size(list); index++) {
        uint64_t id;
        const char *descriptor = read_entry(list, index, &id);
        if (!descriptor)
            return NULL;
        opari_py_resume(id, descriptor);
    }
    __atomic_store_n(&journals_are_used, 1, __ATOMIC_RELAXED);
    PyObject *previous = journal ? journal : NONE;
    journal = Py_NewRef(list);
    return previous;
}

static PyObject *probe_suspend(PyObject *Py_UNUSED(module), PyObject *previous)
{
    if (previous != Py_None && !is_journal(previous))
        return NULL;
    PyObject *list = journal;
    journal = previous == Py_None ? NULL : Py_NewRef(previous);
    uint64_t id;
    for (Py_ssize_t index = list ? PyList_Size(list) : 0; index-- > 0 && read_entry(list, index, &id);)
        opari_py_suspend(id);
    Py_XDECREF(list);
    return PyErr_Occurred() ? NULL : NONE;
}

static PyObject *probe_has_journal(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return PyBool_FromLong(current_journal() != NULL);
}

static void end_as_asked(int number)
{
    opari_py_finish_if_idle();
    raise(number);
}

/* The process still dies of the signal, at once, and a handler of the program's own takes precedence. */
static PyObject *probe_expect_termination(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    struct sigaction current, action = {.sa_handler = end_as_asked, .sa_flags = SA_RESETHAND};
    if (!sigaction(SIGTERM, NULL, &current) && current.sa_handler == SIG_DFL)
        sigaction(SIGTERM, &action, NULL);
    Py_RETURN_NONE;
}

/* Starts the profile if no probe has, and brings its clocks and CPU times up to date. Returns which run it is part of. */
static PyObject *probe_checkpoint(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    static int has_started;
    if (!__atomic_exchange_n(&has_started, 1, __ATOMIC_RELAXED))
        opari_py_note("notebook");
    opari_py_finish();
    const char *run = getenv("OPARI_PY_RUN");
    return run ? PyUnicode_DecodeFSDefault(run) : PyErr_Format(PyExc_OSError, "OPARI_PY_RUN has been removed");
}

#define ADDRESS(name) #name, (unsigned long long)(uintptr_t)opari_py_##name

static PyObject *probe_addresses(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return Py_BuildValue("{sKsKsKsKsK}", ADDRESS(enter), ADDRESS(exit), ADDRESS(count), ADDRESS(on), ADDRESS(off));
}

static PyObject *new_region(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords))
{
    unsigned long long id;
    PyObject *descriptor, *code;
    if (!PyArg_ParseTuple(arguments, "KUO", &id, &descriptor, &code))
        return NULL;
    const char *text = PyUnicode_AsUTF8AndSize(descriptor, NULL);
    Region *region = text ? (Region *)PyType_GenericAlloc(type, 0) : NULL;
    if (region) {
        region->id = id;
        region->descriptor = Py_NewRef(descriptor);
        region->text = text;
        region->code = Py_NewRef(code);
    }
    return (PyObject *)region;
}

static void free_region(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    Py_XDECREF(((Region *)self)->descriptor);
    Py_XDECREF(((Region *)self)->code);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

static PyObject *enter_region(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    const Region *region = (Region *)self;
    opari_py_enter(region->id, region->text);
    return note_entry(region->id, region->descriptor);
}

static PyObject *exit_region(PyObject *self, PyObject *const *Py_UNUSED(exception), Py_ssize_t Py_UNUSED(count))
{
    opari_py_exit(((Region *)self)->id);
    return note_exit(((Region *)self)->id);
}

/* `opari_py.region`. `self` is (latest, find): a dict with the Region last found under each name, and the function
 * that finds one if that is another function's. Regions are never freed, so a borrowed one stays valid. */
static PyObject *recall_region(PyObject *self, PyObject *const *arguments, Py_ssize_t count, PyObject *keywords)
{
    if (count + (keywords ? PyTuple_Size(keywords) : 0) != 1)
        return PyErr_Format(PyExc_TypeError, "region() takes one argument, the name");
    PyObject *latest = PyDict_GetItemWithError(PyTuple_GetItem(self, 0), arguments[0]);
    PyFrameObject *frame = latest ? PyEval_GetFrame() : NULL;
    PyObject *code = frame ? (PyObject *)PyFrame_GetCode(frame) : NULL;
    int is_current = code && code == ((Region *)latest)->code;
    Py_XDECREF(code);
    if (is_current)
        return Py_NewRef(latest);
    return PyErr_Occurred() ? NULL : PyObject_CallFunctionObjArgs(PyTuple_GetItem(self, 1), arguments[0], NULL);
}

static PyObject *probe_recalling(PyObject *Py_UNUSED(module), PyObject *latest_and_find)
{
    static PyMethodDef function = {
        "region",
        (PyCFunction)(void (*)(void))recall_region,
        METH_FASTCALL | METH_KEYWORDS,
        "region(name)\n--\n\nMeasures a block, as `with region(name):`, or each call of a function, as a decorator.",
    };
    PyObject *latest, *find;
    if (!PyArg_ParseTuple(latest_and_find, "O!O", &PyDict_Type, &latest, &find))
        return NULL;
    return PyCFunction_NewEx(&function, latest_and_find, NULL);
}

#define METHOD(name, function, convention) {name, (PyCFunction)(void (*)(void))function, convention, NULL}
#define PROBE(name, convention) METHOD(#name, probe_##name, convention)

static PyMethodDef region_methods[] = {
    METHOD("__enter__", enter_region, METH_NOARGS),
    METHOD("__exit__", exit_region, METH_FASTCALL),
    {0},
};

static PyType_Slot region_slots[] = {
    {Py_tp_new, (void *)new_region},
    {Py_tp_dealloc, (void *)free_region},
    {Py_tp_methods, region_methods},
    {0},
};

static PyType_Spec region_type = {
    .name = "opari_py.python._probes.Region",
    .basicsize = sizeof(Region),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .slots = region_slots,
};

static PyMethodDef probes[] = {
    PROBE(enter, METH_FASTCALL),
    PROBE(enter_waiting, METH_FASTCALL),
    PROBE(count, METH_FASTCALL),
    PROBE(task_begin, METH_FASTCALL),
    PROBE(team_fork, METH_FASTCALL),
    PROBE(team_begin, METH_VARARGS),
    PROBE(exit, METH_O),
    PROBE(wait, METH_O),
    PROBE(work, METH_O),
    PROBE(arrive, METH_O),
    PROBE(join, METH_O),
    PROBE(task_end, METH_O),
    PROBE(place, METH_VARARGS),
    PROBE(resume, METH_O),
    PROBE(suspend, METH_O),
    PROBE(has_journal, METH_NOARGS),
    PROBE(expect_termination, METH_NOARGS),
    PROBE(recalling, METH_VARARGS),
    PROBE(addresses, METH_NOARGS),
    PROBE(on, METH_NOARGS),
    PROBE(off, METH_NOARGS),
    PROBE(finish, METH_NOARGS),
    PROBE(checkpoint, METH_NOARGS),
    {0},
};

static int add_region_type(PyObject *module)
{
    PyObject *type = PyType_FromSpec(&region_type);
    int status = PyModule_AddObjectRef(module, "Region", type);
    Py_XDECREF(type);
    return status;
}

static PyModuleDef_Slot module_slots[] = {
    {Py_mod_exec, (void *)add_region_type},
#ifdef Py_GIL_DISABLED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "opari_py.python._probes",
    .m_methods = probes,
    .m_slots = module_slots,
};

PyMODINIT_FUNC PyInit__probes(void)
{
    return PyModuleDef_Init(&definition);
}
