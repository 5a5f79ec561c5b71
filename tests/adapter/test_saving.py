import io
import json
import warnings
import zipfile
from functools import reduce
from random import Random

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn import clone

from fairtwin import CausalGraph, FairAdapter, FairtwinError, FairtwinWarning, load
from fairtwin._adaptation import saving
from fairtwin.learners import LinearLearner, NeuralLearner

INDEX = "fairtwin.json"


@pytest.fixture(scope="module")
def table(train):
    return train[:900].assign(weekly=train["hours"] * 5)


@pytest.fixture(scope="module")
def model(staff_adapter, table):
    learners = {"hours": LinearLearner(), "years": "forest", "pay": NeuralLearner(n_steps=50)}
    options = {"derived": {"weekly": "hours * 5"}, "orderings": ["bonus <= pay"], "id_column": "id"}
    return staff_adapter(learner=learners, resolving=[("sex", "grade")], **options).fit(table)


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("saved") / "staff.fairtwin")
    return path


@pytest.fixture(scope="module")
def members(saved):
    with zipfile.ZipFile(saved) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def load_members(saved):
    def write_and_load(members, compression=zipfile.ZIP_STORED):
        with zipfile.ZipFile(path := saved.with_name("altered.fairtwin"), "w", compression) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return load(path)

    return write_and_load


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def test_a_loaded_adapter_is_the_saved_one(model, saved, table, tmp_path):
    loaded = load(saved)
    for to in (None, "X"):
        assert_frame_equal(loaded.transform(table, to=to), model.transform(table, to=to), check_exact=True)
    for attribute in ("plan_", "graph_", "groups_", "group_sizes_", "n_features_in_"):
        assert getattr(loaded, attribute) == getattr(model, attribute)
    assert loaded.outside_support(table).equals(model.outside_support(table))
    for adapter in (loaded, clone(loaded).fit(table)):
        adapter.save(tmp_path / "again")
        assert (tmp_path / "again").read_bytes() == saved.read_bytes()


@pytest.mark.parametrize(
    "options",
    [
        {"protected": ("sex", "remote"), "baseline": ("M", np.True_), "random_state": None},
        {"kinds": {"grade": np.array(["low", "mid", "high"]), "years": "nominal"}, "missing": "keep"},
        {"nominal_order": "outcome", "missing_codes": {"bonus": [0, np.nan]}, "resolving": {"hours"}},
        {"graph": CausalGraph("sex -> {grade pay}; grade <-> job; age"), "random_state": np.int64(3)},
    ],
)
@pytest.mark.filterwarnings("ignore:Small groups")
def test_any_form_of_the_options_is_saved(staff_adapter, table, tmp_path, options):
    adapter = staff_adapter().set_params(**options).fit(table)
    adapter.save(str(tmp_path / "model"))
    loaded = load(str(tmp_path / "model"))
    assert loaded.transform(table).equals(adapter.transform(table))
    assert clone(loaded).fit(table).transform(table).equals(adapter.transform(table))


def test_the_file_holds_json_and_numbers_and_no_cell_from_outside_the_graph(members):
    assert json.loads(members[INDEX])["format"] == 3
    assert b"note 1" not in members[INDEX]
    arrays = [np.load(io.BytesIO(content)) for name, content in members.items() if name != INDEX]
    assert {array.dtype.kind for array in arrays} <= set("biuf")


def test_adults_model_takes_under_10_mb(shared_data, tmp_path):
    tiers = [["sex", "age", "native_country"], "marital_status", "education_num"]
    graph = CausalGraph.from_tiers([*tiers, ["workclass", "hours_per_week", "occupation"], "income"])
    adapter = FairAdapter(graph, protected="sex", baseline="Male", outcome="income")
    adapter.fit(pd.read_csv(shared_data / "adult.csv")).save(tmp_path / "adult")
    assert (tmp_path / "adult").stat().st_size < 10**7


def test_a_users_learner_is_refused_before_anything_is_written(staff_adapter, table, tmp_path):
    class Mine(LinearLearner):
        pass

    adapter = staff_adapter(learner={"pay": Mine()}).fit(table)
    for learner in (adapter.learner, "auto"):  # What was fitted counts, whatever is set later.
        with pytest.raises(FairtwinError, match=r"your own learner.*Use pickle"):
            adapter.set_params(learner=learner).save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("fault", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(model, tmp_path, monkeypatch, fault):
    (tmp_path / "model").write_text("old")
    write = zipfile.ZipFile.writestr

    def failing(archive, *arguments):
        write(archive, *arguments)
        raise fault

    monkeypatch.setattr(zipfile.ZipFile, "writestr", failing)
    with pytest.raises(type(fault)):
        model.save(tmp_path / "model")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"model": "old"}


def test_a_missing_folder_is_reported_by_the_users_path(model, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"mine\.fairtwin"):
        model.save(tmp_path / "absent" / "mine.fairtwin")


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_truncated_file_is_refused(saved, tmp_path, share):
    (tmp_path / "cut").write_bytes(saved.read_bytes()[: int(share * saved.stat().st_size)])
    with pytest.raises(FairtwinError, match="cut is not a fairtwin model, or is damaged"):
        load(tmp_path / "cut")


def test_foreign_files_are_refused(table, tmp_path):
    table.to_pickle(tmp_path / "pickle")
    np.savez(tmp_path / "arrays.npz", a=[1])
    for path in tmp_path.iterdir():
        with pytest.raises(FairtwinError, match="is not a fairtwin model"):
            load(path)


def test_a_newer_file_asks_for_an_upgrade(load_members):
    with pytest.raises(FairtwinError, match=r"format version 4, and this release reads up to 3\. Upgrade"):
        load_members({INDEX: '{"format": 4}'})


def test_an_array_of_objects_is_never_unpickled(members, load_members):
    with pytest.raises(FairtwinError, match="allow_pickle"):
        load_members(members | {list(members)[-1]: npy(np.array([{}]))})


def test_arrays_of_another_variable_are_refused(members, load_members):
    numbers = {step["step"]["variable"]: n for n, step in enumerate(json.loads(members[INDEX])["steps"])}
    source, target = (f"{numbers[name]}/values/" for name in ("grade", "job"))
    swapped = {
        name.replace(source, target): part for name, part in members.items() if name.startswith(source)
    }
    with pytest.raises(FairtwinError, match="cannot be right"):
        load_members(members | swapped)


@pytest.mark.parametrize("limit", ["MAX_MODEL_BYTES", "MAX_MODEL_INDEX_BYTES"])
def test_one_size_limit_holds_for_saving_and_loading(model, saved, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(saving, limit, 1000)
    with pytest.raises(FairtwinError, match="limit of 1,000 bytes"):
        load(saved)
    with pytest.raises(FairtwinError, match="limit of 1,000 bytes"):
        model.save(tmp_path / "model")


def test_a_compression_that_cannot_be_bounded_is_refused(members, load_members):
    with pytest.raises(FairtwinError, match="compressed in an unknown way"):
        load_members({INDEX: members[INDEX]}, zipfile.ZIP_BZIP2)


def works(table, load_altered, *arguments):
    """Whether an altered model loads and serves every row. The only other end allowed is our own error."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FairtwinWarning)
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            adapter = load_altered(*arguments)
            for to in (None, "X"):
                assert len(adapter.transform(table[:60], to=to)) == 60
            assert len(adapter.quantiles(table[:60])) == len(adapter.outside_support(table[:60])) == 60
            assert len(adapter.summary(table[:60])) <= len(table.columns)
        except FairtwinError:
            return False
    return True


def paths(node, above=()):
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in children:
        yield (*above, key)
        yield from paths(child, (*above, key))


ODD_NUMBERS = [-1, 0, 2, 10**30, 0.5, 1e300, float("nan")]
ODD_VALUES = [*ODD_NUMBERS, None, True, "", "job", "age", "sex", [], ["job"], [1, 1], {}]


def with_altered_description(members, random):
    index = json.loads(members[INDEX])
    *above, last = random.choice(list(paths(index)))
    parent = reduce(lambda node, key: node[key], above, index)
    if random.random() < 0.15:
        del parent[last]
    else:
        parent[last] = random.choice(ODD_VALUES)
    return members | {INDEX: json.dumps(index)}


def with_altered_array(members, random):
    names = random.sample(sorted(members.keys() - {INDEX}), len(members) - 1)
    arrays = ((name, np.load(io.BytesIO(members[name]))) for name in names)
    name, array = next((name, array) for name, array in arrays if array.size)
    if random.random() < 0.3:
        array = random.choice([np.atleast_1d(array)[1:], array.T, array.ravel(), array != 0])
    else:
        odd = [-2, -1, 0, 1, 255, 2**31 - 1] + [np.nan, np.inf, 1e30, -1e30] * (array.dtype.kind == "f")
        array.flat[random.randrange(array.size)] = np.array(random.choice(odd)).astype(array.dtype)
    return members | {name: npy(array)}


@pytest.mark.parametrize("altered", [with_altered_description, with_altered_array])
def test_any_altered_model_works_or_gets_our_error(members, load_members, table, altered):
    assert works(table, load_members, members)
    worked = [works(table, load_members, altered(members, Random(seed))) for seed in range(50)]
    # Some changes give another sound model, and others give nonsense. A loader must tell them apart.
    assert 5 <= sum(worked) <= 45


def test_a_flipped_bit_is_refused_in_the_contents_and_harmless_in_a_date(model, saved, table):
    whole, twins, random = saved.read_bytes(), model.transform(table[:60]), Random(0)

    def is_accepted(place):
        content = bytearray(whole)
        content[place] ^= 1 << random.randrange(8)
        (path := saved.with_name("flipped")).write_bytes(content)
        try:
            loaded = load(path)
        except FairtwinError:
            return False
        assert_frame_equal(loaded.transform(table[:60]), twins, check_exact=True)
        return True

    assert is_accepted(10)  # The time of day in the first member's header, which nothing reads.
    assert not is_accepted(200)  # Inside that member's packed text.
    assert sum(map(is_accepted, random.sample(range(len(whole)), 20))) < 20
