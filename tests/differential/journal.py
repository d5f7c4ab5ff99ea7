"""Keeps the result of each piece of a long comparison, so that one that was stopped can go on."""

import json
import threading


class Journal:
    """A line of JSON for each piece. Without a path, nothing is kept."""

    def __init__(self, path=None):
        self.path, self.lock = path, threading.Lock()
        lines = path.read_text().splitlines() if path and path.exists() else []
        self.results = dict(map(json.loads, lines))

    def recall(self, key, work):
        """The result under `key`, which `work` makes if there is none yet."""
        if key not in self.results:
            line = json.dumps([key, work()])
            self.results[key] = json.loads(line)[1]
            if self.path:
                with self.lock, self.path.open("a") as file:
                    print(line, file=file)
        return self.results[key]
