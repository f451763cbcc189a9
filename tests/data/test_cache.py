import errno
import json
import os
import shutil
import subprocess
import sys

import pytest

from ravenstream.cli import cache as cache_command
from ravenstream.data import Puzzles, generate, load
from ravenstream.data.audit import audit
from ravenstream.data.cached import saved_copy
from ravenstream.errors import InputError
from ravenstream.files import cache_folder, write_whole


@pytest.fixture
def listing(capsys, cache):
    """Runs the command, and gives each item that stays, by its description."""

    def run(*arguments):
        capsys.readouterr()
        cache_command.main(["--json", *arguments])
        return {item["what"]: item for item in json.loads(capsys.readouterr().out)["items"]}

    return run


def stores(cache):
    return len(list((cache / "data").iterdir()))


def test_a_new_import_replaces_the_old_one_once_nobody_reads_it(tmp_path, save, cache):
    save(tmp_path / "a/1.npz", grey=200)
    old = load(tmp_path / "a").take([0])
    save(tmp_path / "a/1.npz", grey=201)
    assert load(tmp_path / "a").panels([0]).max() == 201
    assert (old.panels([0]).max(), stores(cache)) == (200, 2)
    del old
    load(tmp_path / "a")
    assert stores(cache) == 1


def test_a_damaged_import_does_not_replace_a_whole_one(tmp_path, save, cache):
    file = save(tmp_path / "a/1.npz")
    load(file.parent)
    for content in (b"cut", b"cut again"):
        file.write_bytes(content)
        assert (len(audit(file.parent).damaged), stores(cache)) == (1, 2)


def test_another_process_s_store_stays_until_that_process_is_dead(tmp_path, save, listing):
    script = (
        "import sys, ravenstream as rs; held = rs.load(sys.argv[1]); print(flush=True); input()"
    )
    command = [sys.executable, "-c", script, save(tmp_path / "a/1.npz")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        reader.stdout.readline()
        assert [item["in_use"] for item in listing("--clear", "--all").values()] == [True]
        reader.kill()
    assert listing("--clear") == {}


def test_clearing_keeps_only_copies(tmp_path, save, small, cache, listing):
    for name in ("kept", "gone", "changed"):
        load(save(tmp_path / name / "1.npz").parent)
    shutil.rmtree(tmp_path / "gone")
    (tmp_path / "changed/1.npz").unlink()
    generate(1, tasks=["cs"])
    copy = saved_copy(small.take([0]))
    shutil.copytree(copy, cache / "data" / ("a" * 24))
    for name in (f"base/{'b' * 32}.safetensors", "sweep/run/checkpoint", "code/c.json", "mine.txt"):
        write_whole(cache / name, "1234")
    before = listing()
    spare = {"generated puzzles", "base initialisation", f"import of {tmp_path / 'kept'}"}
    assert {what for what, item in before.items() if not item["only_copy"]} == spare
    assert before["base initialisation"]["bytes"] == 4
    assert set(listing("--clear")) == set(before) - spare
    assert f"import of {tmp_path / 'gone'}, which is gone" in before
    assert len(before) == 10
    assert load(copy).fingerprint == copy.name
    assert "puzzles given from Python" not in listing("--remove", f"data/{copy.name}")
    assert [item["name"] for item in listing("--clear", "--all").values()] == ["mine.txt"]
    assert not list((cache / "locks").iterdir())
    with pytest.raises(InputError, match=r"no item '\.\.'"):
        listing("--remove", "..")


def test_looking_at_the_cache_does_not_make_it(cache, listing):
    assert listing() == listing("--clear") == {}
    assert not cache.exists()


def test_copies_that_differ_only_in_column_rules_are_both_kept(small, cache):
    both = [
        Puzzles.from_arrays(small.panels([0]), [1], column_rules=flag) for flag in (True, False)
    ]
    assert [load(saved_copy(one)).column_rules for one in both * 2] == [True, False] * 2


def test_a_warm_read_only_cache_works(tmp_path, save, cache, monkeypatch):
    source = save(tmp_path / "a/1.npz").parent
    expected = load(source).fingerprint, generate(1, tasks=["cs"]).fingerprint
    shutil.rmtree(cache / "locks")
    make = os.mkdir

    def refusing(path, *arguments):  # Permissions would not stop root.
        if str(path).startswith(str(cache)):
            raise OSError(errno.EROFS, "Read-only file system", str(path))
        make(path, *arguments)

    monkeypatch.setattr(os, "mkdir", refusing)
    load(source).save(tmp_path / "saved")
    assert (load(tmp_path / "saved").fingerprint, generate(1, tasks=["cs"]).fingerprint) == expected
    assert not (cache / "locks").exists()


def test_our_own_cache_inside_a_source_is_no_part_of_it(tmp_path, save, small, cache):
    save(tmp_path / "a/1.npz")
    small.take([0]).save(tmp_path / "saved")
    assert load(tmp_path).store.source == load(tmp_path).store.source
    assert load(tmp_path).notes == ("Left out, as hidden or not puzzles: cache/, saved/.",)


def test_a_relative_cache_is_made_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RAVENSTREAM_CACHE", "here")
    assert cache_folder("data") == tmp_path / "here" / "data"


def test_a_cached_store_without_its_manifest_is_made_again(tmp_path, save, small, cache):
    source = save(tmp_path / "a/1.npz").parent

    def fingerprints():
        made = load(source), generate(1, tasks=["cs"]), load(saved_copy(small.take([0])))
        return [one.fingerprint for one in made]

    expected = fingerprints()
    for manifest in cache.glob("data/*/store.json"):
        manifest.unlink()
    assert fingerprints() == expected


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such names")
def test_control_characters_never_reach_the_terminal(tmp_path, save, cache, command, capsys):
    root = tmp_path / "root\x1b[2J"
    for name in ("1_train.npz", "2_test.npz", "3.npz", "\a.txt"):
        save(root / "task\x1b]0;\n" / name)
    (root / "bad\x1b.npz").touch()
    _, out, err = command("check", root)
    cache_command.main([])
    shown = out + err + capsys.readouterr().out
    assert not {"\x1b", "\a"} & set(shown)
    assert all(name in shown for name in (r"root\x1b[2J", r"task\x1b]0;\n", r"bad\x1b.npz"))
