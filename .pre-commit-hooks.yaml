- id: opari-py
  name: opari-py
  description: Refuse OpenMP directives that are misspelt, unbalanced or cannot be measured.
  entry: opari-py regions --strict
  language: python
  files: (?i)\.(c|h|cc|cpp|cxx|hh|hpp|hxx|f|for|ftn|f77|f90|f95|f03|f08|py)$
- id: opari-py-check
  name: opari-py mirror
  description: Refuse a commit whose instrumented mirror is out of date. Give the paths in `args`.
  entry: opari-py instrument --check
  language: python
  args: [src]
  pass_filenames: false
  always_run: true
