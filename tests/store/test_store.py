import json
import lzma
import runpy
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pytest
from kit import RIGHT, WRONG

from reviser import Incomplete, InputError
from reviser.store import Store, connections, insert, schema

KEPT = sorted(Path(__file__).with_name("formats").glob("*.duckdb.xz"))
FIXTURES = runpy.run_path(str(Path(__file__).with_name("make_fixture.py")))
answer = FIXTURES["answer"]
NOTE = "SELECT value FROM _meta WHERE key = 'note'"


@pytest.fixture
def store(folder):
    made = Store(folder.root)
    with made.write() as con:
        insert(con, "_meta", [{"key": "note", "value": "kept"}])
    return made


@pytest.fixture
def add_migration(tmp_path, monkeypatch):
    copy = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
    monkeypatch.setattr(schema, "MIGRATIONS", copy)
    return lambda name, sql: (copy / f"{name}.sql").write_text(sql)


def reopened(store):
    return Store(store.path.parents[1])


@pytest.mark.parametrize("kept", KEPT, ids=lambda path: path.name)
def test_a_store_of_each_released_format_opens_whole(folder, kept):
    store = Store(folder.root)
    store.path.parent.mkdir()
    store.path.write_bytes(lzma.decompress(kept.read_bytes()))
    answers = json.loads(kept.with_name(kept.name.replace("duckdb.xz", "json")).read_text())
    with store.read() as con:
        assert schema.is_current(con, store.path)
        for question, rows in answers.items():
            assert rows
            assert answer(con, question) == rows, question
        assert ["thank"] in answer(con, "SELECT plan FROM plan_reports")


def test_what_release_e0756ef_accepted_and_promoted_still_stands(folder):
    shop, store = FIXTURES["project"](folder.root), Store(folder.root)
    shop.write("plans/thank/plan.py", RIGHT)
    store.path.parent.mkdir()
    store.path.write_bytes(lzma.decompress(KEPT[0].with_name("e0756ef.duckdb.xz").read_bytes()))
    assert [row["plan"] for row in shop.json("promote")["plans"]] == ["waits"]
    assert shop.read("plans/waits/plan.py") == RIGHT
    assert shop.json("compare")["unseen"]["fixed"] == 4
    shop.cli("rollback")
    assert {shop.read(f"plans/{name}/plan.py") for name in ("thank", "waits")} == {WRONG}
    assert not shop.sql("FROM history WHERE event = 'edited'")


def test_the_current_format_is_kept():
    latest = max(schema.MIGRATIONS.glob("*.sql")).stem
    assert f"{latest}.duckdb.xz" in [path.name for path in KEPT], "run tests/store/make_fixture.py"


def test_migrations_apply_in_order_and_once(store, add_migration):
    add_migration("9002_fill", "INSERT INTO _later VALUES (1)")
    add_migration("9001_add", "CREATE TABLE _later (n INTEGER)")
    assert [reopened(store).query("FROM _later") for _ in range(2)] == [[{"n": 1}]] * 2


def test_a_failing_migration_leaves_the_old_store_whole(store, add_migration, monkeypatch):
    add_migration("9001_add", "CREATE TABLE _later (n INTEGER); DELETE FROM _meta")
    add_migration("9002_broken", "INSERT INTO _later VALUES ('not a number')")
    with pytest.raises(Incomplete, match="9002_broken, and the store is as it was"):
        reopened(store).query(NOTE)
    monkeypatch.undo()
    assert reopened(store).query(NOTE) == [{"value": "kept"}]
    assert not reopened(store).query("FROM duckdb_tables() WHERE table_name = '_later'")


def test_a_transaction_stores_all_or_nothing(store):
    with pytest.raises(KeyboardInterrupt), store.write() as con:
        con.execute("DELETE FROM _meta")
        raise KeyboardInterrupt
    assert store.query(NOTE) == [{"value": "kept"}]


def test_a_store_from_a_newer_release_is_refused_and_untouched(store, shop):
    with store.write() as con:
        con.execute("INSERT INTO _migrations VALUES ('9001_later')")
    before = store.path.read_bytes()
    assert "store.duckdb: written by a newer release" in shop.cli("run", code=2).stderr
    with pytest.raises(InputError, match="newer release"), reopened(store).write():
        pass
    assert store.path.read_bytes() == before


@pytest.mark.parametrize("damage", [lambda data: b"text" * 5000, lambda data: data[:9000]])
def test_a_damaged_file_is_named_and_untouched(store, damage):
    store.path.write_bytes(before := damage(store.path.read_bytes()))
    with pytest.raises(InputError, match=r"store\.duckdb: .*restore it"):
        reopened(store).query(NOTE)
    assert store.path.read_bytes() == before


@contextmanager
def client_holding(path):
    code = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(); sys.stdin.read()"
    command = [sys.executable, "-u", "-c", code, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        client.stdout.readline()
        yield client


def test_a_users_own_client_is_named(store, monkeypatch):
    monkeypatch.setattr(connections, "LOCK_WAIT_SECONDS", 0.2)
    with client_holding(store.path) as client, pytest.raises(Incomplete) as refusal:
        store.query(NOTE)
    assert f"(PID {client.pid}). If that is your own DuckDB client, close it" in str(refusal.value)


def test_a_command_says_why_it_waits_and_then_goes_on(store, folder):
    with client_holding(store.path):
        command = subprocess.Popen(
            folder.command("sql", NOTE), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        assert "your own DuckDB client" in command.stderr.readline()
    assert "kept" in command.communicate()[0]


def test_a_reader_gets_in_between_two_transactions(store):
    code = "import sys, pathlib, reviser.store as s; "
    code += "print(s.Store(pathlib.Path(sys.argv[1])).query(sys.argv[2])[0]['value'])"
    command = [sys.executable, "-c", code, store.path.parents[1], NOTE]
    with store.write():
        reader = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        while not store.path.with_name("waiting").exists():
            assert reader.poll() is None
            time.sleep(0.01)
    with store.write() as con:
        con.execute("UPDATE _meta SET value = 'changed' WHERE key = 'note'")
    assert reader.communicate()[0] == "kept\n"
    assert not store.path.with_name("waiting").exists()


def held(store):
    """Whether a DuckDB client in another process is shut out."""
    command = [sys.executable, "-c", "import duckdb, sys; duckdb.connect(sys.argv[1])", store.path]
    return "lock" in subprocess.run(command, capture_output=True, text=True).stderr


def test_a_command_keeps_the_file_until_it_is_asked_for_or_the_command_ends(
    store, folder, monkeypatch
):
    monkeypatch.setattr(connections, "_IDLE_SECONDS", 1000)
    monkeypatch.setattr(connections, "_LONG_SECONDS", 1000)
    with store.turn():
        with store.write() as con:
            con.execute("UPDATE _meta SET value = 'changed' WHERE key = 'note'")
        assert held(store)
        assert "changed" in folder.cli("sql", NOTE, apart=True).stdout
        store.query(NOTE)
        assert held(store)
    assert not held(store)


def test_a_command_lets_go_of_a_file_that_lies_idle(store, monkeypatch):
    monkeypatch.setattr(connections, "_IDLE_SECONDS", 0)
    with store.turn():
        store.query(NOTE)
        assert any(not held(store) for _ in range(20))


def test_a_command_lets_go_of_the_file_after_long_work(store, monkeypatch):
    monkeypatch.setattr(connections, "_IDLE_SECONDS", 1000)
    monkeypatch.setattr(connections, "_LONG_SECONDS", 0)
    with store.turn():
        store.query(NOTE)
        assert not held(store)


def test_a_reader_cannot_write_to_a_file_that_a_writer_left_open(store):
    with store.turn():
        with store.write() as con:
            con.execute("CREATE TEMP TABLE scratch AS SELECT 1")
        assert not store.query("FROM duckdb_tables() WHERE temporary")
        with pytest.raises(Exception, match="read-only"):
            store.query("DELETE FROM _meta")
        assert store.query(NOTE) == [{"value": "kept"}]


def test_a_reader_that_died_waiting_holds_nobody_up(store, monkeypatch):
    monkeypatch.setattr(connections, "_GIVE_WAY_SECONDS", 0.05)
    store.path.with_name("waiting").touch()
    with store.write():
        assert not store.path.with_name("waiting").exists()


def test_json_columns_are_decoded_whatever_their_numbers(store):
    (row,) = store.query(f"SELECT '[{10**30}, 0.1]'::JSON AS a, '[1e999]'::JSON AS b")
    assert row == {"a": [10**30, 0.1], "b": [float("inf")]}


def test_a_connection_left_open_in_this_process(store):
    with duckdb.connect(store.path), pytest.raises(InputError, match="close that DuckDB"):
        store.query(NOTE)
