import os
import tempfile

import lit.formats

suite = config  # noqa: F821
suite.name, suite.test_format, suite.suffixes = "opt", lit.formats.ShTest(), [".mlir"]
suite.test_source_root, suite.test_exec_root = os.path.dirname(__file__), tempfile.mkdtemp()
suite.substitutions.append(("FileCheck", "filecheck"))
