"""Writes random programs of sleeps, which say themselves where their threads' time went. See programs/truth.h."""

import random
from collections import Counter

UNIT_MS = 20
FILTER = "exclude function filtered_*\n"


class Writer:
    """Each method for a stretch returns its code, which ends in a barrier, and the cause of the waiting there."""

    def __init__(self, seed, is_healthy, shares_tasks):
        self.random = random.Random(f"{seed} {is_healthy}")
        self.is_healthy = is_healthy
        self.has_tasks = shares_tasks or not is_healthy
        self.threads = self.team = self.random.randint(2, 4)
        self.functions = []
        self.is_hidden = False
        self.prefix = "healthy" if is_healthy else "faulty"

    def units(self, least=1, most=3):
        return UNIT_MS * self.random.randint(least, most)

    def function(self, code, prefix=""):
        name = f"{prefix}{self.prefix}_{len(self.functions)}"
        self.functions.append(f"static void {name}(void) {{\n{code}\n}}")
        return f"{name}();"

    def perhaps_elsewhere(self, code):
        """In a function or a user region of its own, or else as it is."""
        choice = self.random.random()
        if choice < 0.4:
            return self.function(code)
        name = f"region{self.random.randrange(10**6)}"
        return f"#pragma pomp inst begin({name})\n{code}\n#pragma pomp inst end({name})" if choice < 0.5 else code

    def iterations(self, directive, clauses=""):
        count = self.team * self.random.randint(1, 2)
        cost = str(self.units())
        if not self.is_healthy:
            count += self.random.randint(-1, 1)
            costs = ", ".join(str(self.units(0, 4)) for _ in range(count))
            cost = self.random.choice([cost, f"{UNIT_MS} * i / 2", f"((int[]){{{costs}}})[i]"])
        schedule = self.random.choice(["", "schedule(static, 1)", "schedule(dynamic)", "schedule(guided)"])
        return f"#pragma omp {directive} {schedule} {clauses}\nfor (int i = 0; i < {count}; i++) nap({cost});"

    def loop(self):
        return self.iterations("for"), "imbalance"

    def nowait(self):
        loops = [self.perhaps_elsewhere(self.iterations("for", "nowait")) for _ in range(self.random.randint(1, 2))]
        last = self.random.choice(["#pragma omp barrier", self.iterations("for")])
        return "\n".join([*loops, self.perhaps_elsewhere(last)]), "imbalance"

    def locks(self):
        inside = f"END_BLOCKING; nap({self.units(1, 2)});"
        lock = "&own_locks[omp_get_thread_num()]" if self.is_healthy else "&shared_lock"
        forms = [f"omp_set_lock({lock}); {inside} omp_unset_lock({lock});"]
        forms += [] if self.is_healthy else [f"\n#pragma omp critical\n{{ {inside} }}"]
        body = f"{{ nap({self.units(0, 1)}); BEGIN_BLOCKING; {self.random.choice(forms)} }}"
        return f"#pragma omp for\nfor (int i = 0; i < {self.team}; i++) {body}", "synchronisation"

    def by_one_thread(self, code):
        directive = self.random.choice(["single", "single nowait", "master"])
        code = self.perhaps_elsewhere(f"#pragma omp {directive}\n{{\n{code}\n}}")
        return code + "\n#pragma omp barrier" * (directive != "single"), "limited_parallelism"

    def alone(self):
        return self.by_one_thread(f"nap({self.units()});")

    def sections(self):
        section = f"#pragma omp section\nnap({self.units()});\n"
        count = self.team if self.is_healthy else self.random.randint(1, self.team)
        return f"#pragma omp sections\n{{\n{section * count}}}", "limited_parallelism"

    def awaited(self, code):
        form = self.random.choice(["{}", "taskwait", "taskgroup"])
        if form == "taskwait":
            return f"{code}\n{{ BEGIN_BLOCKING;\n#pragma omp taskwait\nEND_BLOCKING; }}"
        return f"{{ BEGIN_BLOCKING;\n#pragma omp taskgroup\n{{\n{code}\n}}\nEND_BLOCKING; }}" if form != "{}" else code

    def some_tasks(self, depth):
        inner = self.awaited(self.some_tasks(depth - 1)) if depth and self.random.random() < 0.5 else ""
        task = f"#pragma omp task\n{{ nap({self.units(1, 2)} + {UNIT_MS} * (t % 2));\n{inner}\n}}"
        return f"for (int t = 0; t < {self.random.randint(1, 3)}; t++) {{\n{task}\n}}"

    def tasks(self):
        even = f"for (int t = 0; t < {2 * self.team}; t++) {{\n#pragma omp task\nnap({self.units(1, 2)});\n}}"
        return self.by_one_thread(self.awaited(even if self.is_healthy else self.some_tasks(1)))

    def dependence(self):
        return self.by_one_thread(
            f"static int datum;\n#pragma omp task depend(out: datum)\nnap({self.units(2, 4)});\nnap({UNIT_MS});\n"
            f"BEGIN_BLOCKING;\n#pragma omp task depend(in: datum) if(0)\nnap({UNIT_MS});\nEND_BLOCKING;"
        )

    def taskloop(self):
        count = 2 * self.team if self.is_healthy else self.random.randint(1, self.team + 1)
        loop = f"grainsize(1)\nfor (int i = 0; i < {count}; i++) nap({self.units(1, 2)});\nEND_BLOCKING;"
        if self.random.random() < 0.5:
            return self.by_one_thread(f"BEGIN_BLOCKING;\n#pragma omp taskloop {loop}")
        combined = f"{{ BEGIN_BLOCKING;\n#pragma omp master taskloop {loop} }}"
        return f"{self.perhaps_elsewhere(combined)}\n#pragma omp barrier", "limited_parallelism"

    def in_team(self, depth):
        """One stretch, or several in a loop or with measuring off."""
        choice = self.random.random()
        if depth and choice < 0.15:
            return f"for (int round = 0; round < 2; round++) {{\n{self.in_team(depth - 1)}\n{self.in_team(0)}\n}}"
        if depth and choice < 0.3 and not self.is_hidden:
            off, on = (f"#pragma omp single\n{{\n{each}\n}}" for each in self.switches())
            return f"{off}\n{self.hidden(self.in_team, depth - 1)}\n#pragma omp barrier\n{on}"
        kinds = [self.loop, self.nowait, self.locks, self.sections, *[self.tasks, self.taskloop] * self.has_tasks]
        code, cause = self.random.choice(kinds + [self.alone, self.dependence] * (not self.is_healthy))()
        return f'{{\n{self.perhaps_elsewhere(code)}\n}}\nend_stretch("{cause}", {self.team});\n#pragma omp barrier'

    def switches(self):
        return "is_hidden = 1;\n#pragma pomp inst off", "#pragma pomp inst on\nis_hidden = 0;"

    def hidden(self, write, *arguments):
        self.is_hidden = True
        code = write(*arguments)
        self.is_hidden = False
        return code

    def parallel(self):
        self.team = self.threads - (not self.is_healthy and self.threads > 2 and self.random.random() < 0.15)
        size = f"num_threads({self.team})"
        if self.random.random() < 0.25:
            code = self.iterations("parallel for", size)
            code = f"{{ int first = stretch;\n{code.replace('nap(', 'stretch = first, nap(')}\n}}"
            return f'{code}\nend_stretch("imbalance", {self.team});'
        body = "\n".join(self.in_team(1) for _ in range(self.random.randint(1, 2)))
        team = f"#pragma omp parallel {size}\n{{ stretch = first;\n{body}\n}}"
        return f'{{ int first = stretch;\n{team}\n}}\nend_stretch("management", {self.team});'

    def in_main(self, depth):
        choice = self.random.random()
        if depth and choice < 0.15:
            off, on = self.switches()
            return f"{off}\n{self.hidden(self.in_main, 0)}\n{self.hidden(self.in_main, 0)}\n{on}"
        if depth and choice < 0.25:
            return f"is_hidden = 1; {self.function(self.hidden(self.parallel), 'filtered_')} is_hidden = 0;"
        if choice > 0.8 and not self.is_healthy:
            return self.perhaps_elsewhere(f'nap({self.units()}); end_stretch("serial_idle", {self.threads});')
        return self.perhaps_elsewhere(self.parallel())

    def program(self):
        # All threads exist from the start, as the accounts assume.
        first = f"#pragma omp parallel num_threads({self.threads})\nnap({UNIT_MS});"
        stretches = [self.in_main(1) for _ in range(self.random.randint(2, 4))]
        call = self.function("\n".join([first, f'end_stretch("management", {self.threads});', *stretches]))
        return "\n".join(self.functions), call


def source_of(seed, shares_tasks=True):
    """With an argument the program is a healthy one. That has tasks only if the library is sure to share them out."""
    (faulty, call_faulty), (healthy, call_healthy) = (
        Writer(seed, is_healthy, shares_tasks).program() for is_healthy in (0, 1)
    )
    choice = f"if (count > 1) {call_healthy} else {call_faulty}"
    main = f"int main(int count, char **words) {{ begin_accounts(); {choice} print_accounts(); }}"
    return "\n".join(['#include "truth.h"', faulty, healthy, main, ""])


def truth_of(printed, threads):
    """Thread-seconds by class, and how many of them the probes were kept from seeing."""
    truth, hidden_s = Counter(), 0
    for line in printed.splitlines():
        cause, team, is_hidden, length_s, slept_s, blocked_s = line.split()
        length_s, slept_s, blocked_s = map(float, (length_s, slept_s, blocked_s))
        truth.update(useful=slept_s, synchronisation=blocked_s, limited_parallelism=(threads - int(team)) * length_s)
        truth[cause] += int(team) * length_s - slept_s - blocked_s
        hidden_s += int(is_hidden) * threads * length_s
    return truth, hidden_s
