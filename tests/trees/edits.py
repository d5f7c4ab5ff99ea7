"""Random functions with directives, every kind of edit to them, and their text in each language."""

import copy
import random
import re
from dataclasses import dataclass, field


@dataclass(eq=False)
class Node:
    """A `set`, `loop`, `if`, `block` or `barrier`. A loop may have a directive, and a block is one."""

    kind: str
    text: str = ""
    body: list = field(default_factory=list)
    directive: str = ""


def assignment(dice):
    left, right, other = dice.sample(["u", "v", "w", "p", "q", "rho", "flux", "mass"], 3)
    number = dice.randrange(2, 9999)
    forms = (f"{right}[i] * {number}", f"{right}[j] + {other}[i] / {number}", f"fabs({right}[i] - {number})")
    return Node("set", f"{left}[i] = {dice.choice(forms)}")


def program(seed):
    """All loops have one of two heads, so that only their bodies tell them apart."""
    dice = random.Random(seed)

    def some():
        return [assignment(dice) for _ in range(dice.randint(1, 3))]

    def loop(directive="", *more, counter="i"):
        return Node("loop", f"{counter} n", [*some(), *more], directive)

    def block(directive):
        return Node("block", body=[assignment(dice), *some()], directive=directive)

    def team():
        work = [loop("for nowait"), loop("for"), block("single"), Node("if", f"n > {dice.randrange(99)}", some())]
        dice.shuffle(work)
        work.insert(dice.randint(1, 3), Node("barrier"))
        return Node("block", body=[*some(), *work, *some()], directive="parallel")

    nest = Node("loop", "i n", [loop(counter="j")], "parallel for")
    parts = [
        team(),
        team(),
        nest,
        loop("parallel for", block("critical"), *some()),
        loop("parallel for"),
        loop(),
        *some(),
    ]
    dice.shuffle(parts)
    return Node("function", "solve", parts)


def places(node, around=()):
    """Each statement, as the list that holds it, its index there, and the statements around it."""
    for index, child in enumerate(node.body):
        yield node.body, index, child, (*around, node)
        yield from places(child, (*around, node))


def nodes(root, kind, directive=None):
    return [node for _, _, node, _ in places(root) if node.kind == kind and directive in (None, node.directive)]


def pick(root, dice, wanted):
    return dice.choice([place for place in places(root) if wanted(*place)])


def is_set(siblings, index, node, around):
    return node.kind == "set"


def edit_a_statement(root, dice):
    dice.choice(nodes(root, "set")).text += " + 1"


def edit_every_statement(root, dice):
    for node in nodes(root, "set"):
        node.text += " + 1"


def rewrite_a_body(root, dice):
    holders = [node for _, _, node, _ in places(root) if node.directive and all(c.kind == "set" for c in node.body)]
    dice.choice(holders).body = [Node("set", "z[k] = other(z)")]


def insert_a_statement(root, dice):
    siblings, index, _, _ = pick(root, dice, is_set)
    siblings.insert(index + dice.randint(0, 1), assignment(dice))


def repeat_a_statement(root, dice):
    siblings, index, _, _ = pick(root, dice, is_set)
    siblings.insert(index, copy.deepcopy(dice.choice(nodes(root, "set"))))


def delete_a_statement(root, dice):
    siblings, index, _, _ = pick(root, dice, lambda siblings, i, node, around: node.kind == "set" and len(siblings) > 2)
    del siblings[index]


def change_a_bound(root, dice):
    dice.choice(nodes(root, "loop")).text += "-1"


def rename_variables(root, dice):
    for _, _, node, _ in places(root):
        node.text = re.sub(r"\b(i|u|rho)\b", r"\1x", node.text)


def swap_neighbours(root, dice):
    def is_free(siblings, index, node, around):
        return index > 0 and "barrier" not in (node.kind, siblings[index - 1].kind)

    siblings, index, _, _ = pick(root, dice, is_free)
    siblings[index - 1 : index + 1] = siblings[index], siblings[index - 1]


def shuffle_the_function(root, dice):
    dice.shuffle(root.body)


def wrap_in_a_condition(root, dice):
    siblings, index, node, _ = pick(root, dice, lambda siblings, index, node, around: node.kind != "barrier")
    siblings[index] = Node("if", "verbose > 0", [node])


def wrap_all_in_a_loop(root, dice):
    root.body = [Node("loop", "step steps", root.body)]


def insert_a_serial_loop(root, dice):
    root.body.insert(dice.randrange(len(root.body)), Node("loop", "i n", [assignment(dice)]))


def insert_a_serial_copy(root, dice):
    originals = [node for node in nodes(root, "loop", "parallel for") if not nodes(node, "block")]
    root.body.insert(dice.randrange(len(root.body)), Node("loop", "i n", copy.deepcopy(dice.choice(originals).body)))


def hoist_out_of_a_loop(root, dice):
    def is_in_loop(siblings, index, node, around):
        return node.kind == "set" and len(siblings) > 1 and around[-1].kind == "loop" and around[-1].directive

    siblings, index, _, (*_, outer, loop) = pick(root, dice, is_in_loop)
    outer.body.insert(outer.body.index(loop), siblings.pop(index))


HARMLESS = [
    *(edit_a_statement, edit_every_statement, rewrite_a_body, insert_a_statement, repeat_a_statement),
    *(delete_a_statement, change_a_bound, rename_variables, swap_neighbours, shuffle_the_function),
    *(wrap_in_a_condition, wrap_all_in_a_loop, insert_a_serial_loop, insert_a_serial_copy, hoist_out_of_a_loop),
]


# Each of these returns the construct that moved.


def nowait_to_another_loop(root, dice):
    team = dice.choice(nodes(root, "block", "parallel"))
    (one,), (other,) = nodes(team, "loop", "for"), nodes(team, "loop", "for nowait")
    one.directive, other.directive = other.directive, one.directive
    return "for"


def to_the_inner_loop(root, dice):
    (outer,) = (node for node in nodes(root, "loop", "parallel for") if node.body[0].kind == "loop")
    outer.body[0].directive, outer.directive = outer.directive, ""
    return "parallel for"


def interchange_the_loops(root, dice):
    (outer,) = (node for node in nodes(root, "loop", "parallel for") if node.body[0].kind == "loop")
    outer.text, outer.body[0].text = outer.body[0].text, outer.text
    return "parallel for"


def to_the_serial_loop(root, dice):
    (serial,) = (node for node in root.body if node.kind == "loop" and not node.directive)
    plain = [node for node in nodes(root, "loop", "parallel for") if not nodes(node, "block")]
    dice.choice(plain).directive, serial.directive = "", "parallel for"
    return "parallel for"


def into_the_serial_loop(root, dice):
    (serial,) = (node for node in root.body if node.kind == "loop" and not node.directive)
    serial.body.append(root.body.pop(root.body.index(dice.choice(nodes(root, "loop", "parallel for")))))
    return "parallel for"


def critical_to_another_statement(root, dice):
    siblings, index, node, _ = pick(root, dice, lambda siblings, index, node, around: node.directive == "critical")
    freed = siblings[index : index + 1] = node.body

    def is_shared(siblings, index, node, around):
        return node.kind == "set" and node not in freed and "for" in around[-1].directive

    siblings, index, node, _ = pick(root, dice, is_shared)
    siblings[index] = Node("block", body=[node], directive="critical")
    return "critical"


def critical_ends_earlier(root, dice):
    siblings, index, node, _ = pick(root, dice, lambda siblings, index, node, around: node.directive == "critical")
    siblings.insert(index + 1, node.body.pop())
    return "critical"


def critical_begins_earlier(root, dice):
    siblings, index, node, _ = pick(root, dice, lambda siblings, index, node, around: node.directive == "critical")
    node.body.insert(0, siblings.pop(index - 1))
    return "critical"


def parallel_ends_earlier(root, dice):
    team = dice.choice(nodes(root, "block", "parallel"))
    root.body.insert(root.body.index(team) + 1, team.body.pop())
    return "parallel"


def single_to_the_other_team(root, dice):
    source, target = dice.sample(nodes(root, "block", "parallel"), 2)
    target.body.append(source.body.pop(source.body.index(*nodes(source, "block", "single"))))
    return "single"


def loop_out_of_its_team(root, dice):
    team = dice.choice(nodes(root, "block", "parallel"))
    root.body.insert(root.body.index(team) + 1, team.body.pop(team.body.index(*nodes(team, "loop", "for"))))
    return "for"


def barrier_past_a_statement(root, dice):
    siblings, index, _, _ = pick(root, dice, lambda siblings, index, node, around: node.kind == "barrier")
    siblings.insert(index + dice.choice((-1, 1)), siblings.pop(index))
    return "barrier"


def barrier_into_a_branch(root, dice):
    siblings, index, _, around = pick(root, dice, lambda siblings, index, node, around: node.kind == "barrier")
    nodes(around[-1], "if")[0].body.append(siblings.pop(index))
    return "barrier"


def barrier_under_a_new_condition(root, dice):
    siblings, index, node, _ = pick(root, dice, lambda siblings, index, node, around: node.kind == "barrier")
    siblings[index] = Node("if", "rank == 0", [node, Node("set", "seen[0] = 1")])
    return "barrier"


HARMFUL = [
    *(nowait_to_another_loop, to_the_inner_loop, interchange_the_loops, to_the_serial_loop, into_the_serial_loop),
    *(critical_to_another_statement, critical_ends_earlier, critical_begins_earlier, parallel_ends_earlier),
    *(single_to_the_other_team, loop_out_of_its_team),
    *(barrier_past_a_statement, barrier_into_a_branch, barrier_under_a_new_condition),
]


def as_c(node, restyled):
    """The other style has its braces elsewhere or not at all, `_Pragma`, comments and no blanks."""
    inside = "".join(as_c(child, restyled) for child in node.body)
    directive = "barrier" if node.kind == "barrier" else node.directive
    pragma = directive and (f'_Pragma("omp {directive}")\n' if restyled else f"#pragma omp {directive}\n")
    counter, _, bound = node.text.partition(" ")
    head = {
        "function": f"void {node.text}(int n)",
        "loop": f"for (int {counter} = 0; {counter} < {bound}; {counter}++)",
        "if": f"if ({node.text})",
    }.get(node.kind, "")
    if node.kind == "set":
        return f"/* ; }} */ {node.text.replace(' ', '')}\n;\n" if restyled else f"{node.text};\n"
    if node.kind == "barrier":
        return pragma
    if restyled and [child.kind for child in node.body] == ["set"]:
        return f"{pragma}{head} {inside}"
    return f"{pragma}{head}\n{{ // note\n\n{inside}}}\n" if restyled else f"{pragma}{head} {{\n{inside}}}\n"


def as_cpp(node, restyled):
    return f"namespace model {{\ntemplate <class T> struct Grid {{\n{as_c(node, restyled)}}};\n}}\n"


def as_fortran(node, restyled, margin=""):
    """The other style has capitals, continuation lines, one-line IFs, and no END directive after a loop."""
    inside = "".join(as_fortran(child, restyled, margin) for child in node.body)
    text, directive = node.text.replace("[", "(").replace("]", ")"), node.directive.replace("for", "do")
    name, nowait, _ = directive.partition(" nowait")
    counter, _, bound = text.partition(" ")
    if node.kind == "set":
        lines = f"{margin}{text.replace('= ', '=' + (' ' if not restyled else CONTINUED[margin]), 1)}\n"
    elif node.kind == "if" and restyled and [child.kind for child in node.body] == ["set"]:
        lines = f"{margin}if ({text}) {inside.lstrip()}"
    else:
        first, last = {
            "function": (f"subroutine {text}(n)", "end" if restyled else f"end subroutine {text}"),
            "loop": (f"do {counter} = 1, {bound}", "enddo" if restyled else "end do"),
            "if": (f"if ({text}) then", "end if"),
        }.get(node.kind, ("", ""))
        lines = f"{margin}{first}\n{inside}{margin}{last}\n" if first else inside or "!$omp barrier\n"
    if directive:
        has_end = nowait or node.kind == "block" or not restyled
        lines = f"!$omp {name}\n{lines}" + (f"!$omp end {name}{nowait}\n" if has_end else "")
    return lines.upper() if restyled else lines


CONTINUED = {"": " & ! note\n  ", " " * 6: "\n     &  "}


def as_fixed_form(node, restyled):
    return as_fortran(node, restyled, " " * 6)


def as_python(node, restyled, indent="", in_comments=False):
    """The directives are OMP4Py's, or else Pyccel's. The other style has other indentation, quotes and brackets."""
    step, quote = ("  ", "'") if restyled else ("    ", '"')
    directive = "barrier" if node.kind == "barrier" else node.directive
    counter, _, bound = node.text.partition(" ")
    if in_comments:
        before = f"{indent}#$ omp {directive}\n" if directive else ""
        after = f"{indent}#$ omp end {directive}\n" if node.kind == "block" else ""
    else:
        call, after = f"omp({quote}{directive}{quote})", ""
        before = f"{indent}{call}\n" if node.kind == "barrier" else f"{indent}with {call}:\n" if directive else ""
        indent += step if directive else ""
    head = {
        "function": f"{'' if in_comments else PREAMBLE}def {node.text}(n):",
        "loop": f"for {counter} in range({bound}):",
        "if": f"if {node.text}:",
        "set": f"{node.text.replace('= ', '= (  # note' + chr(10), 1)})" if restyled else node.text,
    }.get(node.kind)
    inside = "".join(as_python(child, restyled, indent + (step if head else ""), in_comments) for child in node.body)
    return before + (f"{indent}{head}\n" if head else "") + inside + after


PREAMBLE = "from omp4py import omp\n@omp\n"


def as_pyccel(node, restyled):
    return as_python(node, restyled, in_comments=True)


LANGUAGES = {
    "a.c": as_c,
    "a.cpp": as_cpp,
    "a.f90": as_fortran,
    "a.f": as_fixed_form,
    "a.py": as_python,
    "b.py": as_pyccel,
}
