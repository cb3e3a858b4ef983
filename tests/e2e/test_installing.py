"""What `cmake --install` gives. tests/packages.sh tries the packages in a clean system."""

import re
import subprocess
from pathlib import Path

import pytest
from program import BINARY, ROOT, syncline


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_custom_source_builds_against_the_installed_library(tmp_path, database, sanitized):
    program = Path(BINARY).with_name("file_list")
    if not sanitized:  # such a library would need the sanitizer's own
        run("cmake", "--install", Path(BINARY).parents[1], "--component", "Library", "--prefix", tmp_path / "usr")
        places = ["-S", ROOT / "examples/library", "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={tmp_path}/usr"]
        run("cmake", *places, "-GNinja", "-DCMAKE_EXE_LINKER_FLAGS=-s")
        run("cmake", "--build", tmp_path / "build")
        program = tmp_path / "build/file_list"
    folder, db = tmp_path / "files", database("postgres")
    folder.mkdir()
    for name in ("007", "it's", "gone"):
        (folder / name).write_text(name)
    assert run(program, folder, db.address) == "3 new, 0 changed, 0 gone\n"
    (folder / "gone").unlink()
    (folder / "007").write_text("")
    assert run(program, folder, db.address) == "0 new, 1 changed, 1 gone\n"
    failed = subprocess.run([program, tmp_path / "missing", db.address], capture_output=True, text=True)
    assert failed.returncode == 1 and "No such file" in failed.stderr
    assert db.query("SELECT * FROM files ORDER BY 1") == [("007", "0"), ("it's", "4")]


@pytest.mark.parametrize(
    "line, offered",
    [
        ("su", "subscriber"),
        ("sync a b --dele", "--deletes"),
        ("sync --deletes ''", "soft hard ignore"),
        ("subscriber re", "recover remove"),
        ("sync shop", ""),
    ],
)
def test_completion_in_bash(line, offered):
    words = f"COMP_WORDS=(syncline {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))"
    call = '_syncline syncline "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"'
    assert run("bash", "-c", f"{syncline('reference', 'bash').out}\n{words}; {call}").strip() == offered


def test_the_man_page_has_every_command_and_flag():
    page = syncline("reference", "man").out.replace("\\-", "-")
    for command in re.findall(r"^  ([a-z]+)  ", syncline("--help").out, re.M):
        section = page.split(f".SS syncline {command}\n")[1].split("\n.S")[0]
        flags = set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", syncline(command, "--help").out, re.M))
        assert {flag for flag in flags if flag not in section} <= {"--help", "--json"}


def test_the_version_is_that_of_the_changelog():
    version = re.search(r"^## ([\d.]+)", (ROOT / "CHANGELOG.md").read_text(), re.M)[1]
    assert syncline("--version").out == f"syncline {version}\n"
