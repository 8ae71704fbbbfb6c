import pytest
from kit import RIGHT, WRONG, variant

from reviser import InputError, Reviser

FILE = "plans/thank/plan.py"


@pytest.fixture
def revised(shop):
    Reviser(shop.root).revise(replies=shop.replies(thank=RIGHT))
    return shop


def test_diff_promote_history_and_rollback(revised):
    shown = revised.cli("diff").stdout
    assert "The threshold was wrong." in shown and '+    if order["total"] >= 50:' in shown
    assert revised.json("promote")["plans"][0]["file"] == FILE
    assert revised.read(FILE) == RIGHT
    assert revised.json("promote") == {"plans": []}
    assert revised.json("compare")["unseen"]["fixed"] == 2
    revised.cli("rollback")
    assert revised.read(FILE) == WRONG
    events = [event["event"] for event in revised.json("history")["events"]]
    assert events == ["found", "accepted", "promoted", "rolled back"]
    assert "no promotion to undo" in revised.cli("rollback", "thank", code=2).stderr


def test_an_edited_file_is_neither_promoted_over_nor_rolled_back(revised):
    project = Reviser(revised.root)
    revised.write(FILE, WRONG + "# mine\n")
    assert "edited since it was revised" in revised.cli("promote", code=2).stderr
    assert revised.read(FILE) == WRONG + "# mine\n"
    revised.write(FILE, WRONG)
    project.promote()
    revised.write(FILE, RIGHT + "# mine\n")
    with pytest.raises(InputError, match="edited since it was promoted"):
        project.rollback()
    assert revised.read(FILE) == RIGHT + "# mine\n"


def test_line_ends_and_permissions_are_kept_and_rollback_is_byte_for_byte(shop):
    path, project = shop.root / FILE, Reviser(shop.root)
    original = b"\xef\xbb\xbf" + WRONG.replace("\n", "\r\n").encode()
    path.write_bytes(original)
    path.chmod(0o640)
    project.revise(replies=shop.replies(thank=RIGHT))
    project.promote()
    assert path.read_bytes() == RIGHT.replace("\n", "\r\n").encode()
    assert path.stat().st_mode & 0o777 == 0o640
    project.rollback()
    assert path.read_bytes() == original


def test_a_failed_write_leaves_the_old_file_and_can_be_repeated(revised, monkeypatch):
    def full(*args):
        raise OSError(28, "No space left on device")

    project = Reviser(revised.root)
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        with pytest.raises((OSError, InputError), match="No space"):
            project.promote()
    assert revised.read(FILE) == WRONG
    assert len(list((revised.root / "plans/thank").iterdir())) == 3
    project.promote()
    assert revised.read(FILE) == RIGHT
    project.rollback()
    assert revised.read(FILE) == WRONG


def test_a_rejected_revision_is_written_only_by_its_version(shop):
    project, breaking = Reviser(shop.root), WRONG.replace(">= 90", ">= 30")
    (version,) = project.revise(replies=shop.replies(thank=breaking))["version"]
    with pytest.raises(InputError, match="no accepted revision"):
        project.promote("thank")
    project.promote("thank", version=version[:6])
    assert shop.read(FILE) == breaking


def test_a_rolled_back_revision_stands_again_after_a_later_skip(revised):
    project = Reviser(revised.root)
    project.promote()
    assert project.revise(replies=revised.replies())["decision"].to_list() == ["skipped"]
    project.rollback()
    project.promote("thank")
    assert revised.read(FILE) == RIGHT


def test_a_revision_that_has_come_to_break_a_seen_variant_is_not_promoted(revised):
    project = Reviser(revised.root)
    revised.plan("thank", WRONG, [variant(5) | {"expect": {"output": "small"}}, variant(7)])
    assert project.compare().seen.broken == 1
    with pytest.raises(InputError, match="now breaks a seen variant"):
        project.promote()


def test_an_export_does_not_write_over_a_plan(shop):
    assert "would write over" in shop.cli("revise", "--export", FILE, code=2).stderr
    assert shop.read(FILE) == WRONG
