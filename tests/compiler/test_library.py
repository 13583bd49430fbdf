import re

import numpy as np

from glab.compiler.glsl.library import library
from glab.compiler.graph import ops

PLAIN = r"-?[\w.]+"


def test_no_function_has_a_two_way_branch():
    """In a loop, a few dozen of them stop SwiftShader's compiler for good."""
    for function in (f for overloads in library().values() for f in overloads):
        code = re.sub(r"//.*", "", function.text)
        assert "else" not in code, function.name
        assert code.count("return") == 1, function.name
        assert code.count("?") == len(re.findall(rf"\? {PLAIN} : {PLAIN}[;,)]", code)), (
            function.name
        )
        assert not re.search(r"[?:] -[a-z]", code), function.name


def operators(function):
    """Those of a function that it calls count for each call."""
    body = re.sub(r"//.*", "", function.text).partition("{")[2]
    names = (name for name in re.findall(r"(\w+)\(", body) if name != function.name)
    called = (library()[name][0] for name in names if name in library())
    return len(re.findall(r" [-+*/?] ", body)) + sum(map(operators, called))


def test_the_op_table_knows_which_functions_loop_and_divide():
    for function in (f for name, fs in library().items() for f in fs if name.startswith("np_")):
        code = re.sub(r"//.*", "", "".join(function.linked))
        op = ops.lookup(function.name[3:], np.dtype(function.parameters[-1]))
        assert op.loops == ("for (" in code), function.name
        if function.parameters[-1] == "float":
            assert op.divides == bool(re.search(r" / [a-z(]", code)), function.name
            assert 0.5 <= op.cost / (1 + operators(function) // 2) <= 2, function.name
