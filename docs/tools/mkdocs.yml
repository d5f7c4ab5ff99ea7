site_name: opari-py
site_description: Find which OpenMP directive costs the time, on which thread, and why
docs_dir: ..
site_dir: ../../build/site
exclude_docs: tools/
use_directory_urls: false
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
theme:
  name: readthedocs
  highlightjs: false
markdown_extensions:
  - def_list
  - toc:
      permalink: true
nav:
  - index.md
  - Getting started:
      - installation.md
      - tutorial.md
  - Building:
      - wrapper.md
      - instrumenting.md
      - rewriting.md
      - c.md
      - fortran.md
      - python.md
      - from-opari2.md
  - Measuring:
      - runtime.md
      - mpi.md
      - cluster.md
      - accelerators.md
      - libraries.md
      - sampling.md
      - callers.md
      - intervals.md
      - tracing.md
      - metrics.md
  - Reading the results:
      - reports.md
      - html.md
      - advice.md
      - tune.md
      - predict.md
      - exports.md
      - compare.md
      - history.md
      - ci.md
      - safety.md
  - Reference:
      - commands.md
      - messages.md
      - constructs.md
      - api.md
      - glossary.md
      - speed.md
      - compatibility.md
  - Contributors:
      - CONTRIBUTING.md
      - design.md
      - run-format.md
