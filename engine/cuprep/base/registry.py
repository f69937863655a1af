"""The public names, as `__init__.pyi` lists them."""

import pkgutil
import re

_STUB = (pkgutil.get_data("cuprep", "__init__.pyi") or b"").decode()

MODULES: dict[str, str] = {
    name: module for module, name in re.findall(r"from (\w+\.\S+) import \(?\s*(\w+) as", _STUB)
}
"""The module that defines each name."""
