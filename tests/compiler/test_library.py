import re

from glab.compiler import ops

PLAIN = r"-?[\w.]+"


def test_no_function_has_a_two_way_branch():
    """In a loop, a few dozen of them stop SwiftShader's compiler for good."""
    for function in (f for overloads in ops.library().values() for f in overloads):
        code = re.sub(r"//.*", "", function.text)
        assert "else" not in code, function.name
        assert code.count("return") == 1, function.name
        assert code.count("?") == len(re.findall(rf"\? {PLAIN} : {PLAIN}[;,)]", code)), (
            function.name
        )
        assert not re.search(r"[?:] -[a-z]", code), function.name
