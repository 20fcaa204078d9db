"""The example project, which installs this one as a dbt package."""

import re
import shutil

import duckdb

from shops import ROOT, run_command


def test_readme_commands_build_email_from_parent_project(tmp_path):
    ignore = shutil.ignore_patterns("dbt_packages", "target", "logs", "*.duckdb", "package-lock.yml")
    for directory in ("models", "macros", "tests/data", "tests/generic", "examples/dbt_package"):
        shutil.copytree(ROOT / directory, tmp_path / directory, ignore=ignore)
    shutil.copy(ROOT / "dbt_project.yml", tmp_path)
    project = tmp_path / "examples" / "dbt_package"
    commands = re.findall(r"^dbt (?:deps|build).*", (project / "README.md").read_text(), re.MULTILINE)
    run_command("bash", "-euc", "\n".join(commands), cwd=project)

    with duckdb.connect(project / "corner_shop.duckdb", read_only=True) as shop:
        rows = shop.sql("select customer, name, quantity from weekly_email order by customer, rank").fetchall()
        [(reason,)] = shop.sql("select reason from weekly_email where customer = '102' and rank = 1").fetchall()
    emails = {customer: [row[1:] for row in rows if row[0] == customer] for customer, *_ in rows}

    # Customer 104's only order was cancelled, and the recipe's list_size is 3.
    assert {customer: len(email) for customer, email in emails.items()} == {"101": 3, "102": 3, "103": 3}
    assert set(emails["101"][:2]) == {("Coffee beans", 1), ("Oat milk", 6)}
    assert emails["102"][:2] == [("Sourdough", 1), ("Butter", 1)]
    assert reason.startswith("You buy this about every 7 days")
    # Customer 101 buys it every other week, but the recipe blocks it.
    assert "Marmalade" not in {name for _, name, _ in rows}
