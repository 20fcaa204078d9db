import shutil

import pytest
from fake_shop import FakeEngine, Shop


@pytest.fixture(scope="session")
def template_directory(tmp_path_factory):
    shop = Shop(tmp_path_factory.mktemp("template"))
    shop.directory.mkdir()
    shop.write_orders()
    shop.recipe_path.write_text("input: {events: [../orders.csv]}\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("basketry.pipeline.get_engine_class", lambda recipe: FakeEngine)
        patch.setattr(FakeEngine, "training_count", 0)
        shop.run()
    return shop.directory.parent


@pytest.fixture
def new_shop(tmp_path, monkeypatch):
    """An empty workspace on the fake engine."""
    monkeypatch.setattr("basketry.pipeline.get_engine_class", lambda recipe: FakeEngine)
    monkeypatch.setattr(FakeEngine, "training_count", 1)
    return Shop(tmp_path)


@pytest.fixture
def shop(new_shop, template_directory, tmp_path):
    """A workspace with one run, whose training has the number 1."""
    shutil.copytree(template_directory, tmp_path, dirs_exist_ok=True)
    return new_shop
