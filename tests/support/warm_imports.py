"""Import what nearly every command needs, in a process that commands will be forked from.

A verb's own modules are left out, so that it still has to import them for itself.
"""

import gc
import importlib
import os

MODULES = (
    "a2a_tui.cli.main",
    "a2a_tui.cli.open_bus",
    "a2a_tui.admin.init_and_join",
    "cryptography.hazmat.primitives.asymmetric.ed25519",
    "cryptography.hazmat.primitives.serialization",
    "difflib",
    "importlib.metadata",
    "psutil",
    "pyrage",
    "watchdog.observers",
)


def build_models(base):
    for model in base.__subclasses__():
        if model.__module__.startswith("a2a_tui."):
            model.model_rebuild()
        build_models(model)


os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # As `main` does.
for name in MODULES:
    importlib.import_module(name)
build_models(importlib.import_module("pydantic").BaseModel)
gc.freeze()
