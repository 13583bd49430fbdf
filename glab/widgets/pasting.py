"""What code for copying must know of the notebook that it will be pasted into."""

import sys


def _variables() -> dict[str, object]:
    return dict(vars(sys.modules["__main__"]))  # which IPython makes the notebook's


def variable_for(value: object) -> str | None:
    """A name that the notebook has for this very object. Those such as `_` soon move on."""
    return next((k for k, v in _variables().items() if v is value and k[:1] != "_"), None)


def with_import(code: str) -> str:
    """`code`, after `import glab` if it needs that and the notebook has not run it."""
    return code if "glab" in _variables() or "glab." not in code else f"import glab\n{code}"
