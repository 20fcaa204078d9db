"""A directory of invented files, and the tables that loading them gives."""

import duckdb
import pytest

from basketry.errors import InputError
from basketry.input_settings import InputSettings
from basketry.load.pipeline import load_inputs

HEADER = "user_id,product_id,occurred_at"


class Shop:
    def __init__(self, directory):
        self.directory = directory
        self.connection = duckdb.connect(config={"threads": 1})

    def write(self, name, content):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    def load(self, content=None, as_of=None, sources=None, **settings):
        if content is not None:
            settings["events"] = self.write("orders.csv", content)
        return load_inputs(self.connection, InputSettings(**settings), self.directory / ".scratch", as_of, sources)

    def get_error(self, content=None, **settings):
        with pytest.raises(InputError) as caught:
            self.load(content, **settings)
        return str(caught.value)

    def fetch_rows(self, columns, table="events"):
        return self.connection.execute(f"select {columns} from {table} order by all").fetchall()

    def fetch_column(self, column, table="events"):
        return [value for (value,) in self.fetch_rows(column, table)]


@pytest.fixture(name="shop")
def create_shop(tmp_path):
    shop = Shop(tmp_path)
    with shop.connection:
        yield shop
