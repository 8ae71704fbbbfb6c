"""The projects that ship with reviser: the demo, and a starter to build on."""

from reviser.demo.copying import copy_demo, demo_folder, init

__all__ = ["copy_demo", "demo_folder", "init"]
