"""The extension for IPython and Jupyter. Only `%load_ext opari_py` imports it."""
