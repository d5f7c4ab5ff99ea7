/* Finds the caller of a visit, and keeps each node's shares. */
#include "callers.h"
#include "filter.h"
#include "frame_rules.h"
#include "frames.h"

#include <sys/auxv.h>

/* For each thread. Past them a caller is not known, a region is not split with its team, and a kernel has no label. */
#define MOST_SHARES 4096
#define MOST_FOLLOWERS 32
#define MOST_LABELS 1024
#define LONGEST_LABEL 200
/* The frame of the directive and three above it. An MPI call needs only its own. */
#define FRAMES_OF_DIRECTIVE 4
/* Above these bits a return address may carry a signature. */
#define RETURN_ADDRESS_BITS ((UINT64_C(1) << 48) - 1)

#define MOST_WORDS 18

typedef struct {
    const uintptr_t *place;
    uintptr_t value;
} StackWord;

/* All that a walk has read. If that is still there, so is its caller, and the words can be checked side by side. */
typedef struct Shortcut {
    Call call; /* its frame pointer is 0 if the walk did not need it */
    const char *label;
    struct Shortcut *then;    /* the thread's next after it, last time */
    uint64_t id;
    NodeCell *node;
    uint32_t parent_path;
    struct Shortcut *next[2]; /* those of its node that have come after it */
    CallSite *site;
    unsigned copy, count;
    uint32_t caller;
    StackWord words[MOST_WORDS];
} Shortcut;

/* A leader has callers of its own. A follower is a construct inside a leader, and has the leader's. */
typedef struct Split {
    NodeCell *node;
    ShareCell *share;   /* null while the node has had only one caller */
    Shortcut *latest;
    struct Split *next; /* a leader's followers */
    bool leads;
    unsigned followers;
    const Region *region;
    CallSite root;
} Split;

static bool is_among(const char *word, const char *const *words)
{
    while (*words && strcmp(word, *words))
        words++;
    return *words != NULL;
}

CallerRule opy_caller_rule(uint64_t id, Text descriptor, const char *role)
{
    static const char *const worksharing[] = {"loop", "sections", "workshare", "worksharing", "single", NULL};
    char text[128];
    opy_field(descriptor, FIELD_FUNCTION, text, sizeof text);
    CallerRule rule = {.function = opari_py_hash(0, text, strlen(text)),
                       .takes_label = memmem(descriptor.start, descriptor.length, "Kokkos", strlen("Kokkos")) != NULL};
    opy_field(descriptor, FIELD_GROUP, text, sizeof text);
    if (!strcmp(text, "mpi"))
        rule.kind = CALLER_OF_MPI;
    else if (strcmp(text, "openmp") || id & OPARI_PY_ID_TOOL)
        rule.kind = CALLER_NONE;
    else if (!strncmp(role, "team", strlen("team")))
        rule.kind = CALLER_OF_TEAM;
    else
        rule.kind = is_among(role, worksharing) ? CALLER_OWN_IF_ORPHANED : CALLER_INHERITED;
    return rule;
}

static Split *split_of(const NodeCell *node)
{
    return (Split *)(uintptr_t)node->split;
}

static Split *innermost_leader(const Thread *thread)
{
    for (const Frame *frame = thread->top; frame->kind != FRAME_ROOT; frame--) {
        Split *split = split_of(frame->node);
        if ((split && split->leads) || frame->kind == FRAME_MEMBER)
            return split;
    }
    return NULL;
}

COLD void opy_add_split(Thread *thread, Slot *slot, NodeCell *node)
{
    const CallerRule *rule = &slot->region->callers;
    if (rule->kind == CALLER_NONE || node->split)
        return;
    Split *leader = innermost_leader(thread);
    bool is_beside_leader = leader && leader->region->callers.function == rule->function;
    bool is_orphaned = rule->kind == CALLER_OWN_IF_ORPHANED && (slot->mode == SLOT_CALLED || !is_beside_leader);
    bool leads = is_orphaned || (rule->kind == CALLER_OF_TEAM && !is_beside_leader) || rule->kind == CALLER_OF_MPI;
    Split *split = leads || (leader && leader->followers < MOST_FOLLOWERS) ? opari_py_allocate(sizeof *split) : NULL;
    if (!split)
        return;
    *split = (Split){.node = node, .leads = leads, .region = slot->region,
                     .root.frames_to_go = rule->kind == CALLER_OF_MPI ? 1 : FRAMES_OF_DIRECTIVE};
    node->split = (uintptr_t)split;
    if (is_orphaned)
        slot->mode = SLOT_CALLED;
    if (!leads) {
        node->caller = leader->node->caller;
        split->next = leader->next;
        leader->next = split;
        leader->followers++;
    }
}

static COLD ShareCell *add_share(Thread *thread, const NodeCell *node, uint32_t caller)
{
    uint32_t index;
    ShareCell *share = opy_thread_cell(thread, &index);
    if (!share || !opari_py_table_put(&thread->callers.shares, node->cell, caller, share))
        return NULL;
    *share = (ShareCell){.node = node->cell, .caller = caller};
    STORE(share->tag, TAG_SHARE);
    return share;
}

static COLD ShareCell *find_share(Thread *thread, const NodeCell *node, uint32_t caller)
{
    ShareCell *share = opari_py_table_get(&thread->callers.shares, node->cell, caller);
    if (share)
        return share;
    bool has_room = thread->callers.shares.count < MOST_SHARES || caller == NO_CALLER || caller == node->caller;
    return has_room ? add_share(thread, node, caller) : find_share(thread, node, NO_CALLER);
}

HOT void change_caller(Thread *thread, Split *split, uint32_t caller)
{
    NodeCell *node = split->node;
    ShareCell *ending = split->share;
    if (UNLIKELY(!ending)) {
        if (!node->visits && !node->untimed && !node->inclusive)
            node->caller = caller;
        if (node->caller == caller || !(ending = split->share = find_share(thread, node, node->caller)))
            return;
    }
    /* Programs go round their kernels in the same order again and again. */
    ShareCell *beginning = (ShareCell *)(uintptr_t)ending->successor;
    if (UNLIKELY(!beginning || beginning->caller != caller)) {
        if (!(beginning = find_share(thread, node, caller)))
            return;
        ending->successor = (uintptr_t)beginning;
    }
    /* One by one, as the probes have just stored them: a wider load would have to wait for the cache. */
    uint64_t visits = node->visits + node->untimed, inclusive = LOAD(node->inclusive);
    uint64_t work = LOAD(node->own[0]), wait = LOAD(node->own[1]);
    ending->visits += visits, ending->inclusive += inclusive, ending->own[0] += work, ending->own[1] += wait;
    /* The reader ignores the present caller's share, so a kill on either side of this leaves the figures whole. */
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    node->caller = beginning->caller;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    beginning->visits -= visits, beginning->inclusive -= inclusive, beginning->own[0] -= work, beginning->own[1] -= wait;
    split->share = beginning;
}

/* A visit inside another of the same region is part of that one. */
HOT uint32_t book_to(Thread *thread, NodeCell *node, uint32_t caller)
{
    Split *own = split_of(node);
    if (node->caller != caller && !node->depth) {
        for (Split *split = own; split; split = own->leads ? split->next : NULL)
            change_caller(thread, split, caller);
    }
    return node->caller;
}

COLD uint32_t opy_book_to(Thread *thread, NodeCell *node, uint32_t caller)
{
    return book_to(thread, node, caller);
}

/* The C library keeps a thread's descriptor above its stack, and the kernel some random bytes above the first stack. */
static COLD uintptr_t find_stack_end(uintptr_t stack_pointer)
{
    uintptr_t descriptor = (uintptr_t)pthread_self();
    return opy_local.stack_end = descriptor > stack_pointer ? descriptor : getauxval(AT_RANDOM);
}

typedef struct {
    Call call;
    uintptr_t stack_end;
    const uintptr_t *frame_pointer_place; /* null while the register has it */
    bool is_frame_pointer_noted;
    Shortcut read;
} FrameWalk;

static void note_word(FrameWalk *walk, const uintptr_t *place)
{
    if (walk->read.count < MOST_WORDS)
        walk->read.words[walk->read.count] = (StackWord){place, *place};
    walk->read.count++;
}

/* Whatever a frame's rule says, nothing is read outside the stack. */
static const uintptr_t *in_stack(const FrameWalk *walk, uintptr_t place)
{
    static const uintptr_t nothing;
    return place >= walk->call.stack_pointer && place < walk->stack_end ? (const uintptr_t *)place : &nothing;
}

static uintptr_t take_word(FrameWalk *walk, uintptr_t place)
{
    note_word(walk, in_stack(walk, place));
    return *in_stack(walk, place);
}

static uintptr_t take_frame_pointer(FrameWalk *walk)
{
    if (!walk->frame_pointer_place)
        walk->read.call.frame_pointer = walk->call.frame_pointer;
    else if (!walk->is_frame_pointer_noted)
        note_word(walk, walk->frame_pointer_place);
    walk->is_frame_pointer_noted = true;
    return walk->frame_pointer_place ? *walk->frame_pointer_place : walk->call.frame_pointer;
}

static void step_above(FrameWalk *walk, const CallSite *site)
{
    uintptr_t base = site->is_from_frame_pointer ? take_frame_pointer(walk) : walk->call.stack_pointer;
    base += (intptr_t)site->base_offset;
    base = site->is_base_stored ? take_word(walk, base) : base;
    walk->call.return_address = take_word(walk, base + (intptr_t)site->return_offset);
    if (site->frame_pointer_anchor != FROM_SAME) {
        uintptr_t anchor = site->frame_pointer_anchor == FROM_BASE ? base : take_frame_pointer(walk);
        walk->frame_pointer_place = in_stack(walk, anchor + (intptr_t)site->frame_pointer_offset);
        walk->is_frame_pointer_noted = false;
    }
    walk->call.stack_pointer = base;
}

static CallSite *known_site(Thread *thread, CallSite *inner, uintptr_t key)
{
    CallSite *site = inner->latest;
    if (site && site->key == key)
        return site;
    return inner->latest = opari_py_table_get(&thread->callers.sites, (uintptr_t)inner, key);
}

static void keep_shortcut(Split *split, CallSite *last, const Shortcut *read)
{
    if (read->count > MOST_WORDS || (!last->shortcut && !(last->shortcut = opari_py_allocate(sizeof *read))))
        return;
    Shortcut *kept = last->shortcut;
    kept->call = read->call;
    kept->label = read->label;
    kept->copy = opy_copy;
    kept->caller = last->caller;
    kept->site = last;
    kept->node = split->node;
    kept->parent_path = split->node->parent_path;
    kept->count = read->count;
    memcpy(kept->words, read->words, read->count * sizeof *read->words);
    Shortcut **next = split->latest ? split->latest->next : NULL;
    if (next && next[0] != kept) {
        next[1] = next[0];
        next[0] = kept;
    }
    split->latest = kept;
}

static COLD uint32_t walk_to_caller(Thread *thread, Split *split, const Call *call, const char *label)
{
    FrameWalk walk;
    walk.call = *call;
    walk.stack_end = opy_local.stack_end ?: find_stack_end(call->stack_pointer);
    walk.frame_pointer_place = NULL;
    walk.is_frame_pointer_noted = false;
    walk.read.call = (Call){call->return_address, call->stack_pointer, 0};
    walk.read.label = label;
    walk.read.count = 0;
    CallSite *site = &split->root;
    if (label)
        site = known_site(thread, site, (uintptr_t)label) ?: opy_add_labelled_site(thread, site, label) ?: site;
    /* After a dlclose, another library with probes may get the same addresses. */
    uintptr_t copy = (uintptr_t)((uint64_t)opy_copy << 48);
    for (;; step_above(&walk, site)) {
        uintptr_t address = walk.call.return_address & RETURN_ADDRESS_BITS;
        site = known_site(thread, site, address | copy) ?:
               opy_add_call_site(thread, site, address | copy, address, split->region->callers.kind == CALLER_OF_MPI);
        if (!site)
            return NO_CALLER;
        if (site->is_last)
            break;
    }
    keep_shortcut(split, site, &walk.read);
    return (thread->callers.latest = site)->caller;
}

/* A word is read only if those before it are as they were, and the walk would then read it too. */
HOT bool is_taken(const Shortcut *way, const Call *call, const char *label)
{
    if (!way || way->call.return_address != call->return_address || way->call.stack_pointer != call->stack_pointer ||
        way->label != label || way->copy != opy_copy ||
        (way->call.frame_pointer && way->call.frame_pointer != call->frame_pointer))
        return false;
    for (unsigned i = 0; i < way->count; i++) {
        if (*way->words[i].place != way->words[i].value)
            return false;
    }
    return true;
}

HOT uint32_t caller_of(Thread *thread, Split *split, const Call *call)
{
    const char *label = thread->callers.label && split->region->callers.takes_label ? thread->callers.label : NULL;
    Shortcut *latest = split->latest, *way;
    if (UNLIKELY(!latest || !(is_taken(way = latest->next[0], call, label) || is_taken(way = latest->next[1], call, label))))
        return walk_to_caller(thread, split, call, label);
    split->latest = way;
    thread->callers.latest = way->site;
    return way->caller;
}

static COLD uint32_t note_unexpected_call(Thread *thread, uint64_t id, Text descriptor, const Call *call)
{
    thread->callers.latest = NULL;
    Slot *slot = slot_of(thread, id, descriptor);
    if (UNLIKELY(!slot || slot->mode == SLOT_EXCLUDED || slot->region->callers.kind <= CALLER_INHERITED || LOAD(opy_core->off)))
        return NO_CALLER;
    NodeCell *node = node_of(thread, slot, thread->top->path);
    Split *split = node ? split_of(node) : NULL;
    if (UNLIKELY(!split || !split->leads))
        return split ? node->caller : NO_CALLER;
    uint32_t caller = LIKELY(call->return_address) ? caller_of(thread, split, call) : NO_CALLER;
    if (split->latest && split->latest->site == thread->callers.latest) {
        if (thread->callers.way)
            thread->callers.way->then = split->latest;
        (thread->callers.way = split->latest)->id = id;
    }
    return book_to(thread, node, caller);
}

/* A program mostly repeats its order of forks and MPI calls. */
uint32_t opy_note_call(Thread *thread, uint64_t id, Text descriptor, const Call *call)
{
#ifdef OPARI_PY_WITHOUT_CALLERS /* what benchmarks/callers.py compares with */
    return NO_CALLER;
#endif
    Shortcut *way = thread->callers.way ? thread->callers.way->then : NULL;
    if (UNLIKELY(!is_taken(way, call, thread->callers.label) || way->id != id || way->parent_path != thread->top->path))
        return note_unexpected_call(thread, id, descriptor, call);
    thread->callers.way = way;
    thread->callers.latest = way->site;
    return LIKELY(way->node->caller == way->caller) ? way->caller : opy_book_to(thread, way->node, way->caller);
}

static uint64_t hash_of_label(const char *text, size_t length)
{
    uint64_t hash = 0, word = 0;
    const char *last = text + length - sizeof word;
    if (length < sizeof word) {
        while (length--)
            word = word << 8 | (uint8_t)text[length];
        return word;
    }
    for (;; text += sizeof word) {
        memcpy(&word, text < last ? text : last, sizeof word);
        hash = ((hash << 29 | hash >> 35) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        if (text >= last)
            return hash;
    }
}

static COLD const char *add_label(Thread *thread, uint64_t hash, const char *text, size_t length)
{
    char *copy = thread->callers.labels.count < MOST_LABELS ? opari_py_allocate(length + 1) : NULL;
    return copy && opari_py_table_put(&thread->callers.labels, hash, length, copy) ? memcpy(copy, text, length) : NULL;
}

void opari_py_label(const char *text, size_t length)
{
    Thread *thread = opy_local.thread || !length ? opy_local.thread : opy_adopt_thread(-1);
    if (!thread || !claim(thread))
        return;
    length = length < LONGEST_LABEL ? length : LONGEST_LABEL;
    uint64_t hash = length ? hash_of_label(text, length) : 0;
    thread->callers.label =
        length ? opari_py_table_get(&thread->callers.labels, hash, length) ?: add_label(thread, hash, text, length) : NULL;
    release(thread);
}
