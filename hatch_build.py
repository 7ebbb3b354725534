"""Compiles the kernels into each wheel or editable install. A failure only leaves that to their first use."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

WANTED = os.environ.get("PGSLUICE_PRECOMPILE") != "0"
SHIPPED = "miners/pgsluice_miners/core/shipped"
# Many times what a small machine needs.
MOST_SECONDS = 600


class Precompile(BuildHookInterface):
    def dependencies(self):
        return self.metadata.core.dependencies if WANTED else []

    def initialize(self, version, build_data):
        if not WANTED:
            return
        # It is removed when the build's process ends.
        self.scratch = tempfile.TemporaryDirectory()
        compiled = Path(self.scratch.name, "compiled")
        try:
            compiled.mkdir()
            self.compile(compiled)
            if version == "editable":
                shutil.rmtree(Path(self.root, SHIPPED), ignore_errors=True)
                shutil.move(compiled, Path(self.root, SHIPPED))
            else:
                build_data["force_include"][str(compiled)] = SHIPPED
        except (OSError, subprocess.SubprocessError) as error:
            self.app.display_warning(f"The mining code will be compiled on first use instead: {error}")

    def compile(self, folder):
        """The command names each kernel that it leaves out, and the others are still good."""
        roots = [str(Path(self.root, package).parent) for package in self.build_config.packages]
        # pip keeps its build environment apart by way of this variable.
        path = os.pathsep.join(filter(None, [*roots, os.environ.get("PYTHONPATH")]))
        command = [sys.executable, "-m", "pgsluice", "precompile", "--out", folder]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, timeout=MOST_SECONDS)
