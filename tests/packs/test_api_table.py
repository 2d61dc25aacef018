"""API tables of each stored format, loaded into the one form that the rules use."""

import pytest

from cudnncompat.errors import UsageError
from cudnncompat.packs.api.table import ApiTable
from tests.support.paths import ROOT

FORMAT_1 = "name kind first last deprecated absent_between param_counts note replacement"


def load(tmp_path, *lines):
    path = tmp_path / "table.tsv"
    path.write_text(
        "\n".join(line if line[0] == "#" else line.replace(" ", "\t") for line in lines)
    )
    return ApiTable(str(path))


def majors(releases):
    return sorted(release[0] for release in releases)


@pytest.mark.parametrize("file", ["format-1.tsv", "format-2.tsv"])
def test_stored_formats_give_the_same_forms(file):
    table = ApiTable(str(ROOT / "tests/cases/api" / file))
    found = {
        name: [(majors(form.releases), len(form.parameters)) for form in table.forms(name)]
        for name in ("acme_new", "acme_old", "acme_run")
    }
    assert found == {
        "acme_new": [([2, 3], 0)],
        "acme_old": [([1, 2], 0)],
        "acme_run": [([1, 2], 1), ([3], 2)],
    }


def test_format_1_keeps_gaps_kinds_and_withdrawn_deprecation(tmp_path):
    path = tmp_path / "table.tsv"
    rows = [
        FORMAT_1.split(),
        ["A", "macro", "1", "4", "-", "2", "-", "kind 1:enumerator,4:macro", "B, C"],
        ["f", "function", "1", "4", "2", "-", "-", "deprecation 2:comment,4:none", "-"],
        ["S", "tag", "1", "4", "3", "-", "-", "-", "-"],
    ]
    path.write_text("# sampled: 1 2 3 4\n" + "\n".join(map("\t".join, rows)))
    table = ApiTable(str(path))
    kinds = [(form.kind, majors(form.releases)) for form in table.forms("A")]
    assert kinds == [("enumerator", [1, 3]), ("macro", [4])]
    assert table.replacement("A") == ["B", "C"]
    assert [majors(table.forms(name)[0].deprecated) for name in "fS"] == [[2, 3], [3, 4]]
    assert (table.kinds["S"], table.forms("S")[0].traits) == ("type", "tag")


def test_in_format_1_a_minor_release_has_what_any_of_its_patches_has(tmp_path):
    table = load(tmp_path, "# sampled: 1.0 1.1 1.1.5", "name kind first", "f function 1.1.5")
    assert table.forms("f")[0].releases == {(1, 1, 0), (1, 1, 5)}


def test_one_overload_can_be_deprecated(tmp_path):
    head = "# format: 3", "# sampled: 1 2 3", "name kind releases"
    table = load(tmp_path, *head, "T::f method .. - () - 2.. g", "T::f method .. - (int)")
    assert [majors(form.deprecated) for form in table.forms("T::f")] == [[2, 3], []]
    assert table.replacement("T::f") == ["g"]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["# format: 4", "# sampled: 1"], "formats 1 to 3"),
        (["# format: 3", "name kind releases"], "sampled"),
        (["# format: 3", "# sampled: 1", "name kind releases", "f function"], "columns"),
        (
            ["# format: 3", "# sampled: 1", "name kind releases", "f function one.."],
            "not a version",
        ),
    ],
)
def test_a_malformed_table_is_refused_with_its_path(tmp_path, lines, cause):
    with pytest.raises(UsageError, match=f"table.tsv: .*{cause}"):
        load(tmp_path, *lines).forms("f")
