/* Splits a region's figures by the code that reached it.
 *
 * A node has one caller at a time, and its probes know nothing of that. Only when the caller changes do the node's
 * counters pass to a share: the one that ends adds them, and the one that begins subtracts them. What the other
 * shares leave over belongs to the present caller, so nothing is lost to a kill or to a member's last join.
 */
#pragma once

#include "state.h"

/* A frame at the moment of a call. An address of 0 is no call. */
typedef struct {
    uintptr_t return_address, stack_pointer, frame_pointer;
} Call;
#define NO_CALL ((Call){0})
/* The call of the function that this is in, or is inlined in. */
#define THIS_CALL ((Call){(uintptr_t)__builtin_return_address(0), CALLERS_STACK, *(uintptr_t *)__builtin_frame_address(0)})

#define NO_CALLER 0

/* callers.c. All but the first are for a claimed thread. */
HIDDEN CallerRule opy_caller_rule(uint64_t id, Text descriptor, const char *role);
HIDDEN void opy_add_split(Thread *thread, Slot *slot, NodeCell *node);
/* Ahead of a visit. They return the caller that the visit is booked to. */
HIDDEN uint32_t opy_note_call(Thread *thread, uint64_t id, Text descriptor, const Call *call);
HIDDEN uint32_t opy_book_to(Thread *thread, NodeCell *node, uint32_t caller);

/* call_sites.c */
typedef struct {
    uint32_t module; /* its cell; 0 for code that was made at run time */
    uint64_t offset;
} CallPlace;

/* The last of a chain of return addresses, or the label or root ahead of the first. */
typedef struct CallSite {
    uintptr_t key;
    struct CallSite *latest; /* the one further out that the last walk came to */
    uint32_t caller;         /* if the walk ends here */
    bool has_body;           /* the profile has the function that its team runs */
    bool is_last, is_from_frame_pointer, is_base_stored;
    uint8_t frame_pointer_anchor;
    int32_t base_offset, return_offset, frame_pointer_offset;
    int frames_to_go;
    struct Shortcut *shortcut;
    const struct CallSite *inner;
    const char *label;
    uintptr_t function; /* where the one that holds the call begins */
    CallPlace place, jump;
} CallSite;

/* Null once the thread has its fill of them. A site with a label has no address. */
HIDDEN CallSite *opy_add_call_site(Thread *thread, CallSite *inner, uintptr_t key, uintptr_t address, bool is_of_mpi);
HIDDEN CallSite *opy_add_labelled_site(Thread *thread, CallSite *root, const char *label);
HIDDEN void opy_store_body(CallSite *site, uintptr_t body);

/* code_maps.c */
typedef struct {
    const char *name; /* null if no module holds the address */
    uintptr_t bias, segment_start, segment_end;
    const uint8_t *frame_index;
} CodeMap;
HIDDEN CodeMap opy_code_map(uintptr_t address);

/* tail_calls.c. The jump by which the call ahead of `return_address` came to `function`, if it went to another one
 * first and that is certain; else 0. */
HIDDEN uintptr_t opy_tail_call(uintptr_t return_address, uintptr_t function);
