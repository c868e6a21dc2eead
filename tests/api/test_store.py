import pytest

from fleet.api.meta import Key
from fleet.api.store import Bare, Store

A = Key("", "a")


def obj(version, uid="1", name="a", **labels):
    return Bare.of({"metadata": {"name": name, "uid": uid, "resourceVersion": str(version), "labels": labels}})


def put(*arguments):
    return lambda store: store.put(obj(*arguments))


def mark_deleted(*arguments):
    return lambda store: store.mark_deleted(obj(*arguments).meta)


def remove(uid):
    return lambda store: store.remove(A, uid)


def listed(version, *objects, **options):
    return lambda store: store.replace_all({each.meta.key: each for each in objects}, version, **options)


HISTORIES = {
    "a newer version replaces": ([put(1), put(2)], 2),
    "a late event does not undo our write": ([put(5), put(3)], 5),
    "a late event does not bring back what we deleted": ([put(1), mark_deleted(1), put(2)], None),
    "a successor follows what we deleted": ([put(1), mark_deleted(1), put(3, "2")], 3),
    "the deletion of a predecessor spares its successor": ([put(5, "2"), remove("1")], 5),
    "a list drops what it lacks": ([put(1), listed(9)], None),
    "a list keeps what we created since": ([put(10), listed(9)], 10),
    "a list keeps what we wrote since": ([put(10), listed(9, obj(4))], 10),
    "a list does not bring back what we deleted since": ([put(4), mark_deleted(4), listed(9, obj(4))], None),
    "nor does the watch that follows it": ([put(10), mark_deleted(10), listed(9), put(10)], None),
    "a list of a rewound server wins": ([put(10), listed(5, obj(4), rewound=True)], 4),
    "a rewound server brings back what we deleted": ([put(10), mark_deleted(10), listed(5, obj(4), rewound=True)], 4),
}


@pytest.mark.parametrize(("steps", "version"), HISTORIES.values(), ids=HISTORIES)
def test_the_newest_known_version_is_kept(steps, version):
    store = Store()
    for step in steps:
        step(store)
    assert (store.get(A) and store.get(A).meta.resource_version) == version


def test_an_object_made_again_is_a_removal_and_then_an_add():
    store, heard = Store(), []
    store.put(first := obj(1))
    store.on_change(lambda old, new: heard.append((old, new)))
    store.put(second := obj(2, "2"))
    assert heard == [(first, None), (None, second)]


def test_indexes_are_current_when_handlers_run():
    store, seen = Store(), []
    store.put(obj(1, team="red"))
    teams = store.index(lambda each: each.meta.labels.values())
    store.on_change(lambda _old, _new: seen.append(("red" in teams, teams.count("blue"))))
    store.put(obj(2, team="blue"))
    store.put(obj(3, "2", "b", team="blue"))
    store.remove(A, "1")
    assert seen == [(False, 1), (False, 2), (False, 1)]
    assert [each.meta.name for each in teams["blue"]] == ["b"]


def test_a_failing_handler_stops_no_other():
    store, heard = Store(), []
    store.on_change(lambda _old, _new: 1 / 0)
    store.on_change(lambda _old, new: heard.append(new))
    store.put(obj(1))
    assert heard == [obj(1)]
