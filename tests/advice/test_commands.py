import html
import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import weakly as wk
from weakly.cli import main


@pytest.fixture
def run(capsys, examples, ticket_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("tickets.csv", "tickets.toml"):
        shutil.copy(examples / name, name)
    ticket_model.save("m.weakly")

    def run(line, code=0):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        captured = capsys.readouterr()
        assert stop.value.code == code, captured.err
        return captured.err if code else captured.out

    return run


def test_json_is_what_python_gives(run, ticket_model, tickets):
    for line, expected in {
        "evaluate --labels team": wk.evaluate(ticket_model, tickets, "team"),
        "explain --row 3": wk.explain(ticket_model, tickets, 2),
        "suggest rules -n 3": wk.suggest_rules(ticket_model, tickets, 3),
        "suggest rows -n 3": wk.suggest_rows(ticket_model, tickets, 3) | {"output": None},
    }.items():
        assert json.loads(run(f"{line} m.weakly tickets.csv --json")) == expected


def test_printed_rules_can_be_appended(run):
    with Path("tickets.toml").open("a") as file:
        file.write(run("suggest rules m.weakly tickets.csv -n 4"))
    assert len(wk.Rules.from_toml("tickets.toml")) == 10


def test_a_sheet_goes_round(run):
    run("suggest rows m.weakly tickets.csv -n 20 -o sheet.csv")
    pl.read_csv("sheet.csv").with_columns(answer="team").write_csv("sheet.csv")
    run("fit tickets.csv --rules tickets.toml --ignore team --answers sheet.csv -o m.weakly")
    assert "out of fold: 20 labelled rows" in run("evaluate m.weakly tickets.csv --labels team")
    assert "picked" in run("evaluate m.weakly sheet.csv --labels answer", 1)
    assert "holds answers" in run("suggest rows m.weakly tickets.csv -o sheet.csv", 1)


def test_known_positives(run, bug_model, unseen_tickets):
    bug_model.save("bugs.weakly")
    unseen_tickets.filter(team="bug").write_csv("bugs.csv")
    assert "out of fold" in run("evaluate bugs.weakly tickets.csv")
    assert "held out" in run("evaluate bugs.weakly tickets.csv --positives bugs.csv")
    assert "held out" in run("evaluate m.weakly tickets.csv --positives bugs.csv --pos-label bug")


@pytest.mark.parametrize("command", ["report", "suggest rows"])
@pytest.mark.parametrize("target", ["tickets.csv", "m.weakly"])
def test_inputs_are_never_overwritten(run, command, target):
    assert "overwrite an input" in run(f"{command} m.weakly tickets.csv -o {target}", 1)


def test_text_stays_text(run, tickets):
    table = tickets.select(
        ("=1+1 [bold] \x1b[31m" + pl.col("text")).alias("[red]"),
        pl.col("team").replace({"bug": "=2+2", "billing": "[/bold]"}),
    )
    table.write_csv("odd.csv")
    words = {"=2+2": "error", "[/bold]": "invoice", "delivery": "parcel"}
    rules = [{"name": f"[i]{w}", "label": c, "keywords": [w]} for c, w in words.items()]
    wk.WeakClassifier(wk.Rules(rules, column="[red]"), ignore="team").fit(table).save("m.weakly")

    shown = run("evaluate m.weakly odd.csv --labels team --by [i]error")
    assert "[/bold]" in shown and "rule [i]error" in shown
    row = table["[red]"].str.contains("invoice").arg_max() + 1
    shown = run(f"explain m.weakly odd.csv --row {row}")
    assert all(text in shown for text in ("=1+1 [bold] \\x1b[31m", "[i]invoice", "[red]"))
    shown = run("suggest rules m.weakly odd.csv")
    assert 'label = "[/bold]"' in shown and "\x1b" not in shown
    run("suggest rows m.weakly odd.csv -o sheet.csv")
    sheet = pl.read_csv("sheet.csv", infer_schema=False)
    assert "'=2+2" in sheet["predicted"] and sheet["[red]"].str.starts_with("'=1+1").all()


def test_a_rejection_lasts(run):
    def first(line):
        return json.loads(run(f"suggest rules m.weakly tickets.csv --json {line}"))["rules"][0]

    name = first("")["rule"]["name"]
    assert first(f"--reject {name}") == first("") and first("")["rule"]["name"] != name
    assert Path("m.rejected.txt").read_text() == f"{name}\n"
    assert "overwrite an input" in run(
        "suggest rules m.weakly tickets.csv --reject a --rejected tickets.csv", 1
    )
    assert "no file" in run("suggest rules m.weakly tickets.csv --rejected typo.txt", 1)


def test_fixes(run, tickets):
    teams = tickets["team"].to_list()
    row = tickets["text"].str.contains("invoice").arg_max()
    teams[row] = "bug"
    tickets.with_columns(team=pl.Series(teams)).write_csv("tickets.csv")
    shown = run("suggest fixes m.weakly tickets.csv --labels team -n 800")
    assert "of 800 given classes" in shown
    assert f"{row + 1} bug" in " ".join(shown[:4000].split())


@pytest.mark.filterwarnings("always:.*lacks their ids")
def test_positives_may_be_ids(run, bug_model, unseen_tickets):
    bug_model.save("bugs.weakly")
    table = unseen_tickets.with_row_index("ticket")
    table.with_columns(bug=pl.col("team") == "bug").write_csv("new.csv")
    ids = pl.DataFrame({"ticket": [*table.filter(team="bug")["ticket"], 9999]})
    ids.write_csv("ids.csv")
    ids.with_columns(note=pl.lit("called")).write_csv("noted.csv")
    marked, *listed = (
        json.loads(run(f"evaluate bugs.weakly new.csv --json {options}"))
        for options in ("--known bug", "--positives ids.csv", "--positives noted.csv --id ticket")
    )
    for each in listed:
        assert each["positives"] == marked["positives"] and "9999" in each["warnings"][-1]
    Path("ids.csv").write_text("ticket\n9999\n")
    assert "None of the" in run("evaluate bugs.weakly new.csv --positives ids.csv", 1)


@pytest.mark.filterwarnings("always::weakly.WeaklyWarning")
@pytest.mark.parametrize(
    "command",
    [
        *("evaluate --labels team", "report -o report.html", "explain"),
        *("suggest rules", "suggest rows -n 3", "suggest fixes --labels team"),
    ],
)
def test_warnings_on_reading_reach_the_json(run, command):
    with Path("tickets.csv").open("a") as file:
        file.write("a row that lacks a cell\n")
    warnings = json.loads(run(f"{command} m.weakly tickets.csv --json"))["warnings"]
    (warning,) = (each for each in warnings if "tickets.csv" in each)
    if command.startswith("report"):
        assert warning in html.unescape(Path("report.html").read_text())


def test_a_random_sheet_stands_for_labels(run, tickets):
    run("suggest rows m.weakly tickets.csv -n 20 -o sheet.csv")
    sheet = pl.read_csv("sheet.csv").with_columns(label="team")
    sheet.write_csv("picked.csv")
    sheet.select("label", "text", "team", "weakly_row").write_csv("random.csv")
    assert "20 labelled rows" in run("evaluate m.weakly tickets.csv --sample random.csv")
    assert "picked" in run("evaluate m.weakly tickets.csv --sample picked.csv", 1)
