"""C and C++, raw or preprocessed."""
