"""A stand-in for OPARI2: the same scanners and planner, with a back end that writes calls to the POMP2 interface."""
