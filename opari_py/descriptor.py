"""The earlier import path of `opari_py.model.descriptor`."""

from opari_py.model.descriptor import Descriptor, region_id

__all__ = ["Descriptor", "region_id"]
