import shutil
from functools import cache

import pytest
from desks import Grader, Server
from programs import chromium
from runs import add_known, empty_store, known_analysis
from tabs import chromium_tab, firefox

from cupola.batch.store import Store

PEOPLE = ["Ann", "Ben", "Cy", "Dee", "José", "Flo"]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def firefox_tab():
    with firefox() as tab:
        yield tab


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Gives a folder with a photograph of each of so many people. They are listed by id, and none is referred."""

    @cache
    def made(count):
        with empty_store(tmp_path_factory.mktemp("study")) as store, store.database.transaction():
            for number in range(count):
                patient = PEOPLE[number] if number < len(PEOPLE) else f"P{number + 1}"
                add_known(store, f"{number + 1}.jpg", known_analysis(0.58 - number / 1000, patient=patient))
        return store.folder.parent

    return made


@pytest.fixture
def people():
    return len(PEOPLE)


@pytest.fixture
def server(study, people, tmp_path):
    with Store(shutil.copytree(study(people), tmp_path / "study") / "results") as store:
        server = Server(store)
        server.start()
        yield server
        server.stop()


@pytest.fixture
def grader(server, request):
    """In Chromium, unless the test asks for Firefox."""
    if getattr(request, "param", "chromium") == "firefox":
        yield Grader(tab := request.getfixturevalue("firefox_tab"), server)
        tab.goto("about:blank")
    else:
        with chromium_tab(request.getfixturevalue("browser")) as tab:
            yield Grader(tab, server)
