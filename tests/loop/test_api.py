import re
from pathlib import Path

import polars as pl
import pytest
from kit import RIGHT

from reviser import Incomplete, InputError, ModelError, Reviser

DOCS = Path(__file__).parents[2] / "docs"


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (DOCS / "api.md").read_text(), re.DOTALL):
        exec(example, names)
    assert names["compared"].unseen.verdict == "better"
    assert names["decisions"]["decision"].to_list() == ["unchanged"]


def test_tables_are_frames_with_their_columns_even_when_empty(shop):
    project = Reviser(shop.root)
    empty = [project.diff(), project.promote(), project.rollback()]
    compared = project.improve("th*", replies=shop.replies(thank=RIGHT))
    assert project.promote([]).is_empty()
    full = [project.diff(), project.promote(), project.rollback()]
    assert [(len(f), f.schema) for f in full] == [(1, f.schema) for f in empty]
    assert compared.by_plan().select("plan", "unseen_fixed").rows() == [("thank", 2)]
    fixed = compared.by_variant().filter(pl.col("change") == "fixed")
    assert fixed["variant"].to_list() == ["05", "06", "07", "08"]
    assert project.history()["event"][-1] == "rolled back"
    assert project.audit("failing-plans")["plan"].to_list() == ["thank"]
    assert project.revise(dry_run=True)["input_tokens"][0] > 100


def test_sql_takes_parameters_and_only_reads(shop):
    project = Reviser(shop.root)
    project.run()
    assert project.sql("SELECT count(*) FROM runs WHERE outcome = ?", ["fail"]).item() == 4
    for query in ("DELETE FROM _runs", "FROM read_text('shop.py')", "FROM nowhere"):
        with pytest.raises(InputError):
            project.sql(query)


def test_a_missing_reply_is_incomplete(shop):
    class Down:
        name = "down"

        def complete(self, request):
            raise ModelError("out of order")

    with pytest.raises(Incomplete, match="out of order"):
        Reviser(shop.root).improve(model=Down())
