"""Parquet, which brings its own types."""

import shutil
from pathlib import Path

import duckdb

from a2a_tui.agents.analyst.database import Database, Table
from a2a_tui.agents.analyst.reading.text_loading import Unreadable, check_width
from a2a_tui.agents.analyst.reading.value_formats import Conventions


def load_parquet(database: Database, path: Path, relation: str, _told: Conventions | None) -> Table:
    copy = shutil.copyfile(path, database.scratch / f"{relation}.parquet")
    try:
        names = [row[0] for row in database.rows("DESCRIBE FROM read_parquet(?)", str(copy))]
        check_width(len(names))
        aliases = ", ".join(f"c{index}" for index in range(len(names)))
        database.rows(
            f"CREATE TABLE {relation} AS FROM read_parquet(?) AS file({aliases})", str(copy)
        )
    except duckdb.OutOfMemoryException:
        raise
    except (duckdb.Error, UnicodeDecodeError) as error:
        cause = str(error).splitlines()[0].replace(str(copy), path.name)
        raise Unreadable(f"it is damaged, or is not Parquet ({cause}).") from error
    return Table(path.name, relation, database.columns(relation, names))
