"""What runs inside a measured Python program. It imports little, and nothing from outside the standard library."""

from opari_py.python.extension_finder import provide_extension

provide_extension()
