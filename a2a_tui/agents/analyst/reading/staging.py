"""Put rows of text into the database, untyped."""

import json
from collections.abc import Iterable, Sequence, Sized

from a2a_tui.agents.analyst.database import Database


def stage(
    database: Database, relation: str, rows: Iterable[Sequence[str | None]], names: Sized
) -> str:
    """Return a table with a text column for each name. `names` may grow as the rows are read."""
    path = database.scratch / f"{relation}.jsonl"
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    # JSON lets a file spell half a surrogate pair, which UTF-8 cannot hold.
    with path.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(f'{{"cells":{encode(row)}}}\n' for row in rows)
    cells = ", ".join(f"nfc_normalize(cells[{at + 1}]) AS c{at}" for at in range(len(names)))
    database.rows(
        f"CREATE TABLE {relation}_text AS SELECT {cells or 'cells'} FROM read_json(?, "
        "format = 'newline_delimited', records = true, columns = {cells: 'VARCHAR[]'})",
        str(path),
    )
    path.unlink()
    return f"{relation}_text"
