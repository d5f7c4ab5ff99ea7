"""The compiler wrapper, link flags and cached builds of the runtime."""
