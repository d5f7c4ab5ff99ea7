"""LLVM's remarks in plain words. `{variable}` stands for the name at the remark's place."""

from typing import NamedTuple


class Explanation(NamedTuple):
    message: str
    fix: str
    is_done: bool = False
    # It is about the kernel's threads as a whole, and has no point once the kernel runs in SPMD mode.
    needs_generic_mode: bool = False


_NOTHING = "Nothing to do."
_COMBINE = (
    "If every thread may run the kernel's serial part, combine the directives, as in 'target teams distribute parallel "
    "for'."
)
_NO_ESCAPE = (
    "Let the compiler see the function that gets its address, or mark that parameter __attribute__((noescape)) if the "
    "function hands it to no other thread."
)
# The attribute that clang's own remarks propose is silently ignored in C.
_ASSUME = "declare it between '#pragma omp begin assumes {}' and '#pragma omp end assumes'."

EXPLANATIONS = {
    "OMP100": Explanation(
        "Code in other files may call this function, so it is not known which kernel runs its parallel region.",
        "If no other file calls it, make the function static; else define it in the file of its kernel.",
    ),
    "OMP101": Explanation(
        "This parallel region is reached through a function pointer, which costs the kernel registers.",
        _COMBINE,
        needs_generic_mode=True,
    ),
    "OMP102": Explanation(
        "Several kernels reach this parallel region, so none of them can call it directly.",
        "If no other file calls its function, make that static and inline, so that each kernel gets its own copy.",
    ),
    "OMP110": Explanation(
        "No other thread can see {variable}, so it was moved from the device's heap to the stack.", _NOTHING, True
    ),
    "OMP111": Explanation(
        "Moved {variable} from the device's heap to the shared memory of the team that uses it.",
        "Nothing to do, unless shared memory limits the teams that run at once: then use firstprivate where threads "
        "only read it.",
        True,
    ),
    "OMP112": Explanation(
        "Other threads might use {variable}, so each visit allocates it on the device's heap, which is slow.",
        f"Do not let its address leave the function. {_NO_ESCAPE}",
    ),
    "OMP113": Explanation(
        "A variable stays on the device's heap, because this call might pass its address to another thread.", _NO_ESCAPE
    ),
    "OMP120": Explanation(
        "This kernel has serial parts, but was turned to SPMD mode: all threads run from its start.", _NOTHING, True
    ),
    "OMP121": Explanation(
        "The kernel stays in generic mode, with one thread of each team in charge: this code may have side effects, so "
        "the others cannot run it too.",
        f"Define the function in this file. Or, if every thread may call it, {_ASSUME.format('ext_spmd_amenable')}",
    ),
    "OMP130": Explanation(
        "This kernel has no parallel region, so the state machine for its idle threads was removed.",
        "If its loop's iterations are independent, add 'parallel for' to use more than one thread of each team.",
        True,
    ),
    "OMP131": Explanation(
        "This kernel stays in generic mode, but its state machine now calls the parallel regions directly.",
        _COMBINE,
        True,
    ),
    "OMP132": Explanation(
        "This kernel stays in generic mode, and its state machine needs an indirect call for parallel regions that the "
        "compiler cannot see.",
        f"Mend the calls that OMP133 names. Better still: {_COMBINE[0].lower()}{_COMBINE[1:]}",
    ),
    "OMP133": Explanation(
        "This call might hold a parallel region, so the kernel's state machine keeps its indirect call.",
        f"Define the function in this file. Or, if it has none, {_ASSUME.format('no_parallelism')}",
    ),
    "OMP140": Explanation(
        "The linker may replace this function, so the compiler can assume nothing of it.",
        "If no other definition is meant to replace it, drop its weak attribute.",
    ),
    "OMP150": Explanation(
        "Clang can merge this parallel region with the next, but does so only when asked.",
        "Compile with '-mllvm -openmp-opt-enable-merging'. If it is safe in the source too, --patch merges them.",
    ),
    "OMP160": Explanation(
        "This parallel region has no effect, and was deleted.",
        "If it should have one, its result is never stored.",
        True,
    ),
    "OMP170": Explanation("This call's result cannot change, so an earlier one's is used.", _NOTHING, True),
    "OMP180": Explanation("Calls to the device's runtime were replaced by their known results.", _NOTHING, True),
}


def explain(code: str, text: str) -> Explanation:
    """A later LLVM's new remark is shown in its own words."""
    return EXPLANATIONS.get(code) or Explanation(
        text.replace("{", "{{").replace("}", "}}"), f"See {code} among the remarks in LLVM's OpenMP documentation."
    )
