"""A model that is wrong under a right checksum is refused, or answers within its bounds.

At length, with every index in the kernels checked:

    NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(mktemp -d) FUZZ_ROUNDS=50000 pytest -s THIS_FILE
"""

import copy
import json
import math
import os
import random
from collections import Counter
from datetime import datetime

import numpy as np
import pytest
from cli.user import SEED, model
from msgspec.structs import replace

import taxostream
from taxostream import Model, ModelError, Page, codec
from taxostream.model import file

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 400))
PAGES = [*SEED[:6], Page(title="the open", html=" ".join(p.text for p in SEED[:60]) * 3), Page()]
ODD = [None, True, 0, 1, -1, 2, 99.9, -99.9, 1e-40, 1e300, 2**31, -(2**63), 2**70, "", "a", [], {}]

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def spoil_array(chance, arrays):
    name = chance.choice(sorted(arrays))
    array = arrays[name] = arrays[name].copy()
    if array.dtype.kind == "f":
        values = [0, 1, -1, 1e-45, 1e-38, 1e-20, 1e4, -1e4, math.nan, math.inf]
    else:
        bounds, top = np.iinfo(array.dtype), int(array.max(initial=0))
        values = [0, 1, -1, -2, top, top + 1, len(array), chance.randint(0, top), bounds.max]
        values = [value for value in values if bounds.min <= value <= bounds.max]
    at, other = (chance.randrange(len(array) or 1) for _ in range(2))
    match chance.randrange(8):
        case 0:
            array[:] = chance.choice(values)
        case 1:
            array[at:other] = chance.choice(values)
        case 2:
            array[at:other] = array[at:other][::-1]
        case 3:
            arrays[name] = np.resize(array, chance.choice([0, at, len(array) + 1]))
        case 4:
            del arrays[name]
        case _:
            array[at : at + 1] = chance.choice(values)


def spoil_json(chance, parent):
    key = chance.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
    value = parent[key]
    if value and isinstance(value, dict | list) and chance.random() < 0.9:
        spoil_json(chance, value)
    elif isinstance(parent, list) and chance.random() < 0.6:
        other = chance.randrange(len(parent))
        parent[key], parent[other] = copy.deepcopy(parent[other]), chance.choice([value, None])
    elif isinstance(value, str) and value and chance.random() < 0.7:
        at = chance.randrange(len(value))
        parent[key] = value[:at] + chance.choice("09\0/é") + value[at + 1 :]
    else:
        parent[key] = copy.copy(chance.choice(ODD))


def assert_usable(loaded):
    results = loaded.classify(PAGES, top=10, explain=True, min_confidence=0.3)
    for result in json.loads(codec.encode(results)):
        for answer in (result, *result["alternatives"]):
            assert 0 <= answer["confidence"] <= 1
            assert answer["category"] is None or answer["category"] in loaded.taxonomy
        assert all(step["score"] is not None for step in result["route"])
    loaded.saw(PAGES)
    datetime.fromisoformat(loaded.manifest.created)


@pytest.mark.parametrize("learner", ["linear", "hcl"])
def test_a_spoilt_model_is_refused_or_usable(learner):
    trained = model() if learner == "linear" else taxostream.train(SEED[:150], learner=learner)
    sound, sound_arrays, _ = file.parse(trained.to_bytes())
    outcomes = Counter()
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        manifest, arrays = json.loads(codec.encode(sound)), dict(sound_arrays)
        for _ in range(chance.choice([1, 1, 2, 3])):
            if chance.random() < 0.6:
                spoil_array(chance, arrays)
            else:
                spoil_json(chance, manifest)
        try:
            assert_usable(Model.from_bytes(file.dump(manifest, arrays)))
            outcomes["usable"] += 1
        except ModelError:
            outcomes["refused"] += 1
        except Exception as error:
            error.add_note(f"with the seed {seed}")
            raise
    print(dict(outcomes))
    assert min(outcomes["usable"], outcomes["refused"]) > ROUNDS // 10


def test_a_time_that_does_not_exist_is_refused():
    """A service reads the model's age from it."""
    manifest, arrays, _ = file.parse(model().to_bytes())
    with pytest.raises(ModelError, match="no time"):
        Model.from_bytes(file.dump(replace(manifest, created="20279102T120000Z"), arrays))
