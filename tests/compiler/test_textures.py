import inspect
import pkgutil

import pytest

import glab
from glab.effects.compiling import compile_effect


@pytest.mark.parametrize("size", [None, (24, 32)])
def test_a_shared_texture_still_holds_each_slot_when_it_is_read(size):
    def smeared(frame):
        return glab.effects.bloom(glab.effects.blur(glab.effects.blur(glab.effects.blur(frame))))

    effect = compile_effect(smeared, size)
    program, textures = effect.program, effect.program.textures
    holds = {textures[slot]: slot for slot in range(program.inputs)}
    for pass_ in program.passes:
        holds[textures[pass_.writes]] = pass_.writes
        assert all(holds[textures[slot]] == slot for slot in pass_.reads.values())
    assert len(set(textures)) < len(textures)


def test_the_package_lists_only_effects_and_no_submodule_hides_one():
    names = set(glab.effects.__all__)
    assert names.isdisjoint(each.name for each in pkgutil.iter_modules(glab.effects.__path__))
    for name in names:
        assert next(iter(inspect.signature(getattr(glab.effects, name)).parameters)) == "frame"
