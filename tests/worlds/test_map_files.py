import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyimos
from pyimos.worlds.map_files import read_map

ROWS = ["#####", "#v..#", "#.#.#", "#####"]
CLEAN_TEXT = "\n".join(ROWS)


def format_cells(separator, cell_format="{}"):
    return "\n".join(separator.join(map(cell_format.format, row)) for row in ROWS)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN_TEXT.replace("\n", "\r\n"),
        CLEAN_TEXT.replace("\n", "\r"),
        CLEAN_TEXT.replace("\n", "  \n\n"),
        "\ufeff" + CLEAN_TEXT,
        "\n\n" + "\n".join(f"    {row}" for row in ROWS) + "\n\n",
        CLEAN_TEXT.upper(),
        "My maze, version 2\n\n" + CLEAN_TEXT,
        "# Labyrinthe de Noël\n" + CLEAN_TEXT,
        "My maze;;;;\n;;;;\n" + format_cells(";"),
        format_cells(" "),
        format_cells(","),
        format_cells(", "),
        format_cells("\t"),
        format_cells(",", '"{}"').replace("\n", ",,\n"),
    ],
)
def test_read_map_accepts_format_variants(text, tmp_path):
    path = tmp_path / "maze.txt"
    path.write_bytes(text.encode())
    assert read_map(path).rows == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN_TEXT.replace("v", "."), "no agent"),
        (CLEAN_TEXT.replace("#.#.#", "#.X.#"), "invalid character 'X' in line 3, cell 3"),
        ("Title\n\n" + CLEAN_TEXT.replace("#.#.#", "#. .#"), "a space in line 5, cell 3"),
        ("#top#" + CLEAN_TEXT[5:], "invalid character 't' in line 1"),
        ("xxxxx" + CLEAN_TEXT[5:], "invalid character 'x' in line 1"),
        (CLEAN_TEXT.replace("#.#.#", "#.#.##"), "6 cells in line 3"),
        (CLEAN_TEXT.replace("#.#.#", "#>#.#"), "second agent in line 3"),
        (format_cells(",").replace("v,.", "v,"), "nothing in line 2, cell 3"),
        ("\n \n", "empty"),
        ("^" + "." * 1000 + "\n", "larger than the limit"),
    ],
)
def test_read_map_error_gives_cause_and_line(text, message):
    with pytest.raises(pyimos.InputError, match=message):
        read_map(text)


def test_run_rejects_unreadable_map_file(tmp_path):
    (tmp_path / "wide.txt").write_text(CLEAN_TEXT, encoding="utf-16")
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(10**7)
    for name, message in [
        ("wide.txt", "not UTF-8"),
        ("huge.txt", "limit"),
        ("no.txt", "no map file"),
    ]:
        with pytest.raises(pyimos.InputError, match=message):
            pyimos.run(tmp_path / name)


@given(st.text('#.+^v ,;\t\n"ab', max_size=40))
def test_read_map_returns_grid_or_raises_input_error(text):
    try:
        grid = read_map(text + "\n")
    except pyimos.InputError:
        return
    assert grid.start[:2] in grid.free


def test_map_content_selects_world_rules(tmp_path):
    (tmp_path / "maze.txt").write_text(CLEAN_TEXT)
    (tmp_path / "room.txt").write_text(CLEAN_TEXT.replace("v..", "v.+"))
    assert pyimos.run(tmp_path / "maze.txt", steps=200)["action"].nunique() == 6
    assert pyimos.run(str(tmp_path / "room.txt"), steps=200)["outcome"].str.contains("x").any()
    assert pyimos.run("simple-loop", map=tmp_path / "maze.txt", steps=200)["action"].nunique() == 4
    with pytest.raises(pyimos.InputError, match="cannot see"):
        pyimos.run("corridor", map=tmp_path / "room.txt")


def test_map_boundary_blocks_movement():
    world = pyimos.make_world(">.")
    assert [world.enact(">") for _ in range(2)] == ["t", "f"]
