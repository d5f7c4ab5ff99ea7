"""Fortran, in free and fixed form.

A reader joins lines into statements and directives; the outline finds the program units and constructs; `blocks` and
`loops` give each directive its code; `enclosures` says where no probe may stand.
"""
