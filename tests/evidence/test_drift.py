"""Changes in what tools return: which are found, when they are dated, and which are not drift."""

import random
from datetime import datetime, timedelta

import pytest
from evidence.helpers import call, load, traces
from kit import Folder

from reviser.store import Store
from reviser.store.drifts import breaking_drifts

CHANGE = 33
WHEN = datetime(2026, 3, 4, 0, 3)
NAMES = ["ada", "bo", "cy", "di", "ed", "flo", "gus", "hal", "ivy", "jo", "kit", "lou"]


def dice(n):
    return random.Random(n)


def rows(n, most=6):
    return [{"id": 10 * n + k, "day": f"2026-02-{10 + k}"} for k in range(min(most, 1 + n % 7))]


def amount(n):
    return round(10 ** dice(n).gauss(2, 0.5), 2)


# For each tool: its nth result before the change and after it, and what should be said.
BREAKING = {
    "wrapped": (rows, lambda n: {"items": rows(n), "total": 3}, "the list is now under `items`"),
    "moved": (
        lambda n: {"a": n % 2, "b": "x"},
        lambda n: {"data": {"a": n % 2, "b": "x"}},
        "`a`, `b` are now under `data`",
    ),
    "renamed": (
        lambda n: [{"Full Name": "Ada"}],
        lambda n: [{"Display Name": "Ada"}],
        "`Full Name` is now `Display Name`",
    ),
    "dropped": (lambda n: {"a": 1, "b": 2}, lambda n: {"a": 1}, "`b` is gone"),
    "typed": (
        lambda n: {"paid": n % 2 == 0},
        lambda n: {"paid": ["yes", "no"][n % 2]},
        "`paid` is now text, and was true or false",
    ),
    "nulled": (
        lambda n: {"to": "ada@x.org"},
        lambda n: {"to": None},
        '`to` is now null, and was text like "ada@x.org"',
    ),
    "dated": (
        lambda n: {"on": "2026-02-11"},
        lambda n: {"on": "11-02-2026"},
        '`on` is now text like "11-02-2026", and was text like "2026-02-11"',
    ),
    "respelt": (
        lambda n: {"id": n, "state": ["In Progress", "Done", "New"][n % 3]},
        lambda n: {"id": n, "state": ["Doing", "Done", "New"][n % 3]},
        '`state` is now "Doing", and was "In Progress"',
    ),
    "cents": (
        lambda n: {"total": amount(n)},
        lambda n: {"total": round(amount(n) * 100)},
        "`total` is typically",
    ),
    "seconds": (
        lambda n: {"length": str(30 * (1 + n % 4))},
        lambda n: {"length": str(1800 * (1 + n % 4))},
        "its unit may have changed",
    ),
    "fahrenheit": (
        lambda n: 18 + n % 5,
        lambda n: 32 + 1.8 * (18 + n % 5),
        "typically 68, and was 20",
    ),
    "shorter": (rows, lambda n: rows(n, most=3), "the list now has at most 3 items"),
    "longer": (
        lambda n: ["ada"],
        lambda n: ["ada", "bo"][: 1 + n % 2],
        "the list can now have more than 1 item",
    ),
    "emptied": (rows, lambda n: [], "the list is now always empty"),
    "reversed": (rows, lambda n: rows(n)[::-1], "the list is now in falling order of `day`"),
    "refused": (
        lambda n: "Ticket updated.",
        lambda n: f"Nothing was done, as ticket {n} has no field of that name.",
        'the result is now "Nothing was done, as ticket # has no fie", and was "Ticket updated."',
    ),
    "keyed": (
        lambda n: {f"{a}{NAMES[n % 12]}": {"qty": 1} for a in NAMES[n % 5 : n % 5 + 2]},
        lambda n: {f"{a}{NAMES[n % 12]}": {"count": 1} for a in NAMES[n % 5 : n % 5 + 2]},
        "`qty` is now `count`",
    ),
}
MILD = {
    "added": (
        lambda n: [call("added", {"a": 1} | ({"b": 2} if n >= CHANGE else {}), id=n)],
        "there is now also `b`",
    ),
    "failing": (
        lambda n: [call("failing", error="HTTP 410" if n >= CHANGE and n % 2 else None, id=n)],
        'it fails with "HTTP 410"',
    ),
}


def either(n, before, after):
    return before if n < CHANGE else after


STEADY = {
    "kind": lambda n: call(
        "kind", either(n, {"total": 1}, {"lines": [1]}), kind=either(n, "order", "invoice"), id=n
    ),
    "limit": lambda n: call("limit", [1] * either(n, 5, 20), limit=either(n, 5, 20), id=n),
    "fields": lambda n: call(
        "fields", either(n, {"a": 1, "b": 2}, {"a": 1}), id=n, **either(n, {}, {"only": "a"})
    ),
    "echo": lambda n: call(
        "echo", amount(n) * either(n, 2, 2000), amount=amount(n) * either(n, 1, 1000)
    ),
    "retyped": lambda n: call(
        "retyped", either(n, "Done.", "No such id."), id=either(n, str(n), n)
    ),
    "counter": lambda n: call("counter", {"total": 1 + n * n}),
    "growing": lambda n: call("growing", [1] * (1 + n // 8)),
    "closed": lambda n: call("closed", {"state": either(n, "open", "shut")}, id=1),
    "noisy": lambda n: call(
        "noisy",
        {
            name: amount(n + 100 * k)
            for k, name in enumerate(NAMES)
            if dice(n * 99 + k).random() < 0.4
        },
        id=n,
    ),
    "updated": lambda n: call("updated", {"stock": 50 + (n + n % 11) // 25}, item=f"e-{n % 11}"),
    "nested": lambda n: call("nested", either(n, [1], {"a": 1}), id=n) | {"nested": True},
}


def tickets(n, **args):
    """From the change on, closed tickets are left out unless they are asked for."""
    states = ["closed", "new", "open", "held", "new"][: 2 + n % 11 % 4] * 7
    found = [{"id": 100 * (n % 11) + k, "state": state} for k, state in enumerate(states)]
    hidden = n >= CHANGE and "closed" not in args
    return call("tickets", [t for t in found if not hidden or t["state"] != "closed"], **args)


def every_call(n):
    made = [call(tool, either(n, old, new)(n), id=n) for tool, (old, new, _) in BREAKING.items()]
    made += [one for make, _ in MILD.values() for one in make(n)]
    # The same few things are asked for again and again, and each is now 2.2 times what it was.
    made.append(call("pounds", amount(n % 11) * either(n, 1, 2.2), item=f"sku-{n % 11}"))
    starts = f"2026-02-{10 + n % 11} {either(n, 10, 15)}:00"
    made.append(call("zoned", {"starts": starts, "request": n}, item=f"e-{n % 11}"))
    days = {f"2026-{day:03}": day % 7 for day in range(40 + n % 11 - (n >= CHANGE))}
    made.append(call("half open", days, until=f"e-{n % 11}"))
    text = "Dear all, " * (30 + n % 11)
    made.append(call("preview", {"body": text[: either(n, None, 200)]}, item=f"e-{n % 11}"))
    made += [tickets(n, owner=f"u-{n % 11}"), tickets(n, owner=f"u-{n % 11}", closed=True)]
    # Most lists are short, so that the few long ones might be missing by chance.
    length = either(n, 5 if n % 5 == 2 else 1, 3 if n % 3 == 0 else 1)
    made.append(call("seldom long", [1] * length, id=n))
    return made + [make(n) for make in STEADY.values()]


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("drift"))
    hidden = traces("p", 60, lambda n: [call("unseen", either(n, [1], {"a": 1}))], "unseen")
    load(folder, traces("p", 70, every_call) + hidden)
    return folder


@pytest.fixture(scope="module")
def drifts(loaded):
    return breaking_drifts(Store(loaded.root))


@pytest.fixture(scope="module")
def facts(loaded):
    return loaded.sql("SELECT tool, message FROM tool_facts WHERE kind = 'drift'")


@pytest.mark.parametrize("tool", BREAKING)
def test_a_breaking_change_is_said_and_dated(drifts, tool):
    (drift,) = [drift for drift in drifts if drift.tool == tool]
    assert BREAKING[tool][2] in drift.message
    assert drift.since == WHEN
    assert drift.until == WHEN - timedelta(minutes=3 if tool == "respelt" else 1)


def test_runs_that_could_be_from_either_side_lie_between_until_and_since(folder):
    def make(n):
        """Only some names get a second match, and none of those is asked for from run 24 to 33."""
        name = NAMES[n % 4 + 4 * (24 <= n < CHANGE)]
        found = [name, "twin"] if n >= CHANGE and n % 2 else [name]
        return [call("find", found, name=name)]

    load(folder, traces("p", 70, make))
    (drift,) = breaking_drifts(Store(folder.root))
    assert (drift.until, drift.since) == (datetime(2026, 3, 3, 0, 3), WHEN)
    with Store(folder.root).read() as con:
        suspects = con.execute("SELECT run_id FROM _suspect_runs").fetchall()
    assert set(suspects) == {(f"p-seen-{n}",) for n in range(24, 70)}


def test_a_small_factor_shows_where_the_same_call_is_repeated(drifts):
    assert [drift.since for drift in drifts if drift.tool == "pounds"] == [WHEN]


def test_so_does_another_time_zone(drifts):
    (drift,) = [drift for drift in drifts if drift.tool == "zoned"]
    assert drift.since == WHEN
    assert drift.message.endswith('such as "2026-02-10 15:00" where it was "2026-02-10 10:00"')


def test_and_so_does_a_long_map_that_has_lost_its_last_key(drifts):
    (drift,) = [drift for drift in drifts if drift.tool == "half open"]
    assert drift.since == WHEN
    assert drift.message.endswith('such as "39 items" where it was "40 items"')


def test_and_a_long_text_that_is_now_cut(drifts):
    (drift,) = [drift for drift in drifts if drift.tool == "preview"]
    assert drift.since == WHEN
    assert 'such as "200 characters: Dear all' in drift.message
    assert 'where it was "300 characters: Dear all' in drift.message


def test_a_new_default_filter_shows_though_other_calls_are_spared(drifts, facts):
    assert [drift.since for drift in drifts if drift.tool == "tickets"] == [WHEN]
    said = [fact["message"] for fact in facts if fact["tool"] == "tickets"]
    assert 'since 2026-03-04: the same calls no longer give items where `state` is "closed"' in said
    assert not any("`id`" in message for message in said)


def test_a_smaller_page_shows_though_few_lists_fill_it(drifts):
    (drift,) = [drift for drift in drifts if drift.tool == "seldom long"]
    assert (drift.since, drift.message) == (WHEN, "the list now has at most 3 items")


@pytest.mark.parametrize("tool", MILD)
def test_an_added_field_or_a_new_error_is_drift_that_breaks_nothing(drifts, facts, tool):
    assert {"tool": tool, "message": f"since 2026-03-04: {MILD[tool][1]}"} in facts
    assert tool not in {drift.tool for drift in drifts}


@pytest.mark.parametrize("tool", [*STEADY, "unseen"])
def test_other_questions_and_moving_data_are_not_drift(facts, tool):
    assert [fact for fact in facts if fact["tool"] == tool] == []


@pytest.mark.parametrize("change", [701, 2990])
def test_the_moment_is_exact_among_more_calls_than_are_sampled(folder, change):
    def make(n):
        due = "2026-02-11" if n < change else "11/02/2026"
        return [call("due", {"due": due}, id=n), call("fee", (5 + n % 4) * [1, 60][n >= change])]

    load(folder, traces("p", 3000, make))
    when = datetime(2026, 3, 1) + timedelta(days=change // 10, minutes=change % 10)
    found = breaking_drifts(Store(folder.root))
    assert [(drift.tool, drift.since) for drift in found] == [("due", when), ("fee", when)]
